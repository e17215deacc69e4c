package awstest

import (
	"cmp"
	"fmt"
	"regexp"
	"strconv"
	"strings"
)

// Public images enter the account's stock when they are first looked for, as
// most tests need one or two of several hundred.

const (
	amazonOwner     = "137112412989"
	eksOwner        = "602401143452"
	flatcarOwner    = "075585003325"
	clusterAPIOwner = "819546954734"

	// The minor versions of Kubernetes for which there are images.
	oldestMinor, newestMinor, newestAL2Minor = 23, 36, 32

	ubuntuRoot = "/dev/sda1"
	buildDate  = "20250101"
)

// publish adds a public image, whose ID follows from its name and the region.
func (a *account) publish(image Image) *Image {
	if image.ID == "" {
		image.ID = stockID("ami", a.region+image.Name+image.Architecture)
	}
	if known := a.imagesByID[image.ID]; known != nil {
		return known
	}
	return a.putImage(image)
}

func (a *account) publishDefaults() {
	a.publish(Image{ID: ImageAMD64, Name: "awstest-x86_64", OwnerID: amazonOwner})
	a.publish(Image{ID: ImageARM64, Name: "awstest-arm64", OwnerID: amazonOwner, Architecture: arm})
}

// publishCatalogue adds every image that a search can find.
func (a *account) publishCatalogue() {
	if a.catalogued {
		return
	}
	a.catalogued = true
	a.publishDefaults()
	for _, arch := range []string{x86, arm} {
		a.publish(amazonLinuxImage(arch))
		for _, release := range []string{"20.04", "22.04", "24.04"} {
			if image := a.ubuntuImage(release, "", arch); image.OwnerID != "" {
				a.publish(image)
			}
		}
		for minor := oldestMinor; minor <= newestMinor; minor++ {
			a.publish(eksImage(fmt.Sprintf("amazon-eks-node-al2023-%s-standard-1.%d-v%s", arch, minor, buildDate), arch))
		}
	}
	if a.partition() != "aws" {
		return
	}
	for _, channel := range []string{"stable", "beta", "alpha"} {
		a.publish(Image{Name: "Flatcar-" + channel + "-4152.2.3-hvm", OwnerID: flatcarOwner, Architecture: x86, RootGiB: 13})
		a.publish(Image{Name: "Flatcar-" + channel + "-4152.2.3-arm64-hvm", OwnerID: flatcarOwner, Architecture: arm, RootGiB: 13})
	}
	for _, system := range []string{"ubuntu-22.04", "ubuntu-24.04", "flatcar-stable"} {
		for minor := 30; minor <= 34; minor++ {
			for patch := range 6 {
				name := fmt.Sprintf("capa-ami-%s-v1.%d.%d-1735689600", system, minor, patch)
				a.publish(Image{Name: name, OwnerID: clusterAPIOwner, RootDevice: ubuntuRoot})
			}
		}
	}
}

func amazonLinuxImage(arch string) Image {
	return Image{Name: "al2023-ami-2023.6." + buildDate + ".0-kernel-6.1-" + arch, OwnerID: amazonOwner, Architecture: arch}
}

func eksImage(name, arch string) Image {
	return Image{Name: name, OwnerID: eksOwner, Architecture: arch, RootGiB: 20}
}

// ubuntuImage returns Canonical's image, for EKS if there is a Kubernetes
// version. It has no owner in a partition without Canonical.
func (a *account) ubuntuImage(release, kubernetes, arch string) Image {
	owner := map[string]string{"aws": "099720109477", "aws-us-gov": "513442679011", "aws-cn": "837727238323"}[a.partition()]
	codename := map[string]string{"20.04": "focal", "22.04": "jammy", "24.04": "noble"}[release]
	product, storage := "ubuntu", "hvm-ssd"
	if kubernetes != "" {
		product = "ubuntu-eks/k8s_" + kubernetes
	}
	if release == "24.04" {
		storage += "-gp3"
	}
	name := fmt.Sprintf("%s/images/%s/ubuntu-%s-%s-%s-server-%s", product, storage, codename, release, strings.Replace(arch, x86, "amd64", 1), buildDate)
	return Image{Name: name, OwnerID: owner, Architecture: arch, RootDevice: ubuntuRoot}
}

