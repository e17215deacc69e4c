package editsearch

import (
	"cmp"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/awsinfra/awsinfra/awstest"
	"github.com/awsinfra/awsinfra/cluster"
	"github.com/awsinfra/awsinfra/dns"
	awserrors "github.com/awsinfra/awsinfra/errors"
	"github.com/awsinfra/awsinfra/internal/kind"
	"github.com/awsinfra/awsinfra/plan"
	"github.com/awsinfra/awsinfra/scope"
)

// allowedMark is a mark that AWS makes unavoidable, or one for what the new spec itself ends.
type allowedMark struct {
	reason string
	// phrase is how docs/changes.md lists it.
	phrase string
	flag   markFlag
	// kinds and actions are those of the change. None stands for any.
	kinds   []string
	actions []plan.Action
	// only narrows the row, if it is set.
	only func(mark) bool
	// excuses is set where AWS has no seamless way. It reports whether the change may cut a probe that took a path.
	excuses func(mark, probe, awstest.Path) bool
}

func (row allowedMark) covers(m mark, flag markFlag) bool {
	return row.flag == flag && (row.kinds == nil || slices.Contains(row.kinds, m.Kind)) &&
		(row.actions == nil || slices.Contains(row.actions, m.Action)) && (row.only == nil || row.only(m))
}

var (
	onDelete = []plan.Action{plan.Delete}
	onUpdate = []plan.Action{plan.Update}

	endpointKinds = []string{kind.Endpoint, "vpc-endpoint-association", "vpc-endpoint-dns"}
)

