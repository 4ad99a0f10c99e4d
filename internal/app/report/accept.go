package report

import (
	"slices"
	"strings"

	"github.com/munnerz/goautoneg"
)

// ForAccept picks the format that an Accept header likes best: JSON if it is
// empty or takes anything, and false if it takes none of them.
func ForAccept(header string) (Format, bool) {
	if strings.TrimSpace(header) == "" {
		return JSON, true
	}
	// The library parses. Its own order puts text/html;q=0 before */*, and it takes
	// what has q=0, so the choice among the ranges is made here.
	var ranges []goautoneg.Accept
	for item := range strings.SplitSeq(strings.ToLower(header), ",") {
		ranges = append(ranges, goautoneg.ParseAccept(strings.Join(strings.Fields(item), ""))...)
	}
	var best Format
	var bestRank []float64
	for _, spec := range formats() {
		if rank := spec.rank(ranges); rank != nil && rank[0] > 0 && slices.Compare(rank, bestRank) > 0 {
			best, bestRank = spec.format, rank
		}
	}
	return best, best != ""
}

// rank orders formats by quality, then by how exactly and how early the header
// names them. The most specific range sets the quality (RFC 9110, 12.5.1).
func (s formatSpec) rank(ranges []goautoneg.Accept) []float64 {
	major, _, _ := strings.Cut(s.mediaTypes[0], "/")
	for vagueness, names := range [][]string{s.mediaTypes, {major + "/*"}, {"*/*"}} {
		if at := slices.IndexFunc(ranges, func(r goautoneg.Accept) bool { return slices.Contains(names, r.Type+"/"+r.SubType) }); at >= 0 {
			return []float64{ranges[at].Q, -float64(vagueness), -float64(at)}
		}
	}
	return nil
}
