package securitygroup_test

import (
	"context"
	"fmt"
	"slices"
	"testing"
	"time"

	"github.com/aws/aws-sdk-go-v2/service/ec2"
	"github.com/aws/aws-sdk-go-v2/service/ec2/types"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/awsinfra/awsinfra/awstest"
	awserrors "github.com/awsinfra/awsinfra/errors"
	"github.com/awsinfra/awsinfra/internal/test/passtest"
	sg "github.com/awsinfra/awsinfra/securitygroup"
)

const (
	world        = "0.0.0.0/0"
	unknownGroup = "sg-0123456789abcdef0"
	unknownList  = "pl-0123456789abcdef0"
)

func fromList(port int32, id string) sg.Rule {
	return sg.Rule{Protocol: sg.TCP, Port: port, PrefixLists: []string{id}}
}

// refusePort has EC2 refuse each call of an ingress action that holds a rule for the port.
func (f *fixture) refusePort(action string, port int32, code string) {
	f.cloud.BeforeCall(func(_ context.Context, call awstest.Call) awstest.Effect {
		var sent []types.IpPermission
		switch in := call.Input.(type) {
		case *ec2.AuthorizeSecurityGroupIngressInput:
			sent = in.IpPermissions
		case *ec2.RevokeSecurityGroupIngressInput:
			sent = in.IpPermissions
		case *ec2.UpdateSecurityGroupRuleDescriptionsIngressInput:
			sent = in.IpPermissions
		}
		if call.Action == action && slices.ContainsFunc(sent, func(p types.IpPermission) bool { return *p.FromPort == port }) {
			return awstest.Effect{Code: code}
		}
		return awstest.Effect{}
	})
}

// ports returns a rule for each port from 1 to n.
func ports(n int32, rule func(port int32) sg.Rule) []sg.Rule {
	var rules []sg.Rule
	for port := range n {
		rules = append(rules, rule(port+1))
	}
	return rules
}

func fromRangeA(port int32) sg.Rule { return tcp(port, rangeA) }

func TestBadRuleFailsAloneAndTheDroppedRuleIsRevoked(t *testing.T) {
	for name, c := range map[string]struct {
		bad  sg.Rule
		kind awserrors.Kind
	}{
		"tcp 5432 " + unknownGroup: {from(tcp(5432), unknownGroup), awserrors.Conflict},
		"tcp 22 " + unknownGroup:   {from(tcp(22), unknownGroup), awserrors.Conflict},
		"tcp 22 " + unknownList:    {fromList(22, unknownList), awserrors.Conflict},
		"tcp 5432 typo":            {from(tcp(5432), "typo"), awserrors.Conflict},
		"tcp 666 " + rangeB:        {tcp(666, rangeB), awserrors.Invalid},
	} {
		t.Run(name, func(t *testing.T) {
			simulate(t, func(t *testing.T, f *fixture) {
				f.settle(specOf(group("web", tcp(22, world))))
				f.refusePort("AuthorizeSecurityGroupIngress", 666, "InvalidParameterValue")
				pass := f.reconcile(specOf(group("web", c.bad, tcp(443, rangeA), from(tcp(444), "web"))))
				result, _ := pass()
				assert.False(t, result.Ready)
				assert.Equal(t, []string{"tcp 443-443 " + rangeA, "tcp 444-444 web"}, f.ingress("web"))

				_, _ = pass() // The bad rule is now a change of its own, with its own clock.
				time.Sleep(6 * time.Minute)
				_, err := pass()
				require.ErrorIs(t, err, c.kind)
				require.ErrorContains(t, err, name)
				assert.Len(t, awserrors.Split(err), 1)
			})
		})
	}
}

