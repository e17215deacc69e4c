package instance

import (
	"cmp"
	"context"
	"fmt"
	"slices"

	"github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/service/ec2"
	"github.com/aws/aws-sdk-go-v2/service/ec2/types"

	"github.com/awsinfra/awsinfra/internal/awsapi"
	"github.com/awsinfra/awsinfra/internal/check"
	"github.com/awsinfra/awsinfra/internal/ec2api"
	"github.com/awsinfra/awsinfra/internal/engine"
	"github.com/awsinfra/awsinfra/internal/handover"
	"github.com/awsinfra/awsinfra/internal/importer"
	"github.com/awsinfra/awsinfra/internal/inventory"
	"github.com/awsinfra/awsinfra/internal/kind"
	"github.com/awsinfra/awsinfra/internal/lifecycle"
	"github.com/awsinfra/awsinfra/internal/ready"
	"github.com/awsinfra/awsinfra/plan"
	"github.com/awsinfra/awsinfra/scope"
)

// An association's status entry has the instance's ID, and the Elastic IP in its attributes. It keeps a lagging
// read from causing a second association, which AWS may bill, and tells which address to take away if the spec drops it.
const attrAllocation = "allocationID"

var (
	associateCalls    = ec2api.Connects("AssociateAddress")
	disassociateCalls = ec2api.Connects("DisassociateAddress")
)

func validateAddress(p check.Path, all []Instance, i int) {
	ref := all[i].ElasticIP
	if ref == (scope.Ref{}) {
		return
	}
	p.Field("elasticIP").Ref(ref, "eipalloc-")
	for j := range all[:i] {
		if all[j].ElasticIP == ref {
			p.Field("elasticIP").Errorf("%s is also that of %s", ref, all[j].Name)
		}
	}
}

// ensureAddresses must be called once the machines are decided.
func ensureAddresses(decisions []*decision, owners []ObservedInstance) {
	wantedBy := map[string]string{}
	for _, c := range decisions {
		address := c.Resolve(kind.ElasticIP, c.spec.ElasticIP)
		switch other := wantedBy[address.ID]; {
		case c.Failed(kind.Instance, c.spec.Name):
		case c.spec.ElasticIP == scope.Ref{}:
			c.dropAddress()
		case c.staysPrivate():
			c.withholdAddress()
		case other != "" && address.ID != "": // One names it, and one gives its ID.
			c.Refuse(check.Invalid(c.addressField(), "%s is also that of %s", address.ID, other))
		default:
			wantedBy[address.ID] = c.spec.Name
			holder := address.Outputs[inventory.Holder]
			c.ensureAddress(address, slices.ContainsFunc(owners, func(m ObservedInstance) bool { return m.ID == holder && !m.Copy }))
		}
	}
}

// withholdAddress keeps records from the Elastic IP of a machine that must be replaced first, as its own error says.
func (c *decision) withholdAddress() {
	lifecycle.KeepEntry(c.Draft, kind.AddressAssociation, c.spec.Name)
	c.Hold(engine.Hold{
		Key: engine.Creating(kind.AddressAssociation, c.spec.Name), ID: c.current.ID, Passive: true,
		Message: "waits for a machine in the spec's subnet", Enables: []engine.Condition{ready.Addressed(c.spec.Name)},
	})
}

func (c *decision) addressField() string { return fmt.Sprintf("instances[%d].elasticIP", c.index) }

func associationAttributes(address plan.Reference) map[string]string {
	return engine.Attributes(attrAllocation, address.ID, attrPublicIP, address.Outputs[kind.AttrPublicIP])
}

