package check

import (
	"context"
	"encoding/json"
	"errors"
	"slices"

	"github.com/preroll-dev/preroll/internal/app/admit"
	"github.com/preroll-dev/preroll/internal/app/proposal"
	"github.com/preroll-dev/preroll/internal/app/repository"
	"github.com/preroll-dev/preroll/internal/base/parallel"
	"github.com/preroll-dev/preroll/internal/input/manifest"
	"github.com/preroll-dev/preroll/internal/state/landing"
	"github.com/preroll-dev/preroll/pkg/validation"
	"github.com/preroll-dev/preroll/stores"
)

// judge takes the state from the flags, or else from the project file, or else
// from the base.
func (c *repositoryCheck) judge(ctx context.Context, target *repository.Target) (*validation.Verdict, error) {
	r, in := c.Request, &input{policies: c.policies, rendered: true}
	r.Versions = c.repository.Project.Versions(target.Destination, r.Versions)
	var snapshot *manifest.Set
	var err error
	switch {
	case len(r.State) > 0:
		set, loadErr := manifest.Load(ctx, r.State, r.Stdin)
		snapshot, err = &set, errors.Join(loadErr, set.UnclearError())
	case !r.hasState():
		var kubeContext string
		if snapshot, kubeContext, err = c.repository.State(ctx, target.Destination); snapshot != nil {
			r.State = []string{"the project file"}
		} else if kubeContext != "" && r.Context != nil {
			r.Cluster, err = r.Context(kubeContext)
		}
	}
	switch {
	case err != nil:
		return nil, err
	case !r.hasState():
		return c.judgeAgainstBase(ctx, target)
	case snapshot != nil:
		in.state = snapshot.Documents
		in.noteState(r.State, *snapshot)
	}
	// A sync applies all of an application, and the cluster may differ from the base.
	in.written, in.deleted = documentsOf(slices.Concat(target.Written, target.Reapplied)), documentsOf(target.Deleted)
	in.base, in.site = documentsOf(target.State), siteOf(c.rules.Catalog(), target)
	change, err := proposal.New(ctx, c.rules.Catalog(), in.written, in.deleted, "")
	if err != nil {
		return nil, err
	}
	if r.Server != nil {
		spellNamespaces(in.written)
		spellNamespaces(in.deleted)
	}
	verdict, err := r.judge(ctx, c.rules, in, change)
	if err != nil {
		return nil, err
	}
	return in.annotate(verdict), nil
}

// siteOf says which application applies or prunes each object of a target.
func siteOf(catalog *stores.Catalog, target *repository.Target) proposal.Site {
	site := proposal.Site{Applications: map[stores.Key]*landing.Application{}, Dropped: map[stores.Key]bool{}}
	reverted := map[stores.Key]bool{}
	site.Reverts = func(key stores.Key) bool { return reverted[key] }
	defined := map[string]*landing.Application{}
	for _, o := range slices.Concat(target.Deleted, target.Written, target.Reapplied) {
		application := o.Definer()
		if defined[application.ID] == nil {
			defined[application.ID] = landing.Define(application.Definition.Kind, application.Definition.JSON)
		}
		key := proposal.KeyOf(catalog, o.Document, "")
		site.Applications[key], reverted[key] = defined[application.ID], o.Reverted()
	}
	for _, o := range target.Deleted {
		site.Dropped[proposal.KeyOf(catalog, o.Document, "")] = o.Cascades()
	}
	return site
}

func documentsOf(objects []*repository.Object) []manifest.Document {
	documents := make([]manifest.Document, len(objects))
	for i, o := range objects {
		documents[i] = o.Document
	}
	return documents
}

// spellNamespaces writes each document's namespace into its JSON, which is all that
// a server gets.
func spellNamespaces(documents []manifest.Document) {
	for i, document := range documents {
		var object, metadata map[string]json.RawMessage
		if document.Namespace == "" || json.Unmarshal(document.JSON, &object) != nil || json.Unmarshal(object["metadata"], &metadata) != nil || metadata == nil {
			continue
		}
		metadata["namespace"], _ = json.Marshal(document.Namespace) // Text and JSON can be written.
		object["metadata"], _ = json.Marshal(metadata)
		documents[i].JSON, _ = json.Marshal(object)
	}
}

// judgeAgainstBase takes the destination's applications for all that is in the
// cluster. An object that none of them has may still come from elsewhere, so the
// change is judged again with those unknown, which lets the other rules run.
func (c *repositoryCheck) judgeAgainstBase(ctx context.Context, target *repository.Target) (*validation.Verdict, error) {
	change, err := proposal.New(ctx, c.againstBase.Catalog(), documentsOf(target.Written), documentsOf(target.Deleted), "")
	if err != nil {
		return nil, err
	}
	change.MarkOldRepeats(documentsOf(target.State), "")
	store, err := c.baseState(ctx, target, asStored)
	if err != nil {
		return nil, err
	}
	in := &input{base: documentsOf(target.State), site: siteOf(c.rules.Catalog(), target)}
	if err := c.land(ctx, c.againstBase.Catalog(), in, change, store.Snapshot()); err != nil {
		return nil, err
	}
	verdict, err := newReferences(c, target, change, store.Snapshot()).settle(store, func(state *stores.Snapshot) (*validation.Verdict, error) {
		return change.Judge(ctx, c.forReports(serviceOn(c.againstBase, state)))
	})
	if err != nil {
		return nil, err
	}
	cluster := admit.Cluster{View: store.Snapshot(), Documents: in.base, Rendered: true}
	return verdict, admit.New(c.rules).Amend(ctx, verdict, change, cluster)
}

// reading says whether the faults that only a proposal can have, such as unknown fields, count.
type reading bool

const (
	asStored   reading = false
	asProposed reading = true
)

func (c *repositoryCheck) baseState(ctx context.Context, target *repository.Target, how reading) (*stores.Store, error) {
	objects, pool := make([]*stores.Object, len(target.State)), new(stores.Pool)
	err := parallel.Each(ctx, len(objects), func(i int) error {
		if o := target.State[i]; !o.Encrypted {
			// What the base has and no cluster would take is not in the state.
			objects[i], _ = c.againstBase.Catalog().Decode(o.JSON, stores.DecodeOptions{Namespace: o.Namespace, Origin: o, Strict: bool(how), Pool: pool})
		}
		return nil
	})
	store := stores.NewStore()
	store.Update(func(tx *stores.Txn) {
		tx.Know(stores.Scope{})
		tx.Declare(c.repository.Project.Versions(target.Destination, c.Versions))
		for _, o := range target.Unseen {
			tx.Cover(scopeOf(stores.KeyOf(o.Ref())), "the base does not show what its application had applied")
		}
		for _, o := range target.State {
			if o.Encrypted && o.Kind != "" {
				tx.Cover(scopeOf(stores.KeyOf(o.Ref())), "SOPS has encrypted a "+o.Kind+" of "+o.Application)
			}
		}
		for _, object := range objects {
			if object != nil {
				tx.Put(object)
			}
		}
	})
	return store, err
}

func scopeOf(key stores.Key) stores.Scope {
	return stores.Scope{Kind: key.GroupKind(), Namespace: key.Namespace}
}
