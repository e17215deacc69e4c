package tags

import (
	"slices"
	"strings"

	"github.com/awsinfra/awsinfra/internal/sorted"
	"github.com/awsinfra/awsinfra/plan"
)

// Edit brings a resource's tags to those wanted. Remove must be applied before
// Set, which holds the new digest: once that is written, a dropped key looks foreign.
type Edit struct {
	Remove []string
	Set    map[string]string
	// Fields describes the edit for a plan.
	Fields []plan.Field
}

// Empty reports whether the tags are as wanted.
func (e Edit) Empty() bool { return len(e.Remove) == 0 && len(e.Set) == 0 }

// Diff compares the tags wanted, as from [Identity.For], with those observed.
// It removes only keys that an earlier spec set.
func Diff(want, have map[string]string) Edit {
	var edit Edit
	for key, value := range want {
		if old, ok := have[key]; !ok || old != value {
			if edit.Set == nil {
				edit.Set = map[string]string{}
			}
			edit.Set[key] = value
			edit.Fields = append(edit.Fields, plan.Field{Name: "tags." + key, From: old, To: value})
		}
	}
	for key, old := range have {
		if _, ok := want[key]; !ok && !reserved(key) && Digest(have[KeysKey]).Has(key) {
			edit.Remove = append(edit.Remove, key)
			edit.Fields = append(edit.Fields, plan.Field{Name: "tags." + key, From: old})
		}
	}
	slices.Sort(edit.Remove)
	sorted.By(edit.Fields, func(field plan.Field) string { return field.Name })
	if len(edit.Fields) > 1 { // The digest is noise beside the change that causes it.
		edit.Fields = slices.DeleteFunc(edit.Fields, func(f plan.Field) bool { return f.Name == "tags."+KeysKey })
	}
	return edit
}

// Fields describes, for the plan of a create, the tags that came from the spec.
func Fields(all map[string]string) []plan.Field {
	var fields []plan.Field
	for _, key := range sorted.Keys(all) {
		if !reserved(key) && key != "Name" {
			fields = append(fields, plan.Field{Name: "tags." + key, To: all[key]})
		}
	}
	return fields
}

func reserved(key string) bool {
	key = strings.ToLower(key)
	return strings.HasPrefix(key, Prefix) || strings.HasPrefix(key, "aws:")
}
