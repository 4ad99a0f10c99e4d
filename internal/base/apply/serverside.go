package apply

import (
	"cmp"
	"errors"
	"slices"
	"strconv"
	"strings"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	utiljson "k8s.io/apimachinery/pkg/util/json"
	"sigs.k8s.io/structured-merge-diff/v6/fieldpath"
	"sigs.k8s.io/structured-merge-diff/v6/merge"
	"sigs.k8s.io/structured-merge-diff/v6/typed"
	"sigs.k8s.io/structured-merge-diff/v6/value"

	"github.com/preroll-dev/preroll/pkg/plan"
)

// oneVersion is a merge.Converter for owners that all wrote the same API version.
type oneVersion struct{}

const version fieldpath.APIVersion = "live"

func (oneVersion) Convert(o *typed.TypedValue, _ fieldpath.APIVersion) (*typed.TypedValue, error) {
	return o, nil
}

func (oneVersion) IsMissingVersionError(error) bool { return false }

func (r Request) serverSide(manifest, live object) (object, []Conflict, error) {
	if len(r.Record.Owners) == 0 {
		return nil, nil, ErrNoRecord
	}
	toTyped := typerFor(live, r.Record)
	wanted, err := toTyped(manifest)
	if err != nil {
		return nil, nil, whyUntyped(err)
	}
	current, err := toTyped(live, typed.AllowDuplicates)
	if err != nil {
		return nil, nil, errMisfit
	}
	written, err := wanted.ToFieldSet()
	if err != nil {
		return nil, nil, errMisfit
	}
	updater := (&merge.UpdaterBuilder{Converter: oneVersion{}, ReturnInputOnNoop: true}).BuildUpdater()
	merged, _, err := updater.Apply(current, wanted, version, r.managers(written), applierName, false)
	var conflicts []Conflict
	if found, is := errors.AsType[merge.Conflicts](err); is {
		for _, conflict := range found {
			_, manager, _ := strings.Cut(conflict.Manager, " ")
			field, _ := locate(manifest, conflict.Path)
			conflicts = append(conflicts, Conflict{Field: field, Manager: manager})
		}
		slices.SortFunc(conflicts, func(a, b Conflict) int {
			return cmp.Or(cmp.Compare(a.Field, b.Field), cmp.Compare(a.Manager, b.Manager))
		})
		merged, _, err = updater.Apply(current, wanted, version, r.managers(written), applierName, true)
	}
	if err != nil {
		return nil, nil, errMisfit
	}
	result, _ := merged.AsValue().Unstructured().(object)
	return result, slices.Compact(conflicts), nil
}

// CheckNew returns a *RepeatedKeyError if a server-side apply cannot create an object of
// a built-in kind.
func CheckNew(document []byte) (err error) {
	defer recoverInto(&err)
	var manifest object
	if utiljson.Unmarshal(document, &manifest) != nil || builtIn(manifest) == nil {
		return nil
	}
	_, err = builtInTypes().ObjectToTyped(&unstructured.Unstructured{Object: manifest})
	if repeated, is := errors.AsType[*RepeatedKeyError](whyUntyped(err)); is {
		return repeated
	}
	return nil
}

// applierName differs from the names of the other entries, which start with a number.
const applierName = "applier"

// managers is given the fields of the manifest.
func (r Request) managers(written *fieldpath.Set) fieldpath.ManagedFields {
	isApplier := func(o Owner) bool {
		return o.Subresource == "" && (o.Applies && o.Manager == r.Manager || r.takesOver(o))
	}
	managers := fieldpath.ManagedFields{}
	// The applier's own entry only says what to prune. Looking for that is half of a merge's
	// work, and few edits drop a field.
	if owned := r.Record.ownedBy(isApplier); !owned.Difference(written).Empty() {
		managers[applierName] = fieldpath.NewVersionedSet(owned, version, true)
	}
	for i, owner := range r.Record.Owners {
		if !isApplier(owner) {
			managers[strconv.Itoa(i)+" "+owner.Manager] = fieldpath.NewVersionedSet(owner.set(), version, owner.Applies)
		}
	}
	return managers
}

func whyUntyped(err error) error {
	faults, _ := errors.AsType[typed.ValidationErrors](err)
	for _, fault := range faults {
		if strings.HasPrefix(fault.ErrorMessage, "duplicate entries") {
			// The path names entries by their keys, and a field's path by position.
			outermost, _, _ := strings.Cut(strings.TrimPrefix(fault.Path, "."), "[")
			return &RepeatedKeyError{List: plan.FieldPath(outermost)}
		}
	}
	return errMisfit
}

// locate follows a path as far as the document has it. The value is nil unless that is
// all the way.
func locate(node any, path fieldpath.Path) (field plan.FieldPath, found any) {
	for _, element := range path {
		fields, _ := node.(object)
		items, _ := node.([]any)
		if element.FieldName != nil {
			if node = fields[*element.FieldName]; node == nil {
				return field, nil
			}
			field = field.Child(*element.FieldName)
			continue
		}
		at := slices.IndexFunc(items, func(item any) bool { return isItem(element, item) })
		if at < 0 {
			return field, nil
		}
		field, node = field.Index(at), items[at]
	}
	return field, node
}

func isItem(element fieldpath.PathElement, item any) bool {
	if element.Key == nil {
		return element.Value != nil && value.Equals(*element.Value, value.NewValueInterface(item))
	}
	fields, _ := item.(object)
	return !slices.ContainsFunc(*element.Key, func(key value.Field) bool {
		written, found := fields[key.Name] // A key that is left out has its default.
		return found && !value.Equals(key.Value, value.NewValueInterface(written))
	})
}
