package privacy

import (
	"math/rand/v2"
	"regexp"
	"slices"
	"strings"

	"go.yaml.in/yaml/v3"
	kyaml "sigs.k8s.io/yaml"
)

// marker stands in every private field of testdata/change.yaml.
const marker = "SEKRET"

// slipper breaks documents as people do.
type slipper struct{ *rand.Rand }

func pick[T any](s slipper, choices ...T) T { return choices[s.IntN(len(choices))] }

// spoil makes one or two slips in a document, and may put it on one line.
func (s slipper) spoil(document string) string {
	lines := strings.Split(document, "\n")
	for range 1 + s.IntN(2) {
		lines = s.slip(lines)
	}
	document = strings.Join(lines, "\n")
	switch s.IntN(6) {
	case 0:
		return s.mistype(inFlowStyle(document))
	case 1:
		if encoded, err := kyaml.YAMLToJSON([]byte(document)); err == nil {
			return s.mistype(string(encoded))
		}
	}
	return document
}

// slip changes a line that holds a marker, or one of the two lines above it.
func (s slipper) slip(lines []string) []string {
	marked := s.markerIn(strings.Join(lines, "\n"))
	i := max(strings.Count(strings.Join(lines, "\n")[:marked], "\n")-pick(s, 0, 0, 1, 2), 1)
	line := lines[i]
	text := strings.TrimLeft(line, " ")
	indent := line[:len(line)-len(text)]
	shift := func(line string, by int) string {
		text := strings.TrimLeft(line, " ")
		return strings.Repeat(" ", max(len(line)-len(text)+by, 0)) + text
	}
	by := pick(s, -8, -6, -4, -2, -2, -1, 2, 2, 4)
	switch s.IntN(12) {
	case 0, 1:
		lines[i] = shift(line, by)
	case 2:
		for j := i; j < min(i+3, len(lines)); j++ {
			lines[j] = shift(lines[j], by)
		}
	case 3:
		return slices.Delete(lines, i, i+1)
	case 4:
		return slices.Insert(lines, i, line)
	case 5:
		if value, found := strings.CutPrefix(text, "value: "); found && s.IntN(2) == 0 {
			lines[i-1] += pick(s, "=", ":") + value
		} else {
			lines[i-1] += pick(s, " ", ", ", "=", " # ") + text
		}
		return slices.Delete(lines, i, i+1)
	case 6:
		lines[i] = strings.Replace(line, ": ", pick(s, ":", "=", " ", "s: "), 1)
	case 7:
		lines[i] = pick(s, strings.Replace(line, "- ", "  ", 1), indent+"- "+text, "# "+line, line+" # was "+marker)
	case 8:
		lines[i] = regexp.MustCompile(`(\w)(\w)(\w:)`).ReplaceAllString(line, "$2$1$3")
	default:
		lines[i] = strings.Replace(line, marker, strings.ReplaceAll(pick(s,
			"{M}", "[M]", "{M: M}", "&M", "!M", "!!int M", "*M", "@M", `"M`, `"\M"`, "'M''M'", "#M", "M: M", "a,M", "M=M", "{{M}}", "x{{M", "x{{ M }}",
			"|\n"+indent+"    M", "|\n"+indent+"M: M", ">-\n"+indent+"M", "\n"+indent+"- M", "&a M\n"+indent+"other: *a", "{M: 1, M: 2}",
		), "M", marker), 1)
	}
	return lines
}

// markerIn returns the offset of one of the markers, or 0.
func (s slipper) markerIn(text string) int {
	if found := regexp.MustCompile(marker).FindAllStringIndex(text, -1); len(found) > 0 {
		return pick(s, found...)[0]
	}
	return 0
}

// mistype may drop a space or a mark of punctuation near a marker.
func (s slipper) mistype(line string) string {
	from := max(s.markerIn(line)-s.IntN(25), 0)
	if i := strings.IndexAny(line[from:], ` ,:"'[]{}`); i >= 0 && s.IntN(3) > 0 {
		return line[:from+i] + line[from+i+1:]
	}
	return line
}

func inFlowStyle(document string) string {
	var root yaml.Node
	if yaml.Unmarshal([]byte(document), &root) != nil || len(root.Content) == 0 {
		return document
	}
	root.Content[0].Style = yaml.FlowStyle
	encoded, err := yaml.Marshal(&root)
	if err != nil {
		return document
	}
	return string(encoded)
}
