package instance

import (
	"cmp"
	"fmt"

	"github.com/awsinfra/awsinfra/internal/awsapi"
	"github.com/awsinfra/awsinfra/internal/engine"
	"github.com/awsinfra/awsinfra/internal/handover"
	"github.com/awsinfra/awsinfra/internal/kind"
	"github.com/awsinfra/awsinfra/internal/sorted"
	"github.com/awsinfra/awsinfra/scope"
)

// stateFacts tells the hand-over of a live instance that the spec does not list.
func (m *ObservedInstance) stateFacts(d *engine.Draft, fate handover.Fate) *handover.Server {
	server := m.server()
	if server.Fate = fate; fate == handover.Unlisted {
		server.Subnets = []string{m.SubnetID}
	}
	handover.Of(d).AddServer(server)
	handover.Of(d).AddOccupant(handover.Occupant{
		Reference: server.Reference, Fate: fate, Created: m.Created, Has: m.SecurityGroupIDs, Public: m.PublicIP != "",
	})
	handover.Of(d).Answers(m.ID, m.addresses()...)
	return server
}

func (m *ObservedInstance) server() *handover.Server {
	return &handover.Server{Reference: m.reference(), Created: m.Created, Instances: map[string]string{m.ID: m.Zone}, Size: 1, Watch: listCalls}
}

func (m *ObservedInstance) addresses() []string {
	return append([]string{m.PrivateIP, m.PublicIP}, m.IPv6Addresses...)
}

// stateFacts tells the hand-over of a listed machine, once it is decided.
func (c *decision) stateFacts() {
	facts, m := handover.Of(c.Draft), awsapi.OrZero(c.current)
	server := &handover.Server{Reference: c.reference(), Size: 1, Watch: listCalls}
	if c.current != nil {
		server = m.server()
	}
	if !m.State.Gone() {
		facts.Answers(m.ID, m.addresses()...)
	}
	server.Subnets = []string{c.Resolve(kind.Subnet, c.spec.Subnet).ID}
	if c.current != nil && server.Subnets[0] != "" {
		server.Leaves = sorted.Without([]string{c.current.SubnetID}, server.Subnets)
	}
	stopped := (m.State == Stopping || m.State == Stopped) && c.spec.PowerState == ""
	if c.spec.PowerState == Stopped { // Nothing is to wait for it to run.
		server.Incomplete = !m.isDescribed()
	}
	server.Down = stopped || c.current != nil && m.State.Gone() || c.Failed(kind.Instance, c.spec.Name)
	if stopped && c.Now.Sub(m.Created) > handover.Patience {
		server.Stopped = fmt.Sprintf("%s is %s (%s)", m.ID, m.State, cmp.Or(m.Reason, "AWS gives no reason"))
	}
	facts.AddServer(server)
	address := c.Resolve(kind.ElasticIP, c.spec.ElasticIP)
	facts.Answers(address.ID, address.Outputs[kind.AttrPublicIP])

	wanted := engine.Labels(c.groups())
	facts.AddOccupant(handover.Occupant{
		Reference: server.Reference, Created: m.Created, Has: m.SecurityGroupIDs, Wants: wanted, Lacks: sorted.Without(wanted, m.SecurityGroupIDs),
		Public: m.PublicIP != "", WantsPublic: c.getsAutomaticIP() || c.spec.ElasticIP != scope.Ref{},
	})
}
