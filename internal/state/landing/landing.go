// Package landing works out what becomes of a manifest in a cluster: which tool applies
// it, with which options, and what that makes of the live object.
package landing

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"sync"

	"github.com/preroll-dev/preroll/internal/base/apply"
	"github.com/preroll-dev/preroll/pkg/plan"
	"github.com/preroll-dev/preroll/pkg/validation"
	"github.com/preroll-dev/preroll/stores"
)

// Reader returns a live object's whole document, or nil if it is absent. It is called
// concurrently. Its errors go into reports.
type Reader func(context.Context, plan.ObjectRef) ([]byte, error)

// ErrNotRead is a Reader's answer for an object that it is not meant to read.
var ErrNotRead = errors.New("preroll does not read it")

// Site is where manifests land. It is safe for concurrent use.
type Site struct {
	Catalog *stores.Catalog
	// View is the state, with the Argo CD Applications as the change leaves them.
	View *stores.Snapshot
	// Read is nil if the state is only the base, or unknown.
	Read Reader
	// HasBase is true if the manifests that were applied last are known.
	HasBase bool
	// Named is the applier that the user has named, if any.
	Named apply.Applier

	// fluxApplications maps a plan.ObjectRef to a func() *Application.
	fluxApplications sync.Map
	pool             stores.Pool
}

// Manifest is one document of a change.
type Manifest struct {
	// Ref has the namespace filled in.
	Ref  plan.ObjectRef
	JSON []byte
	// Object is nil for a kind outside the catalog.
	Object *stores.Object
	// Base is its document in the base, or nil. Untouched is true if the two are the same.
	Base      []byte
	Untouched bool
	// Reverted is as in stores.Landing.
	Reverted bool
	// Application is nil unless a repository says which one applies it.
	Application *Application
}

// Outcome is what becomes of a Manifest. The fields are those of proposal.Write.
type Outcome struct {
	Object                 *stores.Object
	Old, Merged            []byte
	OldIsLive, Recreated   bool
	OldUnseen, RevertsBase bool
	// Skipped is true if the applier leaves the live object alone.
	Skipped  bool
	Findings []validation.Finding
	// NotChecked names no object in a gap that many may share.
	NotChecked []validation.Gap
}

// Land works out one manifest's outcome.
func (s *Site) Land(ctx context.Context, m Manifest) Outcome {
	l := &lander{site: s, Manifest: m, key: stores.KeyOf(m.Ref), landing: stores.Landing{Untouched: m.Untouched, Reverted: m.Reverted}}
	l.readOld(ctx)
	l.chooseApplier(ctx)
	switch {
	case l.isSkipped():
		l.out.Skipped = true
	case l.old == nil:
		l.checkNew()
	default:
		l.land()
	}
	if l.baseStandsIn {
		l.out.Merged = nil // It has what the cluster filled in, which the base lacks.
		l.out.RevertsBase = m.Reverted
	}
	if l.Untouched || l.marks.IsHook(l.applier.Tool) || l.applier.Recreates != apply.Never {
		l.out.OldUnseen = false
	}
	if m.Object != nil {
		l.out.Object = s.Catalog.Landed(m.Object, l.decoded, l.landing, &s.pool)
	}
	return l.out
}

// lander lands one manifest.
type lander struct {
	Manifest
	site *Site
	key  stores.Key

	// old is the live document if isLive, and otherwise the base's.
	old    []byte
	isLive bool
	live   apply.Metadata
	marks  apply.Marks
	// baseStandsIn is true if an update is validated against the base.
	baseStandsIn bool

	applier apply.Applier
	// setting is the option that has led to the applier's way, for messages.
	setting string

	// decoded is the document that the pipeline is to see, or nil for the manifest.
	decoded []byte
	landing stores.Landing
	out     Outcome
}