// publicParameter is a family of parameters under /aws/service/. Its image has
// no owner if the matched name, though well formed, is not published.
type publicParameter struct {
	path  *regexp.Regexp
	image func(a *account, match []string) Image
}

var publicParameters = []publicParameter{
	{
		regexp.MustCompile(`^ami-amazon-linux-latest/al2023-ami-kernel-(?:default|6\.1)-(x86_64|arm64)$`),
		func(_ *account, m []string) Image { return amazonLinuxImage(m[1]) },
	},
	{
		regexp.MustCompile(`^eks/optimized-ami/(1\.\d+)/amazon-linux-2023/(x86_64|arm64)/(standard|nvidia|neuron)/([^/]+)/image_id$`),
		func(_ *account, m []string) Image {
			version, arch, kind := m[1], m[2], m[3]
			name, ok := eksRelease("amazon-eks-node-al2023-"+arch+"-"+kind+"-"+version, m[4])
			return onlyIf(ok && published(version, newestMinor) && (kind != "neuron" || arch == x86), eksImage(name, arch))
		},
	},
	{
		regexp.MustCompile(`^eks/optimized-ami/(1\.\d+)/amazon-linux-2(|-arm64|-gpu)/([^/]+)/image_id$`),
		func(_ *account, m []string) Image {
			name, ok := eksRelease("amazon-eks"+m[2]+"-node-"+m[1], m[3])
			return onlyIf(ok && published(m[1], newestAL2Minor), eksImage(name, architectureIn(m[2])))
		},
	},
	{
		regexp.MustCompile(`^bottlerocket/(aws-k8s-(1\.\d+)(?:-nvidia)?)/(x86_64|arm64)/(?:latest|(\d+\.\d+\.\d+))/image_id$`),
		func(_ *account, m []string) Image {
			name := "bottlerocket-" + m[1] + "-" + strings.Replace(m[3], arm, "aarch64", 1) + "-v" + cmp.Or(m[4], "1.30.0")
			return onlyIf(published(m[2], newestMinor), Image{Name: name, OwnerID: amazonOwner, Architecture: m[3], RootGiB: 2, dataGiB: 20})
		},
	},
	{
		regexp.MustCompile(`^ami-windows-latest/(Windows_Server-20(?:19|22|25)-English-Core-EKS_Optimized-(1\.\d+))/image_id$`),
		func(_ *account, m []string) Image {
			return onlyIf(published(m[2], newestMinor), Image{Name: m[1], OwnerID: amazonOwner, RootDevice: "/dev/sda1", RootGiB: 50})
		},
	},
	{
		regexp.MustCompile(`^canonical/ubuntu/(server|eks)/(2[024]\.04)(?:/(1\.\d+))?/stable/current/(amd64|arm64)/hvm/ebs-(gp[23])/ami-id$`),
		func(a *account, m []string) Image {
			release, version := m[2], m[3]
			exists := m[1] == "server" && version == "" || m[1] == "eks" && published(version, newestMinor)
			return onlyIf(exists && (m[5] == "gp3") == (release == "24.04"), a.ubuntuImage(release, version, architectureIn(m[4])))
		},
	},
}

func onlyIf(exists bool, image Image) Image {
	if !exists {
		return Image{}
	}
	return image
}

func architectureIn(text string) string {
	if strings.Contains(text, arm) {
		return arm
	}
	return x86
}

func published(version string, newest int) bool {
	minor, err := strconv.Atoi(strings.TrimPrefix(version, "1."))
	return err == nil && oldestMinor <= minor && minor <= newest
}

// eksRelease returns the name of the image that a parameter's release picks.
func eksRelease(series, release string) (name string, ok bool) {
	if release == "recommended" {
		return series + "-v" + buildDate, true
	}
	date, ok := strings.CutPrefix(release, series+"-v")
	return release, ok && len(date) == len(buildDate)
}

// publicParameter returns the image ID that one of AWS's parameters holds.
func (a *account) publicParameter(name string) (string, bool) {
	path, ok := strings.CutPrefix(name, "/aws/service/")
	if !ok {
		return "", false
	}
	for _, family := range publicParameters {
		if match := family.path.FindStringSubmatch(path); match != nil {
			if image := family.image(a, match); image.OwnerID != "" {
				return a.publish(image).ID, true
			}
		}
	}
	return "", false
}
