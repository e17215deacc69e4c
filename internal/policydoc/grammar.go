package policydoc

import (
	"bytes"
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"regexp"
	"slices"
	"strings"
	"unicode"
	"unicode/utf16"
	"unicode/utf8"

	"github.com/awsinfra/awsinfra/internal/sorted"
)

// The versions of the policy language. A document with none has the older, which has no variables.
const oldVersion, currentVersion = "2008-10-17", "2012-10-17"

var (
	actionForm   = regexp.MustCompile(`^(\*|[\w*-]+:[\w*?-]+)$`)
	operatorForm = regexp.MustCompile(`(?i)^(ForAllValues:|ForAnyValue:)?(String(Not)?(Equals(IgnoreCase)?|Like)|Arn(Not)?(Equals|Like)|` +
		`(Numeric|Date)((Not)?Equals|(Less|Greater)Than(Equals)?)|Binary(Not)?Equals|(Not)?IpAddress|Bool|Null)(IfExists)?$`)
	placeholder  = regexp.MustCompile(`\$\{[^}]*\}`)
	variableForm = regexp.MustCompile(`^\$\{([*?$]|[^:]+:[^:].*)\}$`)
	sidForm      = regexp.MustCompile(`^[A-Za-z0-9]*$`)
)

// Validate says what is wrong with a document of any sort, in words that follow its field's name.
func Validate(text string) error {
	return validate(text, func(statement) error { return nil })
}

// ValidateTrust is [Validate] for a role's trust policy.
func ValidateTrust(text string) error { return validate(text, statement.checkTrust) }

// ValidateInline is [Validate] for a role's inline policy.
func ValidateInline(text string) error {
	var sids []string
	return validate(text, func(s statement) error {
		if !sidForm.MatchString(s.Sid) || s.Sid != "" && slices.Contains(sids, s.Sid) {
			return fmt.Errorf("has the Sid %q; each must be unique, and of letters and digits only", s.Sid)
		}
		sids = append(sids, s.Sid)
		return s.checkInline()
	})
}

func validate(text string, checkSort func(statement) error) error {
	doc, err := parse(text)
	if err != nil {
		return err
	}
	// Package json ignores an unknown key, and a key's case. IAM refuses both.
	var top map[string]json.RawMessage
	var statements oneOrMany[map[string]json.RawMessage]
	err = cmp.Or(
		json.Unmarshal([]byte(text), &top), checkKeys(top, "Version", "Id", "Statement"), checkRepeats(json.NewDecoder(strings.NewReader(text))),
	)
	if err != nil {
		return err
	}
	if !slices.Contains([]string{"", oldVersion, currentVersion}, doc.Version) {
		return fmt.Errorf("has the Version %q, which is that of the policy language; use %s", doc.Version, currentVersion)
	}
	if err := json.Unmarshal(top["Statement"], &statements); err != nil {
		return err
	}
	for i, s := range doc.Statement {
		s.bareStar = string(statements[i]["Principal"]) == `"*"`
		keys := checkKeys(statements[i], "Sid", "Effect", "Principal", "NotPrincipal", "Action", "NotAction", "Resource", "NotResource", "Condition")
		if err := cmp.Or(keys, s.check(), s.checkVariables(doc.Version), checkSort(s)); err != nil {
			return fmt.Errorf("Statement[%d] %w", i, err) //nolint:staticcheck // It begins with a key.
		}
	}
	return nil
}

func checkKeys[V any](object map[string]V, known ...string) error {
	if unknown := sorted.Without(sorted.Keys(object), known); len(unknown) > 0 {
		return fmt.Errorf("has the key %q, which is not one of %s", unknown[0], strings.Join(known, ", "))
	}
	return nil
}

// checkRepeats reads one JSON value, and finds a key that an object in it has twice.
func checkRepeats(decoder *json.Decoder) error {
	token, err := decoder.Token()
	if _, opens := token.(json.Delim); !opens {
		return err
	}
	for seen := map[json.Token]bool{}; decoder.More(); {
		if token == json.Delim('{') {
			key, err := decoder.Token()
			if err != nil {
				return err
			}
			if seen[key] {
				return fmt.Errorf("has the key %q twice in one object; give its values as one list", key)
			}
			seen[key] = true
		}
		if err := checkRepeats(decoder); err != nil {
			return err
		}
	}
	_, err = decoder.Token()
	return err
}

