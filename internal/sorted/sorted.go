// Package sorted puts strings in the one order that plans and requests need in
// order to be the same every time.
package sorted

import (
	"maps"
	"slices"
)

// Keys returns the keys of m.
func Keys[M ~map[string]V, V any](m M) []string { return slices.Sorted(maps.Keys(m)) }

// Set returns a copy of values without repeats, or nil for none.
func Set(values []string) []string { return slices.Compact(slices.Sorted(slices.Values(values))) }
