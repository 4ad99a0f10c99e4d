package objectdiff

import (
	"cmp"
	"maps"
	"slices"

	"github.com/preroll-dev/preroll/internal/base/redact"
	"github.com/preroll-dev/preroll/pkg/plan"
)

// Images lists the containers that two JSON documents both have, and whose image
// differs. It finds them in any kind, wherever a list of containers stands.
func Images(before, after []byte) []plan.Edit {
	if before == nil || after == nil {
		return nil
	}
	old, now := map[string]string{}, map[string]string{}
	collectImages(decode(before), old)
	collectImages(decode(after), now)
	var edits []plan.Edit
	for _, name := range slices.Sorted(maps.Keys(now)) {
		if old[name] != "" && old[name] != now[name] {
			edits = append(edits, plan.Edit{Field: "image " + redact.Word(name), Old: redact.Word(old[name]), New: redact.Word(now[name])})
		}
	}
	return edits
}

// collectImages keeps the first image of each container's name.
func collectImages(tree any, images map[string]string) {
	switch node := tree.(type) {
	case []any:
		for _, item := range node {
			collectImages(item, images)
		}
	case map[string]any:
		for _, key := range slices.Sorted(maps.Keys(node)) {
			containers, isList := node[key].([]any)
			if !isList || key != "containers" && key != "initContainers" {
				collectImages(node[key], images)
				continue
			}
			for _, item := range containers {
				container, _ := item.(map[string]any)
				name, _ := container["name"].(string)
				if image, _ := container["image"].(string); image != "" {
					images[name] = cmp.Or(images[name], image)
				}
			}
		}
	}
}
