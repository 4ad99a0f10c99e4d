package discover

// ManifestFiles returns the files that at a glance hold Kubernetes objects,
// outside the templates of charts, sorted. It is for Tool.Roots, as it does not
// record what is in them.
func (s *Scope) ManifestFiles() (names []string) {
	for _, file := range s.revision.scanned {
		if len(file.kinds) > 0 && len(file.apiVersions) > 0 {
			names = append(names, file.name)
		}
	}
	return names
}
