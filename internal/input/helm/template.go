package helm

import (
	"bytes"
	"cmp"
	"errors"
	"fmt"
	"maps"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"sync"
	"text/template/parse"

	"github.com/preroll-dev/preroll/internal/input/manifest"
)

const (
	// maxActions bounds one template, whose parser recurses once for each block.
	// The longest template of kube-prometheus-stack has under 1,000.
	maxActions = 50_000
	// maxNesting bounds the blocks and parentheses within a template, so that
	// maxCalls of them fit on a stack.
	maxNesting = 100
	// elsesPerLevel lets a chain of `else if` be longer, since each takes less of the stack.
	elsesPerLevel = 5
)

// template is a file below templates/.
//
// Helm's engine cannot be stopped and counts nothing, and Go's templates loop
// without calling any function. So the engine gets each template rewritten, with
// calls that charge a budget: in each loop and named template, and around each
// value that a function reads or that is printed.
type template struct {
	name    string
	text    []byte
	metered func() (*rewritten, error)
}

// rewritten is a template as the engine gets it.
type rewritten struct {
	text []byte
	// lines has the source's line for each line of text.
	lines []int32
}

func newTemplate(name string, source []byte) *template {
	return &template{name, source, sync.OnceValues(func() (*rewritten, error) { return rewrite(name, source, marking{}) })}
}

func (r *rewritten) sourceLine(line int) int {
	return int(r.lines[max(0, min(line, len(r.lines))-1)])
}

// marking asks for marks in the output that tell which line printed what.
type marking struct {
	// template is the number that the marks give the template, or 0 for no marks.
	template int
	// named is whether named templates that print YAML are marked too.
	named bool
}

// topTree names a file's own tree while it is parsed, apart from all that it defines.
const topTree = "\x00"

var (
	parseError = regexp.MustCompile(`(?s)^template: \x00:(\d+): (.*)`)
	startedAt  = regexp.MustCompile(` started at \x00:(\d+)`)
	yamlKey    = regexp.MustCompile(`(?m)^[ -]*[\w./-]+:( |\r?$)`)
)

func rewrite(name string, source []byte, marks marking) (*rewritten, error) {
	if bytes.Count(source, []byte("{{")) > maxActions {
		return nil, explosive(name, fmt.Sprintf("the template has more actions than the limit of %d", maxActions), "split it into several files")
	}
	top, trees := parse.New(topTree), map[string]*parse.Tree{}
	top.Mode = parse.SkipFuncCheck // The engine checks that.
	if _, err := top.Parse(string(source), "", "", trees); err != nil {
		return nil, parseFault(name, err)
	}
	w := &rewriter{name: name, line: 1, mark: marks.template, lines: []int32{1}}
	for offset, char := range source {
		if char == '\n' {
			w.lineEnds = append(w.lineEnds, offset)
		}
	}
	if !parse.IsEmptyTree(top.Root) {
		w.action("_file $")
	}
	w.tree(top.Root)
	delete(trees, topTree)
	for _, defined := range slices.Sorted(maps.Keys(trees)) {
		body := trees[defined].Root
		// What prints no YAML is a name or a condition, which a mark would change.
		if w.mark = 0; marks.named && yamlKey.MatchString(body.String()) {
			w.mark = marks.template
		}
		w.action("define " + strconv.Quote(defined))
		w.tree(body)
		w.action("end")
	}
	if w.fault != nil {
		return nil, w.fault
	}
	return &rewritten{w.text, w.lines}, nil
}

func parseFault(name string, err error) error {
	fault := &manifest.Error{File: name, Cause: "the template does not parse", Fix: "correct the action, and close each if, range, with and define with {{ end }}"}
	if found := parseError.FindStringSubmatch(err.Error()); found != nil {
		if start := startedAt.FindStringSubmatch(found[2]); start != nil {
			found[1] = start[1]
		}
		fault.Line, _ = strconv.Atoi(found[1]) // They are digits.
		fault.Cause += ": " + startedAt.ReplaceAllString(found[2], "")
	}
	return fault
}

// rewriter prints a parsed template.
type rewriter struct {
	name     string
	lineEnds []int
	text     []byte
	lines    []int32
	// line is the source's line that is being printed.
	line, depth, mark int
	fault             error
}

func (w *rewriter) write(text string) {
	w.text = append(w.text, text...)
	for range strings.Count(text, "\n") {
		w.lines = append(w.lines, int32(w.line))
	}
}

// action starts a line for each action, so that an error's line identifies it.
func (w *rewriter) action(text string) {
	if bytes.HasSuffix(w.text, []byte("{")) {
		w.write(" {{-\n" + text + " }}")
	} else {
		w.write("{{\n" + text + " }}")
	}
}

