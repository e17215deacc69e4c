package network

import (
	"fmt"
	"slices"

	awserrors "github.com/awsinfra/awsinfra/errors"
	"github.com/awsinfra/awsinfra/internal/engine"
	"github.com/awsinfra/awsinfra/internal/kind"
	"github.com/awsinfra/awsinfra/plan"
)

func (df *differ) decideGateways() {
	df.internetGateway = plan.Reference{Kind: kind.InternetGateway, Name: kind.VPCName}
	df.egressGateway = plan.Reference{Kind: kind.EgressOnlyGateway, Name: kind.VPCName}
	needsInternet := slices.ContainsFunc(df.places, func(p *place) bool { return p.owned() && p.tier == Public })
	needsEgress := df.spec.VPC.IPv6 && slices.ContainsFunc(df.places, func(p *place) bool {
		return p.owned() && p.tier == Private && p.routes[anywhereIPv6] == ""
	})
	if !df.spec.ownsVPC() {
		if needsInternet {
			df.internetGateway.ID = df.usersGateway(df.observed.InternetGateways, "internet gateway, which public subnets need")
		}
		if needsEgress {
			df.egressGateway.ID = df.usersGateway(df.observed.EgressOnlyGateways, "egress-only gateway, which private dual-stack subnets need")
		}
		return
	}
	if needsInternet {
		df.decideInternetGateway()
	}
	if needsEgress {
		df.decideEgressGateway()
	}
}

func (df *differ) usersGateway(gateways []ObservedGateway, what string) string {
	for _, gateway := range gateways {
		if gateway.VPCID == df.vpc.ID {
			return gateway.ID
		}
	}
	df.Refuse(&awserrors.Error{Kind: awserrors.Conflict, Field: "vpc.id", Err: fmt.Errorf("%s has no %s", df.vpc.ID, what)})
	return ""
}

// gatewayOf picks the owner's gateway for the VPC. One that is attached to a
// duplicate VPC is left to be swept with it.
func (df *differ) gatewayOf(gateways []ObservedGateway, gatewayKind string) (ObservedGateway, bool) {
	candidates := filter(owned(gateways), func(g ObservedGateway) bool { return g.VPCID == "" || g.VPCID == df.vpc.ID || df.vpc.ID == "" })
	if df.vpc.ID == "" { // Which of them is right cannot be told yet.
		for _, gateway := range candidates {
			df.claimed[gateway.ID] = true
		}
	}
	return survivor(candidates, df.recordedID(gatewayKind, kind.VPCName), func(g ObservedGateway) bool { return g.VPCID != "" })
}

func (df *differ) decideInternetGateway() {
	found, ok := df.gatewayOf(df.observed.InternetGateways, kind.InternetGateway)
	_, elsewhere := withID(df.observed.InternetGateways, df.recordedID(kind.InternetGateway, kind.VPCName))
	if ok {
		df.internetGateway = df.claim(kind.InternetGateway, found.ObservedResource, nil)
	} else if elsewhere || df.Absent(kind.InternetGateway, kind.VPCName, engine.Unguarded) {
		all := df.tagsFor(kind.VPCName)
		df.Add(engine.Step{
			Change: creation(kind.InternetGateway, kind.VPCName, all),
			// Without a VPC it is of no use, and only takes up the quota.
			Needs:  []plan.Reference{df.vpc},
			Intent: &engine.Intent{Guard: engine.Unguarded, Call: "ec2:CreateInternetGateway"},
			Do:     createInternetGateway(all),
		})
	}
	if found.VPCID == "" {
		df.Add(engine.Step{
			Change: creation(kind.GatewayAttachment, kind.VPCName, nil),
			Needs:  []plan.Reference{df.vpc, df.internetGateway},
			Do:     attachInternetGateway(df.internetGateway, df.vpc),
		})
	}
}

func (df *differ) decideEgressGateway() {
	if found, ok := df.gatewayOf(df.observed.EgressOnlyGateways, kind.EgressOnlyGateway); ok {
		df.egressGateway = df.claim(kind.EgressOnlyGateway, found.ObservedResource, nil)
		return
	}
	_, elsewhere := withID(df.observed.EgressOnlyGateways, df.recordedID(kind.EgressOnlyGateway, kind.VPCName))
	if token, due := df.nextToken(kind.EgressOnlyGateway, kind.VPCName, elsewhere, ""); due {
		all := df.tagsFor(kind.VPCName)
		df.Add(engine.Step{
			Change: creation(kind.EgressOnlyGateway, kind.VPCName, all),
			Needs:  []plan.Reference{df.vpc},
			Intent: token.intent("ec2:CreateEgressOnlyInternetGateway"),
			Do:     createEgressOnlyGateway(token, df.vpc, all),
		})
	}
}
