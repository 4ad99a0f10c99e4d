package pipeline

import (
	"fmt"

	"github.com/preroll-dev/preroll/internal/base/decode"
	"github.com/preroll-dev/preroll/stores"
)

// Each entry of one list can be at fault against each of another, so findings can
// outgrow the objects by far. A finding takes about entryBytes besides its text,
// which makes maxReportBytes some 20,000 ordinary ones: two for every entry of the
// longest list that an object may have.
const (
	maxReportBytes = 12 << 20
	entryBytes     = 400
	relatedBytes   = 150
)

// full reports whether the report takes no more findings, and says so once.
func (r *Report) full() bool {
	if r.size <= maxReportBytes {
		return false
	}
	if !r.cut {
		r.cut = true
		exceeded := decode.Exceeded("spec", fmt.Sprintf("the findings on this object come to more than the limit of %d MiB", maxReportBytes>>20), "correct those that are shown")
		exceeded.Object = r.object
		r.findings = append(r.findings, &FindingBuilder{finding: exceeded})
	}
	return true
}

// unread reports whether a part of an object was left out because of a limit. What
// is left would give false findings, or a false pass.
func unread(o *stores.Object) bool { return o != nil && len(decode.PastLimit(o.Findings)) > 0 }
