package manifest

import (
	"context"
	"fmt"
	"os"
	"strings"
	"testing"
	"testing/fstest"

	"github.com/stretchr/testify/require"

	"github.com/preroll-dev/preroll/internal/testing/testbudget"
)

func TestAHugeFileIsRefusedUnread(t *testing.T) {
	inFolder(t, map[string]string{"big.yaml": ""})
	require.NoError(t, os.Truncate("big.yaml", maxFileBytes+1))
	testbudget.Require(t, 1<<20, func() {
		_, err := Load(t.Context(), []string{"."}, nil)
		require.ErrorContains(t, err, "big.yaml: the input is larger than the limit")
	})
}

func TestTooManyValuesAreRefusedBeforeParsing(t *testing.T) {
	data := []byte(header + "a: [" + strings.Repeat("1,", maxValues) + "]")
	testbudget.Require(t, 4*maxValues*2, func() {
		_, err := Parse("in.yaml", data)
		require.ErrorContains(t, err, "in.yaml:1: the document has more than the limit of 4000000 values")
	})
}

func TestTooManyDocumentsAreRefusedBeforeParsing(t *testing.T) {
	data := []byte(strings.Repeat("a\n---\n", maxDocuments+1))
	testbudget.Require(t, 400*maxDocuments, func() {
		_, err := Parse("in.yaml", data)
		require.ErrorContains(t, err, "more than the limit of 1000000 documents")
	})
}

func TestAFolderSharesOneAllowanceForAliases(t *testing.T) {
	text := header + "a: &a " + strings.Repeat("x", 10_000) + "\nb: [" + strings.Repeat("*a,", 500) + "]"
	files := fstest.MapFS{}
	for i := range 1000 {
		files[fmt.Sprint(i, ".yaml")] = file(text)
	}
	_, err := Loader{FS: files}.Load(t.Context(), []string{"."})
	require.ErrorContains(t, err, "YAML aliases make the files too large")
}

// expiring is a context that ends once it has been asked often enough.
type expiring struct {
	context.Context
	left *int
}

func (c expiring) Err() error {
	if *c.left--; *c.left < 0 {
		return context.Canceled
	}
	return nil
}

func TestTheEndOfTheContextStopsTheParserInsideADocument(t *testing.T) {
	data := []byte(header + "a:\n" + strings.Repeat("- b\n", 500_000))
	left := 20
	testbudget.Require(t, 16<<20, func() { // The whole tree takes 100 MB.
		_, err := ParseFiles(expiring{t.Context(), &left}, []File{{"in.yaml", data}})
		require.ErrorIs(t, err, context.Canceled)
	})
}

// parseBudget is what reading data may allocate. A syntax error is placed by
// parsing again, and each parser starts with buffers of a few kilobytes.
func parseBudget(data []byte) int {
	budget := 1<<20 + len(data)<<13
	if strings.Contains(string(data), "*") {
		budget += 64 * aliasAllowance
	}
	return budget
}
