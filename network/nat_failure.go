package network

import (
	"cmp"
	"fmt"
	"slices"

	awserrors "github.com/awsinfra/awsinfra/errors"
	"github.com/awsinfra/awsinfra/internal/engine"
	"github.com/awsinfra/awsinfra/internal/kind"
)

// natObstacle returns why a new gateway in host would only fail, or nil. AWS
// accepts such a create and fails the gateway later, so the reads must tell.
func (df *differ) natObstacle(host natHost, allocationID string) error {
	record, recorded := df.Recorded(kind.NATGateway, host.name)
	_, listed := withID(df.observed.NATGateways, record.ID)
	if recorded && !listed && df.Expected(record) {
		return nil // Lag may hide the gateway, and it may be what holds the Elastic IP.
	}
	failed := df.failedNATGateways(host.name)
	last := newest(filter(owned(df.observed.NATGateways), func(g ObservedNATGateway) bool { return g.AllocationID == allocationID }))
	// A gateway that is on its way out frees both its addresses, and reads are slow to show that.
	freed := last.ID != "" && last.State != stateFailed

	address, _ := withID(df.observed.Addresses, allocationID)
	// An interface that holds the owner's own Elastic IP may be that of a gateway which
	// another controller made and lag hides. So it counts only once a create has failed.
	taken := address.Associated && (!address.owned() || idPrefix(address.AssociatedWith) == "i" || len(failed) > 0)
	subnet, _ := withID(df.observed.Subnets, host.subnet.ref.ID)
	switch {
	case taken && !freed && address.owned() && idPrefix(address.AssociatedWith) == "eni" && df.Now.Sub(newest(failed).Created) <= df.Window:
		return fmt.Errorf("%s is held by %s, which may be that of a gateway which reads do not show yet", address.ID, address.AssociatedWith)
	case taken && !freed:
		return addressTaken(address, host.addressField)
	case subnet.Full && !freed:
		return awserrors.Quota.Errorf("the subnet %s (%s) has no free address for it", subnet.Name, subnet.ID)
	case len(failed) < maxFailures:
		return nil
	}
	latest := newest(failed)
	next := latest.Created.Add(failurePause)
	if df.Now.Before(next) {
		return failedForNow(latest.FailureCode, "%d in a row have failed, and the next is made at %s; %s failed with %s",
			len(failed), engine.TimeOfDay(next), latest.ID, cmp.Or(latest.Reason, noReason))
	}
	return nil
}

func addressTaken(address ObservedAddress, field string) error {
	err := &awserrors.Error{
		Kind: awserrors.Conflict,
		Err:  fmt.Errorf("%s is already associated with %s; disassociate it", address.ID, cmp.Or(address.AssociatedWith, "something else")),
	}
	if !address.owned() {
		err.Field = field
	}
	return err
}

// failedNATGateways lists the gateways of a name that have failed since one last worked. AWS lists each for about an hour.
func (df *differ) failedNATGateways(name string) []ObservedNATGateway {
	all := named(df.observed.NATGateways, name)
	worked := newest(filter(all, func(g ObservedNATGateway) bool { return g.State != stateFailed }))
	return filter(all, func(g ObservedNATGateway) bool { return g.State == stateFailed && !g.Created.Before(worked.Created) })
}

func newest(gateways []ObservedNATGateway) ObservedNATGateway {
	if len(gateways) == 0 {
		return ObservedNATGateway{}
	}
	return slices.MaxFunc(gateways, func(a, b ObservedNATGateway) int { return a.Created.Compare(b.Created) })
}

// putOffNATGateway reports an obstacle, and holds the routes that need the gateway.
func (df *differ) putOffNATGateway(name string, obstacle error) {
	df.Fail(kind.NATGateway, name, obstacle)
	df.Hold(engine.Hold{Key: engine.Creating(kind.NATGateway, name), Message: "is not created while it would fail"})

	record, recorded := df.Recorded(kind.NATGateway, name)
	if !recorded {
		return
	}
	// The next client token is derived from the entry. Its window is dated back,
	// or the gateway would be looked for once AWS stops listing it.
	if ended, listed := withID(df.observed.NATGateways, record.ID); listed && !ended.Created.IsZero() {
		record.PendingSince = ended.Created.Unix()
	}
	df.Keep(record)
}
