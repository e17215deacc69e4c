package awstest_test

import (
	"testing"
	"time"

	elbv2 "github.com/aws/aws-sdk-go-v2/service/elasticloadbalancingv2"
	"github.com/aws/aws-sdk-go-v2/service/route53"
	"github.com/stretchr/testify/assert"

	"github.com/awsinfra/awsinfra/awstest"
)

func sshTo(name string) awstest.Request { return awstest.Request{To: name, Port: 22} }

func TestTrafficFollowsRecords(t *testing.T) {
	cases(t, map[string]func(*shop){
		"of its name and family": func(s *shop) {
			s.stops(sshTo("ssh.example.com"), awstest.KindHostedZone, "no A record")
			s.change(s.zone, "CREATE", record("ssh.example.com", "A", s.publicIP(s.bastion)))
			s.flows(sshTo("ssh.example.com"), s.bastion)
			s.stops(awstest.Request{To: "ssh.example.com", Port: 22, IPv6: true}, awstest.KindHostedZone, "no AAAA record")
		},
		"by CNAMEs": func(s *shop) {
			s.change(s.zone, "CREATE", record("shop.example.com", "CNAME", "www.example.com"), record("blog.example.com", "CNAME", "example.org"))
			s.flows(awstest.Request{To: "shop.example.com", Port: 80}, s.serverA, s.serverB)
			s.passes(awstest.Request{To: "blog.example.com", Port: 80}, awstest.KindRecord, awstest.KindInternet)
		},
		"but not in a circle": func(s *shop) {
			s.change(s.zone, "CREATE", record("a.example.com", "CNAME", "b.example.com"), record("b.example.com", "CNAME", "a.example.com"))
			s.stops(sshTo("a.example.com"), awstest.KindName, "circle")
		},
		"by a wildcard, for a name that has none": func(s *shop) {
			s.change(s.zone, "CREATE", record("*.example.com", "A", s.publicIP(s.bastion)), record("text.example.com", "TXT", `"a"`))
			s.flows(sshTo("a.example.com"), s.bastion)
			s.flows(sshTo("a.b.example.com"), s.bastion)
			s.flows(www, s.serverA, s.serverB)
			s.stops(sshTo("text.example.com"), awstest.KindHostedZone, "no A record")
			s.stops(sshTo("example.com"), awstest.KindHostedZone, "no A record")
		},
		"that have a weight": func(s *shop) {
			live, idle := record("ssh.example.com", "A", s.publicIP(s.bastion)), record("ssh.example.com", "A", "10.9.9.9")
			one := int64(1)
			live.SetIdentifier, live.Weight, idle.SetIdentifier, idle.Weight = str("live"), &one, str("idle"), new(int64)
			s.change(s.zone, "CREATE", live, idle)
			s.flows(sshTo("ssh.example.com"), s.bastion)
		},
		"of a private zone, in its VPC alone": func(s *shop) {
			zone, db := s.newZone("corp.example.org", s.vpc), record("db.corp.example.org", "A", s.privateIP(s.serverA))
			s.change(zone, "CREATE", db)
			request := awstest.Request{From: s.bastion, To: "db.corp.example.org", Port: 8080}
			s.flows(request, s.serverA)
			s.stops(awstest.Request{To: request.To, Port: 8080}, awstest.KindName, "no zone")

			s.change(zone, "DELETE", db)
			must(s.dns.DeleteHostedZone(s.ctx, &route53.DeleteHostedZoneInput{Id: zone}))(s.t)
			s.falters(request, "cached")
			time.Sleep(5 * time.Minute)
			s.stops(request, awstest.KindName, "no zone")
		},
		"of a private zone, which hides the public ones": func(s *shop) {
			inside := awstest.Request{From: s.serverA, To: www.To, Port: 80}
			s.flows(inside, s.serverA, s.serverB)
			s.newZone("example.com", s.vpc)
			s.falters(inside, "no A record")
			time.Sleep(time.Minute)
			s.stops(inside, awstest.KindHostedZone, "no A record")
			s.flows(www, s.serverA, s.serverB)
		},
	})
}

func TestClientsHoldAnAnswer(t *testing.T) {
	cases(t, map[string]func(*shop){
		"for the TTL that it had": func(s *shop) {
			successor := s.newServer(s.subnetB, s.bastionGroup, true)
			s.change(s.zone, "CREATE", record("ssh.example.com", "A", s.publicIP(s.bastion)))
			moved := record("ssh.example.com", "A", s.publicIP(successor))
			*moved.TTL = 5
			s.change(s.zone, "UPSERT", moved)
			time.Sleep(299 * time.Second)
			s.change(s.zone, "CREATE", record("other.example.com", "A", "192.0.2.1"))
			s.flows(sshTo("ssh.example.com"), s.bastion, successor)
			s.terminate(s.bastion)
			s.falters(sshTo("ssh.example.com"), "no longer has this address")
			time.Sleep(time.Second)
			s.flows(sshTo("ssh.example.com"), successor)
		},
		"of an alias for a minute": func(s *shop) {
			successor := s.newFront("successor", nil)
			s.addListener(successor, "HTTP", fixedAction("200"))
			s.change(s.zone, "UPSERT", alias(www.To, "A", successor))
			time.Sleep(59 * time.Second)
			s.flows(www, s.serverA, s.serverB)
			must(s.elbv2.DeleteLoadBalancer(s.ctx, &elbv2.DeleteLoadBalancerInput{LoadBalancerArn: s.front.LoadBalancerArn}))(s.t)
			s.falters(www, "no longer has this load balancer")
			time.Sleep(time.Second)
			s.flows(www)
			dangling := s.stops(awstest.Request{To: www.To, Port: 80, IPv6: true}, awstest.KindLoadBalancer, "no longer has")
			assert.True(s.t, dangling.Paths[0].Dangling)
		},
		"of a wildcard, when the name gets a record": func(s *shop) {
			successor := s.newServer(s.subnetB, s.bastionGroup, true)
			s.change(s.zone, "CREATE", record("*.example.com", "A", s.publicIP(s.bastion)))
			s.change(s.zone, "CREATE", record("ssh.example.com", "A", s.publicIP(successor)))
			s.flows(sshTo("ssh.example.com"), s.bastion, successor)
		},
	})
}
