// Command floor does only that part of preroll's work which is the libraries', and keeps
// nothing. It is the least that the benchmarks could take.
//
//	floor STATE              parses a file
//	floor STATE CHANGE       does that part of a check
//	floor -kubeconfig FILE   does that part of a server's start
package main

import (
	"context"
	"flag"
	"log"

	"github.com/argoproj/argo-rollouts/pkg/apis/rollouts/v1alpha1"
	"k8s.io/apimachinery/pkg/util/validation/field"

	"github.com/preroll-dev/preroll/internal/base/collector"
	"github.com/preroll-dev/preroll/internal/base/decode"
	"github.com/preroll-dev/preroll/internal/kinds/podspec"
)

func main() {
	kubeconfig := flag.String("kubeconfig", "", "list the cluster of this `FILE`")
	flag.Parse()
	ctx := collector.Pace(context.Background())
	var err error
	if *kubeconfig != "" {
		err = start(ctx, *kubeconfig)
	} else {
		err = check(ctx, flag.Arg(0), flag.Args()[1:])
	}
	if err != nil {
		log.Fatal(err)
	}
}

// isValidRollout decodes a Rollout, and has Kubernetes validate its pod.
func isValidRollout(document []byte, strict bool) bool {
	rollout, findings := decode.Into[v1alpha1.Rollout](document, strict)
	_, errs := podspec.ControllerCheck{}.Refusal(&rollout.Spec.Template, field.NewPath("template"))
	return len(findings)+len(errs) == 0
}
