package source

import (
	"cmp"
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"maps"
	"slices"

	"github.com/preroll-dev/preroll/internal/config"
	"github.com/preroll-dev/preroll/internal/manifest"
	"github.com/preroll-dev/preroll/internal/policy"
	"github.com/preroll-dev/preroll/internal/proposal"
	"github.com/preroll-dev/preroll/pipeline"
	"github.com/preroll-dev/preroll/pkg/events"
	"github.com/preroll-dev/preroll/pkg/plan"
	"github.com/preroll-dev/preroll/pkg/validation"
	"github.com/preroll-dev/preroll/stores"
)

// revision is content, decoded.
type revision struct {
	record
	change *proposal.Proposal
	// manifests are the keys of its objects other than policies.
	manifests []stores.Key
	// policies are keyed as they are when in force.
	policies    []*stores.Object
	policyNames []string
	namespaces  []string
}

func decode(ctx context.Context, catalog *stores.Catalog, content *Content, spec config.Source) (_ *revision, err error) {
	// The content is someone else's, and would be fetched again after a crash.
	defer func() {
		if cause := recover(); cause != nil {
			err = fmt.Errorf("internal error while reading the content: %v", cause)
		}
	}()
	documents, err := content.documents(spec)
	if err != nil {
		return nil, err
	}
	if len(documents) == 0 {
		// Taking it as "delete everything" would let a broken build switch off every policy.
		return nil, errors.New("the content has no Kubernetes objects")
	}
	r := &revision{record: record{header: header{Name: spec.Name, Namespace: spec.Namespace, Path: spec.Path}, content: content}}
	if r.change, err = proposal.New(ctx, catalog, documents, nil, spec.Namespace); err != nil {
		return nil, err
	}
	for _, o := range r.change.Written {
		if o.Kind == policy.Kind {
			r.policyNames = append(r.policyNames, o.Key.Name)
		} else {
			r.manifests = append(r.manifests, o.Key)
		}
	}
	r.policies = policy.InForce(spec.Name, r.change.Written)
	for _, document := range documents {
		r.namespaces = append(r.namespaces, cmp.Or(document.Namespace, spec.Namespace))
	}
	slices.Sort(r.namespaces)
	r.namespaces = slices.Compact(r.namespaces)
	return r, nil
}

func (c *Content) documents(spec config.Source) ([]manifest.Document, error) {
	files, err := c.files(spec)
	if err != nil {
		return nil, err
	}
	if c.IsArchive() {
		return manifest.ParseAll(files, manifest.ParseFound)
	}
	return manifest.ParseAll(files, manifest.Parse)
}

// is reports whether r is that content, read in that way. r may be nil.
func (r *revision) is(content *Content, spec config.Source) bool {
	return r != nil && r.content.Revision == content.Revision && r.Namespace == spec.Namespace && r.Path == spec.Path
}

// request asks about the step from the accepted revision, which may be nil, to r.
func (r *revision) request(catalog *stores.Catalog, accepted *revision) events.ProposalValidationRequestedEvent {
	overlays := map[string]*stores.StoreOverlay{}
	for alias, overlay := range r.change.Overlays {
		if catalog.KindOfAlias(alias) != policy.Kind {
			overlays[alias] = &stores.StoreOverlay{Modifications: overlay.Modifications}
		}
	}
	content := &stores.StoreOverlay{Modifications: r.policies}
	if accepted != nil {
		for _, key := range dropped(accepted.manifests, r.manifests) {
			alias := stores.Alias(catalog.Ref(key).APIVersion, key.Kind)
			overlays[alias] = cmp.Or(overlays[alias], &stores.StoreOverlay{})
			overlays[alias].Deletions = append(overlays[alias].Deletions, key)
		}
		content.Deletions = dropped(keysOf(accepted.policies), keysOf(r.policies))
	}
	// The ID is new for every attempt, so no other verdict can promote r.
	return events.ProposalValidationRequestedEvent{RequestID: rand.Text(), Source: r.Name, Overlays: overlays, HTTPContent: content}
}

// complete adds to a verdict what only the reader of the content knows. A policy
// reaches every Rollout there is, so only plans that set something off are kept.
func (r *revision) complete(v *validation.Verdict) *validation.Verdict {
	var plans []plan.Plan
	for _, p := range v.Plans {
		if p.Trigger != plan.TriggerNone {
			plans = append(plans, p)
		}
	}
	return r.change.Verdict(&pipeline.PipelineResult{Plans: plans},
		&validation.ValidationResult{Valid: v.Allowed, Findings: v.Findings, NotChecked: v.NotChecked})
}

func keysOf(objects []*stores.Object) []stores.Key {
	keys := make([]stores.Key, len(objects))
	for i, o := range objects {
		keys[i] = o.Key
	}
	return keys
}

func dropped(before, after []stores.Key) []stores.Key {
	gone := make(map[stores.Key]bool, len(before))
	for _, key := range before {
		gone[key] = true
	}
	for _, key := range after {
		delete(gone, key)
	}
	return slices.SortedFunc(maps.Keys(gone), stores.Key.Compare)
}
