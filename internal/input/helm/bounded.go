package helm

import (
	"fmt"
	"maps"
	"math"
	"reflect"
	"regexp"
	"strconv"
	"strings"
	"sync"
	gotemplate "text/template"

	"github.com/Masterminds/sprig/v3"
)

// sprigFunctions are the originals of the functions that a render wraps.
var sprigFunctions = sync.OnceValue(sprig.TxtFuncMap)

func original[F any](name string) F { return sprigFunctions()[name].(F) }

// bounded wraps the functions whose result or work can be far larger than their
// operands, so that they are charged before they run.
func (b *budget) bounded() gotemplate.FuncMap {
	functions := gotemplate.FuncMap{
		"repeat": func(count int, text string) (string, error) {
			return after(b.reserve(count, len(text)), func() string { return strings.Repeat(text, count) })
		},
		"replace": func(old, with, text string) (string, error) {
			return after(b.reserve(strings.Count(text, old), len(with)), func() string { return strings.ReplaceAll(text, old, with) })
		},
		"wrapWith": func(width int, end, text string) (string, error) {
			return after(b.reserve(2*len(text)/max(width, 1), len(end)), func() string { return original[func(int, string, string) string]("wrapWith")(width, end, text) })
		},
		"join": func(separator string, list any) (string, error) {
			return after(b.reserve(length(list), len(separator)), func() string { return original[func(string, any) string]("join")(separator, list) })
		},
		"splitList": func(separator, text string) ([]string, error) {
			return after(b.reserve(strings.Count(text, separator), itemBytes), func() []string { return strings.Split(text, separator) })
		},
		"split": func(separator, text string) (map[string]string, error) {
			return b.splitN(separator, -1, text)
		},
		"splitn": b.splitN,
		"until": func(count int) ([]int, error) {
			return after(b.reserveRange(0, count, 1), func() []int { return original[func(int) []int]("until")(count) })
		},
		"untilStep": func(start, stop, step int) ([]int, error) {
			return after(b.reserveRange(start, stop, step), func() []int { return original[func(int, int, int) []int]("untilStep")(start, stop, step) })
		},
		"seq":    b.seq,
		"printf": b.printf,
		"omit": func(from map[string]any, keys ...string) (map[string]any, error) {
			return after(b.reserve(len(from), 2*itemBytes), func() map[string]any {
				return original[func(map[string]any, ...string) map[string]any]("omit")(from, keys...)
			})
		},
	}
	for _, name := range []string{"indent", "nindent"} {
		functions[name] = func(spaces int, text string) (string, error) {
			return after(b.reserve(spaces, 1+strings.Count(text, "\n")), func() string { return original[func(int, string) string](name)(spaces, text) })
		}
	}
	for _, name := range []string{"uniq", "mustUniq"} {
		functions[name] = func(list any) ([]any, error) {
			n := min(length(list), math.MaxInt16)
			if err := b.spend(n*n/8, 0); err != nil { // It compares each item with all before it.
				return nil, err
			}
			return original[func(any) ([]any, error)]("mustUniq")(list)
		}
	}
	maps.Copy(functions, b.merges())
	maps.Copy(functions, b.replacements())
	return functions
}

// after runs work unless its charge was refused.
func after[T any](refusal error, work func() T) (result T, err error) {
	if refusal != nil {
		return result, refusal
	}
	return work(), nil
}

func length(list any) int {
	if value := reflect.ValueOf(list); value.Kind() == reflect.Slice {
		return value.Len()
	}
	return 0
}

func (b *budget) splitN(separator string, n int, text string) (map[string]string, error) {
	parts := strings.Count(text, separator)
	if n >= 0 {
		parts = min(parts, n)
	}
	return after(b.reserve(parts, 4*itemBytes), func() map[string]string {
		return original[func(string, int, string) map[string]string]("splitn")(separator, n, text)
	})
}

