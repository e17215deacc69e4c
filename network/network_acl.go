package network

import (
	"cmp"
	"context"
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
	"github.com/awsinfra/awsinfra/internal/lists"
	"github.com/awsinfra/awsinfra/internal/ready"
	"github.com/awsinfra/awsinfra/internal/sorted"
	"github.com/awsinfra/awsinfra/internal/tags"
	"github.com/awsinfra/awsinfra/plan"
	"github.com/awsinfra/awsinfra/resource"
)

// ACL is a network ACL. It filters the traffic of the subnets that name it. It denies whatever no entry allows,
// and is stateless, so replies need entries for their ephemeral ports.
type ACL struct {
	// Name is the logical name.
	// +kubebuilder:validation:MaxLength=253
	Name string `json:"name"`
	// Ingress and Egress are all its entries. Any other is deleted.
	// +kubebuilder:validation:MaxItems=80
	Ingress []ACLEntry `json:"ingress,omitempty"`
	// +kubebuilder:validation:MaxItems=80
	Egress []ACLEntry `json:"egress,omitempty"`
	// Tags are added to the spec's.
	// +kubebuilder:validation:MaxProperties=50
	Tags map[string]string `json:"tags,omitempty"`
}

// ObservedACL is a network ACL.
type ObservedACL struct {
	ObservedResource
	// Default marks the one that came with the VPC.
	Default bool
	// Associations maps the IDs of its subnets to those of their associations.
	Associations map[string]string
	// Ingress and Egress leave out the closing denies.
	Ingress, Egress []ACLEntry
}

type networkACLKind struct{ ec2Kind[struct{}, ObservedACL] }

var networkACLs = &networkACLKind{newKind(resource.Kind[struct{}, ObservedACL]{
	Name: kind.NetworkACL, Actions: ec2api.Actions("network-acl", "CreateNetworkAcl", "DeleteNetworkAcl"),
	// It takes a client token, but a replay cannot be told from a new one once the first is deleted.
	Idempotency: resource.NotIdempotent,
	Describe:    ObservedACL.item, Create: createNetworkACL, Delete: deleteNetworkACL,
}, networkACLSource, networkACLFrom, traits[ObservedACL]{
	field: func(o *Observed) *[]ObservedACL { return &o.NetworkACLs }, idPrefix: "acl-",
	wanted: func(s Spec) bool { return len(s.NetworkACLs) > 0 },
})}

var networkACLSource = inventory.NewSource(inventory.Listing[types.NetworkAcl]{
	Kind: kind.NetworkACL, List: listNetworkACLs, Calls: ec2api.Reads("DescribeNetworkAcls"), IDFilter: "network-acl-id",
	Describe: func(r types.NetworkAcl) (*string, []types.Tag, *string) { return r.NetworkAclId, r.Tags, nil },
})

var associateACLCalls = ec2api.Owned("ReplaceNetworkAclAssociation")

func (k *networkACLKind) calls(spec Spec) []awsapi.Call {
	// A subnet goes back to the default ACL, which has no tags.
	return k.callsIf(k.wanted(spec), createEntryCalls, replaceEntryCalls, deleteEntryCalls, associateACLCalls, awsapi.On(associateACLCalls, "network-acl/*"))
}

func (v *validator) networkACLs() {
	names := map[string]bool{}
	for i, acl := range v.NetworkACLs {
		p := v.root.Field("networkACLs").Index(i)
		p.Field("name").UniqueName(acl.Name, names)
		tags.Validate(p.Field("tags"), acl.Tags, v.Tags)
		validateEntries(p.Field("ingress"), acl.Ingress)
		validateEntries(p.Field("egress"), acl.Egress)
	}
	exists := func(p check.Path, name string) {
		if name != "" && !names[name] {
			p.Field("networkACL").Errorf("the spec has no network ACL %q", name)
		}
	}
	for _, tier := range []Tier{Public, Private, Isolated} {
		exists(v.root.Field(string(tier)), v.settingsOf(tier).NetworkACL)
	}
	for i, subnet := range v.Subnets {
		exists(v.root.Field("subnets").Index(i), subnet.NetworkACL)
	}
}