func (w *rewriter) literal(text string) {
	if bytes.HasSuffix(w.text, []byte("{")) {
		w.action(`""`)
	}
	w.write(text)
}

func (w *rewriter) tree(root *parse.ListNode) {
	// An empty definition must stay empty, or it would replace an earlier one.
	if !parse.IsEmptyTree(root) {
		w.charge(root, 1)
	}
	w.list(root)
}

func (w *rewriter) charge(list *parse.ListNode, overhead int) {
	steps, size := cost(list)
	w.action(fmt.Sprintf("_step %d %d", overhead+steps, size))
}

// cost is the most that one pass through a list takes, without its loops' bodies.
func cost(list *parse.ListNode) (steps, size int) {
	if list == nil {
		return 0, 0
	}
	for _, node := range list.Nodes {
		var then, otherwise *parse.ListNode
		switch node := node.(type) {
		case *parse.TextNode:
			size += len(node.Text)
		case *parse.ActionNode:
			steps += words(node.Pipe)
		case *parse.TemplateNode:
			steps += words(node.Pipe)
		case *parse.IfNode:
			steps, then, otherwise = steps+words(node.Pipe), node.List, node.ElseList
		case *parse.WithNode:
			steps, then, otherwise = steps+words(node.Pipe), node.List, node.ElseList
		case *parse.RangeNode:
			steps, otherwise = steps+words(node.Pipe), node.ElseList
		}
		thenSteps, thenSize := cost(then)
		otherSteps, otherSize := cost(otherwise)
		steps, size = steps+max(thenSteps, otherSteps), size+max(thenSize, otherSize)
	}
	return steps, size
}

func words(pipe *parse.PipeNode) (count int) {
	if pipe == nil {
		return 0
	}
	for _, command := range pipe.Cmds {
		for _, word := range command.Args {
			if chain, ok := word.(*parse.ChainNode); ok {
				word = chain.Node
			}
			inner, _ := word.(*parse.PipeNode)
			count += 1 + words(inner)
		}
	}
	return count
}

func (w *rewriter) list(list *parse.ListNode) {
	for _, node := range list.Nodes {
		ends, _ := slices.BinarySearch(w.lineEnds, int(node.Position()))
		w.line = ends + 1
		switch node := node.(type) {
		case *parse.TextNode:
			w.plainText(string(node.Text))
		case *parse.ActionNode:
			if len(node.Pipe.Decl) > 0 {
				w.action(w.pipeline(node.Pipe))
			} else {
				w.print(w.pipeline(node.Pipe))
			}
		case *parse.TemplateNode:
			data := "nil"
			if node.Pipe != nil {
				data = w.operand(node.Pipe)
			}
			w.print(call("include", []string{strconv.Quote(node.Name), data}))
		case *parse.IfNode:
			w.branch("if", &node.BranchNode)
		case *parse.WithNode:
			w.branch("with", &node.BranchNode)
		case *parse.RangeNode:
			w.branch("range", &node.BranchNode)
		case *parse.BreakNode:
			w.action("break")
		case *parse.ContinueNode:
			w.action("continue")
		}
	}
}

func (w *rewriter) plainText(text string) {
	if w.mark == 0 {
		w.literal(text)
		return
	}
	var marked strings.Builder
	line := w.line
	for part := range strings.Lines(text) {
		content := strings.TrimLeft(part, " \t\r\n")
		marked.WriteString(part[:len(part)-len(content)])
		if content != "" {
			marked.WriteString(mark(w.mark, line) + content)
		}
		line++
	}
	w.literal(marked.String())
}

func (w *rewriter) print(pipeline string) {
	if w.mark != 0 {
		w.literal(mark(w.mark, w.line))
	}
	w.action(pipeline + " | _print")
}

func (w *rewriter) branch(keyword string, node *parse.BranchNode) {
	w.action(keyword + " " + w.pipeline(node.Pipe))
	if keyword == "range" {
		w.charge(node.List, iterationSteps)
	}
	w.descend(elsesPerLevel, func() { w.list(node.List) })
	if node.ElseList != nil {
		w.action("else")
		w.descend(1, func() { w.list(node.ElseList) })
	}
	w.action("end")
}

// descend prints what is nested. Depth is counted in elses.
func (w *rewriter) descend(depth int, printInner func()) {
	if w.depth += depth; w.depth > maxNesting*elsesPerLevel {
		w.refuse(explosive(w.name, fmt.Sprintf("the template is nested deeper than the limit of %d", maxNesting), "flatten it"))
	} else {
		printInner()
	}
	w.depth -= depth
}

