package dns

import (
	"fmt"
	"maps"
	"net/netip"
	"slices"
	"strings"

	"github.com/awsinfra/awsinfra/internal/check"
	"github.com/awsinfra/awsinfra/internal/engine"
	"github.com/awsinfra/awsinfra/internal/handover"
	"github.com/awsinfra/awsinfra/internal/kind"
	"github.com/awsinfra/awsinfra/plan"
	"github.com/awsinfra/awsinfra/scope"
)

// AWS gives a public address that is free again to anyone, and with it a name that still points there. So no
// address is released under one of the owner's records, and a record whose address is lost is withdrawn.

// kindEnded is the kind of the reference to a logical name whose instances have all ended. Its outputs have their states, by ID.
const kindEnded = "ended-instance"

// hasLostItsAddress is for a listed record whose machine has no address to give it now.
func (df *differ) hasLostItsAddress(have entry, machine plan.Reference) bool {
	if have.record == nil || machine.Kind != kind.Instance || have.record.AliasDNSName != "" {
		return false
	}
	isHeld := func(address string) bool {
		return handover.Of(df.Draft).Knows(address) || slices.Contains(slices.Collect(maps.Values(machine.Outputs)), address)
	}
	prior, _ := df.Recorded(kind.Record, have.name())
	named := prior.Attributes[attrTarget]
	if slices.ContainsFunc(have.record.destinations(), isHeld) || prior.ID != "" && named == "" { // The latter had values of the spec's.
		return false
	}
	// A machine that reads merely miss has no ID, no fault and no launch.
	ended := df.Resolve(kindEnded, scope.Ref{Name: machine.Name})
	return machine.ID != "" || df.Failed(kind.Instance, machine.Name) || df.Plans(engine.Creating(kind.Instance, machine.Name)) ||
		ended.ID != "" && (named == "" || ended.Outputs[named] != "")
}

// dangles reports whether a record that the spec no longer lists names what the pass deletes, or a machine that has ended.
func (df *differ) dangles(e entry) bool {
	prior, _ := df.Recorded(kind.Record, e.name())
	namedAMachine := strings.HasPrefix(prior.Attributes[attrTarget], "i-") && df.Handles(kind.Instance)
	return e.record != nil && slices.ContainsFunc(e.record.destinations(), func(address string) bool {
		return handover.Of(df.Draft).Releases(address) || namedAMachine && !handover.Of(df.Draft).Knows(address)
	})
}

// refuseDangling refuses a spec that gives a record, as a value, a public address that it also gives up.
func (df *differ) refuseDangling(index int, r Record) {
	for i, value := range r.Values {
		address, _ := netip.ParseAddr(value)
		if address.Is4() && !address.IsPrivate() && handover.Of(df.Draft).Releases(value) {
			df.Refuse(check.Conflict(fmt.Sprintf("records[%d].values[%d]", index, i),
				"%s would be released, and AWS could give it to anyone; keep what has it, or change the record", value))
		}
	}
}
