package stores

import (
	"slices"
	"strings"
)

// A set of labels and a selector each have a key. Where other keys meet only their
// like, these two meet each other whenever the selector asks for nothing that the
// set lacks. Their names list the labels in order, as in "{app=web}{tier=front}".
const (
	labelsKind   = "labels"
	selectorKind = "selector"
	labelEnd     = "}"
)

// mostSelectorLabels bounds what a selector adds to the index. Helm's usual selector
// has two labels, and Kubernetes recommends six in all.
const mostSelectorLabels = 16

// LabelsKey stands for the labels of something in a namespace. Asked for it, Users and
// Affecting return the objects that are linked to a SelectorKey which takes them in.
// Only keys with the same topic meet.
func LabelsKey(topic, namespace string, labels map[string]string) Key {
	return Key{Group: topic, Kind: labelsKind, Namespace: namespace, Name: strings.Join(spellLabels(labels), "")}
}

// SelectorKey stands for a selector. Asked for it, Users and Affecting return the objects
// that are linked to a LabelsKey with all these labels. Of a very long selector only a
// part counts, so the caller checks what it finds.
func SelectorKey(topic, namespace string, matchLabels map[string]string) Key {
	spelt := spellLabels(matchLabels)
	return Key{Group: topic, Kind: selectorKind, Namespace: namespace, Name: strings.Join(spelt[:min(len(spelt), mostSelectorLabels)], "")}
}

func spellLabels(labels map[string]string) []string {
	spelt := make([]string, 0, len(labels))
	for key, value := range labels {
		// No valid label holds the character that ends one.
		spelt = append(spelt, "{"+strings.ReplaceAll(key, labelEnd, "")+"="+strings.ReplaceAll(value, labelEnd, "")+labelEnd)
	}
	slices.Sort(spelt)
	return slices.Compact(spelt)
}

// eachLabel visits the labels in a key's name, each with the offset at which it ends.
func (k Key) eachLabel(visit func(label string, end int) bool) bool {
	for start := 0; start < len(k.Name); {
		length := strings.Index(k.Name[start:], labelEnd) + 1
		if length == 0 {
			break
		}
		if !visit(k.Name[start:start+length], start+length) {
			return false
		}
		start += length
	}
	return true
}

func (k Key) as(kind, name string) Key {
	k.Kind, k.Name = kind, name
	return k
}

// takesIn reports whether the selector k meets a key.
func (k Key) takesIn(labels Key) bool {
	return labels.Kind == labelsKind && labels.Group == k.Group && labels.Namespace == k.Namespace &&
		k.eachLabel(func(label string, _ int) bool { return strings.Contains(labels.Name, label) })
}

// rarestLabel returns the query for the label of a selector that the fewest objects have,
// at a cost that follows their number. A label that a whole namespace shares, such as
// a Helm release's, thus costs nothing while another tells the objects apart.
func (s *Snapshot) rarestLabel(selector query) query {
	having := func(label string) query { return query{selector.relation, selector.key.as(labelsKind, label)} }
	rarest := having(selector.key.Name)
	if strings.Count(selector.key.Name, labelEnd) <= 1 {
		return rarest
	}
	for limit := 4; ; limit *= 4 {
		allCommon := selector.key.eachLabel(func(label string, _ int) bool {
			rarest = having(label)
			return s.holds(rarest, limit)
		})
		if !allCommon {
			return rarest
		}
	}
}

// Selectors returns the SelectorKeys that meet a LabelsKey and may be in use. It
// extends a selector by one label at a time, while any in the index begins so.
func (s *Snapshot) Selectors(labels Key) []Key {
	var found []Key
	var extend func(selector, rest Key)
	extend = func(selector, rest Key) {
		found = append(found, selector)
		rest.eachLabel(func(label string, end int) bool {
			if longer := selector.as(selectorKind, selector.Name+label); s.holds(query{beginning, longer}, 1) {
				extend(longer, rest.as(labelsKind, rest.Name[end:]))
			}
			return true
		})
	}
	extend(labels.as(selectorKind, ""), labels)
	return found
}
