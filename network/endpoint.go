package network

import (
	"context"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/service/ec2"
	"github.com/aws/aws-sdk-go-v2/service/ec2/types"

	awserrors "github.com/awsinfra/awsinfra/errors"
	"github.com/awsinfra/awsinfra/internal/awsapi"
	"github.com/awsinfra/awsinfra/internal/ec2api"
	"github.com/awsinfra/awsinfra/internal/engine"
	"github.com/awsinfra/awsinfra/internal/flight"
	"github.com/awsinfra/awsinfra/internal/handover"
	"github.com/awsinfra/awsinfra/internal/inventory"
	"github.com/awsinfra/awsinfra/internal/kind"
	"github.com/awsinfra/awsinfra/internal/lifecycle"
	"github.com/awsinfra/awsinfra/internal/ready"
	"github.com/awsinfra/awsinfra/internal/sorted"
	"github.com/awsinfra/awsinfra/internal/tags"
	"github.com/awsinfra/awsinfra/plan"
	"github.com/awsinfra/awsinfra/resource"
)

// ObservedEndpoint is a VPC endpoint, in any state.
type ObservedEndpoint struct {
	ObservedResource
	// State is in lower case, such as "pending" or "available".
	State            string
	Service          string
	Type             EndpointType
	Created          time.Time
	RouteTableIDs    []string
	SubnetIDs        []string
	SecurityGroupIDs []string
	// HasCustomGroup reports a security group besides the VPC's default one.
	HasCustomGroup bool
	PrivateDNS     bool
	Policy         string
	// DNSName and HostedZoneID are an interface endpoint's regional name, and PrivateDNSName the service's own that leads to it.
	DNSName, HostedZoneID, PrivateDNSName string
	// Reason is AWS's code and message for its last failure, and FailureCode the code alone.
	Reason, FailureCode string
}

type endpointKind struct {
	ec2Kind[desiredEndpoint, ObservedEndpoint]
}

var endpoints = &endpointKind{newKind(resource.Kind[desiredEndpoint, ObservedEndpoint]{
	Name: kind.Endpoint, Idempotency: resource.ClientToken, Actions: ec2api.Actions("vpc-endpoint", "CreateVpcEndpoint", "DeleteVpcEndpoints"),
	Describe: ObservedEndpoint.item, Create: createEndpoint, Delete: deleteEndpoint,
}, inventory.Endpoints, endpointFrom, traits[ObservedEndpoint]{
	field: func(o *Observed) *[]ObservedEndpoint { return &o.Endpoints }, idPrefix: "vpce-",
	frees: ObservedEndpoint.frees, beforeDelete: orderEndpointDelete,
	markDeleting: func(e *ObservedEndpoint) { e.State = stateDeleting },
})}

var (
	listEndpointCalls   = inventory.Endpoints.Calls
	modifyEndpointCalls = ec2api.Connects("ModifyVpcEndpoint")
	// EC2 makes these in the caller's name.
	privateDNSCalls = awsapi.On([]awsapi.Call{{Action: "route53:AssociateVPCWithHostedZone"}, {Action: "route53:DisassociateVPCFromHostedZone"}}, "*")
)

func (k *endpointKind) calls(spec Spec) []awsapi.Call {
	privateDNS := slices.ContainsFunc(spec.Endpoints, func(e Endpoint) bool { return e.PrivateDNS })
	hasInterface := slices.ContainsFunc(spec.Endpoints, func(e Endpoint) bool { return e.typeOrDefault() == InterfaceEndpoint })
	// An endpoint that names no group gets the VPC's default one, which has no tags.
	withDefaultGroup := awsapi.On(slices.Concat(k.CreateCalls(), modifyEndpointCalls), "security-group/*")
	return k.callsIf(len(spec.Endpoints) > 0, modifyEndpointCalls, inventory.Groups.Calls,
		awsapi.When(hasInterface, endpointServiceCalls, withDefaultGroup), awsapi.When(privateDNS, privateDNSCalls))
}

