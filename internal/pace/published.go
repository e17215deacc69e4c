package pace

import "strings"

// Rate is the size and speed of a token bucket. Each call takes one token.
type Rate struct {
	// Burst is how many tokens the bucket holds.
	Burst int
	// Refill is how many tokens return each second.
	Refill float64
}

// namedRate is a rate with the name under which calls share it.
type namedRate struct {
	name string
	Rate
}

// published returns the buckets that AWS draws on for an action, the narrowest first.
func published(action string) []namedRate {
	service, operation, _ := strings.Cut(action, ":")
	switch service {
	case "ec2":
		return []namedRate{{action, ec2Rate(operation)}}
	case "elb", "elbv2":
		account := namedRate{service, Rate{40, 10}}
		if isRead(action) { // Their own bucket is as large, and so never the first to run dry.
			return []namedRate{account}
		}
		category := elbCategory(operation)
		category.name = service + " " + category.name
		return []namedRate{category, account}
	case "route53":
		account := namedRate{service, Rate{50, 10}}
		if own, ok := route53Rates[operation]; ok {
			return []namedRate{{action, own}, account}
		}
		return []namedRate{account}
	}
	return nil
}

// route53Rates has the operations with a bucket of their own, beside the account's.
var route53Rates = map[string]Rate{
	"CreateHostedZone":           {40, 2},
	"DeleteHostedZone":           {40, 5},
	"AssociateVPCWithHostedZone": {20, 5},
}

func isRead(action string) bool {
	return strings.Contains(action, ":Describe") || strings.Contains(action, ":Get") || strings.Contains(action, ":List")
}

func ec2Rate(operation string) Rate {
	switch operation {
	case "RunInstances":
		return Rate{5, 2}
	case "TerminateInstances", "ModifyNetworkInterfaceAttribute", "ModifyInstanceMetadataOptions":
		return Rate{100, 5}
	case "CreateTags", "DeleteTags":
		return Rate{100, 10}
	case "CreateNatGateway", "DeleteNatGateway":
		return Rate{10, 1}
	case "CreateVpcEndpoint", "ModifyVpcEndpoint", "DeleteVpcEndpoints":
		return Rate{4, 0.3}
	}
	if isRead(":" + operation) {
		return Rate{100, 20}
	}
	return Rate{50, 5}
}

func elbCategory(operation string) namedRate {
	switch {
	case strings.HasPrefix(operation, "Register"), strings.HasPrefix(operation, "Deregister"):
		return namedRate{"registration", Rate{20, 4}}
	case operation == "CreateLoadBalancer", strings.HasSuffix(operation, "Subnets"):
		return namedRate{"provisioning", Rate{10, 0.2}}
	}
	return namedRate{"writes", Rate{20, 3}}
}
