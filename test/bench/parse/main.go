// Command parse reads manifests as preroll does, and then decodes and judges nothing.
// It is the floor that the YAML parser sets for the benchmarks of check.
package main

import (
	"context"
	"log"
	"os"

	"github.com/preroll-dev/preroll/internal/base/collector"
	"github.com/preroll-dev/preroll/internal/input/manifest"
)

func main() {
	if _, err := manifest.Load(collector.Pace(context.Background()), os.Args[1:], os.Stdin); err != nil {
		log.Fatal(err)
	}
}
