package awstest

import (
	"net/netip"
	"regexp"
	"slices"
	"strings"

	"github.com/aws/aws-sdk-go-v2/service/elasticloadbalancingv2/types"
)

// matchingRule returns the first of a listener's rules whose conditions a request meets, or nil.
func (t *tracer) matchingRule(l *listener, c connection) *listenerRule {
	fails := func(condition types.RuleCondition) bool { return !t.request.meets(condition, c.from.addr) }
	for i := range l.rules {
		if !slices.ContainsFunc(l.rules[i].conditions, fails) {
			return &l.rules[i]
		}
	}
	return nil
}

// meets ignores case, but in a path and a method.
func (r *Request) meets(c types.RuleCondition, source netip.Addr) bool {
	switch val(c.Field) {
	case "host-header":
		host, _, _ := strings.Cut(strings.ToLower(r.Host), ":")
		return matchesAnyFolded(c.Values, host) || matchesAnyRegexp(plus(c.RegexValues, c.HostHeaderConfig.RegexValues...), host)
	case "path-pattern":
		return slices.ContainsFunc(c.Values, func(pattern string) bool { return matchesPattern(pattern, r.Path) }) ||
			matchesAnyRegexp(plus(c.RegexValues, c.PathPatternConfig.RegexValues...), r.Path)
	case "http-request-method":
		return slices.Contains(val(c.HttpRequestMethodConfig).Values, r.Method)
	case "source-ip":
		return slices.ContainsFunc(val(c.SourceIpConfig).Values, func(text string) bool {
			cidr, err := netip.ParsePrefix(text)
			return err == nil && cidr.Contains(source)
		})
	case "http-header":
		return r.hasHeader(val(c.HttpHeaderConfig))
	case "query-string":
		return slices.ContainsFunc(val(c.QueryStringConfig).Values, r.hasParameter)
	default:
		return false
	}
}

func (r *Request) hasHeader(want types.HttpHeaderConditionConfig) bool {
	for name, value := range r.Headers {
		if strings.EqualFold(name, val(want.HttpHeaderName)) && (matchesAnyFolded(want.Values, value) || matchesAnyRegexp(want.RegexValues, value)) {
			return true
		}
	}
	return false
}

func (r *Request) hasParameter(want types.QueryStringKeyValuePair) bool {
	for key, value := range r.Query {
		if (val(want.Key) == "" || matchesFolded(*want.Key, key)) && matchesFolded(val(want.Value), value) {
			return true
		}
	}
	return false
}

func matchesAnyRegexp(expressions []string, text string) bool {
	return slices.ContainsFunc(expressions, func(expression string) bool {
		matched, err := regexp.MatchString(expression, text)
		return err == nil && matched
	})
}

func matchesAnyFolded(patterns []string, text string) bool {
	return slices.ContainsFunc(patterns, func(pattern string) bool { return matchesFolded(pattern, text) })
}

func matchesFolded(pattern, text string) bool {
	return matchesPattern(strings.ToLower(pattern), strings.ToLower(text))
}

// matchesPattern takes * for any run of characters, and ? for exactly one.
func matchesPattern(pattern, text string) bool {
	switch {
	case pattern == "":
		return text == ""
	case pattern[0] == '*':
		return matchesPattern(pattern[1:], text) || text != "" && matchesPattern(pattern, text[1:])
	default:
		return text != "" && (pattern[0] == '?' || pattern[0] == text[0]) && matchesPattern(pattern[1:], text[1:])
	}
}
