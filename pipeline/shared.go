package pipeline

import (
	"slices"
	"sync"

	"github.com/preroll-dev/preroll/stores"
)

// shared is what the Rollouts of one decision have in common.
type shared struct {
	// touched holds the changed and the affected keys, by namespace.
	touched func() map[string][]stores.Key
	answers sync.Map
	writer  *Writer
}

func newShared(changes []stores.ObjectChange, affected []stores.Key) *shared {
	return &shared{touched: sync.OnceValue(func() map[string][]stores.Key {
		byNamespace := map[string][]stores.Key{}
		for _, change := range changes {
			byNamespace[change.Key.Namespace] = append(byNamespace[change.Key.Namespace], change.Key)
		}
		for _, key := range affected {
			byNamespace[key.Namespace] = append(byNamespace[key.Namespace], key)
		}
		for namespace, keys := range byNamespace {
			slices.SortFunc(keys, stores.Key.Compare)
			byNamespace[namespace] = slices.Compact(keys)
		}
		return byNamespace
	})}
}

// Once returns what work returns, and calls it once per decision for each question,
// however many Rollouts ask. It is for what is the same for all of them, such as a
// sum over their namespace. A question is a value of a type that only its asker
// uses, as the key of a context is. The answer is shared, so nobody edits it.
func Once[Question comparable, Answer any](c *Change, question Question, work func() Answer) Answer {
	if c.shared == nil {
		return work()
	}
	// The old object is judged on other views, where the answer may differ.
	type asked struct {
		before, after *stores.Snapshot
		question      Question
	}
	key := asked{c.Before, c.After, question}
	answer, found := c.shared.answers.Load(key)
	if !found {
		answer, _ = c.shared.answers.LoadOrStore(key, sync.OnceValue(work))
	}
	return answer.(func() Answer)()
}

// Touched returns, in order, the keys in a namespace that the proposal changes or
// affects. The list is shared, so nobody edits it.
func (c *Change) Touched(namespace string) []stores.Key {
	if c.shared == nil || c.Before == c.After {
		return nil
	}
	return c.shared.touched()[namespace]
}