func TestDroppedRuleWaitsOneWindowForAPeerThatNeverComes(t *testing.T) {
	for name, groups := range map[string][]sg.Group{
		"an unknown name":       {group("web", from(tcp(22), "typo"))},
		"no NAT gateway":        {group("web", sg.Rule{Protocol: sg.TCP, Port: 22, NATAddresses: true})},
		"a group never created": {group("web", from(tcp(22), "bastion")), group("bastion")},
	} {
		t.Run(name, func(t *testing.T) {
			simulate(t, func(t *testing.T, f *fixture) {
				f.settle(specOf(group("web", from(tcp(22, world), "web"), tcp(23, world))))
				f.cloud.Inject(awstest.Fault{Action: "CreateSecurityGroup", Count: awstest.Always, Effect: awstest.Effect{Code: "SecurityGroupLimitExceeded"}})
				for minute := range 7 {
					f.service = sg.New(f.cloud.Config())
					result, _ := f.reconcile(specOf(groups...))()
					require.False(t, result.Ready)
					if minute < 5 {
						require.Equal(t, []string{"tcp 22-22 " + world, "tcp 22-22 web"}, f.ingress("web"))
					}
					time.Sleep(time.Minute)
				}
				assert.Empty(t, f.ingress("web"))
			})
		})
	}
}

func TestWaitForAPeerLeavesNothingInTheStatus(t *testing.T) {
	simulate(t, func(t *testing.T, f *fixture) {
		good, bad := specOf(group("web")), specOf(group("web", from(tcp(22), "typo")))
		before := passtest.Settle(t, f.reconcile(good)).Status
		_, err := f.reconcile(bad)()
		require.NoError(t, err)
		assert.Equal(t, before, passtest.Ready(t, f.reconcile(good)).Status)

		_, err = f.reconcile(bad)()
		require.NoError(t, err)
		start := time.Now()
		assert.Empty(t, passtest.Ready(t, f.delete).Status.Resources)
		assert.Less(t, time.Since(start), time.Minute)
	})
}

func TestFailureOfTheWholeCallIsNotRetriedRuleByRule(t *testing.T) {
	for _, code := range []string{"UnauthorizedOperation", "RequestLimitExceeded", "InternalError", "InvalidGroup.NotFound"} {
		t.Run(code, func(t *testing.T) {
			simulate(t, func(t *testing.T, f *fixture) {
				f.settle(specOf(group("web", tcp(1, world), tcp(22, world))))
				effect := awstest.Effect{Code: code, Message: fmt.Sprintf("The security group '%s' does not exist", f.group("web").ID)}
				f.cloud.Inject(awstest.Fault{Action: "AuthorizeSecurityGroupIngress", Count: awstest.Always, Effect: effect})
				rules := ports(8, func(port int32) sg.Rule { return from(tcp(port), f.addGroup(fmt.Sprint(port))) })
				f.cloud.ResetCalls()
				result, _ := f.reconcile(specOf(group("web", rules...)))()
				assert.False(t, result.Ready)
				assert.LessOrEqual(t, len(f.writes()), 4, "the SDK's three attempts, and a revoke")
				assert.Equal(t, []string{"tcp 1-1 " + world}, f.ingress("web"), "only the rule that is being replaced stays")
			})
		})
	}
}

func TestRulesWithOneBadPeerFailTogether(t *testing.T) {
	simulate(t, func(t *testing.T, f *fixture) {
		f.settle(specOf(group("web")))
		f.cloud.ResetCalls()
		rules := ports(20, func(port int32) sg.Rule { return from(tcp(port, rangeA), unknownGroup) })
		_, _ = f.reconcile(specOf(group("web", rules...)))()
		assert.Len(t, f.ingress("web"), 20)
		assert.Len(t, f.writes(), 3)
	})
}

func TestLaggingPeerOfTheOwnersCausesNoCut(t *testing.T) {
	simulate(t, func(t *testing.T, f *fixture) {
		f.settle(specOf(group("web", tcp(22, world)), group("bastion")))
		f.refusePort("AuthorizeSecurityGroupIngress", 22, "InvalidGroup.NotFound")
		_, _ = f.reconcile(specOf(group("web", from(tcp(22), "bastion"), tcp(443, rangeA)), group("bastion")))()
		assert.Equal(t, []string{"tcp 22-22 " + world, "tcp 443-443 " + rangeA}, f.ingress("web"))
	})
}

