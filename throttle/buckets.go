package throttle

import "strings"

// Bucket is a token bucket: each call takes one token.
type Bucket struct {
	// Burst is how many tokens the bucket holds.
	Burst int
	// Refill is how many tokens return each second.
	Refill float64
}

// namedBucket is a bucket with the name under which calls share it.
type namedBucket struct {
	name string
	Bucket
}

// published returns the buckets that AWS draws on for an action, the narrowest first.
func published(action string) []namedBucket {
	service, operation, _ := strings.Cut(action, ":")
	switch service {
	case "ec2":
		return []namedBucket{{action, ec2Bucket(operation)}}
	case "elb", "elbv2":
		category := elbCategory(operation)
		category.name = service + " " + category.name
		return []namedBucket{category, {service, Bucket{40, 10}}}
	}
	return nil
}

func ec2Bucket(operation string) Bucket {
	switch operation {
	case "RunInstances":
		return Bucket{5, 2}
	case "TerminateInstances", "ModifyNetworkInterfaceAttribute", "ModifyInstanceMetadataOptions":
		return Bucket{100, 5}
	case "CreateTags", "DeleteTags":
		return Bucket{100, 10}
	case "CreateNatGateway", "DeleteNatGateway":
		return Bucket{10, 1}
	case "CreateVpcEndpoint", "ModifyVpcEndpoint", "DeleteVpcEndpoints":
		return Bucket{4, 0.3}
	}
	if strings.HasPrefix(operation, "Describe") || strings.HasPrefix(operation, "Get") {
		return Bucket{100, 20}
	}
	return Bucket{50, 5}
}

func elbCategory(operation string) namedBucket {
	switch {
	case strings.HasPrefix(operation, "Describe"):
		return namedBucket{"reads", Bucket{40, 10}}
	case strings.HasPrefix(operation, "Register"), strings.HasPrefix(operation, "Deregister"):
		return namedBucket{"registration", Bucket{20, 4}}
	case operation == "CreateLoadBalancer", strings.HasSuffix(operation, "Subnets"):
		return namedBucket{"provisioning", Bucket{10, 0.2}}
	}
	return namedBucket{"writes", Bucket{20, 3}}
}
