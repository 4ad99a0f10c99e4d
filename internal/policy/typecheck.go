package policy

import (
	"fmt"

	"github.com/google/cel-go/common/ast"
	"github.com/google/cel-go/common/operators"
	"github.com/google/cel-go/common/overloads"
)

// maxOperations bounds the calls, operators and list literals of one expression,
// with its macros expanded, since CEL's type check takes time with their square.
// The largest example has 30.
const maxOperations = 500

// prepareTypeCheck refuses an expression that is too large to check, and keeps
// the check of any other small.
//
// A map is the one type that holds two others, so each `.map(x, {x: x})` doubles
// the type that the checker works with, and thirty of them never finish. Where a
// map's type could be inferred from such a variable, it becomes dyn instead,
// which changes no result.
func prepareTypeCheck(parsed *ast.AST) error {
	var loose []ast.Expr
	operations := 0
	ast.PostOrderVisit(parsed.Expr(), ast.NewExprVisitor(func(e ast.Expr) {
		switch e.Kind() {
		case ast.ListKind:
			operations++
		case ast.MapKind:
			operations++
			if !hasLiteralKeys(e.AsMap()) {
				loose = append(loose, e)
			}
		case ast.CallKind:
			operations++
			if key := keyOf(e.AsCall()); key != nil && key.Kind() != ast.LiteralKind {
				loose = append(loose, key)
			}
		}
	}))
	if operations > maxOperations {
		return fmt.Errorf("it has %d operations, and the limit is %d; split it into several rules", operations, maxOperations)
	}
	factory, id := ast.NewExprFactory(), ast.MaxID(parsed)
	for i, e := range loose {
		inner := factory.NewUnspecifiedExpr(id + int64(i))
		inner.SetKindCase(e)
		e.SetKindCase(factory.NewCall(e.ID(), overloads.TypeConvertDyn, inner))
	}
	return nil
}

// hasLiteralKeys reports whether the text itself settles the type of a map's keys.
func hasLiteralKeys(m ast.MapExpr) bool {
	for _, entry := range m.Entries() {
		if entry.AsMapEntry().Key().Kind() != ast.LiteralKind {
			return false
		}
	}
	return m.Size() > 0
}

// keyOf returns the argument of a call that may be a map's key, or nil.
func keyOf(call ast.CallExpr) ast.Expr {
	switch call.FunctionName() {
	case operators.Index, operators.OptIndex:
		return call.Args()[1]
	case operators.In:
		return call.Args()[0]
	}
	return nil
}