// serviceFree holds once no endpoint of a type has a service's routes or DNS name, which only one can have.
type serviceFree struct {
	service      string
	endpointType EndpointType
}

func (c serviceFree) Subject() string { return c.service }

func (e ObservedEndpoint) frees() []engine.Condition {
	if e.Type != GatewayEndpoint { // An interface endpoint gives up the name in a step of its own.
		return nil
	}
	return []engine.Condition{serviceFree{e.Service, e.Type}}
}

func (e ObservedEndpoint) item() resource.Item {
	item := e.ObservedResource.item()
	item.Phase, item.State, item.Created = phaseOf(e.State), e.State, e.Created
	item.Uses = slices.Concat(item.Uses, e.RouteTableIDs, e.SubnetIDs, e.SecurityGroupIDs)
	item.Outputs = engine.Attributes(attrDNSName, e.DNSName, attrHostedZone, e.HostedZoneID, attrPrivateDNSName, e.PrivateDNSName)
	switch {
	case e.refused(): // There is nothing to wait for, and a new one would be refused too.
		item.Phase = resource.Ready
	case item.Phase == resource.Failed:
		item.Failure = beingReplaced(e.ID, e.FailureCode, e.Reason)
	}
	return item
}

// stateName tells the hand-over of the name to which a record may lead, so that the endpoint outlasts the record.
func (e ObservedEndpoint) stateName(d *engine.Draft) {
	handover.Of(d).Answers(e.ID, strings.ToLower(e.DNSName))
}

func endpointFrom(base ObservedResource, e types.VpcEndpoint) ObservedEndpoint {
	base.VPCID, base.OtherSettings = aws.ToString(e.VpcId), otherSettingsOfEndpoint(e)
	o := ObservedEndpoint{
		ObservedResource: base, State: strings.ToLower(string(e.State)), Created: aws.ToTime(e.CreationTimestamp),
		Service: aws.ToString(e.ServiceName), Type: EndpointType(strings.ToLower(string(e.VpcEndpointType))),
		RouteTableIDs: sorted.Set(e.RouteTableIds), SubnetIDs: sorted.Set(e.SubnetIds),
	}
	o.PrivateDNS = aws.ToBool(e.PrivateDnsEnabled) && o.Type != GatewayEndpoint
	o.Policy = aws.ToString(e.PolicyDocument)
	o.DNSName, o.HostedZoneID, o.PrivateDNSName = inventory.EndpointNames(e)
	failure := awsapi.OrZero(e.LastError)
	o.FailureCode = aws.ToString(failure.Code)
	o.Reason = reasonOf(o.FailureCode, firstSet(failure.Message, e.FailureReason))
	for _, group := range e.Groups {
		o.HasCustomGroup = o.HasCustomGroup || aws.ToString(group.GroupName) != "default"
		o.SecurityGroupIDs = append(o.SecurityGroupIDs, aws.ToString(group.GroupId))
	}
	slices.Sort(o.SecurityGroupIDs)
	return o
}

func (k *endpointKind) read(ctx context.Context, ob *observer) error {
	return flight.All(
		func() error { return k.readOwned(ctx, ob) },
		func() error { return ob.readEndpointGroups(ctx) },
	)
}

func (*endpointKind) readMore(ctx context.Context, ob *observer) error {
	return flight.All(
		func() error { return ob.readEndpointServices(ctx) },
		func() error { return ob.readUnlistedGroups(ctx) },
	)
}

// desiredEndpoint is an [Endpoint] with its defaults and references resolved.
type desiredEndpoint struct {
	service, policy         string
	endpointType            EndpointType
	tables, subnets, groups []plan.Reference
	privateDNS, listsTables bool
	// usersGroupIDs are those of groups that the spec gives by ID.
	usersGroupIDs []string
	// lackingZones are the network's zones that do not offer the service.
	lackingZones []string
}

func (e desiredEndpoint) needs() []plan.Reference {
	return slices.Concat(e.tables, e.subnets, e.groups)
}

