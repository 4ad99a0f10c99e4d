package kubevela

import (
	"net/http"
	"net/url"

	"github.com/preroll-dev/preroll/internal/base/decode"
	"github.com/preroll-dev/preroll/internal/base/digest"
	"github.com/preroll-dev/preroll/pkg/plan"
	"github.com/preroll-dev/preroll/pkg/validation"
)

// What must hold of hooks. No message quotes a URL, which may hold a token.
var (
	hookTypeInvalid = &validation.Rule{
		ID: "vela-hook-type-invalid", Severity: validation.SeverityError, Class: validation.ClassSpec,
		Title: "A hook's type must be one that its list takes", Why: refusedOrOurs,
	}
	hookMethodInvalid = &validation.Rule{
		ID: "vela-hook-method-invalid", Severity: validation.SeverityError, Class: validation.ClassSpec,
		Title: "A hook's method must be GET, POST or PUT",
		Why:   "KubeVela refuses an AppRollout whose plan has a hook with any other method, or none. Elsewhere it may be left out, and the rule is admission-only.",
	}
	hookRepeated = &validation.Rule{
		ID: "vela-hook-repeated", Severity: validation.SeverityError, Class: validation.ClassSpec, AdmissionOnly: true,
		Title: "No two hooks of one list may share a name, or make the same call",
		Why:   "A failing hook is reported by its name alone, and a repeated call is made twice.",
	}
	hookURLInvalid = &validation.Rule{
		ID: "vela-hook-url-invalid", Severity: validation.SeverityError, Class: validation.ClassSpec, AdmissionOnly: true,
		Title: "A hook's URL must be absolute http or https",
		Why:   "The call fails, and the controller retries it for ever.",
	}
)

const methodFix = "write method: POST, GET or PUT"

func (c specCheck) planHooks() {
	const list = planField + ".rolloutWebhooks"
	hooks := c.spec.Plan.Hooks
	for i, h := range hooks {
		at := hookField(list, i)
		if h.Type != hookInitialize && h.Type != hookFinalize {
			c.refuse(hookTypeInvalid, at.Child("type"), "a hook of the plan cannot have the type %s", decode.Quote(at.Child("type"), h.Type)).
				Fix("write %s or %s, or move the hook into a batch", hookInitialize, hookFinalize)
		}
		switch {
		case h.Method == "" && !c.standard:
			c.refuse(hookMethodInvalid, at.Child("method"), "KubeVela refuses a hook without a method, although POST is the documented default").Fix(methodFix)
		case !validMethod(h.Method):
			c.refuse(hookMethodInvalid, at.Child("method"), "a hook cannot have the method %s", decode.Quote(at.Child("method"), h.Method)).Fix(methodFix)
		}
	}
	c.calls(hooks, list)
}

func (c specCheck) batchHooks(hooks []hook, list plan.FieldPath) {
	for i, h := range hooks {
		at := hookField(list, i)
		if h.Type != hookPreBatch && h.Type != hookPostBatch {
			c.refuse(hookTypeInvalid, at.Child("type"), "a hook of a batch cannot have the type %s", decode.Quote(at.Child("type"), h.Type)).
				Fix("write %s or %s, or move the hook to rolloutWebhooks", hookPreBatch, hookPostBatch)
		}
		if !validMethod(h.Method) {
			c.report.Add(hookMethodInvalid, at.Child("method"), "a hook cannot have the method %s", decode.Quote(at.Child("method"), h.Method)).AdmissionOnly().Fix(methodFix)
		}
	}
	c.calls(hooks, list)
}

// calls judges the names and URLs in one list.
func (c specCheck) calls(hooks []hook, list plan.FieldPath) {
	names, calls := map[string]bool{}, map[string]string{}
	for i, h := range hooks {
		at := hookField(list, i)
		if names[h.Name] {
			c.report.Add(hookRepeated, at.Child("name"), "two hooks of this list are named %s, so a failure cannot be traced to one", decode.Quote(at.Child("name"), h.Name)).
				Fix("give each hook a name of its own")
		}
		names[h.Name] = true

		call := digest.New().Add(h.Type, h.URL).Map(h.Metadata).String()
		if earlier, repeated := calls[call]; repeated {
			c.report.Add(hookRepeated, at.Child("url"), "this hook has the type, URL and metadata of %s, so the controller calls it twice", decode.Quote(at.Child("name"), earlier)).
				Fix("remove one of the two")
		} else {
			calls[call] = h.Name
		}

		if u, err := url.Parse(h.URL); err != nil || u.Hostname() == "" || u.Scheme != "http" && u.Scheme != "https" {
			c.report.Add(hookURLInvalid, at.Child("url"), "the controller cannot call this URL, and retries it for ever").
				Fix("start it with http:// or https:// and a host")
		}
	}
}

func hookField(list plan.FieldPath, i int) plan.FieldPath { return list.Index(i) }

func validMethod(method string) bool {
	return method == "" || method == http.MethodGet || method == http.MethodPost || method == http.MethodPut
}