func listNetworkACLs(ctx context.Context, pass engine.Pass, filters ...types.Filter) ([]types.NetworkAcl, error) {
	pages := ec2.NewDescribeNetworkAclsPaginator(ec2api.Client(pass), &ec2.DescribeNetworkAclsInput{Filters: filters})
	return awsapi.Collect(ctx, pages, func(page *ec2.DescribeNetworkAclsOutput) []types.NetworkAcl {
		return page.NetworkAcls
	})
}

func networkACLFrom(base ObservedResource, acl types.NetworkAcl) ObservedACL {
	base.VPCID = aws.ToString(acl.VpcId)
	o := ObservedACL{
		ObservedResource: base, Default: aws.ToBool(acl.IsDefault), Associations: map[string]string{},
		Ingress: entriesFrom(acl.Entries, false), Egress: entriesFrom(acl.Entries, true),
	}
	for _, association := range acl.Associations {
		o.Associations[aws.ToString(association.SubnetId)] = aws.ToString(association.NetworkAclAssociationId)
	}
	return o
}

func (k *networkACLKind) ensure(df *differ) {
	refs := map[string]plan.Reference{}
	for _, acl := range df.spec.NetworkACLs {
		found, ref := k.Ensure(df, lifecycle.Wanted[ObservedACL]{
			Name: acl.Name, Tags: df.tagsFor(acl.Name, acl.Tags),
			Fits:  func(have ObservedACL) bool { return have.VPCID == df.vpc.ID || df.vpc.ID == "" },
			InUse: func(have ObservedACL) bool { return len(have.Associations) > 0 },
		}, inVPCOnceListed(df, struct{}{}))
		if found.Default && df.Adopts(found.ID) {
			df.RefuseAdoption(found.ID, "is a VPC's default network ACL, which cannot be deleted")
		}
		refs[acl.Name] = ref
		inUse := df.vacate(found, acl) < len(found.Associations)
		openings := slices.Concat(
			df.ensureEntries(entryList{ref, false, inUse}, acl.Ingress, found.Ingress),
			df.ensureEntries(entryList{ref, true, inUse}, acl.Egress, found.Egress),
		)
		if len(openings) > 0 {
			df.Later(func() { df.confineEntries(openings, found, acl) })
		}
	}
	listed := map[string]bool{}
	for _, s := range df.where((*desiredSubnet).owned) {
		listed[s.ref.ID] = true
		if current := aclOf(df.observed, s.ref.ID); s.networkACL != "" && (current.ID == "" || current.ID != refs[s.networkACL].ID) ||
			s.networkACL == "" && current.owned() {
			df.associateACL(s, refs[s.networkACL], current)
		}
	}
	for _, acl := range df.observed.NetworkACLs { // It goes on guarding a subnet that is not the spec's.
		if slices.ContainsFunc(sorted.Keys(acl.Associations), func(id string) bool { return !listed[id] && !df.Dropped(id) }) {
			df.Need(acl.ID)
		}
	}
}

// vacate keeps an ACL's entries as they are until the subnets that are to leave it have left, since
// neither spec gives those its new entries. It returns how many leave.
func (df *differ) vacate(have ObservedACL, want ACL) (leaving int) {
	var moves []plan.Key
	for _, s := range df.where((*desiredSubnet).owned) {
		if have.Associations[s.ref.ID] != "" && s.networkACL != want.Name {
			moves = append(moves, engine.Updating(kind.ACLAssociation, s.name))
		}
	}
	if len(moves) > 0 && len(writesBetween(have.Ingress, want.Ingress))+len(writesBetween(have.Egress, want.Egress)) > 0 {
		df.Hold(engine.Hold{
			Key: engine.Creating(kind.Successor, kind.NetworkACL+" "+want.Name), Message: have.ID + " keeps its entries until its subnets have moved",
			Enables: []engine.Condition{vacated(have.ID)}, After: moves, ForSuccessor: true, Yields: true, Passive: true,
		})
	}
	return len(moves)
}

