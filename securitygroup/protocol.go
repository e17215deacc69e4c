package securitygroup

import (
	"encoding/json"
	"strconv"
	"strings"
)

// Protocol is an IP protocol: a number from 0 to 255, one of the constants, or
// one of the names all, ah, esp, gre, igmp, ipip, sctp and vrrp, in any letter
// case. In JSON it is a string or a number.
type Protocol string

// The protocols that EC2 does not spell as their own number.
const (
	TCP    Protocol = "tcp"
	UDP    Protocol = "udp"
	ICMP   Protocol = "icmp"
	ICMPv6 Protocol = "icmpv6"
	// AllProtocols is all traffic, on every port.
	AllProtocols Protocol = "-1"
)

// UnmarshalJSON reads a string or a number.
func (p *Protocol) UnmarshalJSON(data []byte) error {
	var number json.Number
	if json.Unmarshal(data, &number) == nil && number != "" {
		*p = Protocol(number)
		return nil
	}
	return json.Unmarshal(data, (*string)(p))
}

// canonical returns the protocol as EC2 reads it back, or as it is if it is unknown.
func (p Protocol) canonical() (_ Protocol, known bool) {
	name := strings.ToLower(string(p))
	switch name {
	case "tcp", "udp", "icmp", "icmpv6":
		return Protocol(name), true
	case "all":
		return AllProtocols, true
	case "igmp":
		return "2", true
	case "ipip":
		return "4", true
	case "gre":
		return "47", true
	case "esp":
		return "50", true
	case "ah":
		return "51", true
	case "vrrp":
		return "112", true
	case "sctp":
		return "132", true
	}
	number, err := strconv.Atoi(name)
	if err != nil || number < -1 || number > 255 {
		return p, false
	}
	switch number {
	case 1:
		return ICMP, true
	case 6:
		return TCP, true
	case 17:
		return UDP, true
	case 58:
		return ICMPv6, true
	}
	return Protocol(strconv.Itoa(number)), true
}

// hasPorts and hasTypes are for a canonical protocol. EC2 ignores the ports of
// one that has neither.
func (p Protocol) hasPorts() bool { return p == TCP || p == UDP }
func (p Protocol) hasTypes() bool { return p == ICMP || p == ICMPv6 }
