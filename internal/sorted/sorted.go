// Package sorted puts strings in the one order that plans and requests need in
// order to be the same every time.
package sorted

import (
	"maps"
	"slices"
	"sort"
)

// Keys returns the keys of m.
func Keys[M ~map[string]V, V any](m M) []string { return slices.Sorted(maps.Keys(m)) }

// Set returns a copy of values without repeats, or nil for none.
func Set(values []string) []string { return slices.Compact(slices.Sorted(slices.Values(values))) }

// By sorts items in place by a key, and keeps the order of those with equal keys.
func By[T any](items []T, key func(T) string) {
	sort.SliceStable(items, func(i, j int) bool { return key(items[i]) < key(items[j]) })
}

// With is [slices.SortStableFunc] on package sort. That of package slices would add
// some 30 kB to a program for each type of item, and the library sorts dozens.
func With[T any](items []T, compare func(a, b T) int) {
	sort.SliceStable(items, func(i, j int) bool { return compare(items[i], items[j]) < 0 })
}

// Without returns those of all that are not among others, in their order. It is for short lists.
func Without(all, others []string) []string {
	return slices.DeleteFunc(slices.Clone(all), func(one string) bool { return slices.Contains(others, one) })
}

// NonEmpty returns the values that are not empty, in their order, or nil.
func NonEmpty(values ...string) []string {
	if values = Without(values, []string{""}); len(values) > 0 {
		return values
	}
	return nil
}