// allowedMarks has the rows that excuse an outage first, since the first row that covers a mark counts.
var allowedMarks = []allowedMark{
	{
		reason: "a fixed private IP passes to a successor", phrase: "fixed `privateIP`",
		flag: interrupts, kinds: []string{kind.Instance, kind.Target}, actions: onDelete,
		only: holdsWantedAddress, excuses: func(m mark, _ probe, way awstest.Path) bool { return m.passesMachine(way) },
	}, {
		// The machine is down meanwhile in any case.
		reason: "a fixed private IP passes to a successor", phrase: "fixed `privateIP`",
		flag: interrupts, kinds: []string{kind.Listener, kind.ListenerRule},
		only: func(m mark) bool {
			return m.edit.to.on["privateIP"] && strings.Contains(m.Caution, "cannot exist together")
		},
	}, {
		reason: "a machine's public address changes", phrase: "one public address",
		flag: interrupts, kinds: []string{kind.AddressAssociation, kind.Instance, kind.Interface}, only: changesPublicAddress,
		excuses: func(m mark, _ probe, way awstest.Path) bool { return m.passesMachine(way) && !isBalancedPath(way) },
	}, {
		reason: "a load balancer passes its AWS name to a successor", phrase: "replaced under `replaceDNSName`",
		flag: interrupts, actions: onDelete, only: func(m mark) bool { // What is behind the old one has lost its traffic with it.
			isBehind := m.Kind == kind.TargetGroup || isOfGroup(m.Change) || strings.Contains(m.Caution, "cannot exist together")
			return m.edit.replacesBalancer() && (m.Kind == kind.LoadBalancer || isBehind)
		},
		excuses: func(m mark, _ probe, way awstest.Path) bool { return m.passes(way) },
	}, {
		reason: "a classic listener is made again", phrase: "classic listener",
		flag: interrupts, kinds: []string{kind.Listener}, only: remakesClassicListener, excuses: passesListener,
	}, {
		reason: "a network listener's targets change protocol or family", phrase: "target protocol or address type",
		flag: interrupts, kinds: []string{kind.Listener}, actions: onUpdate, only: cannotShareListener, excuses: passesListener,
	}, {
		reason: "a machine that must serve on loses its Elastic IP", phrase: "loses its way out",
		flag: interrupts, kinds: []string{kind.AddressAssociation}, only: cannotDrainFirst,
		excuses: func(m mark, p probe, way awstest.Path) bool {
			source := m.edit.inventory.byID[way.Hops[0].ID]
			holdsAddress := strings.HasPrefix(m.edit.inventory.labels[source.Generated["publicIP"]], "<publicIP of address")
			return p.from.place == serving && (holdsAddress && !m.edit.isListed(source) || holderMayComeToServe(m))
		},
	}, {
		reason: "a NAT gateway passes its address to a successor", phrase: "needs its address",
		flag: interrupts, kinds: []string{kind.NATGateway}, actions: onDelete,
		only: func(m mark) bool {
			hasUsersAddress := func(b *build) bool { return b.NAT == "users" || b.on["usersNATAddress"] }
			return hasUsersAddress(m.edit.to) && slices.ContainsFunc(m.edit.from, hasUsersAddress)
		},
		excuses: func(m mark, _ probe, way awstest.Path) bool { return m.passes(way) },
	}, {
		// A table has one route to a service, and a VPC one endpoint with its private name.
		reason: "an endpoint passes its service to a successor", phrase: "endpoint is renamed",
		flag: interrupts, kinds: endpointKinds,
		only: func(m mark) bool {
			return settingChanges("endpointName")(m) && !changes(m.edit, func(b *build) string { return b.Endpoint })
		},
		excuses: func(m mark, _ probe, way awstest.Path) bool { return m.passes(way) },
	},

	{
		reason: "the spec drops it", phrase: "no longer lists",
		flag: destroys, actions: onDelete, only: isDropped,
	}, {
		reason: "AWS cannot change it in place", phrase: "cannot change in place",
		flag: destroys, kinds: []string{kind.TargetGroup, kind.FlowLog, kind.DHCPOptions, kind.HostedZone, kind.KeyPair}, actions: onDelete,
	}, {
		reason: "a load balancer is replaced by consent", phrase: "`replaceDNSName`",
		flag: destroys, kinds: []string{kind.LoadBalancer}, actions: onDelete, only: func(m mark) bool { return m.edit.retypes() },
	}, {
		reason: "members end in a rollout or a scale-in", phrase: "scale-in",
		flag: destroys,
		only: func(m mark) bool {
			return isOfGroup(m.Change) && (m.Kind != kind.ScalingGroup || m.Action != plan.Delete)
		},
	},

	{
		reason: "a rule is revoked", phrase: "rule is revoked",
		flag: interrupts, kinds: []string{kind.Rule}, actions: onDelete,
	}, {
		reason: "something leaves a security group", phrase: "leaves a security group",
		flag: interrupts, kinds: []string{kind.Instance, kind.LoadBalancer}, actions: onUpdate, only: changesGroups,
	}, {
		reason: "a further interface leaves a security group", phrase: "leaves a security group",
		flag: interrupts, kinds: []string{kind.Interface}, actions: onUpdate,
		only: func(m mark) bool {
			return m.Fields[0].Name == "securityGroups" && changes(m.edit, func(b *build) string { return b.ServerGroup })
		},
	}, {
		reason: "a machine is stopped", phrase: "machine is stopped",
		flag: interrupts, kinds: []string{"instance-power"}, only: func(m mark) bool { return m.edit.to.on["lastStopped"] },
	}, {
		reason: "a route goes or gets another target", phrase: "route is deleted or gets another target",
		flag: interrupts, kinds: []string{kind.Route, kind.RouteAssociation},
	}, {
		reason: "an endpoint goes or shrinks", phrase: "endpoint is deleted",
		flag: interrupts, kinds: endpointKinds, actions: []plan.Action{plan.Update, plan.Delete},
	}, {
		reason: "a network ACL changes", phrase: "network ACL",
		flag: interrupts, kinds: []string{kind.ACLEntry, kind.ACLAssociation},
	}, {
		reason: "the DHCP options change", phrase: "DHCP options",
		flag: interrupts, kinds: []string{kind.DHCPAssociation},
	}, {
		reason: "a subnet loses DNS64", phrase: "DNS64 is turned off",
		flag: interrupts, kinds: []string{kind.Subnet}, actions: onUpdate,
		only: func(m mark) bool { return m.Fields[0].Name == "enableDns64" && m.Fields[0].To == "false" },
	}, {
		reason: "an Elastic IP moves", phrase: "Elastic IP moves",
		flag: interrupts, kinds: []string{kind.AddressAssociation},
	}, {
		reason: "a machine stops forwarding", phrase: "`sourceDestCheck`",
		flag: interrupts, kinds: []string{kind.Instance}, actions: onUpdate,
		only: func(m mark) bool {
			return changes(m.edit, func(b *build) bool { return m.machineIn(b.spec).SourceDestCheck == nil })
		},
	}, {
		reason: "a DNS name ends", phrase: "name stops resolving",
		flag: interrupts, kinds: []string{kind.Record, kind.LoadBalancer}, actions: onDelete,
	}, {
		reason: "a load balancer drops a zone or IPv6", phrase: "drops a zone",
		flag: interrupts, kinds: []string{kind.LoadBalancer}, actions: onUpdate,
		only: func(m mark) bool {
			return changes(m.edit, func(b *build) int32 { return b.zoneCount() }) || changes(m.edit, func(b *build) bool { return b.isDualStack() })
		},
	}, {
		reason: "a listener or a rule goes or matches less", phrase: "listener or a rule is dropped",
		flag: interrupts, kinds: []string{kind.Listener, kind.ListenerRule},
		only: func(m mark) bool {
			return m.Action == plan.Delete || m.Kind == kind.ListenerRule && m.Action == plan.Update
		},
	}, {
		reason: "a listener asks more of its clients", phrase: "certificate",
		flag: interrupts, kinds: []string{kind.Listener}, actions: onUpdate,
		only: func(m mark) bool {
			return changes(m.edit, func(b *build) string { return b.TLS + b.Second }) || settingChanges("certificates", "sslPolicy")(m)
		},
	}, {
		reason: "targets are checked or addressed otherwise", phrase: "health check changes",
		flag: interrupts, kinds: []string{kind.TargetGroup, kind.LoadBalancer}, actions: onUpdate,
		only: func(m mark) bool {
			return settingChanges("checkPort", "checkPath", "preserveClientIP", "targetClientIP", "crossZone")(m) ||
				changes(m.edit, func(b *build) bool { return b.needsCrossZone() }) ||
				m.edit.to.Front == "classic" && changes(m.edit, func(b *build) int32 { return b.Port })
		},
	}, {
		reason: "instances go, and nothing takes their traffic", phrase: "last healthy target",
		flag: interrupts, only: func(m mark) bool {
			forwardsToNobody := (m.Kind == kind.Listener || m.Kind == kind.ListenerRule) && m.edit.to.Count == 0
			emptiesUnlisted := m.Kind == "target-group-attachment" && m.edit.to.Front == "none" && !m.edit.spec.Prune
			return forwardsToNobody || emptiesUnlisted || (m.Kind == kind.Target || isOfGroup(m.Change)) && hasNoHeir(m)
		},
	},
}

