package awstest

import (
	"bytes"
	"cmp"
	"encoding/json"
	"regexp"
	"slices"
	"strings"
)

var (
	documentCharacters = regexp.MustCompile(`^[\t\n\r\x20-\xFF]+$`)
	statementID        = regexp.MustCompile(`^[0-9A-Za-z]*$`)
)

func malformedPolicy(message string) error {
	return refuse("MalformedPolicyDocument", "%s", message)
}

// parseDocument refuses what IAM does in a role's trust policy or inline policy.
func parseDocument(text string, isTrust bool) (document map[string]any, _ error) {
	if !documentCharacters.MatchString(text) || len(text) > 131072 {
		return nil, invalid("The specified value for policyDocument is invalid. It must contain only printable ASCII characters.")
	}
	if json.Unmarshal([]byte(text), &document) != nil || !hasOnlyKeys(document, "Version", "Id", "Statement") {
		return nil, malformedPolicy("Syntax errors in policy.")
	}
	statements, isList := document["Statement"].([]any)
	if !isList {
		statements = []any{document["Statement"]}
	}
	version, hasVersion := document["Version"]
	switch {
	case text[0] != '{', !isList && strings.Index(text, `"Version"`) > strings.Index(text, `"Statement"`):
		return nil, malformedPolicy("The policy failed legacy parsing")
	case len(statements) == 0, hasVersion && version != "2012-10-17" && version != "2008-10-17":
		return nil, malformedPolicy("Syntax errors in policy.")
	}
	return document, cmp.Or(convert(statements, func(item any) error {
		statement, _ := item.(map[string]any)
		return checkStatement(statement, isTrust)
	})...)
}

func hasOnlyKeys(object map[string]any, keys ...string) bool {
	return len(keep(keys, func(key string) bool { return object[key] != nil })) == len(object)
}

func checkStatement(s map[string]any, isTrust bool) error {
	count := func(key string) int {
		return len(keep([]string{key, "Not" + key}, func(key string) bool { return s[key] != nil }))
	}
	sid, _ := s["Sid"].(string)
	switch {
	case !hasOnlyKeys(s, "Sid", "Effect", "Principal", "Action", "NotAction", "Resource", "NotResource", "Condition"),
		s["Effect"] != "Allow" && s["Effect"] != "Deny", count("Action") != 1, count("Resource") > 1, isTrust != (count("Principal") == 1):
		return malformedPolicy("Syntax errors in policy.")
	case isTrust && count("Resource") > 0:
		return malformedPolicy("Has prohibited field Resource")
	case !isTrust && count("Resource") == 0:
		return malformedPolicy("Policy statement must contain resources.")
	case !isTrust && !statementID.MatchString(sid):
		return malformedPolicy("Statement IDs (SID) must be alpha-numeric.")
	}
	return nil
}

// storedDocument checks a policy, and returns it as IAM shows a trust policy: with
// its keys in another order, a list of one as its item, and an account as its root.
func (a *account) storedDocument(text string, isTrust bool) (string, error) {
	document, err := parseDocument(text, isTrust)
	if err != nil {
		return "", err
	}
	var respell func(key string, v any) any
	respell = func(key string, v any) any {
		switch v := v.(type) {
		case map[string]any:
			for key, member := range v {
				v[key] = respell(key, member)
			}
		case []any:
			items := convert(v, func(item any) any { return respell(key, item) })
			if slices.Reverse(items); len(items) == 1 && key != "Statement" {
				return items[0]
			}
			return items
		case string:
			if key == "AWS" && len(v) == len(DefaultAccount) && strings.Trim(v, "0123456789") == "" {
				return "arn:" + a.partition() + ":iam::" + v + ":root"
			}
		}
		return v
	}
	document["Version"] = cmp.Or(document["Version"], any("2008-10-17"))
	stored, err := json.Marshal(respell("", document))
	switch quota := cmp.Or(a.quotas.TrustPolicySize, 2048); {
	case isTrust && bytes.Contains(stored, []byte(`"Principal":"*"`)):
		return "", refuse("MalformedPolicyDocument", "AssumeRolepolicy contained an invalid principal: \"STAR\":\"*\".")
	case isTrust && len(stored) > quota:
		return "", refuse("LimitExceeded", "Cannot exceed quota for ACLSizePerRole: %d", quota)
	}
	return string(stored), err
}
