package network

import (
	"encoding/hex"
	"slices"

	"github.com/awsinfra/awsinfra/internal/engine"
	"github.com/awsinfra/awsinfra/internal/kind"
	"github.com/awsinfra/awsinfra/internal/naming"
	"github.com/awsinfra/awsinfra/internal/sorted"
	"github.com/awsinfra/awsinfra/internal/tags"
	"github.com/awsinfra/awsinfra/plan"
)

// markKey is the key of the tag by which Delete finds the user's subnets that
// the owner has tagged. Its value is a digest of the keys to remove and of
// [partItem]. Several owners may mark one subnet. This is a stored format.
func markKey(id tags.Identity) string {
	sum := naming.Sum(id.Owner)
	return tags.Prefix + "mark:" + hex.EncodeToString(sum[:8])
}

func partItem(id tags.Identity) string { return tags.PartKey + "=" + id.Part }

func (df *differ) decideDiscovery() {
	places := map[string]*place{}
	if df.spec.Discovery.Enabled {
		for _, p := range df.places {
			places[p.usersID] = p
		}
	}
	for _, subnet := range named(df.observed.Subnets, "") {
		if p := places[subnet.ID]; p != nil {
			df.mark(p, subnet)
		} else if tags.Digest(subnet.Tags[markKey(df.Identity)]).Has(partItem(df.Identity)) {
			unmark(df.Draft, subnet)
		}
	}
}

// mark never overwrites or adopts a tag that someone else has set.
func (df *differ) mark(p *place, subnet ObservedSubnet) {
	mark := markKey(df.Identity)
	ours := tags.Digest(subnet.Tags[mark])
	want := tags.Merge(p.tags, df.spec.Discovery.Tags)
	edit := tags.Edit{Set: map[string]string{}}
	var marked []string
	for _, key := range sorted.Keys(want) {
		have, exists := subnet.Tags[key]
		_, exclusive := df.spec.Discovery.Tags[key]
		if exists && !ours.Has(key) {
			if have != want[key] {
				df.Drift(kind.Subnet, p.name, subnet.ID, "its tag %s is %q, not %q, and is not the owner's to change", key, have, want[key])
			}
			continue
		}
		if exclusive {
			marked = append(marked, key)
		}
		if !exists || have != want[key] {
			edit.Set[key] = want[key]
		}
	}
	for _, key := range sorted.Keys(subnet.Tags) {
		if _, wanted := want[key]; !wanted && ours.Has(key) {
			edit.Remove = append(edit.Remove, key)
		}
	}
	if digest := tags.DigestOf(append(marked, partItem(df.Identity))...); len(marked) > 0 && digest != ours {
		edit.Set[mark] = string(digest)
	} else if len(marked) == 0 && ours != "" {
		edit.Remove = append(edit.Remove, mark)
	}
	editUsersTags(df.Draft, p.name, subnet, edit)
}

func unmark(d *engine.Draft, subnet ObservedSubnet) {
	mark := markKey(d.Identity)
	keys := slices.DeleteFunc(sorted.Keys(subnet.Tags), func(key string) bool {
		return key != mark && !tags.Digest(subnet.Tags[mark]).Has(key)
	})
	editUsersTags(d, subnet.ID, subnet, tags.Edit{Remove: keys})
}

func editUsersTags(d *engine.Draft, name string, subnet ObservedSubnet, edit tags.Edit) {
	if edit.Empty() {
		return
	}
	change := update(plan.Reference{Kind: kind.Subnet, Name: name, ID: subnet.ID})
	for _, key := range append(sorted.Keys(edit.Set), edit.Remove...) {
		change.Fields = append(change.Fields, plan.Field{Name: "tags." + key, From: subnet.Tags[key], To: edit.Set[key]})
	}
	d.Add(engine.Step{Change: change, Do: engine.EditTags(edit, subnet.ID)})
}