func settingChanges(names ...string) func(mark) bool {
	return func(m mark) bool {
		return slices.ContainsFunc(names, func(name string) bool { return changes(m.edit, func(b *build) bool { return b.on[name] }) })
	}
}

// isDropped also holds for a listener or a record, which a fresh build does not list by itself.
func isDropped(m mark) bool {
	r, exists := m.resource()
	return !exists || !m.edit.isListed(r)
}

// changesGroups also holds in a prune, for a group that something unlisted has needed until then.
func changesGroups(m mark) bool {
	leavesUnlisted := slices.ContainsFunc(m.Fields, func(f plan.Field) bool {
		return f.Name == "securityGroups" && slices.ContainsFunc(strings.Split(f.From, ", "), func(id string) bool {
			return !m.edit.isListed(m.edit.inventory.byID[id])
		})
	})
	return leavesUnlisted || changes(m.edit, func(b *build) string { return when(m.Kind == kind.Instance, b.ServerGroup, b.FrontGroup) })
}

// instance returns the one that a change to a machine, its address or its registration concerns.
func (m mark) instance() awstest.Resource {
	names := strings.FieldsFunc(m.Name, func(c rune) bool { return c == '/' || c == ' ' })
	all := keep(m.edit.inventory.list, func(r awstest.Resource) bool { return r.Kind == awstest.KindInstance })
	return slices.Concat(
		keep(all, func(r awstest.Resource) bool { return r.ID == m.ID }),
		keep(all, func(r awstest.Resource) bool { return groupOf(r) == "" && slices.Contains(names, r.Tags[nameTag]) }),
		[]awstest.Resource{{}},
	)[0]
}

