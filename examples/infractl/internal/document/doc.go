// Package document reads YAML and JSON, as people save them, into values that
// remember where they were written and whether anything has read them.
package document

// The limits on one file. They keep a mistaken or hostile file cheap to refuse.
const (
	// MaxBytes bounds a file, before and after its variables are filled in.
	MaxBytes = 4 << 20
	// MaxDepth bounds the nesting of lists and mappings.
	MaxDepth = 100
	// MaxValues bounds the values, with aliases expanded. Long text counts as several.
	MaxValues = 500_000
)