// ensureAddress takes an Elastic IP from its holder only if heldByOwn says that this is one of the pass's instances.
func (c *decision) ensureAddress(address plan.Reference, heldByOwn bool) {
	m, machine := awsapi.OrZero(c.current), c.reference()
	holder, oldAssociation := address.Outputs[inventory.Holder], address.Outputs[inventory.Association]
	record, _ := c.Recorded(kind.AddressAssociation, c.spec.Name)
	switch {
	case m.ID != "" && (holder == m.ID || holder != "" && holder == m.InterfaceID || m.PublicIP != "" && m.PublicIP == address.Outputs[kind.AttrPublicIP]):
		c.Record(kind.AddressAssociation, c.spec.Name, m.ID, associationAttributes(address))
		if m.PublicIP != address.Outputs[kind.AttrPublicIP] && m.State == Running && c.Pending(record) { // The outputs would lack it.
			c.LookFor(record, plan.Create, "the instance does not show it yet")
		}
		return
	case record.ID == m.ID && record.Attributes[attrAllocation] == address.ID && c.Pending(record) && m.ID != "":
		c.LookFor(record, plan.Create, "")
		return
	case oldAssociation != "" && !heldByOwn && c.mayHideHolder(address):
		lifecycle.KeepEntry(c.Draft, kind.AddressAssociation, c.spec.Name)
		c.Hold(engine.Hold{
			Key: engine.Creating(kind.AddressAssociation, c.spec.Name), ID: address.ID, Patience: 2 * c.Window,
			Message: "is associated with " + cmp.Or(holder, "something") + ", which reads do not show to be the owner's",
		})
		return
	case oldAssociation != "" && !heldByOwn:
		c.Fail(kind.AddressAssociation, c.spec.Name, inventory.Taken(c.addressField(), address))
		return
	}

	if err := inventory.CheckBorderGroup(c.addressField(), address, c.Region, machine.Zone); err != nil {
		c.Refuse(err)
	}

	step := engine.Step{
		Change: lifecycle.Create(kind.AddressAssociation, c.spec.Name, lifecycle.RefField("address", address)),
		Calls:  associateCalls, Needs: []plan.Reference{machine, address},
		Awaits: []engine.Condition{engine.Done(c.key(plan.Create)), ready.InternetGateway(kind.VPCName)}, Intent: &engine.Intent{},
		Do: func(ctx context.Context, run *engine.Run) error {
			if heldByOwn { // It moves in one call, so that it always leads somewhere. That call would take it from anyone.
				if _, err := associationWith(ctx, run, ec2api.Filter(inventory.Addresses.IDFilter, address.ID), holder); err != nil {
					return err
				}
			}
			in := &ec2.AssociateAddressInput{AllocationId: aws.String(run.ID(address)), AllowReassociation: &heldByOwn, NetworkInterfaceId: &m.InterfaceID}
			if m.InterfaceID == "" {
				in.NetworkInterfaceId, in.InstanceId = nil, aws.String(run.ID(machine))
			}
			if _, err := ec2api.Client(run).AssociateAddress(ctx, in); err != nil {
				return unlessLagging(run, run.WaitOut(err, "Resource.AlreadyAssociated", "InvalidInstanceID", "Gateway.NotAttached"))
			}
			return run.Created(run.ID(machine), associationAttributes(run.Resolve(address)))
		},
	}
	if c.spec.PublicIP && m.State == Running && m.PublicIP == "" && m.InterfaceID != "" && c.Now.Sub(m.Created) > c.Window {
		// Under an Elastic IP, no read would show that the machine is to get no address of its own without it.
		automatic := c.interfaceStep(ec2.ModifyNetworkInterfaceAttributeInput{AssociatePublicIpAddress: aws.Bool(true)}, lifecycle.BoolField("publicIP", true))
		associate := step.Do
		step.Fields, step.Calls = append(step.Fields, automatic.Fields...), slices.Concat(step.Calls, automatic.Calls)
		step.Do = func(ctx context.Context, run *engine.Run) error {
			if err := automatic.Do(ctx, run); err != nil {
				return err
			}
			return associate(ctx, run)
		}
	}
	if record.ID == m.ID { // The new address takes the old one's place.
		step.Enables = engine.AllUnused(record.Attributes[attrAllocation])
	}
	if m.PublicIPIsElastic {
		step.Enables = append(step.Enables, engine.Unused(m.PublicIP))
	}
	switch {
	case heldByOwn:
		c.takeAddress(&step, holder)
	case m.PublicIP != "" && c.Now.Sub(m.Created) > c.Window:
		step.Interrupt("closes the connections to %s", m.PublicIP)
	}
	// The address that it was launched with is free for anyone from then on, so a record leaves that first.
	ephemeral := importer.If(!m.PublicIPIsElastic, m.PublicIP)
	step.Awaits = append(step.Awaits, handover.Idle(ephemeral))
	handover.Of(c.Draft).GivesUp(ephemeral)
	handover.Opens(&step)
	if m.ID != "" {
		step = c.marking(markAddress, step)
	}
	c.Later(func() {
		if !handover.Of(c.Draft).IsLeaving(ephemeral) {
			c.Enable(step.Key(), ready.Addressed(c.spec.Name))
		}
		if !handover.Of(c.Draft).IsNamed(machine) { // A name may be leaving the Elastic IP that it has now.
			c.Prefer(step.Key(), handover.Idle(m.PublicIP))
			if c.spec.PublicIP { // It has a way out meanwhile.
				c.Prefer(step.Key(), handover.Of(c.Draft).ExposureOfAddress(engine.Labels(c.groups()))...)
			}
		}
	})
	c.Add(step)
}

