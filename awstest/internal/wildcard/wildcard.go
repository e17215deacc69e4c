// Package wildcard matches the values of EC2's filters, in which * stands for
// any run of characters, ? for one character or none, and a backslash makes
// the next character literal.
package wildcard

import (
	"regexp"
	"strings"
)

// Set is the values of one filter.
type Set struct {
	literals map[string]bool
	patterns []*regexp.Regexp
}

// Compile returns the Set of the given values.
func Compile(values []string) *Set {
	s := &Set{literals: make(map[string]bool, len(values))}
	for _, value := range values {
		if strings.ContainsAny(value, `*?\`) {
			s.add(value)
		} else {
			s.literals[value] = true
		}
	}
	return s
}

func (s *Set) add(value string) {
	var literal, pattern strings.Builder
	wild, escaped := false, false
	for i, r := range value {
		switch {
		case !escaped && r == '\\' && i < len(value)-1:
			escaped = true
		case !escaped && (r == '*' || r == '?'):
			wild = true
			pattern.WriteString("." + string(r))
		default:
			escaped = false
			literal.WriteRune(r)
			pattern.WriteString(regexp.QuoteMeta(string(r)))
		}
	}
	if wild {
		s.patterns = append(s.patterns, regexp.MustCompile("(?s)^"+pattern.String()+"$"))
	} else {
		s.literals[literal.String()] = true
	}
}

// Has reports whether any value of the set matches any of the texts.
func (s *Set) Has(texts ...string) bool {
	for _, text := range texts {
		if s.literals[text] {
			return true
		}
		for _, pattern := range s.patterns {
			if pattern.MatchString(text) {
				return true
			}
		}
	}
	return false
}
