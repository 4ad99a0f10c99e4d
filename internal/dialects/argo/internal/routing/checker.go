package routing

import (
	"strconv"
	"strings"

	"k8s.io/apimachinery/pkg/api/validate/content"

	"github.com/preroll-dev/preroll/internal/base/spelling"
	"github.com/preroll-dev/preroll/pipeline"
	"github.com/preroll-dev/preroll/pkg/plan"
	"github.com/preroll-dev/preroll/pkg/validation"
	"github.com/preroll-dev/preroll/stores"
)

var (
	routerIncomplete = &validation.Rule{
		ID: "router-incomplete", Severity: validation.SeverityError, Class: validation.ClassSpec,
		Title: "A router's block must name its objects, in one way",
		Why:   "The controller marks the Rollout InvalidSpec, or panics on the part that is left out.",
	}
	generatedInvalid = &validation.Rule{
		ID: "generated-name-invalid", Severity: validation.SeverityError, Class: validation.ClassSpec,
		Title: "Names and annotation keys that the controller derives must be well formed",
		Why:   "The API server refuses the controller's write, which is retried for ever.",
	}
	routerObjectMissing = &validation.Rule{
		ID: "router-object-missing", Severity: validation.SeverityError, Class: validation.ClassMissing,
		Title: "Every Ingress, VirtualService or other router object that a Rollout names must exist",
		Why:   "The controller cannot set a weight without it, so the rollout stops.",
	}
	nameTaken = &validation.Rule{
		ID: "generated-name-taken", Severity: validation.SeverityError, Class: validation.ClassConflict,
		Title: "No other object may have the name of one that the controller creates",
		Why:   "The controller will not touch an Ingress, TrafficSplit or ApisixRoute that it does not own, and fails on every pass. A Mapping it deletes.",
	}
	routeNotSteered = &validation.Rule{
		ID: "route-not-steered", Severity: validation.SeverityWarning, Class: validation.ClassConflict,
		Title: "Every route to the stable pods in a steered object should follow the weights",
		Why:   "Its requests never meet the canary, and all move to the new version at once at promotion.",
	}
)

// The ways in which the controller fails, for the end of a message.
const (
	refuses = "the controller marks the Rollout InvalidSpec"
	loops   = "the controller fails on every pass and the rollout never moves"
	panics  = "the controller panics on every pass and the rollout never moves"
)

// checker judges one Rollout against one view of the cluster.
type checker struct {
	*rollout
	view   *stores.Snapshot
	report *pipeline.Report
}

// require returns an object that the controller cannot do without, or nil if it
// is absent or unknown.
func (c *checker) require(key stores.Key, field plan.FieldPath, outcome string) *stores.Object {
	if key.Name == "" {
		c.report.Add(routerIncomplete, field, "the %s has no name, so %s", key.Kind, outcome).Fix("name the %s", key.Kind)
		return nil
	}
	o, presence := c.report.Lookup(c.view, key, field)
	if presence == stores.Absent {
		c.report.Add(routerObjectMissing, field, "%s does not exist, so %s", key, outcome).Related(key, "").
			Fix("add the %s, or name one that exists", key.Kind)
	}
	if o != nil {
		c.report.Depends(key.Group, key.Kind, key.Namespace, key.Name)
	}
	return o
}

// requireOneOf checks a pair of fields of which exactly one must be set.
func (c *checker) requireOneOf(block plan.FieldPath, one string, hasOne bool, many string, hasMany bool) {
	switch {
	case hasOne && hasMany:
		c.report.Add(routerIncomplete, block, "both %s and %s are set, so %s", one, many, refuses).
			Fix("move %s into the list %s", one, many)
	case !hasOne && !hasMany:
		c.report.Add(routerIncomplete, block, "neither %s nor %s is set, so %s", one, many, refuses).
			Fix("set %s", one)
	}
}

// requireFreeName checks the name of an object that the controller creates, and
// edits only if the Rollout controls it.
func (c *checker) requireFreeName(key stores.Key, field plan.FieldPath, rename string) {
	if len(content.IsDNS1123Subdomain(key.Name)) > 0 {
		c.report.Add(generatedInvalid, field, "the API server refuses %q as the name of the %s to be created, so %s", key.Name, key.Kind, loops).
			Fix("use only lower-case letters, digits, '-' and '.'")
		return
	}
	switch o, presence := c.report.Lookup(c.view, key, field); {
	case presence == stores.Absent:
		c.requireNoRival(key, field, rename)
	case o != nil && !o.Terminating && !c.controls(o):
		c.report.Add(nameTaken, field, "%s has the name that the controller wants for its own and does not belong to this Rollout, so %s", key, loops).
			Related(key, "metadata.name").Fix("delete that %s, or %s", key.Kind, rename)
	}
}

// requireNoRival names one rival, or each of many would list all the others.
func (c *checker) requireNoRival(key stores.Key, field plan.FieldPath, rename string) {
	for rival := range c.view.EachAffecting(key) {
		if rival.Kind.Rollout && !rival.Terminating && rival.Key.Name != c.Name {
			c.report.Add(nameTaken, field, "%s wants to create %s too, and for the one that comes second %s", rival.Key, key, loops).
				Related(rival.Key, "").Related(key, "").Fix("%s", rename)
			return
		}
	}
}

// controls compares no UIDs: a manifest has none, and the garbage collector
// removes what an earlier Rollout of this name left behind.
func (c *checker) controls(o *stores.Object) bool {
	return o.Owner != nil && o.Owner.Kind == "Rollout" && o.Owner.Name == c.Name
}

// requireAnnotationKey checks a key that the controller writes into an Ingress.
func (c *checker) requireAnnotationKey(key string, field plan.FieldPath, fix string) bool {
	valid := len(content.IsLabelKey(strings.ToLower(key))) == 0
	if !valid {
		c.report.Add(generatedInvalid, field, "the API server refuses %q as an annotation key, so %s", key, loops).Fix("%s", fix)
	}
	return valid
}

// hint suggests what a name that matches none of those found should be.
func hint(name string, found []string) string {
	if nearest := spelling.Nearest(name, found); nearest != "" {
		return "; did you mean " + strconv.Quote(nearest) + "?"
	}
	var quoted []string
	for _, other := range found {
		if other != "" && len(quoted) < 5 {
			quoted = append(quoted, strconv.Quote(other))
		}
	}
	if len(quoted) == 0 {
		return ""
	}
	return " (it has " + strings.Join(quoted, ", ") + ")"
}

// reportNotSteered reports a route that keeps to the stable pods. It is known by
// its name, or by its path if it has none.
func (c *checker) reportNotSteered(key stores.Key, field, at plan.FieldPath, name, fix string) {
	label := "route at " + at
	if name != "" {
		label = plan.FieldPath("route " + strconv.Quote(name))
	}
	c.report.Add(routeNotSteered, field, "the %s of %s leads to the stable pods but is not steered, so its requests skip the canary and all move at promotion", label, key).
		Related(key, at).Fix("%s", fix)
}
