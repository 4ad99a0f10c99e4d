// Package deploy holds the Helm chart and the plain manifests made from it. The
// chart's kinds, rule ids, schema and exempt controllers come from the code, so that
// its rights, its webhook rules and the values that it takes are exactly what
// preroll reads.
package deploy

//go:generate go test . -run TestGeneratedFilesAreCurrent -update
