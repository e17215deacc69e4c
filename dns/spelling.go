package dns

import (
	"fmt"
	"net/netip"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/awsinfra/awsinfra/internal/sorted"
)

// recordKey tells a zone's records apart. Its name is canonical.
type recordKey struct{ name, recordType string }

func (k recordKey) String() string { return k.name + "/" + k.recordType }

// clashes reports whether a zone cannot have both.
func (k recordKey) clashes(other recordKey) bool {
	return k.name == other.name && (k.recordType == other.recordType || k.recordType == typeCNAME || other.recordType == typeCNAME)
}

// canonicalName has lower case, no final dot, and no escape for a wildcard.
func canonicalName(name string) string {
	return strings.ReplaceAll(strings.ToLower(strings.TrimSuffix(name, ".")), `\052`, "*")
}

// maxString is how many bytes one quoted string of a TXT value holds.
const maxString = 255

// quoted spells text as a value of a TXT record.
func quoted(text string) string {
	var parts []string
	for chunk := range slices.Chunk([]byte(text), maxString) {
		var b strings.Builder
		for _, c := range chunk {
			switch {
			case c == '"' || c == '\\':
				b.Write([]byte{'\\', c})
			case c < ' ' || c > '~':
				fmt.Fprintf(&b, `\%03o`, c)
			default:
				b.WriteByte(c)
			}
		}
		parts = append(parts, b.String())
	}
	return `"` + strings.Join(parts, `" "`) + `"`
}

var (
	quotedString = regexp.MustCompile(`"((?:[^"\\]|\\.)*)"`)
	escape       = regexp.MustCompile(`\\([0-3][0-7]{2}|.)`)
)

// unquoted undoes quoted.
func unquoted(value string) (text string) {
	for _, match := range quotedString.FindAllStringSubmatch(value, -1) {
		text += escape.ReplaceAllStringFunc(match[1], func(escaped string) string {
			if c, err := strconv.ParseUint(escaped[1:], 8, 8); err == nil && len(escaped) == len(`\000`) {
				return string([]byte{byte(c)})
			}
			return escaped[1:]
		})
	}
	return text
}

// canonicalValue gives one spelling to a value as Route 53 takes it.
func canonicalValue(recordType, value string) string {
	address, err := netip.ParseAddr(value)
	switch {
	case recordType == typeTXT:
		return quoted(unquoted(value))
	case err == nil:
		return address.String()
	case recordType == typeCAA, strings.HasSuffix(value, " ."): // A lone dot says that there is no host.
		return strings.Join(strings.Fields(value), " ")
	}
	return canonicalName(strings.Join(strings.Fields(value), " "))
}

// spelt returns a spec's values as they are sent, sorted and without repeats.
func spelt(recordType string, values []string) []string {
	all := make([]string, len(values))
	for i, value := range values {
		if recordType == typeTXT {
			value = quoted(value)
		}
		all[i] = canonicalValue(recordType, value)
	}
	return sorted.Set(all)
}
