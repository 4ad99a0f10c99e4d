// Package growth tests that ten times the objects in one namespace cost at most twelve
// times the work, by counting reads of the store and allocations.
package growth
