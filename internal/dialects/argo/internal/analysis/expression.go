package analysis

import (
	"fmt"

	"github.com/expr-lang/expr/ast"
	"github.com/expr-lang/expr/builtin"
	"github.com/expr-lang/expr/parser"

	patterns "github.com/preroll-dev/preroll/internal/base/pattern"
)

// The longest conditions in Argo's documentation and examples have under 200
// characters and 40 terms. A term costs the type checker about a microsecond.
const (
	maxExpressionLength = 4096
	maxTerms            = 2000
)

// A pattern picks metrics by name, so it needs no more room than a name.
const maxPatternLength = 256

// language is what a field's text is parsed as.
type language int

const (
	exprLanguage language = iota
	jsonPathLanguage
	regexpLanguage
)

// terms measures what text costs to compile, in time that is linear in its
// length. excess names the limit that it is past, if any.
func (l language) terms(text string) (terms int, excess string) {
	name, longest, most := "expression", maxExpressionLength, maxTerms
	if l == regexpLanguage {
		name, longest, most = "regular expression", maxPatternLength, patterns.MaxTerms
	}
	if len(text) > longest {
		return 0, fmt.Sprintf("the %s is longer than the limit of %d bytes", name, longest)
	}
	switch l {
	case exprLanguage:
		terms = exprTerms(text)
	case regexpLanguage:
		terms = patterns.Terms(text)
	case jsonPathLanguage:
		terms = min(len(text), most) // its parser is linear
	}
	if terms > most {
		return 0, fmt.Sprintf("written out in full, the %s has more than the limit of %d terms", name, most)
	}
	return terms + len(text)/10, "" // ten bytes take as long to scan as a term to check
}

// exprTerms counts the nodes that the type checker will visit. That can be
// exponential in the length: a ?: b and a < b < c use one subtree twice, and a
// function's arguments are checked again for each of its signatures.
func exprTerms(text string) int {
	tree, err := parser.Parse(text)
	if err != nil {
		return 0 // compiling stops at the same place
	}
	ast.Walk(&tree.Node, termFolder{})
	var total termSum
	ast.Walk(&tree.Node, &total)
	return int(total)
}

// termFolder replaces each node, from the leaves up, with a constant that holds
// its count, so that a shared subtree is walked only once. The parser itself makes
// no constants.
type termFolder struct{}

func (termFolder) Visit(node *ast.Node) {
	if _, folded := (*node).(*ast.ConstantNode); folded {
		return
	}
	var below termSum
	ast.Walk(node, &below)
	terms := int(below)
	switch n := (*node).(type) {
	case *ast.BuiltinNode:
		if i, known := builtin.Index[n.Name]; known && builtin.Builtins[i].Validate == nil {
			terms *= max(len(builtin.Builtins[i].Types), 1)
		}
	case *ast.BinaryNode:
		if right, ok := n.Right.(*ast.ConstantNode); ok && n.Operator == "matches" {
			folded, _ := right.Value.(foldedNode)
			terms += patterns.Terms(folded.literal)
		}
	}
	folded := foldedNode{terms: min(terms+1, maxTerms+1)}
	if literal, ok := (*node).(*ast.StringNode); ok {
		folded.literal = literal.Value
	}
	*node = &ast.ConstantNode{Value: folded}
}

// foldedNode is what is left of a subtree. literal is its text if it was a string.
type foldedNode struct {
	terms   int
	literal string
}

type termSum int

func (s *termSum) Visit(node *ast.Node) {
	if constant, ok := (*node).(*ast.ConstantNode); ok {
		folded, _ := constant.Value.(foldedNode)
		*s += termSum(folded.terms)
	}
}

// source is a field of a metric whose text is compiled.
type source struct {
	field, text string
	language    language
}

func (m *metric) sources() []source {
	all := []source{{"successCondition", m.SuccessCondition, exprLanguage}, {"failureCondition", m.FailureCondition, exprLanguage}}
	if p := m.Provider.Prometheus; p != nil && p.RangeQuery != nil {
		const at = "provider.prometheus.rangeQuery."
		all = append(all, source{at + "start", p.RangeQuery.Start, exprLanguage}, source{at + "end", p.RangeQuery.End, exprLanguage})
	}
	if web := m.Provider.Web; web != nil {
		all = append(all, source{"provider.web.jsonPath", web.JSONPath, jsonPathLanguage})
	}
	return all
}