func TestGoodRuleBesideABadOneInSomeoneElsesGroupIsRecorded(t *testing.T) {
	simulate(t, func(t *testing.T, f *fixture) {
		spec := specOf(sg.Group{ID: f.addGroup("theirs"), Ingress: []sg.Rule{tcp(1, rangeA), fromList(2, unknownList)}})
		f.cloud.SetLag(awstest.Lag{For: time.Minute, Hidden: true})
		result, _ := f.reconcile(spec)() // The list may only be new, so this is no error yet.
		require.False(t, result.Ready)
		require.Len(t, f.ingress("theirs"), 1)
		passtest.Ready(t, f.delete)
		assert.Empty(t, f.ingress("theirs"))
	})
}

func TestFullGroupStillLosesItsUnrelatedRules(t *testing.T) {
	simulate(t, func(t *testing.T, f *fixture) {
		f.settle(specOf(group("web", tcp(22, world), tcp(80, rangeA, rangeB))))
		_, err := f.reconcile(specOf(group("web", tcp(80, "1.0.0.1", "1.0.0.2", "1.0.0.3", "1.0.0.4"))))()
		require.ErrorIs(t, err, awserrors.Quota)
		assert.Equal(t, []string{"tcp 80-80 " + rangeA, "tcp 80-80 " + rangeB}, f.ingress("web"))
	}, awstest.WithQuotas(awstest.Quotas{RulesPerGroup: 3}))
}

func TestPrefixListThatWeighsTooMuchFailsAlone(t *testing.T) {
	simulate(t, func(t *testing.T, f *fixture) {
		list := f.cloud.AddPrefixList(awstest.PrefixList{Name: "big", MaxEntries: 61})
		f.settle(specOf(group("web", tcp(22, world))))
		_, err := f.reconcile(specOf(group("web", fromList(80, list), tcp(443, rangeA))))()
		require.ErrorIs(t, err, awserrors.Quota)
		require.ErrorContains(t, err, list)
		assert.Equal(t, []string{"tcp 443-443 " + rangeA}, f.ingress("web"))
	})
}

func TestRuleThatCannotBeRevokedKeepsNoOtherOpen(t *testing.T) {
	for _, code := range []string{"InvalidParameterValue", "InvalidPermission.NotFound"} {
		simulate(t, func(t *testing.T, f *fixture) {
			f.settle(specOf(group("web", ports(8, fromRangeA)...)))
			f.refusePort("RevokeSecurityGroupIngress", 3, code)
			result, _ := f.reconcile(specOf(group("web")))()
			assert.False(t, result.Ready)
			assert.Equal(t, []string{"tcp 3-3 " + rangeA}, f.ingress("web"))
		})
	}
}

func TestStaleReadDoesNotCostARevokeForEachRule(t *testing.T) {
	simulate(t, func(t *testing.T, f *fixture) {
		f.settle(specOf(group("web", ports(60, fromRangeA)...)))
		f.cloud.SetLag(awstest.Lag{For: time.Minute, Hidden: true})
		passtest.Ready(t, f.reconcile(specOf(group("web"))))
		f.cloud.ResetCalls()
		_, err := f.reconcile(specOf(group("web")))()
		require.NoError(t, err)
		assert.LessOrEqual(t, len(f.writes()), 12)
	})
}

func TestDescriptionThatIsRefusedFailsAlone(t *testing.T) {
	simulate(t, func(t *testing.T, f *fixture) {
		f.settle(specOf(group("web", tcp(1, rangeA), tcp(2, rangeA))))
		f.refusePort("UpdateSecurityGroupRuleDescriptionsIngress", 1, "InvalidParameterValue")
		_, err := f.reconcile(specOf(group("web", described(tcp(1, rangeA), "a"), described(tcp(2, rangeA), "b"))))()
		require.ErrorContains(t, err, "tcp 1 "+rangeA)
		assert.Equal(t, []string{"tcp 1-1 " + rangeA, "tcp 2-2 " + rangeA + " # b"}, f.ingress("web"))
	})
}