func (m mark) passesMachine(way awstest.Path) bool {
	id := m.instance().ID
	return slices.ContainsFunc(way.Hops, func(hop awstest.Hop) bool { return hop.ID == id })
}

func holdsWantedAddress(m mark) bool {
	return slices.ContainsFunc(m.edit.spec.Machines, func(wanted cluster.Machine) bool {
		return wanted.PrivateIP != "" && wanted.PrivateIP == m.instance().Generated["privateIP"]
	})
}

// cannotDrainFirst reports whether an Elastic IP's holder is a target until after the address has moved:
// it awaits a prune, or a name is to go from its load balancer to that very address.
func cannotDrainFirst(m mark) bool {
	toAddress := func(r dns.Record) bool { return r.Machine == m.Name && r.PublicIP }
	toBalancer := func(r dns.Record) bool { return r.LoadBalancer != scope.Ref{} }
	return !m.edit.spec.Prune || slices.ContainsFunc(m.edit.spec.DNS.Records, toAddress) &&
		slices.ContainsFunc(m.edit.from, func(b *build) bool { return slices.ContainsFunc(b.spec.DNS.Records, toBalancer) })
}

// holderMayComeToServe reports whether an Elastic IP's old machine awaits a prune in a target group that the edit gives traffic.
func holderMayComeToServe(m mark) bool {
	wasIdle := func(b *build) bool { return b.share() == "all" && m.edit.to.share() != "all" }
	return !m.edit.spec.Prune && strings.HasPrefix(m.Caution, "takes the address from") && slices.ContainsFunc(m.edit.from, wasIdle)
}

// changesPublicAddress reports whether a machine that stays gets, loses or exchanges its public address.
func changesPublicAddress(m mark) bool {
	wanted := m.machineIn(m.edit.spec)
	return slices.ContainsFunc(m.edit.from, func(b *build) bool {
		old := m.machineIn(b.spec)
		return old.Name != "" && old.UID == wanted.UID && (old.ElasticIP != wanted.ElasticIP || old.PublicIP != wanted.PublicIP)
	})
}

// remakesClassicListener reports a change of a classic listener's protocols or target port, for which AWS has no call.
func remakesClassicListener(m mark) bool {
	return m.edit.to.Front == "classic" && changes(m.edit, func(b *build) string {
		return strconv.Itoa(int(b.Port)) + b.TLS + strconv.FormatBool(b.TLS != "off" && b.on["targetProtocol"])
	})
}

// cannotShareListener reports whether AWS refuses to put the old and the new target group behind one network listener.
func cannotShareListener(m mark) bool {
	return m.edit.to.isNLB() && changes(m.edit, func(b *build) [2]bool {
		return [2]bool{b.hasIPv6Targets(), b.TLS != "off" && b.on["targetProtocol"]}
	})
}

// passesListener relies on a listener's name, which is as in "front/80".
func passesListener(m mark, p probe, way awstest.Path) bool {
	return slices.ContainsFunc(way.Hops, func(hop awstest.Hop) bool {
		r := m.edit.inventory.byID[hop.ID]
		return r.Generated["dnsName"] != "" && m.Name == r.Tags[nameTag]+"/"+strconv.Itoa(int(p.port.number))
	})
}

// hasNoHeir reports whether instances serve nobody through a load balancer, or somebody whom the new spec does not serve.
func hasNoHeir(m mark) bool {
	served := false
	for p, all := range m.edit.before {
		if slices.ContainsFunc(all.paths(), func(way awstest.Path) bool {
			return way.Arrives() && isBalancedPath(way) && (m.passes(way) || m.passesMachine(way))
		}) {
			if served = true; m.edit.to.survey.verdict(p) != delivered {
				return true
			}
		}
	}
	return !served
}

