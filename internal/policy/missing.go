package policy

import (
	"github.com/preroll-dev/preroll/pipeline"
	"github.com/preroll-dev/preroll/stores"
)

// missing is the value of the object that Missing returns.
type missing struct{}

// Missing returns what stands in for the policies of a source while they are not
// known. It holds no rule, and has each verdict on a Rollout say so.
func Missing(source string) []*stores.Object {
	key := Kind.Key("", "_missing")
	key.Namespace = source
	return []*stores.Object{{Key: key, Kind: Kind, Value: &missing{}, Affects: []stores.Key{registry()}}}
}

// MissingReason is what such a verdict has under notChecked.
func MissingReason(source string) string {
	return "the policies of the source " + source + ", which has no accepted content yet"
}

func reportMissing(view *stores.Snapshot, report *pipeline.Report) {
	for _, o := range inForce(view) {
		if stores.ValueOf[missing](o) != nil {
			report.NotChecked("", "%s", MissingReason(o.Key.Namespace))
		}
	}
}
