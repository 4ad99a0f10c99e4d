package stores

// WhyHidden is the reason that a view made by Within gives for what it leaves out.
const WhyHidden = "it is in a namespace that you may not read"

// Visibility reports whether a reader may be told about a namespace's objects.
// It is called concurrently, and must keep to its answers.
type Visibility func(namespace string) bool

// Within returns the state as one reader may see it. Every other namespace is
// unknown, whatever it holds, so nothing that is worked out from the view can
// tell of it. Objects laid over the snapshot stay.
func (s *Snapshot) Within(visible Visibility) *Snapshot {
	limited := *s.coverage
	limited.visible = visible
	view := *s
	view.coverage = &limited
	return &view
}

func (s *Snapshot) hides(namespace string) bool {
	return s.coverage.visible != nil && namespace != "" && !s.coverage.visible(namespace)
}

// shows keeps what is not read from a cluster, such as a policy, which binds everybody.
func (s *Snapshot) shows(o *Object) bool {
	return s.coverage.visible == nil || o.Kind.Resource == "" || !s.hides(o.Key.Home())
}
