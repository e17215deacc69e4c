package editsearch

import (
	"cmp"
	"fmt"
	"maps"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/awsinfra/awsinfra/awstest"
	"github.com/awsinfra/awsinfra/internal/sorted"
	"github.com/awsinfra/awsinfra/internal/test/ekstest"
)

const (
	tagPrefix = "awsinfra:"
	nameTag   = tagPrefix + "name"
	uidTag    = tagPrefix + "uid"
	memberTag = tagPrefix + "member-of"
)

// groupOf returns the logical name of an instance's scaling group, if it has one.
func groupOf(r awstest.Resource) string {
	return when(r.Tags[memberTag] == "", "", strings.TrimPrefix(r.Tags["Name"], owner.Name+"-"))
}

// inventory is an account's resources at one moment.
type inventory struct {
	list []awstest.Resource
	byID map[string]awstest.Resource
	// labels stand for IDs, addresses and DNS names, and mean the same in every account. All members of a group share one.
	labels map[string]string
}

func takeInventory(cloud *awstest.Cloud) inventory {
	inv := inventory{list: ekstest.Comparable(cloud.Resources()), byID: map[string]awstest.Resource{}, labels: map[string]string{}}
	for _, r := range inv.list {
		inv.byID[r.ID] = r
	}
	for _, r := range inv.list {
		inv.labels[r.ID] = inv.label(r)
	}
	for _, kind := range []awstest.Kind{awstest.KindInstance, awstest.KindAddress, awstest.KindLoadBalancer, awstest.KindClassicLoadBalancer} {
		for _, r := range keep(inv.list, func(r awstest.Resource) bool { return r.Kind == kind }) {
			for _, key := range []string{"privateIP", "publicIP", "dnsName"} {
				if value := r.Generated[key]; value != "" {
					inv.labels[strings.ToLower(value)] = "<" + key + " of " + inv.labels[r.ID][1:]
				}
			}
		}
	}
	return inv
}

func (inv inventory) label(r awstest.Resource) string {
	name := strings.TrimSpace(r.Tags[nameTag] + " " + r.Tags[uidTag])
	switch host, isAttached := inv.byID[r.Config["instance"]]; {
	case isAttached:
		name = r.Config["device"] + " of " + strings.Trim(inv.label(host), "<>")
	case groupOf(r) != "":
		name = "in " + groupOf(r)
	case r.Kind == awstest.KindHostedZone: // Another domain is another zone.
		name = strings.TrimSpace(name + " " + r.Config["domain"])
	case name == "" && r.Kind == awstest.KindAddress: // The user's have the same IDs in every account.
		name = "of the user " + r.ID[len(r.ID)-4:]
	case name == "": // It is the user's, or came with the VPC.
		name = cmp.Or(r.Config["name"], r.Config["cidr"], when(r.Config["main"] == "true", "main", ""), "unnamed")
	}
	return "<" + string(r.Kind) + " " + name + ">"
}

func (inv inventory) has(label string) bool {
	return slices.ContainsFunc(inv.list, func(r awstest.Resource) bool { return inv.labels[r.ID] == label })
}

var generated = regexp.MustCompile(`arn:[^ ,"]+|\b[a-z]+-0[0-9a-f]{16}\b|\b(54|10)(\.\d+){3}\b|\b2600:[0-9a-f]+:[0-9a-f]+:[0-9a-f]*|` +
	`\bZ[0-9A-Z]{10,}\b|[\w.-]+\.amazonaws\.com`)

// labelList is a set of IDs in a fake's settings, which each account has in the order of its own IDs.
var labelList = regexp.MustCompile(`"<[^"]+>"(,"<[^"]+>")+`)

// relabel replaces all that AWS makes up.
func (inv inventory) relabel(text string) string {
	text = generated.ReplaceAllStringFunc(text, func(id string) string {
		if label, ok := inv.labels[strings.TrimPrefix(id, "dualstack.")]; ok {
			return label
		}
		return when(strings.HasPrefix(id, "2600:"), "<IPv6 range>", id)
	})
	return labelList.ReplaceAllStringFunc(text, func(list string) string {
		return strings.Join(slices.Sorted(strings.SplitSeq(list, ",")), ",")
	})
}

// description has the facts of each resource, by its label.
type description map[string]map[string]bool

var (
	rulePriority = regexp.MustCompile(`rule (\d+)`)
	ownIPv6Range = regexp.MustCompile(`::/(56|64)\b`)
	subnetNumber = regexp.MustCompile(`-\d>$`)
)

// describe lists what an account has, but for what cannot be equal in two accounts that had different models before.
func (inv inventory) describe(history []model) description {
	d, counts := description{}, map[string]int{}
	for _, r := range inv.list {
		if isLeftOut(r) {
			continue
		}
		label, isMember := inv.labels[r.ID], groupOf(r) != "" || groupOf(inv.byID[r.Config["instance"]]) != ""
		if d[label] == nil {
			d[label] = map[string]bool{}
		}
		if !isMember { // A group's desired capacity stands for their number.
			counts[label]++
		}
		facts := d[label]
		facts["state="+r.State] = true
		for key, value := range r.Tags {
			if !isMember && !isNote(key) { // A member keeps the tags that it was launched with.
				facts["tag "+key+"="+inv.relabel(value)] = true
			}
		}
		for key, value := range rankRules(r.Config) {
			if value, matters := normalize(r, key, inv.relabel(value), isMember, history); matters {
				facts[inv.relabel(key)+"="+value] = true
			}
		}
	}
	for label, count := range counts {
		d[label][fmt.Sprint("count=", count)] = true
	}
	return d
}

