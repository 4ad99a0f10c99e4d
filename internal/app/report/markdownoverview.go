package report

import (
	"fmt"
	"strings"
)

// maxDiffLines keeps one new CRD from taking the room of all other differences.
const maxDiffLines = 80

func markdownImages(o overview) section {
	images := section{heading: "New images", noun: "image"}
	shown, left := capped(o.Images, listLimit, false)
	for _, image := range shown {
		images.blocks = append(images.blocks, block{"- " + code(image.Label) + " in " + prose(image.Text) + "\n", 1})
	}
	if left > 0 {
		images.blocks = append(images.blocks, block{"- … and " + count(left, "more image") + "\n", left})
	}
	return images
}

// markdownDestinations folds each destination once there are more applications
// than a reviewer takes in at a glance.
func markdownDestinations(o overview) section {
	total := 0
	for _, destination := range o.Destinations {
		total += len(destination.Applications)
	}
	applications := section{heading: "Applications", noun: "application"}
	for _, destination := range o.Destinations {
		var b strings.Builder
		open := " open"
		if total > listLimit {
			open = ""
		}
		fmt.Fprintf(&b, "<details%s><summary><b>%s</b> %s</summary>\n\n", open, htmlCode(destination.Name), count(len(destination.Applications), "application"))
		shown, left := capped(destination.Applications, 3*listLimit, false)
		for _, a := range shown {
			fmt.Fprintf(&b, "- %s: %s\n", code(a.Name), prose(shorten(joinPresent("; ", a.Release, a.Objects), 400)))
		}
		if left > 0 {
			fmt.Fprintf(&b, "- … and %d more\n", left)
		}
		applications.blocks = append(applications.blocks, block{b.String() + "\n</details>\n\n", len(destination.Applications)})
	}
	return applications
}

func markdownDiffs(o overview) section {
	diffs := section{heading: "Differences", noun: "difference", folded: true}
	for _, diff := range o.Diffs {
		lines, left := capped(diff.Lines, maxDiffLines, false)
		var body strings.Builder
		for _, line := range lines {
			body.WriteString(Printable(shorten(line, 200)) + "\n")
		}
		if left > 0 {
			body.WriteString("… and " + count(left, "more line") + "\n")
		}
		text := "<details><summary>" + htmlCode(diff.Title) + " in " + htmlCode(diff.Where) + "</summary>\n\n"
		diffs.blocks = append(diffs.blocks, block{text + fenced("diff", body.String()) + "\n</details>\n\n", 1})
	}
	return diffs
}