func (k *endpointKind) ensure(df *differ) {
	for i, endpoint := range df.spec.Endpoints {
		k.ensureOne(df, fmt.Sprintf("endpoints[%d]", i), endpoint)
	}
	for _, old := range owned(df.observed.Endpoints) {
		old.stateName(df.Draft)
		if old.State != stateAvailable || df.Kept(old.ID) || df.spares(old.ObservedResource) {
			continue
		}
		if df.spareEndpoint(old); !df.Kept(old.ID) {
			df.retireEndpoint(old)
		}
	}
}

func (k *endpointKind) ensureOne(df *differ, field string, endpoint Endpoint) {
	want := lifecycle.Wanted[ObservedEndpoint]{
		Name: endpoint.name(), Tags: df.tagsFor(endpoint.name()),
		// Nothing shows which duplicate is in use, so all controllers keep the first.
		InUse: func(ObservedEndpoint) bool { return true },
	}
	found, exists := k.Find(df, want)
	desired := df.resolveEndpoint(field, endpoint, found)
	if !exists {
		kept := df.keepFailedEndpoints(want.Name)
		if kept > 0 {
			return
		}
		want.Tags = tags.Merge(want.Tags, lifecycle.List(desired.settings()...))
		df.noteEndpointSuccessor(field, desired)
	}
	for _, rival := range df.rivalsOf(desired) {
		df.refuseIfSpared(field, rival.ObservedResource)
	}
	want.Outputs = engine.Attributes(attrLackingZones, strings.Join(desired.lackingZones, " "))
	listUsersTables(&want, desired, found)
	found, ref := k.Ensure(df, want, desired.creation(df.vpc))

	if found.Service != "" && found.Service != desired.service {
		df.immutable(field+".service", found.ObservedResource, "the service "+found.Service, desired.service)
	}
	if found.Type != "" && found.Type != desired.endpointType {
		df.immutable(field+".type", found.ObservedResource, "the type "+string(found.Type), string(desired.endpointType))
	}
	switch {
	case found.refused(): // It is not provided, so no record moves to it.
		df.Fail(kind.Endpoint, found.Name, awserrors.Conflict.Errorf(
			"%s is %s; have the owner of %s accept it, or delete it to ask again", found.ID, found.State, desired.service))
		return
	case found.State == stateAvailable:
		df.updateEndpoint(ref, desired, found)
	default:
		df.reportUnaccepted(found)
	}
	df.Provide(ref)
	if desired.privateDNS && !found.PrivateDNS {
		df.takeName(ref, desired)
	}
	df.announceEndpoint(desired, found, ref.Name)
}

// rivalsOf lists the endpoints that the spec has dropped and that have the routes or the DNS name which another is to have.
func (df *differ) rivalsOf(desired desiredEndpoint) []ObservedEndpoint {
	return filter(df.droppedEndpoints(), func(e ObservedEndpoint) bool {
		sharesTable := slices.ContainsFunc(desired.tables, func(table plan.Reference) bool { return slices.Contains(e.RouteTableIDs, table.ID) })
		return e.Service == desired.service && (sharesTable || e.PrivateDNS && desired.privateDNS)
	})
}

func (df *differ) droppedEndpoints() []ObservedEndpoint {
	return filter(working(owned(df.observed.Endpoints), ObservedEndpoint.item), func(e ObservedEndpoint) bool {
		return !slices.ContainsFunc(df.spec.Endpoints, func(listed Endpoint) bool { return listed.name() == e.Name })
	})
}

