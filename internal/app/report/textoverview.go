package report

import "strings"

func (p *page) overview(o overview) {
	if images, left := capped(o.Images, listLimit, p.Verbose); len(images) > 0 {
		p.gap()
		p.line(span{bold, "New images"})
		for _, image := range images {
			p.flow(6, span{plain, "  " + image.Label}, span{faint, "  in " + image.Text})
		}
		p.more(2, left, "image")
	}
	shown, left := capped(o.Destinations, listLimit, p.Verbose)
	for _, destination := range shown {
		p.gap()
		p.line(span{bold, "Destination " + destination.Name})
		// With many destinations, each gets fewer lines.
		applications, left := capped(destination.Applications, max(2, 2*listLimit/len(shown)), p.Verbose)
		size := 0
		for _, a := range applications {
			size = min(max(size, columns(a.Name)), maxNameWidth)
		}
		for _, a := range applications {
			spans := []span{{plain, "  " + padRight(a.Name, size) + "  "}}
			if a.Release != "" {
				spans = append(spans, span{cyan, a.Release + "  "})
			}
			p.flow(6, append(spans, span{faint, a.Objects})...)
		}
		p.more(2, left, "application")
	}
	p.more(0, left, "destination")
}

func (p *page) diffs(diffs []diffView) {
	if !p.Verbose {
		p.folded = p.folded || len(diffs) > 0
		return
	}
	for _, diff := range diffs {
		p.gap()
		p.flow(2, span{bold, diff.Title}, span{faint, " in " + diff.Where})
		for _, line := range diff.Lines {
			colour := plain
			if strings.HasPrefix(line, "+") {
				colour = green
			} else if strings.HasPrefix(line, "-") {
				colour = red
			}
			p.line(span{colour, "  " + line})
		}
	}
}