// allowedRefusal is an edit that AWS cannot make, or that would destroy what the spec lists.
type allowedRefusal struct {
	reason string
	// phrase is how the manual gives it.
	phrase string
	// kind is that of the error. None stands for any that tells the caller to give up.
	kind awserrors.Kind
	// text matches the error, which begins with its resource and its field.
	text *regexp.Regexp
	// only narrows the row to the edits that do ask for this.
	only func(*edit) bool
	// afterWrites lets the rest of the edit go on, as the error concerns one resource alone.
	afterWrites bool
	// ofFreshBuilds lets a first build be refused too.
	ofFreshBuilds bool
}

func refusedSetting(names ...string) func(*edit) bool {
	return func(e *edit) bool { return settingChanges(names...)(mark{edit: e}) }
}

var allowedRefusals = []allowedRefusal{
	{
		reason: "a load balancer's type or scheme changes without consent", phrase: "The spec changes the type, scheme or VPC",
		kind: awserrors.Invalid, text: regexp.MustCompile(`loadBalancers\[\d\]\.(type|scheme)`),
		only: func(e *edit) bool { return e.retypes() && e.to.Retype == "bare" },
	}, {
		reason: "a load balancer's family changes under UDP or IPv6 targets", phrase: "while a listener has UDP or IPv6 targets",
		kind: awserrors.Invalid, text: regexp.MustCompile(`loadBalancers\[\d\]\.(ipAddressType|listeners\[\d\]\.targetIPAddressType)`),
		only: func(e *edit) bool { return e.to.isNLB() && e.to.Second == "udp" },
	}, {
		reason: "a load balancer gets IPv6 as it leaves a zone", phrase: "Drop the zone in an edit of its own",
		kind: awserrors.Invalid, text: regexp.MustCompile(`loadBalancers\[\d\]\.ipAddressType: cannot turn dual-stack`),
		only: func(e *edit) bool {
			return changes(e, func(b *build) int32 { return b.zoneCount() }) && changes(e, func(b *build) bool { return b.isDualStack() })
		},
	}, {
		reason: "a network balancer's fixed address changes", phrase: "AWS takes one only as a subnet is added",
		kind: awserrors.Invalid, text: regexp.MustCompile(`loadBalancers\[\d\]\.addresses`),
		only: func(e *edit) bool { // An edit without prune may have dropped it.
			return refusedSetting("balancerAddress")(e) || e.to.isNLB() && e.inventory.has("<address "+e.spec.LoadBalancers[0].Name+">") && !e.to.on["balancerAddress"]
		},
	}, {
		reason: "an edit without prune needs the place of what was adopted", phrase: "An edit that needs its place",
		kind: awserrors.Invalid, text: regexp.MustCompile(`which was adopted; set prune`),
		only: func(e *edit) bool { return !e.spec.Prune },
	}, {
		reason: "an edit without prune needs the place of what was adopted", phrase: "An adopted named group is replaced only under",
		kind: awserrors.Invalid, text: regexp.MustCompile(`targetGroups\[\d\]: .* an adopted group is replaced only under prune`),
		only: func(e *edit) bool { return !e.spec.Prune },
	}, {
		reason: "an adopted machine's successor would lack its user data", phrase: "The launch of a successor is `Invalid`",
		kind: awserrors.Invalid, text: regexp.MustCompile(`userData: .* its successor would boot with none`),
		only: func(e *edit) bool { return !e.to.on["userData"] && !e.to.on["replaceWithout"] },
	}, {
		// A release leaves the routes in the user's table to the user.
		reason: "the user's route leads to a gateway that is dropped", phrase: "Someone else's route table leads to a dropped gateway",
		kind: awserrors.Blocked, text: regexp.MustCompile(`^nat-gateway .* the route table \S+ leads to it`), afterWrites: true,
		only: func(e *edit) bool { return e.wasAdopted && e.from[0].on["usersTable"] },
	}, {
		reason: "the user's route leads to a machine that is replaced", phrase: "does not follow a machine to its successor",
		kind: awserrors.Conflict, text: regexp.MustCompile(`^route .* someone else's route leads to`), afterWrites: true,
		only: func(e *edit) bool { return e.wasAdopted && e.from[0].on["usersTable"] },
	}, {
		reason: "an adopted role's successor would lack its settings", phrase: "whose new role would lack any of these",
		kind: awserrors.Conflict, text: regexp.MustCompile(`roles\[\d\]\.name: a new role would lack`),
		only: func(e *edit) bool { return e.wasAdopted && e.spec.Prune },
	}, {
		reason: "a way must open before servers can leave a wider security group", phrase: "A launch or a move may need that way first",
		kind: awserrors.Invalid, text: regexp.MustCompile(`network\.(nat|endpoints|networkACLs): would open for`),
		only: func(e *edit) bool {
			leavesGroup := changes(e, func(b *build) string { return b.ServerGroup })
			return leavesGroup && changes(e, func(b *build) string { return b.SSH + " " + b.Egress })
		},
	}, {
		reason: "the only targets await a prune, and cannot follow the listener", phrase: "whose only targets await a prune",
		kind: awserrors.Invalid, text: regexp.MustCompile(`prune: .* cannot move its traffic`),
		only: func(e *edit) bool {
			return !e.spec.Prune && (e.to.Count == 0 || e.to.share() == "only" || changes(e, func(b *build) string { return b.share() }))
		},
	}, {
		reason: "a wider rule would apply to something public that awaits a prune", phrase: "If those await a prune, that rule alone is `Invalid`",
		kind: awserrors.Invalid, text: regexp.MustCompile(`prune: a rule of .* would also apply to`), afterWrites: true,
		only: func(e *edit) bool {
			return !e.spec.Prune && slices.ContainsFunc(e.from, func(b *build) bool { return b.Tier == "public" || b.Front != "none" && b.Scheme != "internal" })
		},
	}, {
		reason: "the VPC's range changes", phrase: "A VPC's or subnet's range",
		kind: awserrors.Invalid, text: regexp.MustCompile(`network\.(vpc\.cidr|zoneCount|zones)`),
		only: func(e *edit) bool { return changes(e, func(b *build) string { return b.spec.Network.VPC.CIDR }) },
	}, {
		reason: "the VPC's tenancy changes", phrase: "Only a new VPC can be dedicated",
		kind: awserrors.Invalid, text: regexp.MustCompile(`network\.vpc\.instanceTenancy`), only: refusedSetting("dedicatedVPC"),
	}, {
		reason: "the service moves to another VPC", phrase: "the VPC itself",
		kind: awserrors.Invalid, text: regexp.MustCompile(`network\.vpc\.(id|cidr)`),
		only: func(e *edit) bool { return changes(e, func(b *build) string { return b.VPC }) },
	}, {
		reason: "a NAT gateway's address changes", phrase: "a gateway's address",
		kind: awserrors.Invalid, text: regexp.MustCompile(`network\.nat\.(allocationIDs|gateways)`),
		only: func(e *edit) bool {
			return changes(e, func(b *build) string { return b.NAT }) || refusedSetting("usersNATAddress")(e)
		},
	}, {
		reason: "an endpoint's service or type changes", phrase: "an endpoint's service or type",
		kind: awserrors.Invalid, text: regexp.MustCompile(`network\.endpoints\[\d\]\.(service|type)`),
		only: func(e *edit) bool { return e.to.on["endpointName"] },
	}, {
		reason: "a listener's protocol changes with its groups' version", phrase: "takes two edits",
		kind: awserrors.Conflict, text: regexp.MustCompile(`listeners\[\d\]\.protocol: AWS refuses .*HTTP2 or GRPC`),
		only: func(e *edit) bool {
			hasVersion := func(b *build) bool { return b.isSecureALB() && (b.on["http2"] || b.on["grpc"]) }
			secondGetsTLS := hasVersion(e.to) && e.to.Second == "forward" && changes(e, func(b *build) string { return b.Second })
			return secondGetsTLS || changes(e, (*build).isSecureALB) && changes(e, hasVersion)
		},
	}, {
		reason: "an endpoint would admit nobody", phrase: "`privateDNS`",
		kind: awserrors.Invalid, text: regexp.MustCompile(`network\.endpoints\[\d\]\.(securityGroups|privateDNS)`), ofFreshBuilds: true,
		only: func(e *edit) bool { return e.to.on["bareEndpoint"] },
	}, {
		reason: "a listed machine is in a subnet that is dropped", phrase: "Pruning the subnet of a listed machine is refused",
		kind: awserrors.Invalid, text: regexp.MustCompile(`machines\[\d\].*subnet`), only: (*edit).strandsMachine,
	}, {
		reason: "a machine's launch setting changes under one uid", phrase: "What needs a replacement",
		kind: awserrors.Invalid, text: regexp.MustCompile(`\buid\b`), afterWrites: true, only: func(e *edit) bool { return e.to.KeepUID },
	}, {
		reason: "a machine that has ended is listed again", phrase: "To replace it, give it a new `uid` or",
		kind: awserrors.Gone, text: regexp.MustCompile(`^instance `), afterWrites: true, only: (*edit).revivesMachine,
	}, {
		// Someone else may be about to register its targets.
		reason: "traffic that is served would go to a group with no targets", phrase: "A successor that never serves",
		kind: awserrors.Stuck, text: regexp.MustCompile(`^target-group .*it has no target`), afterWrites: true,
		only: func(e *edit) bool { return e.to.Count == 0 && (!e.to.hasGroups() || e.to.Canary != "none") },
	}, {
		reason: "a fixed private IP is held until a prune", phrase: "fixed `privateIP`",
		text: regexp.MustCompile(`privateIP|private IP`),
		only: func(e *edit) bool { return e.to.on["privateIP"] && !e.spec.Prune },
	}, {
		reason: "a security group's description changes", phrase: "A group's description",
		kind: awserrors.Invalid, text: regexp.MustCompile(`securityGroups\[\d\]\.description`), afterWrites: true,
		only: refusedSetting("groupDescription"),
	}, {
		reason: "a name in AWS or a role's path changes", phrase: "A name in AWS cannot change",
		kind: awserrors.Invalid, text: regexp.MustCompile(`\[\d\]\.(awsName|path): .* cannot change`), only: refusedSetting(fixedNames...),
	}, {
		reason: "an edit without prune needs the place of what was adopted", phrase: "An adopted named group is replaced only under",
		kind: awserrors.Invalid, text: regexp.MustCompile(`targetGroups\[\d\]\.awsName: .* an adopted group is replaced only under prune`),
		only: func(e *edit) bool { return !e.spec.Prune },
	}, {
		reason: "a private zone's logical name changes", phrase: "zone's logical name",
		text: regexp.MustCompile(`zones\[\d\]\.(name|domain)`),
		only: func(e *edit) bool { return changes(e, func(b *build) string { return b.ZoneName }) },
	},
}

