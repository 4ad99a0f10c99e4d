// Package layout tests what keeps a dialect to one package. The import rules are
// depguard's, in .golangci.yml.
package layout
