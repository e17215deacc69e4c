package securitygroup

import (
	"cmp"
	"slices"
	"strings"
	"time"

	awserrors "github.com/awsinfra/awsinfra/errors"
	"github.com/awsinfra/awsinfra/internal/engine"
	"github.com/awsinfra/awsinfra/internal/handover"
	"github.com/awsinfra/awsinfra/internal/kind"
	"github.com/awsinfra/awsinfra/plan"
	"github.com/awsinfra/awsinfra/scope"
)

// waitPrefix begins the name of a status entry that says since when rules have
// waited for a peer. With it the wait ends even if each pass has a new Service.
const waitPrefix = "wait for "

func isWait(record scope.Resource) bool {
	return record.Kind == kind.Rule && strings.HasPrefix(record.Name, waitPrefix)
}

// forgetWaits drops the entries of the waits that this pass does not renew.
func (p *planner) forgetWaits(status scope.Status) {
	for _, record := range status.Resources {
		if isWait(record) {
			p.Forget(kind.Rule, record.Name, "")
		}
	}
}

// waitEntry returns the status entry of the wait for a peer, which begins now if it is new.
func (p *planner) waitEntry(peer plan.Reference) scope.Resource {
	name := waitPrefix + peer.Kind + " " + peer.Name
	prior, _ := p.Recorded(kind.Rule, name)
	// It stands for no resource of the owner's, so a delete must not look for one.
	return scope.Resource{
		Kind: kind.Rule, Name: name, PendingSince: cmp.Or(prior.PendingSince, p.Now.Unix()), Attributes: engine.Attributes(engine.AttrForeign, "true"),
	}
}

// keepFor reports whether a surplus rule stays until the peer of one of grants
// exists, and starts the wait if so. It stays if the two share ports, but only for
// the window: port 22 must not stay open to all because a name is misspelt.
func (p *planner) keepFor(grants []awaited, surplus Grant) bool {
	keep := false
	for _, a := range grants {
		// The peer may only have lost its tags, and the rule be the very one that is wanted.
		record, _ := p.Recorded(a.source.Kind, a.source.Name)
		if a.mightBe(surplus) && (a.source.Kind != kind.SecurityGroup || record.ID == surplus.GroupID) {
			keep = true
		} else if a.overlaps(surplus.Key()) {
			wait := p.waitEntry(a.source)
			p.Keep(wait)
			// A new NAT gateway may take longer than the window to get its address.
			isComing := a.source.Kind == kind.NATAddresses && a.source.ID != "" && p.Now.Sub(time.Unix(wait.PendingSince, 0)) < handover.Patience
			keep = keep || p.Pending(wait) || isComing
		}
	}
	return keep
}

// failUnknownPeers reports the rules that have named, for a whole window, a group
// which the spec does not list and no other part has made, or the addresses of NAT
// gateways that the owner does not have.
func (p *planner) failUnknownPeers(s side, grants []awaited) {
	for _, a := range grants {
		listed := slices.ContainsFunc(p.spec.Groups, func(g Group) bool { return g.name() == a.source.Name })
		var cause error
		switch {
		case a.source.Kind == kind.SecurityGroup && !listed:
			cause = awserrors.Conflict.Errorf("the owner has no group named %q, or has several", a.source.Name)
		case a.source.Kind == kind.NATAddresses && a.source.ID == "":
			cause = awserrors.Conflict.Errorf("the owner has no NAT gateway with a public address")
		default:
			continue
		}
		wait := p.waitEntry(a.source)
		p.Keep(wait)
		if !p.Pending(wait) {
			a.GroupID = a.peerName()
			p.Fail(kind.Rule, s.name, s.blame([]Grant{a.Grant}, cause))
		}
	}
}
