// Command floor does only that part of a check which is the libraries' work, and keeps
// nothing. It is the least that the benchmarks of check could take.
//
//	floor STATE          parses a file
//	floor STATE CHANGE   parses both, decodes the Rollouts, and has Kubernetes validate the change
package main

import (
	"context"
	"fmt"
	"log"
	"os"

	"github.com/argoproj/argo-rollouts/pkg/apis/rollouts/v1alpha1"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/util/validation/field"

	"github.com/preroll-dev/preroll/internal/base/builtin"
	"github.com/preroll-dev/preroll/internal/base/collector"
	"github.com/preroll-dev/preroll/internal/base/decode"
	"github.com/preroll-dev/preroll/internal/base/parallel"
	"github.com/preroll-dev/preroll/internal/input/manifest"
	"github.com/preroll-dev/preroll/internal/kinds/podspec"
)

func main() {
	if err := run(collector.Pace(context.Background()), os.Args[1], os.Args[2:]); err != nil {
		log.Fatal(err)
	}
}

func run(ctx context.Context, statePath string, changePaths []string) error {
	change, err := manifest.Load(ctx, changePaths, nil)
	if err != nil {
		return err
	}
	state, err := manifest.Loader{Earlier: change.Documents}.Load(ctx, []string{statePath})
	if err != nil || len(changePaths) == 0 {
		return err
	}
	err = parallel.Each(ctx, len(state.Documents), func(i int) error {
		if document := state.Documents[i]; document.Kind == "Rollout" {
			return decode.Unmarshal(document.JSON, &v1alpha1.Rollout{})
		}
		return nil
	})
	if err != nil {
		return err
	}
	return parallel.Each(ctx, len(change.Documents), func(i int) error { return validate(change.Documents[i]) })
}

func validate(document manifest.Document) error {
	faults := 0
	if kind := builtin.Lookup(schema.FromAPIVersionAndKind(document.APIVersion, document.Kind)); kind != nil {
		faults = len(kind.Check(builtin.Write{JSON: document.JSON}))
	} else if document.Kind == "Rollout" {
		rollout, findings := decode.Into[v1alpha1.Rollout](document.JSON, true)
		_, errs := podspec.ControllerCheck{}.Refusal(&rollout.Spec.Template, field.NewPath("template"))
		faults = len(findings) + len(errs)
	}
	if faults > 0 {
		return fmt.Errorf("the workload's %s %s is invalid", document.Kind, document.Name)
	}
	return nil
}
