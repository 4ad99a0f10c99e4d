package plan

import "slices"

// PodRole is the part that a group of pods plays at a step.
type PodRole string

// The roles.
const (
	RoleStable     PodRole = "stable"
	RoleCanary     PodRole = "canary"
	RoleRetiring   PodRole = "retiring" // of older revisions that still run
	RoleExperiment PodRole = "experiment"
)

// Template says which pod template a group of pods is made from.
type Template string

// The templates.
const (
	TemplateOld Template = "old" // one that ran before the update
	TemplateNew Template = "new" // the one that the update brings
)

// PodGroup is the pods of one step that have the same role and template.
type PodGroup struct {
	Role     PodRole
	Template Template
	Replicas int64
}

// Groups returns all the pods that run once the step has settled.
func (s *Step) Groups() []PodGroup {
	retiring := s.OtherReplicas
	for _, group := range s.Experiments {
		retiring -= group.Replicas
	}
	groups := append([]PodGroup{
		{RoleStable, TemplateOld, s.StableReplicas},
		{RoleCanary, TemplateNew, s.CanaryReplicas},
		{RoleRetiring, TemplateOld, retiring},
	}, s.Experiments...)
	return slices.DeleteFunc(groups, func(group PodGroup) bool { return group.Replicas == 0 })
}

// AddExperiment adds pods that run beside the Rollout's own for the whole step.
func (s *Step) AddExperiment(template Template, replicas int64) {
	s.Experiments = append(s.Experiments, PodGroup{RoleExperiment, template, replicas})
	s.OtherReplicas += replicas
	s.PeakPods += replicas
	if template == TemplateNew {
		s.PeakCanaryReplicas += replicas
	}
}
