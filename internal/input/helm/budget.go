package helm

import (
	"context"
	"fmt"
	"reflect"
	"strings"
	gotemplate "text/template"

	"helm.sh/helm/v4/pkg/chart/common"

	"github.com/preroll-dev/preroll/internal/input/manifest"
)

const (
	// maxSteps bounds the words of actions that run and the items of values that
	// functions read. Bitnami's Harbor with its dependencies takes 260,000. The
	// bjw-s library with 40 controllers takes 7.4 million, and Helm 9 seconds.
	maxSteps = 20_000_000
	// iterationSteps is charged for each turn of a loop, however empty. It allows
	// 400,000 turns.
	iterationSteps = 50
	// callSteps is charged for each include, template and tpl.
	callSteps = 50
	// tplSteps is charged for each tpl, for which the engine copies every template and function.
	tplSteps = 500
	// maxOutputBytes bounds what is printed, by named templates too. The chart with
	// the Prometheus operator's CRDs prints 4.3 MiB.
	maxOutputBytes = 64 << 20
	// maxHandledBytes bounds what functions read and make. Text passes through
	// about four of them on its way out.
	maxHandledBytes = 4 * maxOutputBytes
	// maxValueBytes is over five times the largest object that the API server accepts (3 MiB).
	maxValueBytes = 16 << 20
	// itemBytes is what an item of a list or a mapping counts as: an interface's size.
	itemBytes = 16
	// parsedItemBytes is what an item counts as that a parser makes, with its key.
	parsedItemBytes = 4 * itemBytes
	// maxValueDepth is that of a manifest. It also ends a mapping that contains itself.
	maxValueDepth = 200
	// maxCalls bounds how deep include, template and tpl nest. Helm allows 1,000
	// for each name and any number for tpl, but an error's cost is the square of it.
	maxCalls = 500
)

// budget is what one render has used. See template for how it is charged.
type budget struct {
	ctx                           context.Context
	steps, output, handled, calls int
	// file is the template that the engine is rendering, as it names it.
	file string
	// refusal is the limit that was passed. The engine keeps only an error's text.
	refusal *manifest.Error
}

// meterOf names the function that charges for an operand, or is "" if reading it costs nothing.
func meterOf(function string, operand int) string {
	switch strings.TrimPrefix(function, "must") {
	case "and", "or", "not", "len", "index", "lt", "le", "gt", "ge", "default", "empty", "coalesce", "ternary", "all", "any", "required",
		"list", "tuple", "get", "set", "unset", "hasKey", "dig", "pluck", "pick", "first", "First", "last", "Last", "slice", "Slice",
		"kindOf", "kindIs", "typeOf", "typeIs", "typeIsLike", "lookup":
		return ""
	case "include", "tpl", "keys", "values", "omit", "merge", "Merge", "mergeOverwrite", "MergeOverwrite":
		return "" // These charge for themselves.
	case "dict":
		if operand%2 == 1 {
			return ""
		}
	case "append", "Append", "push", "Push", "prepend", "Prepend", "concat", "compact", "Compact", "rest", "Rest", "initial", "Initial", "reverse", "Reverse":
		return "_items"
	case "fromYaml", "fromYamlArray", "fromJson", "FromJson", "fromJsonArray", "fromToml":
		return "_parsed"
	case "regexSplit", "RegexSplit", "regexFindAll", "RegexFindAll":
		return "_cut"
	}
	return "_value"
}

// meters are the functions that a rewritten template calls. They take and return
// a reflect.Value, through which a value passes exactly as it is.
func (b *budget) meters() gotemplate.FuncMap {
	return gotemplate.FuncMap{
		"_file": b.begin,
		"_step": func(steps, size int) (string, error) {
			b.output += size
			return "", b.spend(steps, 0)
		},
		"_value": func(value reflect.Value) (reflect.Value, error) { return value, b.read(value) },
		"_items": func(value reflect.Value) (reflect.Value, error) { return value, b.readItems(value) },
		"_parsed": func(value reflect.Value) (reflect.Value, error) {
			text := []byte(concrete(value).String())
			if err := b.reserve(separators(text), parsedItemBytes); err != nil {
				return value, err
			}
			return value, b.spend(separators(text), expandedSize(text))
		},
		"_cut": func(value reflect.Value) (reflect.Value, error) {
			return value, b.reserve(len(concrete(value).String()), itemBytes/2)
		},
		"_print": func(value reflect.Value) (reflect.Value, error) {
			before := b.handled
			err := b.read(value)
			b.output += b.handled - before
			return value, err
		},
		"_enter": b.enter,
		"_tpl":   b.enterText,
		"_leave": func(output reflect.Value) reflect.Value {
			b.calls--
			return output
		},
	}
}