// resolveEndpoint takes a zero found for an endpoint that does not exist.
func (df *differ) resolveEndpoint(field string, endpoint Endpoint, found ObservedEndpoint) desiredEndpoint {
	service := df.serviceOf(endpoint, found)
	desired := desiredEndpoint{service: service.Name, endpointType: endpoint.typeOrDefault(), privateDNS: endpoint.PrivateDNS, policy: endpoint.Policy}
	if desired.endpointType == GatewayEndpoint {
		desired.tables, desired.listsTables = df.endpointTables(field, endpoint.RouteTables), len(endpoint.RouteTables) > 0
		return desired
	}
	for _, group := range endpoint.SecurityGroups {
		ref := df.Resolve(kind.SecurityGroup, group)
		if group.ID != "" {
			desired.usersGroupIDs = append(desired.usersGroupIDs, group.ID)
		}
		if !slices.ContainsFunc(desired.groups, func(r plan.Reference) bool { return r.ID == ref.ID && r.Name == ref.Name }) {
			desired.groups = append(desired.groups, ref)
		}
	}
	if len(endpoint.Subnets) > 0 {
		desired.subnets = df.listedSubnets(field, endpoint.Subnets, service, found)
		return desired
	}
	desired.lackingZones = df.lackingZones(endpoint, service)
	desired.subnets = df.defaultSubnets(desired.lackingZones, found)
	if len(desired.subnets) == 0 && len(df.subnets) > 0 && len(service.Zones) > 0 {
		df.invalid(field+".service", "%s is only in %s, where the spec has no subnet", service.Name, strings.Join(service.Zones, ", "))
	}
	return desired
}

// endpointTables resolves the tables that a gateway endpoint names, or all if it names none.
func (df *differ) endpointTables(field string, names []string) (tables []plan.Reference) {
	has := func(name string) bool {
		return slices.ContainsFunc(tables, func(table plan.Reference) bool { return table.Name == name })
	}
	for _, s := range df.where((*desiredSubnet).owned) {
		if !has(s.tableName) && (len(names) == 0 || slices.Contains(names, s.tableName)) {
			tables = append(tables, s.table)
		}
	}
	for _, table := range df.spec.RouteTables {
		if len(names) == 0 || slices.Contains(names, table.ID) {
			tables = append(tables, plan.Reference{Kind: kind.RouteTable, Name: table.ID, ID: table.ID})
		}
	}
	for i, name := range names {
		if !has(name) {
			df.invalid(fmt.Sprintf("%s.routeTables[%d]", field, i), "the spec has no route table %q", name)
		}
	}
	return tables
}

func (e desiredEndpoint) creation(vpc plan.Reference) *lifecycle.Creation[desiredEndpoint] {
	awaits := append(ready.RulesOf(e.groups...), haveTheirACLs(e.subnets...)...)
	if e.endpointType == GatewayEndpoint {
		awaits = append(awaits, serviceFree{e.service, e.endpointType})
	}
	return &lifecycle.Creation[desiredEndpoint]{
		Want: e, Fields: []plan.Field{{Name: "service", To: e.service}, {Name: "type", To: string(e.endpointType)}},
		Needs: append(e.needs(), vpc), Parent: vpc, Awaits: awaits, Enables: allHaveEndpoints(e.tables),
	}
}

func createEndpoint(ctx context.Context, env resource.Env, req resource.Request[desiredEndpoint]) (resource.Item, error) {
	e, run := req.Want, engine.RunOf(env)
	in := &ec2.CreateVpcEndpointInput{
		ClientToken: &req.ClientToken, VpcId: aws.String(req.ID(kind.VPC)), ServiceName: &e.service, VpcEndpointType: types.VpcEndpointTypeGateway,
		RouteTableIds: run.IDs(e.tables), SubnetIds: run.IDs(e.subnets), SecurityGroupIds: run.IDs(e.groups),
		TagSpecifications: ec2api.TagOnCreate(req.Tags, types.ResourceTypeVpcEndpoint), PolicyDocument: awsapi.Optional(e.policy),
	}
	if e.endpointType == InterfaceEndpoint {
		in.VpcEndpointType, in.PrivateDnsEnabled = types.VpcEndpointTypeInterface, aws.Bool(false)
	}
	out, err := ec2api.Client(env).CreateVpcEndpoint(ctx, in)
	made := awsapi.OrZero(awsapi.OrZero(out).VpcEndpoint)
	item := resource.Item{ID: aws.ToString(made.VpcEndpointId), Phase: phaseOf(string(made.State))}
	return item, waitOutUnlessZone(run, err, "RouteAlreadyExists", "InvalidParameter")
}