func isLeftOut(r awstest.Resource) bool {
	// AWS's own interfaces follow the subnets of their load balancer, gateway or endpoint, which are compared.
	return r.Config["managed"] == "true" || isRetained(r) || ekstest.IsMadeByEKS(r)
}

// isRetained reports whether a volume has outlived its machine, as the spec asked.
func isRetained(r awstest.Resource) bool {
	return r.Kind == awstest.KindVolume && r.Config["instance"] == "" && r.Config["deleteOnTermination"] == "false"
}

// isNote reports whether a tag is one in which the library keeps track of what it did, and so depends on the past.
func isNote(key string) bool {
	_, name, isOurs := strings.Cut(key, tagPrefix)
	return isOurs && !slices.Contains([]string{"owner", "name", "uid", "part", "region"}, name)
}

// normalize returns the part of a setting's value that must equal a fresh build's.
func normalize(r awstest.Resource, key, value string, isMember bool, history []model) (_ string, matters bool) {
	now := history[len(history)-1]
	ever := func(holds func(model) bool) bool { return slices.ContainsFunc(history, holds) }
	isOfInstance := r.Kind == awstest.KindInstance || r.Config["instance"] != ""
	switch {
	case isNote(key):
		return "", false
	case strings.HasPrefix(key, "tag of egress -1 "): // AWS gives a new group this rule, with no tags.
		return "", false
	case key == "egress -1 ::/0" && r.Config["name"] == "default": // AWS adds it with the VPC's first IPv6 range, for good.
		return "", false
	case r.Kind == awstest.KindSecurityGroup && r.Config["name"] == "default": // It is AWS's, so nothing opens it again.
		return value, now.on["emptyDefaultGroup"] && !now.on["bareEndpoint"] || !ever(func(m model) bool { return m.on["emptyDefaultGroup"] })
	case strings.HasPrefix(key, "metadata") && key != "metadataEndpoint": // AWS takes no option for a service that is off.
		return value, r.Config["metadataEndpoint"] != "disabled"
	case strings.Contains(key, " extraCertificate "): // One that has become the default may stay in the list, to no effect.
		listener, certificate, _ := strings.Cut(key, " extraCertificate ")
		return value, certificate != r.Config[listener+" certificate"]
	case isOfInstance && key == "zone" && !now.on["oneZone"]: // An instance stays in its zone when the tier gains another.
		return "", false
	case isOfInstance && key == "subnet" && !now.on["oneZone"]:
		return subnetNumber.ReplaceAllString(value, ">"), true
	case isMember && strings.HasPrefix(key, "spot"): // AWS decides which members are spot instances.
		return "", !now.on["spot"]
	case key == "desired": // Within a range, the capacity is the autoscaler's, or that of a predecessor.
		least, most, _ := strings.Cut(r.Config["size"], "-")
		return value, least == most
	case key == "name": // A successor that stands beside its predecessor needs another name in AWS.
		return value, r.Kind != awstest.KindTargetGroup && r.Kind != awstest.KindLoadBalancer
	case key == "ipv6Addresses": // Unless the spec gives a number, it is what the subnet gave at the launch.
		if !ever(func(m model) bool { return (m.IPv6 == "off") != (now.IPv6 == "off") }) {
			return value, true
		}
		return when(value == "0", "1", value), now.on["ipv6Addresses"] && now.IPv6 != "off"
	case key == "userDataSHA256" && !isMember: // It runs only at the first boot. Under one uid, new data is drift.
		return value, !now.KeepUID
	case key == "dnsHostnames": // The spec asks to leave it as it is.
		return value, !now.on["keepDNSAttributes"]
	case key == "deleteOnTermination" && r.Kind == awstest.KindVolume: // To be safe, this is never turned on again.
		return value, now.on["retain"] || !ever(func(m model) bool { return m.on["retain"] })
	case key == "description" && r.Kind == awstest.KindSecurityGroup: // AWS cannot change it, and a spec with none takes any.
		return value, now.on["groupDescription"]
	case ownIPv6Range.MatchString(key), key == "egress -1 ::/0": // It could not be had again, so it stays as drift, with its rules.
		return value, now.IPv6 != "off" || !ever(func(m model) bool { return m.IPv6 != "off" })
	case key == "version" && r.Config["amiType"] == "CUSTOM": // It moves only with a rollout, and is drift until then.
		return value, !ever(func(m model) bool { return m.version() != now.version() })
	case strings.HasPrefix(key, "publicRange "): // EKS keeps the last list, to no effect, while public access is off.
		return value, r.Config["publicAccess"] == "true"
	case key == "version" && r.Kind == awstest.KindEKSAddon && r.Config["name"] == "coredns": // With none in the spec, it keeps its own.
		return value, now.on["addonVersion"] || !ever(func(m model) bool { return m.on["addonVersion"] && m.version() == now.version() })
	case key == "values" && r.Kind == awstest.KindEKSAddon: // An update can only empty them, which means the same as none.
		return value, value != "{}"
	case strings.HasPrefix(key, "address ") && r.Config["scheme"] == "internal": // AWS cannot take it back, so it stays as drift.
		return value, now.on["balancerAddress"] || !ever(func(m model) bool { return m.on["balancerAddress"] })
	case key == "boundary": // To be safe, this is never removed.
		return value, now.on["boundary"]
	}
	return value, true
}

