package awstest

import "slices"

// ptr returns a pointer to a copy of v, so that a reply never aliases state.
func ptr[T any](v T) *T { return &v }

// optional is like ptr, but leaves out a zero value as AWS does.
func optional[T comparable](v T) *T {
	var zero T
	if v == zero {
		return nil
	}
	return ptr(v)
}

// val returns what p points to, or the zero value.
func val[T any](p *T) T {
	var zero T
	return valOr(p, zero)
}

func valOr[T any](p *T, fallback T) T {
	if p == nil {
		return fallback
	}
	return *p
}

// The functions below never write into their arguments, which older versions
// of a record may share.

func plus[T any](list []T, items ...T) []T { return slices.Concat(list, items) }

func minus[T comparable](list []T, items ...T) []T {
	return keep(list, func(v T) bool { return !slices.Contains(items, v) })
}

func keep[T any](list []T, wanted func(T) bool) []T {
	var kept []T
	for _, v := range list {
		if wanted(v) {
			kept = append(kept, v)
		}
	}
	return kept
}

func replaced[T any](list []T, i int, item T) []T {
	list = slices.Clone(list)
	list[i] = item
	return list
}

func removed[T any](list []T, i int) []T { return slices.Concat(list[:i], list[i+1:]) }

func convert[T, U any](list []T, f func(T) U) []U {
	converted := make([]U, len(list))
	for i, v := range list {
		converted[i] = f(v)
	}
	return converted
}

// distinct returns the items in order, each once.
func distinct(list []string) []string { return slices.Compact(slices.Sorted(slices.Values(list))) }

func countTrue(conditions ...bool) int {
	n := 0
	for _, holds := range conditions {
		if holds {
			n++
		}
	}
	return n
}
