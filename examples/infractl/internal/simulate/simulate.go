// Package simulate makes an AWS in memory that has what a spec expects to find.
package simulate

import (
	"cmp"
	"path"
	"slices"
	"strings"

	"github.com/awsinfra/awsinfra/ami"
	"github.com/awsinfra/awsinfra/awstest"
	"github.com/awsinfra/awsinfra/cluster"
)

// The accounts that publish the families which are found by a search.
const (
	clusterAPIPublisher = "819546954734"
	flatcarPublisher    = "075585003325"
)

// New returns a cloud with the zones, instance types, images, key pairs,
// instance profiles and placement groups that a valid spec names.
func New(region string, spec cluster.Spec) *awstest.Cloud {
	cloud := awstest.New(awstest.WithRegion(region))
	zones := slices.Clone(spec.Network.Zones)
	for i := range spec.Network.ZoneCount {
		zones = append(zones, region+string('a'+i))
	}
	for _, subnet := range spec.Network.Subnets {
		zones = append(zones, subnet.Zone)
	}
	for _, zone := range zones {
		if letter, ok := strings.CutPrefix(zone, region); ok && len(letter) == 1 && letter > "d" {
			cloud.AddZone(awstest.Zone{Name: zone, ID: "simulated-az" + letter})
		}
	}

	stocked := map[string]bool{}
	for _, m := range spec.Machines {
		if m.KeyName != "" {
			cloud.AddKeyPair(m.KeyName)
		}
		if m.InstanceProfile != "" {
			cloud.AddInstanceProfile(path.Base(m.InstanceProfile), 0)
		}
		if m.Placement.Group != "" {
			cloud.AddPlacementGroup(m.Placement.Group)
		}
		architecture := architectureOf(m.Type)
		cloud.AddInstanceType(awstest.InstanceType{Name: m.Type, Architectures: []string{architecture}})
		image, needed := imageFor(m.Image)
		image.Architecture = architecture
		if key := strings.Join([]string{image.ID, image.Name, image.OwnerID, architecture}, " "); needed && !stocked[key] {
			stocked[key] = true
			if id := cloud.AddImage(image); m.Image.Parameter != "" {
				cloud.SetParameter(m.Image.Parameter, id)
			}
		}
	}
	return cloud
}

// architectureOf goes by the "g" that follows the generation in the names of Graviton types.
func architectureOf(instanceType string) string {
	family, _, _ := strings.Cut(instanceType, ".")
	generation := strings.IndexAny(family, "0123456789")
	if family == "a1" || generation >= 0 && strings.HasPrefix(family[generation+1:], "g") {
		return "arm64"
	}
	return "x86_64"
}

// imageFor returns an image that a selector would choose, unless every cloud has one.
func imageFor(s ami.Selector) (_ awstest.Image, needed bool) {
	var owner string
	if len(s.Owners) > 0 {
		owner = s.Owners[0]
	}
	switch {
	case s.ID != "" || s.Parameter != "":
		return awstest.Image{ID: s.ID, Name: s.ID + s.Parameter}, true
	case s.Name != "":
		return awstest.Image{Name: strings.NewReplacer(`\*`, "*", `\?`, "?", `\\`, `\`, "*", "simulated", "?", "").Replace(s.Name), OwnerID: owner}, true
	case s.Family == ami.ClusterAPI:
		name := "capa-ami-" + cmp.Or(s.Release, "ubuntu-24.04") + "-v" + strings.TrimPrefix(s.KubernetesVersion, "v") + "-simulated"
		return awstest.Image{Name: name, OwnerID: cmp.Or(owner, clusterAPIPublisher)}, true
	case s.Family == ami.Flatcar:
		return awstest.Image{Name: "Flatcar-" + cmp.Or(s.Release, "stable") + "-simulated", OwnerID: cmp.Or(owner, flatcarPublisher)}, true
	}
	return awstest.Image{}, false
}
