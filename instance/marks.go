package instance

import (
	"context"
	"slices"

	"github.com/aws/aws-sdk-go-v2/aws"

	"github.com/awsinfra/awsinfra/internal/ec2api"
	"github.com/awsinfra/awsinfra/internal/engine"
	"github.com/awsinfra/awsinfra/internal/kind"
	"github.com/awsinfra/awsinfra/internal/tags"
	"github.com/awsinfra/awsinfra/plan"
	"github.com/awsinfra/awsinfra/scope"
)

// A mark in the instance's fingerprint says that the library gave it a setting. With no status, that
// alone tells a value that the spec has dropped from one that someone else set:
//
//	The spec   The mark   Outcome
//	States it  Either     It is marked, and then changed, if it differs
//	Lacks it   Set        It returns to its default, and then the mark goes
//	Lacks it   Not set    It stays, as a CNI plugin or a person may have set it

// isAdopted also holds for an instance that this pass is to adopt.
func (m *ObservedInstance) isAdopted() bool { return m.Adopting || tags.Adopted(m.ID, m.Tags) }

// fingerprint is empty for an instance that lacks the tag. An adopted one has only marks.
func (m *ObservedInstance) fingerprint() fingerprint {
	f := parseFingerprint(m.Tags[launchKey])
	if m.isAdopted() {
		return fingerprint{marks: f.marks}
	}
	return f
}

func (m *ObservedInstance) marked(mark string) bool { return m.fingerprint().marks.Has(mark) }

func marksOf(set map[string]bool) tags.Digest {
	var marks []string
	for mark, isSet := range set {
		if isSet {
			marks = append(marks, mark)
		}
	}
	return tags.DigestOf(marks...)
}

// launchMarks leaves out what a read shows to be the library's anyway, such as the owner's groups and roles.
func launchMarks(in *Instance) tags.Digest {
	set := map[string]bool{
		markGroups:       slices.ContainsFunc(in.SecurityGroups, func(group scope.Ref) bool { return group.ID != "" }),
		markProfile:      in.InstanceProfile != "",
		markProtection:   aws.ToBool(in.TerminationProtection),
		markDNSRecords:   in.PrivateDNS != PrivateDNS{},
		markHostnameType: in.PrivateDNS.HostnameType != "",
		markPrimaryIPv6:  in.PrimaryIPv6,
		markTenancy:      in.Placement.Tenancy != "",
		markReservation:  in.CapacityReservation.ID != "",
		markPreference:   in.CapacityReservation.Preference != "",
		markPrice:        in.SpotMaxPrice != "",
	}
	set[priceMark(in.SpotMaxPrice)] = in.SpotMaxPrice != ""
	set[ipv6CountMark(in.IPv6AddressCount)] = in.IPv6AddressCount > 1
	for _, v := range in.listedVolumes() {
		set[v.mark(markRetain)] = v.Retain
		set[v.mark(markUnencrypted)] = v.Unencrypted
		set[v.mark(markKey)], set[v.mark(markKey+"="+v.KMSKey)] = v.KMSKey != "", v.KMSKey != ""
	}
	return marksOf(set)
}

// adoptionMarks has the settings that the spec takes over with an instance.
func adoptionMarks(in *Instance) tags.Digest {
	return marksOf(map[string]bool{
		markProfile:    in.InstanceProfile != "",
		markPublicIP:   in.PublicIP,
		markProtection: aws.ToBool(in.TerminationProtection),
		markForwarding: in.SourceDestCheck != nil && !*in.SourceDestCheck,
	})
}

// kindIndex is the kind, in a plan, of a change to the fingerprint.
const kindIndex = kind.Instance + "-index"

// markEdit is what a pass does to the fingerprint.
type markEdit struct {
	added, dropped []string
	// volumesBefore and volumesAfter, if set, are the hash of the volumes while they change and afterwards.
	volumesBefore, volumesAfter string
	// after are the changes that must be made before the marks are dropped.
	after []plan.Key
}

// marking makes a step wait until the instance has a mark.
func (c *decision) marking(mark string, step engine.Step) engine.Step {
	c.marks.added = append(c.marks.added, mark)
	step.Awaits = append(step.Awaits, engine.Done(engine.Creating(kindIndex, c.spec.Name)))
	return step
}

// unmarking drops a mark once a step is done. The step is planned whatever
// reads show of its setting, since they may lag the change that the mark is for.
func (c *decision) unmarking(mark string, step engine.Step) engine.Step {
	c.marks.dropped, c.marks.after = append(c.marks.dropped, mark), append(c.marks.after, step.Key())
	return step
}

// updateFingerprint must be called once the machine's other updates are planned.
func (c *decision) updateFingerprint() {
	m, edit := c.current, c.marks
	write := func(key plan.Key, to fingerprint, after ...plan.Key) {
		step := ec2api.Tagger.Step(m.reference(), tags.Edit{Set: map[string]string{launchKey: to.String()}}, m.ID)
		step.Action, step.Kind, step.Name, step.Awaits = key.Action, key.Kind, key.Name, engine.AllDone(after...)
		set := step.Do
		step.Do = func(ctx context.Context, run *engine.Run) error { return unlessLagging(run, set(ctx, run)) }
		c.Add(step)
	}
	entered := engine.Creating(kindIndex, c.spec.Name)
	during := m.fingerprint().with(edit.volumesBefore)
	if during.marks = during.marks.Union(tags.DigestOf(edit.added...)); during != m.fingerprint() {
		write(entered, during, c.key(plan.Create))
	}
	final := during.with(edit.volumesAfter)
	if final.marks = final.marks.Without(edit.dropped...); final != during {
		write(engine.Updating(kindIndex, c.spec.Name), final, append(edit.after, entered)...)
	}
}

// with returns the fingerprint with another hash of the volumes, if one is given.
func (f fingerprint) with(volumes string) fingerprint {
	if volumes != "" {
		f.volumes = volumes
	}
	return f
}