// losesTraffic reports whether a subnet may lose any by a move to the ACL with a name, or with none to the default one.
func (df *differ) losesTraffic(from ObservedACL, name string) bool {
	i := slices.IndexFunc(df.spec.NetworkACLs, func(acl ACL) bool { return acl.Name == name })
	if i < 0 { // The default ACL allows all, unless the VPC had a life before its owner.
		_, adopted := df.observed.adoptedVPC()
		return adopted || !df.spec.ownsVPC()
	}
	if from.ID == "" { // Only the owner's ACLs are read, and any other may allow all.
		all := df.allowAllEntries()
		from.Ingress, from.Egress = all.ingress, all.egress
	}
	to := df.spec.NetworkACLs[i]
	return allowsMore(from.Ingress, to.Ingress) || allowsMore(from.Egress, to.Egress)
}

// aclOf returns a subnet's ACL, if that was read.
func aclOf(o Observed, subnetID string) ObservedACL {
	for _, acl := range o.NetworkACLs {
		if acl.Associations[subnetID] != "" {
			return acl
		}
	}
	return ObservedACL{}
}

// hasACL holds once the empty subnet with this logical name has its ACL. Nothing is put in it before then.
type hasACL string

func (c hasACL) Subject() string { return string(c) }

func haveTheirACLs(subnets ...plan.Reference) []engine.Condition {
	return lists.Map(subnets, func(subnet plan.Reference) engine.Condition { return hasACL(subnet.Name) })
}

// associateACL gives a subnet an ACL, once that has its entries. A zero acl is the VPC's default one.
func (df *differ) associateACL(s *desiredSubnet, acl plan.Reference, current ObservedACL) {
	step := engine.Step{
		Change: plan.Change{Action: plan.Update, Kind: kind.ACLAssociation, Name: s.name, Fields: []plan.Field{{Name: "networkACL", To: "default"}}},
		Calls:  associateACLCalls, Needs: []plan.Reference{df.vpc, s.ref},
		Awaits: []engine.Condition{fitsEmptySubnets(acl.Name)}, Enables: []engine.Condition{engine.Unused(current.ID), ready.Configured(s.name)},
		Do: func(ctx context.Context, run *engine.Run) error {
			// AWS makes a subnet's first association by itself, and gives a new ID to each that follows.
			all, err := listNetworkACLs(ctx, run, ec2api.Filter("vpc-id", run.ID(df.vpc)))
			if err != nil {
				return err
			}
			var associationID, fromID, defaultID string
			for _, raw := range all {
				have := networkACLFrom(ObservedResource{ID: aws.ToString(raw.NetworkAclId)}, raw)
				if id := have.Associations[run.ID(s.ref)]; id != "" {
					associationID, fromID = id, have.ID
				}
				if have.Default && have.VPCID == run.ID(df.vpc) {
					defaultID = have.ID
				}
			}
			toID := cmp.Or(run.ID(acl), defaultID)
			if associationID == "" || toID == "" || fromID == toID {
				return engine.Wait("reads do not agree on the subnet's network ACL yet")
			}
			_, err = ec2api.Client(run).ReplaceNetworkAclAssociation(ctx, &ec2.ReplaceNetworkAclAssociationInput{AssociationId: &associationID, NetworkAclId: &toID})
			return run.WaitOut(err, "InvalidAssociationID.NotFound")
		},
	}
	if current.ID != "" || !df.spec.ownsVPC() { // The owner's default ACL allows all, so to leave that opens nothing.
		handover.Opens(&step)
	}
	if acl.Name != "" {
		step.Fields[0], step.Needs = lifecycle.RefField("networkACL", acl), append(step.Needs, acl)
	}
	step.Fields[0].From = current.ID
	have, exists := withID(df.observed.Subnets, s.ref.ID)
	if s.ipv6Only && !have.adopted() && tableOf(df.observed, have).Associations[have.ID] == "" {
		// AWS does not count the addresses in use. But nothing is launched before the subnet has its table, so that comes second.
		have.Empty = true
		df.Prefer(engine.Creating(kind.RouteAssociation, s.name), engine.Done(step.Key()))
	}
	if (!exists || have.Empty) && acl.Name != "" {
		step.Enables = append(step.Enables, hasACL(s.name))
	}
	if exists && !have.Empty {
		step.Awaits = append(step.Awaits, hasEntries(acl.Name))
	}
	if exists && !have.Empty && df.losesTraffic(current, acl.Name) {
		step.Interrupt(lossOfTraffic)
		step.Enables = append(step.Enables, handover.Guarded{})
	}
	if current.ID == "" {
		df.Add(step)
		return
	}
	df.Later(func() {
		df.confineAssociation(&step, s, current)
		if acl.Name == "" {
			df.awaitEvacuation(&step, s, current)
		}
		df.Add(step)
	})
}