func (b *budget) reserveRange(start, stop, step int) error {
	if step == 0 {
		return nil
	}
	from, to, by := float64(start), float64(stop), math.Abs(float64(step))
	if max(math.Abs(from), math.Abs(to))+by >= math.MaxInt64 { // The counter would overflow, and never arrive.
		return b.reserve(math.MaxInt, itemBytes)
	}
	return b.reserve(int(min(math.Abs(to-from)/by, maxValueBytes)), itemBytes)
}

func (b *budget) seq(bounds ...int) (string, error) {
	var refusal error
	switch len(bounds) {
	case 1:
		refusal = b.reserveRange(1, bounds[0], 1)
	case 2:
		refusal = b.reserveRange(bounds[0], bounds[1], 1)
	case 3:
		refusal = b.reserveRange(bounds[0], bounds[2], bounds[1])
	}
	return after(refusal, func() string { return original[func(...int) string]("seq")(bounds...) })
}

// paddedVerb finds a verb with a width, a precision or an operand's number.
var paddedVerb = regexp.MustCompile(`%[-+# ]*[\d.*[][\d.*[\]]*`)

// printf charges for what widths add to each item, and for operands that are printed more than once.
func (b *budget) printf(format string, operands ...any) (string, error) {
	var m measure
	for _, verb := range paddedVerb.FindAllString(format, -1) {
		if m.items == 0 {
			m.add(reflect.ValueOf(operands), 0)
		}
		width := 0
		for _, digits := range strings.FieldsFunc(verb, func(char rune) bool { return char < '0' || char > '9' }) {
			n, _ := strconv.Atoi(digits) // Too many digits give the largest number.
			width += min(n, maxValueBytes)
		}
		if strings.Contains(verb, "*") {
			for _, operand := range operands {
				if value := reflect.ValueOf(operand); value.CanInt() {
					width = max(width, int(min(math.Abs(float64(value.Int())), maxValueBytes)))
				}
			}
		}
		if err := b.reserve(m.items, width+m.size()/m.items); err != nil {
			return "", err
		}
	}
	return fmt.Sprintf(format, operands...), nil
}

// merges walk their operands, but copy no text.
func (b *budget) merges() gotemplate.FuncMap {
	charge := func(into map[string]any, from []map[string]any) error {
		var m measure
		m.add(reflect.ValueOf(into), 0)
		m.add(reflect.ValueOf(from), 0)
		if m.items*itemBytes > maxValueBytes {
			return b.reserve(m.items, itemBytes)
		}
		return b.spendMeasured(m.items/4, 0, m.tooDeep)
	}
	functions := gotemplate.FuncMap{}
	for _, name := range []string{"merge", "mergeOverwrite"} {
		functions[name] = func(into map[string]any, from ...map[string]any) (any, error) {
			return after(charge(into, from), func() any { return original[func(map[string]any, ...map[string]any) any](name)(into, from...) })
		}
	}
	for _, name := range []string{"mustMerge", "mustMergeOverwrite"} {
		functions[name] = func(into map[string]any, from ...map[string]any) (any, error) {
			if err := charge(into, from); err != nil {
				return nil, err
			}
			return original[func(map[string]any, ...map[string]any) (any, error)](name)(into, from...)
		}
	}
	return functions
}

// replacements can put a long text in place of each of many matches.
func (b *budget) replacements() gotemplate.FuncMap {
	replacer := func(replace func(*regexp.Regexp, string, string) string) any {
		return func(pattern, text, with string) (string, error) {
			expression, err := regexp.Compile(pattern)
			if err != nil {
				return "", err
			}
			matches := 0
			rest := expression.ReplaceAllStringFunc(text, func(string) string { matches++; return "" })
			if err := b.reserve(strings.Count(with, "$"), len(text)-len(rest)); err != nil {
				return "", err
			}
			return after(b.reserve(matches, len(with)), func() string { return replace(expression, text, with) })
		}
	}
	expanding, literal := replacer((*regexp.Regexp).ReplaceAllString), replacer((*regexp.Regexp).ReplaceAllLiteralString)
	return gotemplate.FuncMap{
		"regexReplaceAll": expanding, "mustRegexReplaceAll": expanding,
		"regexReplaceAllLiteral": literal, "mustRegexReplaceAllLiteral": literal,
	}
}
