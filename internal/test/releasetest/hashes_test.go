package releasetest

import (
	"cmp"
	"crypto/sha256"
	"encoding/base64"
	"encoding/hex"
	"encoding/json"
	"fmt"
	"path"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/aws/aws-sdk-go-v2/service/ec2"

	"github.com/awsinfra/awsinfra/awstest"
	"github.com/awsinfra/awsinfra/cluster"
	"github.com/awsinfra/awsinfra/scalinggroup"
)

// A hash over what AWS chose differs in each replay, so a recording has a formula that lists what is hashed.
//
//	#{route-table|data|${subnet data}|}  a client token
//	@(digest|a|b)                        a set of short hashes in a tag
//	@(hash|{'hopLimit':1})               a hash in a template version's description
//	@(list|a|b)                          a sorted JSON list, to be hashed
//	@(words|a|b)                         sorted words, as the order of IDs differs too
//
// An apostrophe stands for a quotation mark, so that the recording stays JSON. The hash functions here are
// copies of the releases', so that a change to the library's cannot pass unnoticed.
var (
	tokenFormula     = regexp.MustCompile(`#\{([^}]*)\}`)
	innermostFormula = regexp.MustCompile(`@\(([^()]*)\)`)
)

// workOut puts the result of each formula in its place.
func workOut(text string) string {
	for innermostFormula.MatchString(text) {
		text = innermostFormula.ReplaceAllStringFunc(text, func(formula string) string {
			parts := strings.Split(strings.ReplaceAll(innermostFormula.FindStringSubmatch(formula)[1], "'", `"`), "|")
			return apply(parts[0], parts[1:])
		})
	}
	return tokenFormula.ReplaceAllStringFunc(text, func(formula string) string {
		parts := strings.Split(tokenFormula.FindStringSubmatch(formula)[1], "|")
		return hex.EncodeToString(sum(append([]string{"default", owner.Name, "", ""}, parts...)...))
	})
}

func apply(function string, arguments []string) string {
	switch function {
	case "hash":
		return hex.EncodeToString(sum(arguments...)[:8])
	case "list":
		return jsonArgument(slices.Sorted(slices.Values(arguments)))
	case "words":
		return strings.Join(slices.Sorted(slices.Values(arguments)), " ")
	case "digest":
		var hashes []string
		for _, item := range arguments {
			hashes = append(hashes, base64.RawURLEncoding.EncodeToString(sum(item))[:5])
		}
		slices.Sort(hashes)
		return strings.Join(hashes, "")
	}
	panic("no function " + function)
}

func sum(parts ...string) []byte {
	hash := sha256.New()
	for _, part := range parts {
		hash.Write(fmt.Appendf(nil, "%d:%s", len(part), part))
	}
	return hash.Sum(nil)
}

func formula(function string, arguments ...string) string {
	return "@(" + function + "|" + strings.Join(arguments, "|") + ")"
}

func tokenOf(parts ...string) string { return "#{" + strings.Join(parts, "|") + "}" }

func jsonArgument[T any](value T) string {
	return strings.ReplaceAll(string(must(json.Marshal(value))), `"`, "'")
}

// formulasFor returns a replacer of each hash that the release may have derived from an ID.
func formulasFor(cloud *awstest.Cloud, specs []cluster.Spec, out cluster.Output) *strings.Replacer {
	var formulas []string
	for _, spec := range specs {
		formulas = append(formulas, machineTokens(cloud, spec)...)
		for _, group := range spec.ScalingGroups {
			formulas = append(formulas, settingsHash(group, out), attachmentsDigest(cloud, group))
		}
	}
	for _, table := range cloud.Resources(awstest.KindRouteTable) {
		formulas = append(formulas, formula("digest", table.ID))
	}
	var zoneIDs []string
	for _, zone := range cloud.Resources(awstest.KindHostedZone) {
		zoneIDs = append(zoneIDs, zone.ID)
	}
	if len(zoneIDs) > 1 { // The tag awsinfra:services lists them.
		formulas = append(formulas, formula("words", zoneIDs...))
	}
	formulas = append(formulas, networkTokens(cloud)...)
	formulas = append(formulas, versionTokens(cloud, replacerOf(formulas))...)
	return replacerOf(formulas)
}

func replacerOf(formulas []string) *strings.Replacer {
	var pairs []string
	for _, formula := range formulas {
		pairs = append(pairs, workOut(formula), formula)
	}
	return strings.NewReplacer(pairs...)
}

// networkTokens returns each token that a first create in a VPC or a subnet could have had.
func networkTokens(cloud *awstest.Cloud) (tokens []string) {
	for _, r := range cloud.Resources() {
		kind := strings.Replace(string(r.Kind), "endpoint", "vpc-endpoint", 1)
		for _, parent := range cloud.Resources(awstest.KindVPC, awstest.KindSubnet) {
			tokens = append(tokens, tokenOf(kind, nameOf(r), parent.ID, ""))
		}
	}
	return tokens
}

func machineTokens(cloud *awstest.Cloud, spec cluster.Spec) (tokens []string) {
	for _, m := range spec.Machines {
		tokens = append(tokens, tokenOf("instance", m.Name, m.UID, cloud.Resources(awstest.KindVPC)[0].ID, "0"))
	}
	return tokens
}

// versionTokens returns the token of each template's second version. It hashes the version's description.
func versionTokens(cloud *awstest.Cloud, hashes *strings.Replacer) (tokens []string) {
	for _, call := range cloud.Writes() {
		if in, ok := call.Input.(*ec2.CreateLaunchTemplateVersionInput); ok {
			description := hashes.Replace(*in.VersionDescription)
			tokens = append(tokens, tokenOf("launch-template-version", *in.LaunchTemplateId, description, "1"))
		}
	}
	return tokens
}

// settingsHash returns the hash of what a member is replaced for. The group must name its image by ID, and have
// security groups and no volume but the root.
func settingsHash(g scalinggroup.Group, out cluster.Output) string {
	g.RootVolume.Type = cmp.Or(g.RootVolume.Type, "gp3")
	g.Metadata.HopLimit = cmp.Or(g.Metadata.HopLimit, 1)
	var groupIDs []string
	for _, ref := range g.SecurityGroups {
		groupIDs = append(groupIDs, cmp.Or(ref.ID, out.SecurityGroups[ref.Name].ID))
	}
	_, profile := path.Split(out.Roles[g.Role].InstanceProfileARN)
	return formula("hash",
		jsonArgument([]scalinggroup.Volume{g.RootVolume}),
		formula("hash", jsonArgument(g.Metadata)),
		formula("hash", formula("list", groupIDs...)),
		g.Image.ID, profile, g.KeyName, strconv.FormatBool(g.PublicIP), g.Rollout.Revision,
	)
}

// attachmentsDigest returns the value of a scaling group's tag awsinfra:added.
func attachmentsDigest(cloud *awstest.Cloud, g scalinggroup.Group) string {
	var added []string
	for _, r := range cloud.Resources(awstest.KindTargetGroup) {
		for _, ref := range g.TargetGroups {
			if ref.Name == nameOf(r) {
				added = append(added, r.ID)
			}
		}
	}
	if g.DrainSeconds > 0 {
		added = append(added, "awsinfra-drain")
	}
	if g.TargetTracking.Metric != "" {
		added = append(added, "awsinfra-target")
	}
	return formula("digest", added...)
}
