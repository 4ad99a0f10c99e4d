package stores

import (
	"maps"
	"reflect"
	"slices"

	"github.com/preroll-dev/preroll/pkg/validation"
)

// LinkedKubernetes is the minor version of the Kubernetes code that preroll validates with.
const LinkedKubernetes = 37

// Versions are those that the user declares. They win over what is detected.
type Versions struct {
	// Kubernetes is a version such as 1.34, or "".
	Kubernetes string
	// Controllers maps a Product's name to one of its versions.
	Controllers map[string]string
}

// Survey is what a cluster says about itself, apart from the catalog's objects. A
// snapshot file stores it. Whatever it leaves out is unknown. Nobody edits one that
// a store has been given.
type Survey struct {
	// Kubernetes is the API server's version, such as v1.34.2.
	Kubernetes string `json:"kubernetes,omitempty"`
	// Instances are the controllers that were found, also outside the namespaces read.
	Instances []Instance `json:"controllers,omitempty"`
	// Plugins holds the names in each ConfigMap of plugins by type, under NAMESPACE/NAME.
	Plugins map[string]map[string][]string `json:"plugins,omitempty"`
	// APIs maps each served apiVersion to its kinds. One whose server does not answer
	// has none.
	APIs map[string][]string `json:"apis,omitempty"`
	// Definitions holds CRDs under KIND.GROUP.
	Definitions map[string]*Definition `json:"definitions,omitempty"`
}

// installation is what a change will meet. It never changes, and a snapshot shares it
// with its views unless they alter it, so that pointers can be compared.
type installation struct {
	declared Versions
	survey   Survey
	// parts come from the snapshot's own objects, which the survey overrides: a snapshot
	// file masks them, and a cluster's ConfigMaps come without data. proposed come
	// from the objects laid over it, and override both. A nil part is an object that is gone.
	parts, proposed map[Key]*installPart
	// instances follows from the above.
	instances []Instance
}

func (s *Snapshot) installed() *installation {
	s.recording.installed()
	return s.installation
}

func (in *installation) edited(edit func(*installation)) *installation {
	next := *in
	edit(&next)
	byKey := map[Key]*Instance{}
	add := func(parts map[Key]*installPart) {
		for key, part := range parts {
			if delete(byKey, key); part != nil && part.instance != nil {
				byKey[key] = part.instance
			}
		}
	}
	add(next.parts)
	for _, instance := range next.survey.Instances {
		byKey[instance.Key()] = &instance
	}
	add(next.proposed)
	next.instances = nil
	for _, key := range slices.SortedFunc(maps.Keys(byKey), Key.Compare) {
		next.instances = append(next.instances, *byKey[key])
	}
	return &next
}

func (in *installation) pluginsOf(configMap Key) map[string][]string {
	part, proposed := in.proposed[configMap]
	if proposed && part == nil {
		return map[string][]string{}
	}
	if !proposed {
		if plugins, found := in.survey.Plugins[configMap.Namespace+"/"+configMap.Name]; found {
			return plugins
		}
		part = in.parts[configMap]
	}
	if part == nil {
		return nil
	}
	return part.plugins
}

// under returns the installation once objects are laid over it.
func (in *installation) under(objects map[Key]*Object) *installation {
	var proposed map[Key]*installPart
	for key, o := range objects {
		wasPart := in.parts[key] != nil || slices.ContainsFunc(in.instances, func(i Instance) bool { return i.Key() == key })
		if !wasPart && !o.Installs() {
			continue
		}
		if proposed == nil {
			proposed = map[Key]*installPart{}
			maps.Copy(proposed, in.proposed)
		}
		if proposed[key] = nil; o != nil {
			proposed[key] = o.notes().installs
		}
	}
	if proposed == nil {
		return in
	}
	return in.edited(func(next *installation) { next.proposed = proposed })
}

// SameInstallation reports whether both states are certain to have the same
// controllers, as they do unless an object that installs one differs.
func (s *Snapshot) SameInstallation(other *Snapshot) bool {
	return s.installation == other.installation
}

// Declaring returns the same state, with these versions in place of the detected ones.
func (s *Snapshot) Declaring(versions Versions) *Snapshot {
	view := *s
	view.installation = s.installation.edited(func(next *installation) { next.declared = versions })
	return &view
}

// Presuming returns the same state, with the controllers that these manifests install
// wherever the state shows none of that product. The objects do not become part of it.
func (s *Snapshot) Presuming(manifests []*Object) *Snapshot {
	parts := map[Key]*installPart{}
	for _, o := range manifests {
		instance, runs := o.Instance()
		if o.Installs() && (!runs || !slices.ContainsFunc(s.installation.instances, func(i Instance) bool { return i.Product == instance.Product })) {
			parts[o.Key] = o.notes().installs
		}
	}
	if len(parts) == 0 {
		return s
	}
	maps.Copy(parts, s.installation.parts)
	view := *s
	view.installation = s.installation.edited(func(next *installation) { next.parts = parts })
	return &view
}

// Declare puts versions in place of the detected ones.
func (tx *Txn) Declare(versions Versions) {
	if !reflect.DeepEqual(tx.installation.declared, versions) {
		tx.install(func(next *installation) { next.declared = versions })
	}
}

// Observe replaces what the cluster has said about itself.
func (tx *Txn) Observe(survey Survey) {
	last := tx.installation.survey
	sameDefinitions := maps.Equal(last.Definitions, survey.Definitions)
	observe := func(next *installation) { next.survey = survey }
	if last.Definitions = survey.Definitions; !reflect.DeepEqual(last, survey) {
		tx.install(observe)
	} else if !sameDefinitions { // No rendered file depends on them.
		tx.installation = tx.installation.edited(observe)
	}
}

// Survey returns what the cluster has said about itself.
func (s *Snapshot) Survey() Survey { return s.installed().survey }

// notePart follows a write to the object at key. part is nil for nearly all.
func (tx *Txn) notePart(key Key, part *installPart) {
	if old := tx.installation.parts[key]; old == part || reflect.DeepEqual(old, part) {
		return
	}
	tx.install(func(next *installation) {
		parts := map[Key]*installPart{key: part}
		for other, kept := range next.parts {
			if other != key {
				parts[other] = kept
			}
		}
		if next.parts = parts; part == nil {
			delete(parts, key)
		}
	})
}

func (tx *Txn) install(edit func(*installation)) {
	tx.installation, tx.coverageChanged = tx.installation.edited(edit), true
}

// Kubernetes is the version of Kubernetes that a change will meet.
type Kubernetes struct {
	// Minor is 34 for 1.34. It may be greater than LinkedKubernetes.
	Minor  int
	Source validation.Source
}

// Kubernetes returns the declared version, or else the detected one, or else the linked one.
func (s *Snapshot) Kubernetes() Kubernetes {
	in := s.installed()
	if declared := minorOf(in.declared.Kubernetes); declared[0] == 1 {
		return Kubernetes{Minor: declared[1], Source: validation.SourceDeclared}
	}
	if detected := minorOf(in.survey.Kubernetes); detected[0] == 1 {
		return Kubernetes{Minor: detected[1], Source: validation.SourceDetected}
	}
	return Kubernetes{Minor: LinkedKubernetes, Source: validation.SourceAssumed}
}
