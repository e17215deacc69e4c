package dns

import (
	"net/netip"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/awsinfra/awsinfra/internal/check"
	"github.com/awsinfra/awsinfra/internal/sorted"
)

const host = `([a-z0-9_-]{1,63}\.)*[a-z0-9_-]{1,63}`

// valueForms has the types whose values are numbers and then a name or a text.
var valueForms = map[string]struct {
	form    *regexp.Regexp
	example string
	// numbers is how many begin a value, and largest is the limit of each.
	numbers, largest int
}{
	typeCNAME: {domainForm, "a name such as www.example.com", 0, 0},
	typeNS:    {domainForm, "a name such as ns1.example.net", 0, 0},
	"PTR":     {domainForm, "a name such as www.example.com", 0, 0},
	"MX":      {regexp.MustCompile(`^\d{1,5} (\.|` + host + `)$`), "a priority and a host, such as 10 mail.example.com", 1, 65535},
	"SRV": {
		regexp.MustCompile(`^(\d{1,5} ){3}(\.|` + host + `)$`), "a priority, a weight, a port and a host, such as 0 5 2380 etcd.example.com", 3, 65535,
	},
	typeCAA: {regexp.MustCompile(`^\d{1,3} [A-Za-z0-9]+ "[ -~]*"$`), `flags, a tag and a value, such as 0 issue "amazon.com"`, 1, 255},
}

func (r Record) validateValues(p check.Path) {
	key := r.key()
	for i, value := range r.Values {
		if fault := faultInValue(key, value); fault != "" {
			p.Index(i).Errorf("%.300q %s", value, fault)
		}
	}
	sent := ObservedRecord{Values: spelt(key.recordType, r.Values)}
	if size := sizeOf(sent); size.values > maxRecordValues || size.characters > maxBatchCharacters-markerCharacters {
		p.Errorf("has %d values of %d characters; the most is %d of %d", size.values, size.characters, maxRecordValues, maxBatchCharacters-markerCharacters)
	}
	policies := slices.DeleteFunc(sorted.Set(r.Values), func(value string) bool { return !strings.HasPrefix(strings.ToLower(value), "v=spf1 ") })
	if len(policies) > 1 {
		p.Errorf("has %d SPF policies, and mail servers then accept none; merge them into one", len(policies))
	}
}

// faultInValue says what is wrong with a spec's value, in words that follow it, or is empty.
func faultInValue(key recordKey, value string) string {
	address, _ := netip.ParseAddr(value)
	want, hasForm := valueForms[key.recordType]
	switch {
	case key.recordType == typeA && !address.Is4():
		return "is not an IPv4 address"
	case key.recordType == typeAAAA && (!address.Is6() || address.Zone() != ""):
		return "is not an IPv6 address"
	case len(spelt(key.recordType, []string{value})[0]) > maxValue:
		return "has more than 4,000 characters, with its quotes and escapes"
	case key.recordType == typeTXT:
		return faultInText(value)
	case !hasForm:
		return ""
	case !want.form.MatchString(canonicalValue(key.recordType, value)):
		return "is not " + want.example
	}
	for _, field := range strings.Fields(value)[:want.numbers] {
		if n, _ := strconv.Atoi(field); n > want.largest { // The form has only digits here.
			return "has a number above " + strconv.Itoa(want.largest)
		}
	}
	return faultInHost(key, hostIn(key.recordType, value))
}

// hostIn returns the name that ends a value, or "" for a type that has none.
func hostIn(recordType, value string) string {
	fields := strings.Fields(value)
	if _, hasForm := valueForms[recordType]; !hasForm || recordType == typeCAA || len(fields) == 0 {
		return ""
	}
	return fields[len(fields)-1]
}

func isTopLevel(name string) bool { return name != "" && !strings.Contains(name, ".") }

func faultInHost(key recordKey, name string) string {
	address, _ := netip.ParseAddr(canonicalName(name))
	switch {
	case address.IsValid():
		return "has an address where a name must be; give the address an A record"
	case isTopLevel(name):
		return "names a top-level domain, as Route 53 does not add the zone's; give the name in full, or end it with a dot if that is meant"
	case len(name) > maxHost:
		return "has a name of more than 255 characters"
	case key.recordType == typeCNAME && canonicalName(name) == key.name:
		return "makes the record lead to itself"
	}
	return ""
}

// These match what a zone file, the console or Terraform needs in a text, and what would be published here as it stands.
var (
	wrappedText = regexp.MustCompile(`(?s)^[\s(]*["“].*["”][\s)]*$`)
	joinedText  = regexp.MustCompile(`^([^"]*[^"=]"\s*")+[^"]+$`)
	escapedText = regexp.MustCompile(`\\([;"]|0\d\d)`)
)

func faultInText(text string) string {
	switch {
	case wrappedText.MatchString(text):
		return "has quotes around it, which would be published too; give the plain text"
	case joinedText.MatchString(text):
		return "joins two strings with quotes, which would be published too; give the text in one piece, of any length"
	case escapedText.MatchString(text):
		return "has an escape, whose backslash would be published too; give the plain text"
	case strings.HasSuffix(text, "\n"):
		return "ends with a line break, which would be published too; in YAML, use |- or >- for a block"
	}
	return ""
}