func (w *rewriter) refuse(fault *manifest.Error) {
	if w.fault == nil {
		fault.Line, w.fault = w.line, fault
	}
}

func (w *rewriter) pipeline(pipe *parse.PipeNode) string {
	var variables, commands []string
	for _, variable := range pipe.Decl {
		variables = append(variables, variable.String())
	}
	for i, command := range pipe.Cmds {
		commands = append(commands, w.command(command, i > 0))
	}
	switch text := strings.Join(commands, " | "); {
	case len(variables) == 0:
		return text
	case pipe.IsAssign:
		return strings.Join(variables, ", ") + " = " + text
	default:
		return strings.Join(variables, ", ") + " := " + text
	}
}

// command prints a command. If piped, its last operand comes from the one before.
func (w *rewriter) command(command *parse.CommandNode, piped bool) string {
	head, operands := w.operand(command.Args[0]), make([]string, len(command.Args)-1)
	_, isFunction := command.Args[0].(*parse.IdentifierNode)
	for i, operand := range command.Args[1:] {
		operands[i] = w.operand(operand)
		if meter := meterOf(head, i); isFunction && meter != "" && !isConstant(operand, meter) {
			operands[i] = "(" + meter + " " + operands[i] + ")"
		}
	}
	text := strings.Join(append([]string{head}, operands...), " ")
	switch meter := meterOf(head, len(operands)); {
	case isFunction && (head == "include" || head == "tpl") && len(operands) > 0:
		return call(head, operands)
	case isFunction && piped && meter != "":
		return meter + " | " + text
	case !isFunction && (piped || len(operands) > 0): // A method, such as .Files.Get.
		return text + " | _items"
	}
	return text
}

// call prints an include or a tpl so that its depth is counted. An error repeats
// the call's text at each level, so its length is charged too.
func call(function string, operands []string) string {
	enter := "_enter"
	if function == "tpl" {
		enter = "_tpl"
	}
	rest := strings.Join(operands[1:], " ")
	return fmt.Sprintf("%s (%s %d %s) %s | _leave", function, enter, len(operands[0])+len(rest), operands[0], rest)
}

func (w *rewriter) operand(node parse.Node) string {
	switch node := node.(type) {
	case *parse.PipeNode:
		var inner string
		w.descend(elsesPerLevel, func() { inner = w.pipeline(node) })
		return "(" + inner + ")"
	case *parse.ChainNode:
		return meterMethod(w.operand(node.Node) + "." + strings.Join(node.Field, "."))
	case *parse.FieldNode, *parse.VariableNode:
		return meterMethod(node.String())
	case *parse.IdentifierNode:
		if strings.HasPrefix(node.Ident, "_") { // The budget's functions are not the chart's to call.
			w.refuse(undefinedFunction(w.name, node.Ident))
		}
	}
	return node.String()
}

// meterMethod charges for the methods that Helm's objects have without operands.
// YAML walks the value before it, and the others copy files.
func meterMethod(chain string) string {
	if receiver, ok := strings.CutSuffix(chain, ".YAML"); ok {
		return "(_value " + cmp.Or(receiver, ".") + ").YAML"
	}
	if strings.HasSuffix(chain, ".AsConfig") || strings.HasSuffix(chain, ".AsSecrets") {
		return "(_items " + chain + ")"
	}
	return chain
}

// isConstant reports whether an operand is too small to be worth metering.
func isConstant(node parse.Node, meter string) bool {
	switch node := node.(type) {
	case *parse.StringNode:
		return len(node.Text) < 256 && meter != "_parsed"
	case *parse.NumberNode, *parse.BoolNode, *parse.NilNode, *parse.IdentifierNode:
		return true
	}
	return false
}

func undefinedFunction(file, name string) *manifest.Error {
	fault := &manifest.Error{File: file, Cause: fmt.Sprintf("Helm has no function %q", name), Fix: "correct its name, or put a dot before it if it is a field"}
	if name == "env" || name == "expandenv" {
		fault.Fix = "pass the setting as a value; a chart cannot read the environment"
	}
	return fault
}

// rewriteText is rewrite for what a chart hands to tpl. Its errors quote nothing,
// since the text is most often a value.
func rewriteText(text string) (string, error) {
	if !strings.Contains(text, "{{") {
		return text, nil
	}
	result, err := rewrite("", []byte(text), marking{})
	if err == nil {
		return string(result.text), nil
	}
	if asFault(err).Explosive {
		return "", err
	}
	return "", errors.New("the text for tpl is no valid template")
}