const lossOfTraffic = "the subnet loses the traffic that only its old network ACL allows"

// awaitEvacuation keeps a subnet from going back to the default ACL while servers that are moving to other subnets are in it.
func (df *differ) awaitEvacuation(step *engine.Step, s *desiredSubnet, current ObservedACL) {
	left := handover.Of(df.Draft).Evacuating
	if slices.ContainsFunc(df.spec.NetworkACLs, func(listed ACL) bool { return listed.Name == current.Name }) {
		left = handover.Of(df.Draft).Abandoning // It follows them.
	}
	gone := left(s.ref.ID)
	if len(gone) == 0 {
		return
	}
	// No new route or load balancer can wait for that, as they may need it. So an empty subnet may fill meanwhile.
	step.Awaits, step.Enables = append(step.Awaits, gone...), engine.AllUnused(current.ID)
	if slices.ContainsFunc(gone, df.Enables) && df.losesTraffic(current, "") {
		step.Interrupt(lossOfTraffic)
	}
}

func createNetworkACL(ctx context.Context, env resource.Env, req resource.Request[struct{}]) (resource.Item, error) {
	out, err := ec2api.Client(env).CreateNetworkAcl(ctx, &ec2.CreateNetworkAclInput{
		VpcId: aws.String(req.ID(kind.VPC)), TagSpecifications: ec2api.TagOnCreate(req.Tags, types.ResourceTypeNetworkAcl),
	})
	return resource.Item{ID: aws.ToString(awsapi.OrZero(awsapi.OrZero(out).NetworkAcl).NetworkAclId)}, err
}

func deleteNetworkACL(ctx context.Context, env resource.Env, acl ObservedACL) error {
	_, err := ec2api.Client(env).DeleteNetworkAcl(ctx, &ec2.DeleteNetworkAclInput{NetworkAclId: &acl.ID})
	return blockedAfterWindow(engine.RunOf(env), err, "DependencyViolation", acl.ID+" guards a subnet that is not the owner's")
}

// describeNetworkACLs leaves out the default one, which goes with its VPC.
func (ds *describer) describeNetworkACLs() {
	for _, have := range inVPC(ds, ds.observed.NetworkACLs) {
		names := ds.namesOf(sorted.Keys(have.Associations))
		if have.Default || !ds.Admits(have.found(kind.NetworkACL), importer.If(slices.Contains(names, ""), "guards a subnet that is left alone")) {
			continue
		}
		acl := ACL{Name: ds.Take(have.found(kind.NetworkACL)), Ingress: have.Ingress, Egress: have.Egress, Tags: tags.ForSpec(have.Tags)}
		ds.spec.NetworkACLs = append(ds.spec.NetworkACLs, acl)
		for i := range ds.spec.Subnets {
			if subnet := &ds.spec.Subnets[i]; slices.Contains(names, subnet.Name) {
				subnet.NetworkACL = acl.Name
			}
		}
	}
	sorted.By(ds.spec.NetworkACLs, func(acl ACL) string { return acl.Name })
}
