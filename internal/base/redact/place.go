package redact

import (
	"regexp"
	"strings"

	"github.com/preroll-dev/preroll/pkg/plan"
)

// Mask stands for what is left out.
const Mask = "***"

var (
	// amount is too short to be a secret: 20, 25%, 0.95, 1h30m, 512Mi, true.
	amount = regexp.MustCompile(`^(-?\d{1,3}(\.\d{1,3})?([a-zA-Z%]{0,2}|[hm]\d{1,2}[ms])|(?i:true|false|yes|no|on|off|null|~|))$`)
	// identifier is a name with nothing run into it, as PASS=x and "PASS value:x" have.
	identifier = regexp.MustCompile(`^[\pL\w./-]*$`)
	// runOn finds signs that a value has swallowed the next field or item, or is a URL with a user.
	runOn  = regexp.MustCompile(`[=\n]|\S\s+-|[\s,].*:|:.*[\s,]\S|://.*[@?]`)
	quoted = regexp.MustCompile(`"([^"\\]|\\.)*"`)
	// swallowed finds a word that is followed by a field, an item or a URL.
	swallowed = regexp.MustCompile(`^("[^\s,]+[ ,])(.*(\w[=:]|\s- )|\s*- )`)
	// fieldName is how the fields of Kubernetes objects are spelt, rightly or wrongly, and plugins named.
	fieldName = regexp.MustCompile(`^([a-z]|[A-Za-z][a-z]+([-_ ]?[A-Za-z][a-z]+)*[A-Z]{0,4}s?|oauth2|sigv4|<<|[a-z]+([.-][a-z0-9]+)+/[\w.-]+)$`)
)

// Place is a field in a document. The zero value is the top of one.
type Place struct {
	zone zone
	// name is the field's own, in lower case. The items of a list share it.
	name string
}

// Secret is a place where nothing is shown.
func Secret() Place { return Place{zone: secret} }

// At finds a path such as spec.containers[0].env[1].value or metadata.labels[a.b/c].
func At(field plan.FieldPath) Place {
	var p Place
	for path := field.String(); path != ""; {
		var step string
		if inside, bracketed := strings.CutPrefix(path, "["); bracketed {
			if step, path, _ = strings.Cut(inside, "]"); strings.Trim(step, "0123456789") == "" {
				p = p.Item()
				continue
			}
		} else {
			path = strings.TrimPrefix(path, ".")
			end := strings.IndexAny(path, ".[")
			if end < 0 {
				end = len(path)
			}
			step, path = path[:end], path[end:]
		}
		p = p.Field(step)
	}
	return p
}

// Field returns the place of a key in the mapping at p.
func (p Place) Field(key string) Place {
	name := strings.ToLower(key)
	switch p.zone {
	case secret, variables, chartValues, entryName:
		return Place{secret, name}
	case settings:
		return Place{settings, name}
	case entry:
		return Place{zoneInEntry(p.name, name), name}
	case payload:
		if name != "spec" && name != "metadata" {
			return Place{secret, name}
		}
		return Place{credential, name}
	case reference:
		if name == "value" {
			return Place{secret, name}
		}
		return Place{reference, name}
	case labels:
		return Place{label, name}
	case label:
		return p.unlabelled().Field(key)
	}
	if p.name == "value" {
		return Place{secret, name}
	}
	return Place{zoneOf(p.name, name), name}
}

// Item returns the place of the items in the list at p.
func (p Place) Item() Place {
	switch p.zone {
	case variables, payload:
		return Place{entry, p.name}
	case entryName, reference, credential:
		return Place{secret, p.name}
	case chartValues, labels:
		return Place{ordinary, p.name}
	case label:
		return p.unlabelled().Item()
	}
	return p
}

// unlabelled reads a label that holds more than one value as the field that it must be.
func (p Place) unlabelled() Place { return Place{zoneOf("", p.name), p.name} }

// Private reports whether a value here is private, whatever it is.
func (p Place) Private() bool {
	switch p.zone {
	case secret, settings, variables, entry, credential, payload, chartValues:
		return true
	}
	return false
}

// Shows reports whether a report may quote a scalar that stands here.
func (p Place) Shows(value string) bool {
	switch {
	case value == "":
		return true
	case p.Private():
		return false
	case p.zone == entryName, p.zone == reference && p.name == "key":
		return identifier.MatchString(value)
	case p.zone == address:
		return value == origin(value) && !runOn.MatchString(value)
	case p.name == "value": // Outside an entry, it has most likely slipped out of one.
		return false
	case amount.MatchString(value):
		return true
	case isFormula(p.name):
		return !strings.Contains(strings.TrimSpace(value), "\n")
	}
	// Kubernetes reports a bad label at the path of the whole map.
	return (p.zone == label || p.zone == labels || isHarmless(p.name)) && !runOn.MatchString(value)
}

// ShowsKey reports whether a report may name a key of the mapping here. Braces, a
// comma or a missing space turn a value into a key.
func (p Place) ShowsKey(key string) bool {
	switch p.zone {
	case secret, entryName, chartValues:
		return false
	case entry:
		return key == "<<" || resembles(key, "name", "key", "type", "prefix", "value", "valueFrom", "configMapRef", "secretRef", "config")
	case variables, payload, labels, annotations:
		return key == "<<" || identifier.MatchString(key)
	case label:
		return p.unlabelled().ShowsKey(key)
	}
	return p.name != "value" && fieldName.MatchString(key)
}

// resembles reports whether key has the letters of a name, but for one that is
// added, dropped or changed.
func resembles(key string, names ...string) bool {
	for _, name := range names {
		if len(key) > len(name)+1 {
			continue
		}
		extra, missing := 0, strings.ToLower(name)
		for _, letter := range strings.ToLower(key) {
			before, after, found := strings.Cut(missing, string(letter))
			if missing = before + after; !found {
				extra++
			}
		}
		if extra <= 1 && len(missing) <= 1 {
			return true
		}
	}
	return false
}

// Word returns a value that should be one word, such as an image, without
// whatever a slip has run into it.
func Word(value string) string {
	word := strings.TrimSpace(value)
	if end := strings.IndexAny(word, " \t\r\n,="); end >= 0 {
		return word[:end+1] + Mask
	}
	return value
}

// Message cuts from the values that a message quotes what a slip has run into
// them. YAML joins a line that is indented too far to the value above it, so any
// field may end in a private one.
func Message(text string) string {
	if !strings.Contains(text, `"`) {
		return text
	}
	return quoted.ReplaceAllStringFunc(text, func(value string) string {
		if found := swallowed.FindStringSubmatch(value); found != nil {
			return found[1] + Mask + `"`
		}
		return value
	})
}

// Name is Word for the name of a header or an argument, which holds no colon.
func Name(value string) string {
	if name, _, found := strings.Cut(Word(value), ":"); found {
		return name + ":" + Mask
	}
	return Word(value)
}
