// Command fleet prints the benchmarks' workload as one YAML stream.
package main

import (
	"flag"
	"fmt"

	"github.com/preroll-dev/preroll/internal/testing/fleet"
)

func main() {
	var f fleet.Fleet
	flag.IntVar(&f.Rollouts, "rollouts", 5000, "how many Rollouts")
	flag.IntVar(&f.Revision, "revision", 1, "the images' tag; two revisions give a state and a change to it")
	flag.BoolVar(&f.Running, "running", false, "give each Rollout the status of a healthy one")
	flag.IntVar(&f.ReplicaSets, "replicasets", 0, "how many ReplicaSets each Rollout has")
	flag.IntVar(&f.Sharing, "sharing", 0, "how many Rollouts share one ClusterAnalysisTemplate")
	flag.BoolVar(&f.Realistic, "realistic", false, "give each pod sidecars and 30 env entries; with -running, add managed fields")
	flag.BoolVar(&f.ClientSide, "client-side", false, "with -running, add kubectl's last-applied annotation to each Rollout")
	flag.Parse()
	fmt.Print(f.YAML())
}