func (s statement) check() error {
	switch {
	case len(s.Action) > 0 && len(s.NotAction) > 0:
		return errors.New("has both Action and NotAction")
	case len(s.Resource) > 0 && len(s.NotResource) > 0:
		return errors.New("has both Resource and NotResource")
	}
	for _, action := range slices.Concat(s.Action, s.NotAction) {
		if !actionForm.MatchString(action) {
			return fmt.Errorf("has %q, which is not one action such as s3:GetObject", action)
		}
	}
	for _, operator := range sorted.Keys(s.Condition) {
		if !operatorForm.MatchString(operator) {
			return fmt.Errorf("has %q, which is not a condition operator such as StringEquals", operator)
		}
	}
	return checkKeys(s.Principal, "AWS", "Service", "Federated", "CanonicalUser")
}

// checkVariables finds what AWS would take as plain text, so that the statement would never apply.
func (s statement) checkVariables(version string) error {
	texts := slices.Concat(s.Resource, s.NotResource)
	for _, byKey := range s.Condition {
		for _, compared := range byKey {
			texts = append(texts, compared...)
		}
	}
	for _, found := range placeholder.FindAllString(strings.Join(sorted.Set(texts), " "), -1) {
		if !variableForm.MatchString(found) {
			return fmt.Errorf("has %s, which is not a policy variable, and nothing fills it in; write its value", found)
		}
		if version != currentVersion {
			return fmt.Errorf(`needs "Version": %q in its document, or %s is plain text`, currentVersion, found)
		}
	}
	return nil
}

func (s statement) checkTrust() error {
	switch {
	case len(s.Principal) == 0 || len(s.NotPrincipal) > 0:
		return errors.New("needs a Principal")
	case s.bareStar:
		return errors.New(`has the Principal "*", which a trust policy does not take; name who may assume the role, or write {"AWS": "*"} for anyone`)
	case len(s.Resource)+len(s.NotResource) > 0:
		return errors.New("has a Resource, which a trust policy does not take")
	}
	for _, action := range s.Action {
		if action != "*" && !strings.HasPrefix(strings.ToLower(action), "sts:") {
			return fmt.Errorf("has %q, but a trust policy only says who may assume the role; put that in an inline policy", action)
		}
	}
	return nil
}

func (s statement) checkInline() error {
	switch {
	case len(s.Principal)+len(s.NotPrincipal) > 0:
		return errors.New("has a Principal, which only a trust policy takes")
	case len(s.Resource)+len(s.NotResource) == 0:
		return errors.New(`needs a Resource, which may be "*"`)
	}
	for _, resource := range slices.Concat(s.Resource, s.NotResource) {
		if resource != "*" && !strings.HasPrefix(resource, "arn:") {
			return fmt.Errorf(`has the Resource %q, which is neither an ARN nor "*"`, resource)
		}
	}
	return nil
}

// ForIAM respells a valid document as IAM takes it: with no white space around it,
// the Version first, the statements in a list, and characters above U+00FF escaped.
func ForIAM(text string) string {
	var doc struct {
		Version   json.RawMessage `json:",omitempty"`
		ID        json.RawMessage `json:"Id,omitempty"`
		Statement oneOrMany[json.RawMessage]
	}
	var compact bytes.Buffer
	encoder := json.NewEncoder(&compact)
	encoder.SetEscapeHTML(false)
	if json.Unmarshal([]byte(text), &doc) != nil || encoder.Encode(doc) != nil {
		return text
	}
	var escaped strings.Builder
	for _, r := range strings.TrimSpace(compact.String()) {
		if r <= unicode.MaxLatin1 {
			escaped.WriteRune(r)
			continue
		}
		for _, unit := range utf16.AppendRune(nil, r) {
			fmt.Fprintf(&escaped, `\u%04x`, unit)
		}
	}
	return escaped.String()
}

// Size is how many characters a document counts towards IAM's quotas, which leave out white space.
func Size(text string) int {
	return utf8.RuneCountInString(strings.Join(strings.Fields(ForIAM(text)), ""))
}

// Trusted lists the principals that a trust policy allows something, sorted.
func Trusted(text string) (all []string) {
	doc, _ := parse(text)
	for _, s := range doc.Statement {
		for _, names := range s.Principal {
			if s.Effect == "Allow" {
				all = append(all, names...)
			}
		}
	}
	return sorted.Set(all)
}
