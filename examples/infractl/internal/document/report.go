package document

import (
	"errors"
	"fmt"
	"strconv"
	"strings"
)

// Report collects what is wrong with values, saying each thing once. Its zero value is ready for use.
type Report struct {
	faults []error
	seen   map[string]bool
}

// Add records a fault.
func (r *Report) Add(fault error) {
	if r.seen == nil {
		r.seen = map[string]bool{}
	}
	text := fault.Error()
	if unset := unsetError(""); errors.As(fault, &unset) { // Its first use is enough.
		text = unset.Error()
	}
	if !r.seen[text] {
		r.seen[text], r.faults = true, append(r.faults, fault)
	}
}

// Err joins the faults, and is nil if there are none.
func (r *Report) Err() error { return errors.Join(r.faults...) }

// source is the document that values come from.
type source struct {
	file string
	// number counts the documents that are not empty, from 1.
	number int
	report *Report
}

// Errorf reports a fault in the value, unless it has one already, from which this may only follow.
func (v *Value) Errorf(format string, args ...any) {
	for at := v; at != nil; at = at.parent {
		if at.failed {
			return
		}
	}
	v.fail(fmt.Errorf(format, args...))
}

// Fail marks the value as faulty and reports nothing, for when a fault within it has been reported.
func (v *Value) Fail() { v.failed = true }

func (v *Value) fail(fault error) {
	v.failed = true
	v.source.report.Add(fmt.Errorf("%s: %w", v.Where(), fault))
}

// Label names the object that the value is. Paths within it then start from it.
func (v *Value) Label(label string) { v.label = label }

// Where says where the value is, or would be: its file, line, document and path.
func (v *Value) Where() string {
	path, top := "", v
	for ; top.parent != nil && top.label == ""; top = top.parent {
		path = top.step() + path
	}
	where := fmt.Sprintf("%s:%d: document %d", v.source.file, v.line, v.source.number)
	if top.label != "" {
		where += " (" + top.label + ")"
	}
	if path != "" {
		where += ": " + strings.TrimPrefix(path, ".")
	}
	return where
}

func (v *Value) step() string {
	notPlain := func(r rune) bool { return r <= ' ' || r > '~' || strings.ContainsRune(`."[]/:`, r) }
	switch {
	case v.parent.shape == list && v.key == "":
		return "[" + strconv.Itoa(v.index) + "]"
	case v.key == "" || strings.ContainsFunc(v.key, notPlain):
		return "[" + strconv.Quote(v.key) + "]"
	default:
		return "." + v.key
	}
}

// Find follows a path as the library's errors spell it, such as
// `subnets[2].tags["a.b"]`, for as far as it was written. If it stops short,
// rest is what remains of the path.
func (v *Value) Find(path string) (found *Value, rest string) {
	for path != "" {
		key, after := nextStep(path)
		next := v.fields[key]
		if i, err := strconv.Atoi(key); v.shape == list && err == nil && i >= 0 && i < len(v.children) {
			next = v.children[i]
		}
		if next == nil {
			break
		}
		v, path = next, after
	}
	return v, path
}

func nextStep(path string) (key, rest string) {
	if inner, bracketed := strings.CutPrefix(path, "["); bracketed {
		if quoted, err := strconv.QuotedPrefix(inner); err == nil {
			key, _ = strconv.Unquote(quoted) // It was just found to be well quoted.
			return key, strings.TrimPrefix(inner[len(quoted):], "]")
		}
		key, rest, _ = strings.Cut(inner, "]")
		return key, rest
	}
	path = strings.TrimPrefix(path, ".")
	if end := strings.IndexAny(path, ".["); end >= 0 {
		return path[:end], path[end:]
	}
	return path, ""
}
