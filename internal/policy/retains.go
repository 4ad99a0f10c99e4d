package policy

import (
	"slices"

	"github.com/preroll-dev/preroll/stores"
)

// Retains reports whether each of the earlier policies is among policies,
// unchanged. Text that was cut short never retains those of the whole.
func Retains(policies, earlier []*stores.Object) bool {
	digests := make(map[stores.Key]string, len(policies))
	for _, o := range policies {
		digests[o.Key] = o.Digest
	}
	return !slices.ContainsFunc(earlier, func(o *stores.Object) bool {
		digest, found := digests[o.Key]
		return !found || digest != o.Digest
	})
}