func (b *budget) begin(top any) string {
	if values, ok := top.(common.Values); ok && b.calls == 0 {
		about, _ := values["Template"].(common.Values)
		b.file, _ = about["Name"].(string)
	}
	return ""
}

func (b *budget) enter(callBytes int, name string) (string, error) {
	if b.calls++; b.calls > maxCalls {
		return "", b.refuse(fmt.Sprintf("include, template and tpl are nested deeper than the limit of %d", maxCalls), "make the template stop calling itself")
	}
	b.handled += callBytes * b.calls
	return name, b.spend(callSteps, 0)
}

func (b *budget) enterText(callBytes int, text string) (string, error) {
	if err := b.spend(tplSteps, len(text)); err != nil {
		return "", err
	}
	text, err := rewriteText(text)
	if err != nil {
		if fault := asFault(err); fault.Explosive {
			return "", b.refuse(fault.Cause, fault.Fix)
		}
		return "", err
	}
	return b.enter(callBytes+len(text), text)
}

// spend charges steps, and the bytes of one value.
func (b *budget) spend(steps, size int) error {
	const fix = "look for a loop, a count or a recursion that is far larger than meant"
	b.steps += min(steps, maxSteps+1)
	b.handled += min(size, maxValueBytes+1)
	switch {
	case size > maxValueBytes:
		return b.refuse(fmt.Sprintf("a value is larger than the limit of %d MiB", maxValueBytes>>20), fix)
	case b.steps > maxSteps:
		return b.refuse(fmt.Sprintf("the chart takes more than the limit of %d million steps", maxSteps/1_000_000), fix)
	case b.output > maxOutputBytes:
		return b.refuse(fmt.Sprintf("the chart prints more than the limit of %d MiB", maxOutputBytes>>20), fix)
	case b.handled > maxHandledBytes:
		return b.refuse(fmt.Sprintf("the chart's functions handle more than the limit of %d MiB", maxHandledBytes>>20), fix)
	}
	return b.ctx.Err()
}

// reserve charges for a value of count times size bytes, before it is made.
func (b *budget) reserve(count, size int) error {
	return b.spend(0, int(min(float64(max(count, 0))*float64(size), maxValueBytes+1)))
}

func (b *budget) refuse(cause, fix string) error {
	b.refusal = explosive("", cause, fix)
	return b.refusal
}

// readItems charges for a function that copies a list, but looks into no item.
func (b *budget) readItems(value reflect.Value) error {
	switch value = concrete(value); value.Kind() {
	case reflect.String:
		return b.spend(0, value.Len())
	case reflect.Slice, reflect.Map:
		return b.spend(0, value.Len()*itemBytes)
	}
	return nil
}

// read charges for a function that walks a whole value. A part that is in it
// twice counts twice.
func (b *budget) read(value reflect.Value) error {
	var m measure
	m.add(value, 0)
	return b.spendMeasured(m.items, m.size(), m.tooDeep)
}

func (b *budget) spendMeasured(steps, size int, tooDeep bool) error {
	if tooDeep {
		return b.refuse(fmt.Sprintf("a value contains itself, or is nested deeper than the limit of %d", maxValueDepth), "set a deepCopy of the mapping instead")
	}
	return b.spend(steps, size)
}

// measure is the size of a value. It stops counting once past a limit.
type measure struct {
	items, bytes int
	tooDeep      bool
}

func (m *measure) size() int { return m.items*itemBytes + m.bytes }

func (m *measure) add(value reflect.Value, depth int) {
	m.items++
	m.bytes += depth // Its indentation.
	if m.tooDeep = m.tooDeep || depth > maxValueDepth; m.tooDeep || m.items*itemBytes > maxValueBytes {
		return
	}
	switch value = concrete(value); value.Kind() {
	case reflect.String:
		m.bytes += value.Len()
	case reflect.Slice:
		if value.Type().Elem().Kind() == reflect.Uint8 {
			m.bytes += value.Len()
			return
		}
		for i := range value.Len() {
			m.add(value.Index(i), depth+1)
		}
	case reflect.Map:
		for entry := value.MapRange(); entry.Next(); {
			m.bytes += len(entry.Key().String())
			m.add(entry.Value(), depth+1)
		}
	}
}

func concrete(value reflect.Value) reflect.Value {
	if value.Kind() == reflect.Interface {
		return value.Elem()
	}
	return value
}
