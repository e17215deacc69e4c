package conformance

func uncheckable() []assumption {
	return []assumption{{
		name: "unknown/order", statement: "lists come in no fixed order, and IDs tell nothing of age", unknown: "Lists come in no fixed order",
		whyNot: "no sample can refute it",
	}, {
		name: "unknown/token-lifetime", statement: "a client token never expires", unknown: "A client token never expires",
		whyNot: "it would take days",
	}, {
		name: "unknown/failed-launch", statement: "a launch that finds no capacity binds its token", unknown: "a launch that finds no capacity",
		whyNot: "a shortage cannot be caused at small cost",
	}, {
		name: "unknown/unavailable-zone", statement: "a zone that is not available takes no new subnet", unknown: "takes no new subnet",
		whyNot: "a zone cannot be made unavailable",
	}, {
		name: "unknown/border-group", statement: "an address of another network border group fails a NAT gateway and a load balancer",
		unknown: "another network border group", whyNot: "the account would have to opt in to a Local Zone",
	}, {
		name: "lag/window", statement: "no read lags a write by more than five minutes",
		whyNot: "one run cannot show a bound",
	}, {
		name: "code/limits", statement: "throttling, quotas and shortages have the codes that the package errors lists",
		whyNot: "reaching them would disturb the account",
	}, {
		name: "code/refresh-in-progress", statement: "a busy scaling group gives InstanceRefreshInProgress or ScalingActivityInProgress",
		whyNot: "it depends on winning a race with a group's instances",
	}, {
		name: "code/outside-resources", statement: "flow logs, certificates, and routes to transit gateways, VPNs and peers fail with the codes that the library reads",
		whyNot: "they need resources that the library does not create",
	}, {
		name: "iam/policy", statement: "the policy from cluster.IAMPolicy allows every call of a pass",
		whyNot: "the run would have to create and assume a role with those permissions",
	}}
}
