package podspec

import (
	"fmt"
	"maps"
	"slices"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/resource"

	"github.com/preroll-dev/preroll/pkg/plan"
)

// Breach is a way in which a LimitRange makes the API server refuse a pod.
type Breach struct {
	// LimitRange is its name.
	LimitRange string
	// Field is the path of the container's resources, or of the pod's spec.
	Field plan.FieldPath
	// Message is a clause such as "container web: cpu limit 4 is above the maximum of 2".
	Message string
	Fix     string
}

// maxBreaches ends the search in one LimitRange, which would otherwise be as long as
// its bounds times the containers. One breach is enough to refuse the pod.
const maxBreaches = 100

// applyDefaults fills in what the containers leave out. A default limit can
// land below a stated request, and the pod is then invalid.
func (p *Pod) applyDefaults(limitRange *corev1.LimitRange) []Breach {
	var breaches []Breach
	// Within one LimitRange the last default for a resource wins.
	for _, item := range slices.Backward(limitRange.Spec.Limits) {
		if item.Type != corev1.LimitTypeContainer {
			continue
		}
		for container, path := range p.containers {
			resources := &container.Resources
			fill(&resources.Requests, item.DefaultRequest)
			for _, name := range fill(&resources.Limits, item.Default) {
				if request, limit := resources.Requests[name], resources.Limits[name]; request.Cmp(limit) > 0 && len(breaches) < maxBreaches {
					breaches = append(breaches, Breach{
						limitRange.Name, path(),
						fmt.Sprintf("container %s: %s request %s is above the default limit of %s", container.Name, name, &request, &limit),
						fmt.Sprintf("set limits.%s to %s or more", name, &request),
					})
				}
			}
		}
	}
	return breaches
}

// fill adds the defaults that list lacks, and returns their names.
func fill(list *corev1.ResourceList, defaults corev1.ResourceList) (added []corev1.ResourceName) {
	for _, name := range sortedNames(defaults) {
		if has(*list, name) {
			continue
		}
		if *list == nil {
			*list = corev1.ResourceList{}
		}
		(*list)[name] = defaults[name]
		added = append(added, name)
	}
	return added
}

func (p *Pod) breaches(limitRange *corev1.LimitRange) []Breach {
	var breaches []Breach
	for _, item := range limitRange.Spec.Limits {
		check := func(resources corev1.ResourceRequirements, subject string, path func() plan.FieldPath) {
			if len(breaches) >= maxBreaches {
				return
			}
			outOfRange(&item, resources, func(problem, fix string) {
				breaches = append(breaches, Breach{limitRange.Name, path(), subject + ": " + problem, fix})
			})
		}
		switch item.Type {
		case corev1.LimitTypePod:
			check(p.totals(), "the pod as a whole", func() plan.FieldPath { return p.path.Child("spec") })
		case corev1.LimitTypeContainer:
			for container, path := range p.containers {
				check(container.Resources, "container "+container.Name, path)
			}
		default: // Claims are not pods.
		}
	}
	return breaches
}

// outOfRange reports the first thing wrong under each bound. A minimum needs a
// request, a maximum needs a limit, and a ratio needs both.
func outOfRange(item *corev1.LimitRangeItem, resources corev1.ResourceRequirements, report func(problem, fix string)) {
	requests, limits := namedResources{"request", resources.Requests}, namedResources{"limit", resources.Limits}
	bounded := func(bounds corev1.ResourceList, bound, beyond, within string, sign int, needed, other namedResources) {
		for _, name := range sortedNames(bounds) {
			allowed := bounds[name]
			for _, side := range []namedResources{needed, other} {
				value, stated := side.list[name]
				var problem string
				switch {
				case !stated && side.word == needed.word:
					problem = fmt.Sprintf("%s has no %s, which the %s of %s requires", name, side.word, bound, &allowed)
				case stated && value.Cmp(allowed) == sign:
					problem = fmt.Sprintf("%s %s %s is %s the %s of %s", name, side.word, &value, beyond, bound, &allowed)
				default:
					continue
				}
				report(problem, fmt.Sprintf("set %ss.%s to %s or %s", side.word, name, &allowed, within))
				break
			}
		}
	}
	bounded(item.Min, "minimum", "below", "more", -1, requests, limits)
	bounded(item.Max, "maximum", "above", "less", 1, limits, requests)
	for _, name := range sortedNames(item.MaxLimitRequestRatio) {
		ratio, request, limit := item.MaxLimitRequestRatio[name], requests.list[name], limits.list[name]
		switch {
		case request.IsZero() || limit.IsZero():
			report(fmt.Sprintf("%s needs a request and a limit, since their ratio is capped at %s", name, &ratio),
				fmt.Sprintf("set requests.%s and limits.%s", name, name))
		case exceedsRatio(limit, request, ratio):
			report(fmt.Sprintf("%s limit %s is more than %s times the request %s", name, &limit, &ratio, &request),
				fmt.Sprintf("raise requests.%s or lower limits.%s", name, name))
		}
	}
}

type namedResources struct {
	word string
	list corev1.ResourceList
}

func exceedsRatio(limit, request, ratio resource.Quantity) bool {
	allowed := request.DeepCopy()
	product := allowed.AsDec()
	return limit.AsDec().Cmp(product.Mul(product, ratio.AsDec())) > 0
}

func sortedNames(list corev1.ResourceList) []corev1.ResourceName {
	return slices.Sorted(maps.Keys(list))
}