func (l *lander) readOld(ctx context.Context) {
	stored, presence := l.site.View.Get(l.key)
	err := ErrNotRead
	switch {
	case l.key.Name == "" || l.Object != nil && l.Object.Kind.Resource == "":
		return // It has a generateName, or never reaches a cluster.
	case l.site.Read == nil, l.Object == nil && l.Untouched, l.Object != nil && presence == stores.Unknown:
	case l.Object != nil && (stored == nil || stored.Terminating && stored.Kind.Planned()):
		return
	default:
		l.old, err = l.site.Read(ctx, l.Ref)
	}
	if l.isLive = err == nil; !l.isLive {
		l.old = l.Base
	}
	if bytes.Equal(l.old, l.JSON) {
		l.old = l.JSON // The state's copy can then go.
	}
	if err != nil && !errors.Is(err, ErrNotRead) {
		l.out.NotChecked = append(l.out.NotChecked, validation.Gap{Reason: "how the change lands on some live objects: " + err.Error()})
	}
	switch {
	case l.isLive || stored == nil:
		l.live = apply.MetadataOf(l.old)
	default: // It is the base's, or that of an object whose content is not read.
		l.live.Marks, l.live.APIVersion = marksOf(stored), stored.APIVersion
	}
	l.chooseOld()
}

// chooseOld says what an update is validated against. The base stands in for a live
// object that is not known whole.
func (l *lander) chooseOld() {
	if l.out.OldIsLive = l.isLive && l.live.Stored; l.isLive && (l.old == nil || l.isWhole()) {
		l.out.Old = l.old
		return
	}
	l.out.Old, l.out.OldIsLive, l.baseStandsIn = l.Base, false, l.Base != nil
	l.out.OldUnseen = l.Base == nil && (l.isLive || !l.site.HasBase)
}

func marksOf(o *stores.Object) apply.Marks {
	return apply.Marks{Labels: o.Labels, Annotations: o.Annotations}
}

func (l *lander) notChecked(format string, args ...any) {
	l.out.NotChecked = append(l.out.NotChecked, validation.Gap{Object: l.Ref, Reason: fmt.Sprintf(format, args...)})
}

func (l *lander) report(rule *validation.Rule, severity validation.Severity, field plan.FieldPath, message, fix string) {
	l.out.Findings = append(l.out.Findings, validation.Finding{
		Rule: rule.ID, Severity: severity, Class: rule.Class, Object: l.Ref, Field: field, Message: message, Fix: fix,
	})
}

// who names the applier as the subject of a sentence.
func (l *lander) who() string {
	if l.setting == "" {
		return string(l.applier.Tool)
	}
	return string(l.applier.Tool) + ", with " + l.setting + ","
}

// Spares reports whether the tool leaves an object whose manifest is gone. It reads the
// marks on the live object, for which the manifest stands in where that is not known.
// cascades is true if the whole application is deleted.
func (s *Site) Spares(ctx context.Context, m Manifest, cascades bool) bool {
	l := &lander{site: s, Manifest: m, key: stores.KeyOf(m.Ref)}
	marks := apply.MetadataOf(m.JSON).Marks
	l.live.Marks = marks
	if stored, _ := s.View.Get(l.key); stored != nil {
		l.live.Marks = marksOf(stored)
	} else if s.Read != nil && s.Catalog.Kind(l.key.GroupKind()) == nil {
		if document, _ := s.Read(ctx, m.Ref); document != nil { // Without it the manifest stands in.
			l.live = apply.MetadataOf(document)
		}
	}
	tool := l.live.Tool()
	if l.Application == nil {
		l.Application = l.argoApplication(apply.Applier{Tool: tool})
	}
	if l.Application != nil {
		tool = l.Application.tool
	}
	if s.Named.Tool != "" {
		tool = s.Named.Tool
	}
	if tool == "" || tool == apply.Kubectl {
		// Nothing says whose marks count, or that the base has been applied.
		return marks.SurvivesPrune("") || l.live.SurvivesPrune("")
	}
	if cascades {
		return l.live.SurvivesCascade(tool)
	}
	return l.live.SurvivesPrune(tool) || tool == apply.ArgoCD && l.Application.argoCD().HasOption("Prune=false") && l.live.SyncOption("Prune") == ""
}
