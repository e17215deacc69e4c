package releasetest

import (
	"cmp"
	"fmt"
	"maps"
	"net/netip"
	"path"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/service/ec2"
	elbv2 "github.com/aws/aws-sdk-go-v2/service/elasticloadbalancingv2"
	"github.com/stretchr/testify/require"

	"github.com/awsinfra/awsinfra/awstest"
)

// chosen maps placeholders to what AWS chose: ${subnet data} to an ID, and
// ${instance gate privateIP} to an address.
type chosen map[string]string

// valuePlaceholder does not match the fields of a flow log's format, such as ${version}, which are one word.
var valuePlaceholder = regexp.MustCompile(`\$\{(ipv6|[^ }]+ [^}]+)\}`)

func nameOf(r awstest.Resource) string {
	if r.Kind == awstest.KindHostedZone { // It has no tags until a second call, which needs its ID.
		return strings.TrimSuffix(r.Config["domain"], ".")
	}
	return cmp.Or(r.Tags["awsinfra:name"], r.Tags["Name"])
}

// hasChoices reports whether a recording can mention something that AWS chose for a resource.
func hasChoices(r awstest.Resource) bool {
	switch r.Kind {
	case awstest.KindNetworkInterface, awstest.KindVolume:
		return false
	case awstest.KindRole, awstest.KindInstanceProfile, awstest.KindScalingGroup: // Their IDs follow from their names.
		return false
	}
	return nameOf(r) != "" && r.Tags["awsinfra:member-of"] == ""
}

// update adds what the account has now. Earlier placeholders stay, as an adoption may give a resource another name.
func (c chosen) update(t *testing.T, cloud *awstest.Cloud) {
	for _, r := range cloud.Resources() {
		if !hasChoices(r) {
			continue
		}
		label := string(r.Kind) + " " + nameOf(r)
		if r.Kind != awstest.KindClassicLoadBalancer { // Its ID is its name, which the library chooses.
			c.add(label, r.ID)
		}
		if r.Kind != awstest.KindNATGateway { // A NAT gateway's address is its Elastic IP's.
			for _, key := range []string{"dnsName", "privateIP", "publicIP"} {
				c.add(label+" "+key, r.Generated[key])
			}
		}
		switch r.Kind {
		case awstest.KindInstance:
			c.addInstance(t, cloud, label, r.ID)
		case awstest.KindVPC:
			c.addVPC(t, cloud, label, r.ID)
		case awstest.KindSubnet:
			c.addACLAssociation(t, cloud, label, r.ID)
		case awstest.KindLoadBalancer:
			c.add(label+" suffix", path.Base(r.ID)) // A policy has it in a pattern for listeners.
			c.addListeners(t, cloud, label, r.ID)
		}
	}
}

func (c chosen) add(label, value string) {
	if value != "" {
		c["${"+label+"}"] = value
	}
}

func (c chosen) addInstance(t *testing.T, cloud *awstest.Cloud, label, id string) {
	console := ec2.NewFromConfig(cloud.AdminConfig())
	out := must(console.DescribeInstances(t.Context(), &ec2.DescribeInstancesInput{InstanceIds: []string{id}}))
	in := out.Reservations[0].Instances[0]
	c.add(label+" privateDNSName", aws.ToString(in.PrivateDnsName))
	c.add(label+" publicDNSName", aws.ToString(in.PublicDnsName))
	c.add(label+" interface", *in.NetworkInterfaces[0].NetworkInterfaceId)
	for _, address := range in.NetworkInterfaces[0].Ipv6Addresses {
		c.add(label+" ipv6", *address.Ipv6Address)
	}
}

func (c chosen) addVPC(t *testing.T, cloud *awstest.Cloud, label, id string) {
	console := ec2.NewFromConfig(cloud.AdminConfig())
	vpc := must(console.DescribeVpcs(t.Context(), &ec2.DescribeVpcsInput{VpcIds: []string{id}})).Vpcs[0]
	c.add(label+" dhcpOptions", aws.ToString(vpc.DhcpOptionsId))
	for _, block := range vpc.Ipv6CidrBlockAssociationSet {
		c.addIPv6(netip.MustParsePrefix(*block.Ipv6CidrBlock))
	}
	for _, group := range must(console.DescribeSecurityGroups(t.Context(), nil)).SecurityGroups {
		if *group.VpcId == id && *group.GroupName == "default" {
			c.add(label+" defaultGroup", *group.GroupId)
		}
	}
}

// addIPv6 adds the /56 that Amazon chose. The library chooses which /64 of it a subnet gets.
func (c chosen) addIPv6(block netip.Prefix) {
	c.add("ipv6", block.String())
	for n := range 256 {
		address := block.Addr().As16()
		address[7] = byte(n)
		c.add(fmt.Sprintf("ipv6 %02x", n), netip.PrefixFrom(netip.AddrFrom16(address), 64).String())
	}
}

func (c chosen) addACLAssociation(t *testing.T, cloud *awstest.Cloud, label, subnetID string) {
	console := ec2.NewFromConfig(cloud.AdminConfig())
	for _, acl := range must(console.DescribeNetworkAcls(t.Context(), nil)).NetworkAcls {
		for _, association := range acl.Associations {
			if *association.SubnetId == subnetID {
				c.add(label+" aclAssociation", *association.NetworkAclAssociationId)
			}
		}
	}
}

// addListeners names a listener by its port, and a rule by its priority.
func (c chosen) addListeners(t *testing.T, cloud *awstest.Cloud, label, arn string) {
	console := elbv2.NewFromConfig(cloud.AdminConfig())
	out := must(console.DescribeListeners(t.Context(), &elbv2.DescribeListenersInput{LoadBalancerArn: &arn}))
	for _, l := range out.Listeners {
		listener := fmt.Sprint(label, " listener ", *l.Port)
		c.add(listener, *l.ListenerArn)
		rules := must(console.DescribeRules(t.Context(), &elbv2.DescribeRulesInput{ListenerArn: l.ListenerArn})).Rules
		for _, rule := range rules {
			c.add(listener+" rule "+*rule.Priority, *rule.RuleArn)
		}
	}
}

// show puts values in place of placeholders, and then works out the hashes over them.
func (c chosen) show(t *testing.T, text string) string {
	return workOut(valuePlaceholder.ReplaceAllStringFunc(text, func(placeholder string) string {
		require.NotEmpty(t, c[placeholder], placeholder)
		return c[placeholder]
	}))
}

// placeholders is the reverse of chosen. It also has values that are gone, such as a subnet's first ACL association.
type placeholders map[string]string

// update adds what the account has now. A value keeps its first placeholder, which a replay knows from then on.
func (p placeholders) update(t *testing.T, cloud *awstest.Cloud) {
	now := chosen{}
	now.update(t, cloud)
	for _, placeholder := range slices.Sorted(maps.Keys(now)) {
		value := now[placeholder]
		p[value] = cmp.Or(p[value], placeholder)
	}
}

// hide puts placeholders in place of values. It tries the longest value first, since one address may begin another.
func (p placeholders) hide(text string) string {
	values := slices.SortedFunc(maps.Keys(p), func(a, b string) int { return cmp.Compare(len(b), len(a)) })
	for i := range values {
		values[i] = regexp.QuoteMeta(values[i])
	}
	anyValue := regexp.MustCompile(`\b(` + strings.Join(values, "|") + `)\b`)
	return anyValue.ReplaceAllStringFunc(text, func(value string) string { return p[value] })
}