// rankRules replaces the priorities of listener rules by their order, which is all that matters.
func rankRules(config map[string]string) map[string]string {
	listenerOf := func(key string) (listener string, priority int, isRule bool) {
		if !strings.Contains(key, " rule ") {
			return "", 0, false
		}
		at := rulePriority.FindStringSubmatchIndex(key)
		return strings.TrimPrefix(key[:at[0]], "tag of "), must(strconv.Atoi(key[at[2]:at[3]])), true
	}
	priorities := map[string][]int{}
	for key := range config {
		if listener, priority, isRule := listenerOf(key); isRule {
			priorities[listener] = appendNew(priorities[listener], priority)
		}
	}
	if len(priorities) == 0 {
		return config
	}
	ranked := map[string]string{}
	for key, value := range config {
		if listener, priority, isRule := listenerOf(key); isRule {
			rank := len(keep(priorities[listener], func(other int) bool { return other <= priority }))
			key = rulePriority.ReplaceAllString(key, fmt.Sprint("rule #", rank))
		}
		ranked[key] = value
	}
	return ranked
}

// difference is a fact, or a whole resource, that only one of two accounts has.
type difference struct {
	label, fact string
	isExtra     bool
}

func (d difference) String() string {
	return strings.TrimSpace(when(d.isExtra, "extra   ", "missing ") + d.label + " " + d.fact)
}

// subject is as in "subnet zone", for grouping failures.
func (d difference) subject() string {
	kind, _, _ := strings.Cut(d.label[1:], " ")
	if d.fact == "" {
		return when(d.isExtra, "extra ", "missing ") + kind
	}
	return kind + " " + d.fact[:strings.IndexAny(d.fact, " =")]
}

func (got description) differences(want description) (found []difference) {
	labels := maps.Clone(got)
	maps.Copy(labels, want)
	for _, label := range sorted.Keys(labels) {
		if got[label] == nil || want[label] == nil {
			found = slices.Insert(found, 0, difference{label, "", want[label] == nil})
			continue
		}
		facts := maps.Clone(got[label])
		maps.Copy(facts, want[label])
		for _, fact := range sorted.Keys(facts) {
			if got[label][fact] != want[label][fact] {
				found = append(found, difference{label, fact, got[label][fact]})
			}
		}
	}
	return found
}

// withoutPrunable drops what may await a prune: resources and records that the spec lacks, and what those need.
func withoutPrunable(all []difference, wasAdopted bool) []difference {
	unlisted := keep(all, func(d difference) bool { return d.isExtra && d.fact == "" })
	hasUnlisted := func(kind string) bool {
		return slices.ContainsFunc(unlisted, func(d difference) bool { return strings.HasPrefix(d.label, "<"+kind) })
	}
	// An unlisted machine, group or load balancer serves on, so it keeps its rules, its address and its way out.
	servesOn := hasUnlisted("instance ") || hasUnlisted("load-balancer") || hasUnlisted("classic-load-balancer")
	// A replaced key pair, or an adopted flow log or set of DHCP options, stays beside its successor and has the same label.
	twins := keep(all, func(d difference) bool {
		isOf := func(kind string) bool { return strings.HasPrefix(d.label, "<"+kind+" ") }
		return d.isExtra && d.fact == "count=2" && (isOf("key-pair") || isOf("dhcp-options") || isOf("flow-log") && wasAdopted)
	})
	return keep(all, func(d difference) bool {
		switch {
		case (d.isExtra || d.fact == "count=1") && slices.ContainsFunc(twins, func(twin difference) bool { return twin.label == d.label }):
			return false
		case (servesOn || hasUnlisted("nat-gateway ")) && strings.HasPrefix(d.label, "<address of the user"):
			return false
		case hasUnlisted("instance ") && strings.HasPrefix(d.label, "<eks-addon ") && strings.HasPrefix(d.fact, "state="): // It runs on those.
			return false
		case !d.isExtra:
			return true
		case hasUnlisted("eks-addon ") && strings.HasPrefix(d.fact, "software "):
			return false
		case d.fact == "", strings.HasPrefix(d.fact, "record "), strings.Contains(d.fact, " 100.64.0.0/16"):
			return false
		case servesOn && (strings.HasPrefix(d.label, "<security-group ") || strings.HasPrefix(d.fact, "route ")):
			return false
		}
		return !slices.ContainsFunc(unlisted, func(other difference) bool { return strings.Contains(d.fact, other.label[1:]) })
	})
}
