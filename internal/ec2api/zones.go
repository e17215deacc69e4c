package ec2api

import (
	"strings"
	"unicode"
)

// IsEdgeZone reports whether a zone is a Local or Wavelength Zone, most of which
// have no NAT gateways, no endpoints and few types of instance. It goes by the name,
// so that it needs no read: us-east-1a is standard, and us-east-1-bos-1a is not.
func IsEdgeZone(region, zone string) bool { return strings.HasPrefix(zone, region+"-") }

// BorderGroup returns the network border group of a zone: us-east-1 for us-east-1a, and us-east-1-bos-1 for us-east-1-bos-1a.
func BorderGroup(region, zone string) string {
	if !IsEdgeZone(region, zone) {
		return region
	}
	return strings.TrimRightFunc(zone, unicode.IsLetter)
}