// revivesMachine reports whether the spec lists a machine that an earlier edit has terminated.
func (e *edit) revivesMachine() bool {
	return slices.ContainsFunc(e.from[0].inventory.list, func(r awstest.Resource) bool {
		now, exists := e.inventory.byID[r.ID]
		isListed := e.to.inventory.has(e.from[0].inventory.labels[r.ID])
		return len(e.from) > 1 && r.Kind == awstest.KindInstance && groupOf(r) == "" && isListed && (!exists || isEnding(now))
	})
}

// strandsMachine reports whether a machine that the spec lists runs in a subnet that it does not.
func (e *edit) strandsMachine() bool {
	return slices.ContainsFunc(e.inventory.list, func(r awstest.Resource) bool {
		return r.Kind == awstest.KindInstance && groupOf(r) == "" && e.isListed(r) && !e.isListed(e.inventory.byID[r.Config["subnet"]])
	})
}

// refusalOf returns the first row that applies and matches an error, or nil.
func refusalOf(err error, applies func(*allowedRefusal) bool) *allowedRefusal {
	for _, e := range alarms(err) {
		for i := range allowedRefusals {
			if row := &allowedRefusals[i]; cmp.Or(row.kind, e.Kind) == e.Kind && row.text.MatchString(e.Error()) && applies(row) {
				return row
			}
		}
	}
	return nil
}

var indexes = regexp.MustCompile(`\[[^]]*]`)

func fieldOf(e *awserrors.Error) string { return indexes.ReplaceAllString(e.Field, "") }