// hasGivenAddress reports whether the machine's Elastic IP is one that a spec gave it.
func (c *decision) hasGivenAddress() bool {
	record, _ := c.Recorded(kind.AddressAssociation, c.spec.Name)
	m := c.current
	return m.ID == record.ID && m.PublicIP == record.Attributes[attrPublicIP] || m.PublicIPIsElastic && m.marked(markAddress)
}

// addressMoved holds once the instance with this ID has given its Elastic IP to its successor.
type addressMoved string

func (c addressMoved) Subject() string { return string(c) }

// takeAddress orders the move of an Elastic IP from another of the owner's instances, which stays until then.
func (c *decision) takeAddress(step *engine.Step, holder string) {
	step.Interrupt("takes the address from %s, and closes its connections there", holder)
	step.Awaits = append(step.Awaits, handover.Opened{})
	if c.getsAutomaticIP() { // It can prove itself on an address of its own, while the old one serves on with this.
		step.Awaits = append(step.Awaits, engine.Unused(holder))
		step.Prefers = []engine.Condition{handover.Unreachable(holder)}
	}
	c.Hold(engine.Hold{
		Key: engine.Creating(kind.Successor, "elastic-ip of "+c.spec.Name), Message: holder + " stays until its address has moved",
		Enables: []engine.Condition{addressMoved(holder)}, After: []plan.Key{step.Key()}, ForSuccessor: true, Passive: true,
	})
}

// getsAutomaticIP reports whether the machine has, or may yet get, a public address from EC2's pool.
func (c *decision) getsAutomaticIP() bool {
	m := awsapi.OrZero(c.current)
	return c.spec.PublicIP || c.spec.PublicIPFromSubnet && (m.PublicIP != "" || m.State != Running)
}

// mayHideHolder reports whether an Elastic IP's holder may be an instance of the owner's that is too new for reads to show.
func (c *decision) mayHideHolder(address plan.Reference) bool {
	record, _ := c.Recorded(kind.Instance, c.spec.Name)
	return c.spec.ElasticIP.Name != "" || c.Pending(record) || record.ID != "" && record.ID == address.Outputs[inventory.Holder]
}

// dropAddress takes from the machine the Elastic IP that an earlier spec gave it. Any other stays.
func (c *decision) dropAddress() {
	record, _ := c.Recorded(kind.AddressAssociation, c.spec.Name)
	switch m := c.current; {
	case m == nil:
	case c.hasGivenAddress():
		id := importer.If(m.ID == record.ID, record.Attributes[attrAllocation])
		c.Record(kind.AddressAssociation, c.spec.Name, m.ID, engine.Attributes(attrAllocation, id, attrPublicIP, m.PublicIP))
		step := engine.Step{
			Change: plan.Change{Action: plan.Delete, Kind: kind.AddressAssociation, Name: c.spec.Name, ID: id},
			Calls:  disassociateCalls, Awaits: []engine.Condition{handover.Idle(m.PublicIP)}, Enables: engine.AllUnused(id, m.PublicIP),
			Do: func(ctx context.Context, run *engine.Run) error {
				association, err := associationWith(ctx, run, ec2api.Filter("public-ip", m.PublicIP), m.ID)
				if err != nil {
					return err
				}
				_, err = ec2api.Client(run).DisassociateAddress(ctx, &ec2.DisassociateAddressInput{AssociationId: association})
				run.Settling("may get an automatic public address in its place")
				return awsapi.IgnoreNotFound(err)
			},
		}
		step.Interrupt("closes the connections to %s", m.PublicIP)
		if m.isAdopted() && !c.getsAutomaticIP() { // An automatic address that it gets in its place is then known for the library's doing.
			step = c.marking(markPublicIP, step)
		}
		handover.Of(c.Draft).Closes(step)
		c.Add(c.unmarking(markAddress, step))
		c.foreseeLossOfAutomaticIP(step.Key())
	case m.ID == record.ID && c.Pending(record):
		c.LookFor(record, plan.Delete, "")
	case m.marked(markAddress) && m.isDescribed():
		c.dropMark(markAddress)
	}
}

// associationWith reads an Elastic IP again, and returns its association if an instance still has it.
func associationWith(ctx context.Context, run *engine.Run, address types.Filter, instanceID string) (*string, error) {
	found, err := inventory.Addresses.List(ctx, run, address)
	if len(found) != 1 || inventory.HolderOf(found[0]) != instanceID {
		return nil, cmp.Or(err, engine.Wait("reads do not agree on who has it yet"))
	}
	return found[0].AssociationId, nil
}
