package kubevela

import (
	"strings"

	"k8s.io/apimachinery/pkg/runtime/schema"

	"github.com/preroll-dev/preroll/pipeline"
	"github.com/preroll-dev/preroll/pkg/plan"
	"github.com/preroll-dev/preroll/pkg/validation"
	"github.com/preroll-dev/preroll/stores"
)

// What the revisions must have in common.
var (
	revisionUnreadable = &validation.Rule{
		ID: "vela-revision-unreadable", Severity: validation.SeverityError, Class: validation.ClassSpec,
		Title: "The source and target revisions must hold components that can be decoded",
		Why:   "KubeVela refuses an AppRollout on such a revision, and a standard Rollout on one never starts.",
	}
	componentUnclear = &validation.Rule{
		ID: "vela-component-unclear", Severity: validation.SeverityError, Class: validation.ClassSpec,
		Title: "An AppRollout must come down to one component that source and target share", Why: refused,
	}
	workloadKindsDiffer = &validation.Rule{
		ID: "vela-workload-kinds-differ", Severity: validation.SeverityError, Class: validation.ClassSpec, AdmissionOnly: true,
		Title: "The component must be the same kind of workload in source and target",
		Why:   "The controller treats both as the target's kind, and cannot move pods between them.",
	}
)

// side is the source or the target of a run, as far as it can be seen.
type side struct {
	// key has no name if there is no such side.
	key      stores.Key
	field    plan.FieldPath
	presence stores.Presence
	// revision is nil unless it is present, and component unless it is also clear
	// which one rolls.
	revision  *revision
	component *component
}

func (s *side) named() bool { return s.key.Name != "" }

func (s *side) readable() bool { return s.revision != nil && s.revision.unreadable == "" }

// kind is empty where it is not known.
func (s *side) kind() schema.GroupKind {
	if s.component == nil {
		return schema.GroupKind{}
	}
	return s.component.Kind
}

type sides struct{ source, target side }

// resolve looks up the revisions of a run that starts from source, and the component that rolls.
func (r *rollout) resolve(view *stores.Snapshot, namespace, source string) *sides {
	look := func(name string, field plan.FieldPath) side {
		if name == "" {
			return side{}
		}
		s := side{key: r.revisionKey(namespace, name), field: field}
		var o *stores.Object
		o, s.presence = view.Get(s.key)
		s.revision = stores.ValueOf[revision](o)
		return s
	}
	s := &sides{source: look(source, r.sourceField()), target: look(r.spec.Target, r.targetField())}
	candidates := r.spec.Components
	if len(candidates) == 0 {
		candidates = s.common()
	}
	for _, side := range s.both() {
		switch {
		case !side.readable() || len(candidates) != 1:
		case r.standard:
			// The workload takes its name from the Rollout, whatever the revision calls it.
			c := side.revision.components[0]
			c.Name = candidates[0]
			side.component = &c
		default:
			side.component = side.revision.component(candidates[0])
		}
	}
	return s
}

func (s *sides) both() [2]*side { return [2]*side{&s.source, &s.target} }

func (s *sides) comparable() bool {
	return s.target.readable() && (s.source.readable() || !s.source.named())
}

// common lists the target's components that any source has too.
func (s *sides) common() (names []string) {
	if !s.comparable() {
		return nil
	}
	for _, c := range s.target.revision.components {
		if !s.source.named() || s.source.revision.component(c.Name) != nil {
			names = append(names, c.Name)
		}
	}
	return names
}

func (s *sides) relate(finding *pipeline.FindingBuilder) *pipeline.FindingBuilder {
	for _, side := range s.both() {
		if side.named() {
			finding.Related(side.key, "")
		}
	}
	return finding
}

func (s *sides) checkReadable(report *pipeline.Report) {
	for _, side := range s.both() {
		if side.revision != nil && !side.readable() {
			report.Add(revisionUnreadable, side.field, "%s holds no component that KubeVela can read at %s", side.key, side.revision.unreadable).
				Related(side.key, side.revision.unreadable).Fix("name a revision that KubeVela made, unedited")
		}
	}
}

// checkComponent judges an AppRollout's choice of component.
func (s *sides) checkComponent(list []string, report *pipeline.Report) {
	const at plan.FieldPath = "spec.componentList"
	if len(list) > 1 {
		report.Add(componentUnclear, at, "KubeVela refuses %d components: it rolls one at a time", len(list)).
			Fix("keep one, and give each of the others an AppRollout of its own")
		return
	}
	if !s.comparable() || s.target.component != nil && (s.source.component != nil || !s.source.named()) {
		return
	}
	common := s.common()
	choices := strings.Join(common, ", ")
	switch {
	case len(common) == 0:
		s.relate(report.Add(componentUnclear, at, "the revisions have no component in common, so KubeVela refuses the rollout")).
			Fix("name two revisions of the same Application")
	case len(list) == 0:
		s.relate(report.Add(componentUnclear, at, "KubeVela cannot choose among the components %s", choices)).
			Fix("name one of them in componentList")
	default:
		s.relate(report.Add(componentUnclear, at, "KubeVela refuses component %q, which is not in every revision", list[0])).
			Fix("name one of: %s", choices)
	}
}

func (s *sides) kindsDiffer() bool {
	source, target := s.source.kind(), s.target.kind()
	return !source.Empty() && !target.Empty() && source != target
}

func (s *sides) checkKinds(at plan.FieldPath, report *pipeline.Report) {
	if s.kindsDiffer() {
		s.relate(report.Add(workloadKindsDiffer, at, "component %s is a %s in the source and a %s in the target, and no batch moves pods between those",
			s.target.component.Name, s.source.kind(), s.target.kind())).Fix("deploy the new kind as a component with another name")
	}
}
