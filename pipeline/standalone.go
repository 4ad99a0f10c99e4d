package pipeline

import "github.com/preroll-dev/preroll/stores"

// Standalone is a Dialect that also judges kinds that are no Rollouts, such as a
// run of an analysis. They get findings and no plan, and are judged only when they
// change themselves.
type Standalone interface {
	// StandaloneKinds lists those among the dialect's Kinds.
	StandaloneKinds() []*stores.Kind
	// JudgeStandalone has the terms of Dialect.Render.
	JudgeStandalone(o *stores.Object, view *stores.Snapshot, report *Report)
}

func (p *Pipeline) addStandalone(dialect Dialect) {
	if judge, ok := dialect.(Standalone); ok {
		for _, kind := range judge.StandaloneKinds() {
			p.standalone[kind] = judge
		}
	}
}
