package main

import (
	"bytes"
	"context"
	"fmt"

	"github.com/argoproj/argo-rollouts/pkg/apis/rollouts/v1alpha1"
	"k8s.io/apimachinery/pkg/runtime/schema"

	"github.com/preroll-dev/preroll/internal/base/apply"
	"github.com/preroll-dev/preroll/internal/base/builtin"
	"github.com/preroll-dev/preroll/internal/base/decode"
	"github.com/preroll-dev/preroll/internal/base/parallel"
	"github.com/preroll-dev/preroll/internal/input/manifest"
)

type identity struct{ kind, namespace, name string }

func identityOf(d manifest.Document) identity { return identity{d.Kind, d.Namespace, d.Name} }

// check parses both sides and decodes the Rollouts. It merges the change with the live
// objects that have managed fields, and has Kubernetes validate it.
func check(ctx context.Context, statePath string, changePaths []string) error {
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
	managed := map[identity][]byte{}
	for _, document := range state.Documents {
		if bytes.Contains(document.JSON, []byte(`"managedFields"`)) {
			managed[identityOf(document)] = document.JSON
		}
	}
	return parallel.Each(ctx, len(change.Documents), func(i int) error {
		document := change.Documents[i]
		if !isValid(document) {
			return fmt.Errorf("the workload's %s %s is invalid", document.Kind, document.Name)
		}
		return merge(document.JSON, managed[identityOf(document)])
	})
}

func isValid(document manifest.Document) bool {
	if kind := builtin.Lookup(schema.FromAPIVersionAndKind(document.APIVersion, document.Kind)); kind != nil {
		return len(kind.Check(builtin.Write{JSON: document.JSON})) == 0
	}
	return document.Kind != "Rollout" || isValidRollout(document.JSON, true)
}

func merge(written, live []byte) error {
	if live == nil {
		return nil
	}
	metadata := apply.MetadataOf(live)
	_, err := apply.Merge(apply.Request{Applier: apply.Evident(metadata, apply.Marks{}), Manifest: written, Live: live, Record: metadata.Record})
	return err
}
