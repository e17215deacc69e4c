package eks_test

import (
	"context"
	"fmt"
	"sync"
	"testing"
	"time"

	"github.com/aws/aws-sdk-go-v2/aws"
	ekssdk "github.com/aws/aws-sdk-go-v2/service/eks"
	"github.com/aws/aws-sdk-go-v2/service/eks/types"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/awsinfra/awsinfra/ami"
	"github.com/awsinfra/awsinfra/awstest"
	"github.com/awsinfra/awsinfra/eks"
	awserrors "github.com/awsinfra/awsinfra/errors"
	"github.com/awsinfra/awsinfra/internal/test/passtest"
	"github.com/awsinfra/awsinfra/plan"
	"github.com/awsinfra/awsinfra/scope"
)

func (a *account) addAccess() {
	a.spec.Addons = append(a.spec.Addons, eks.Addon{Name: "eks-pod-identity-agent"})
	a.spec.AccessEntries = []eks.AccessEntry{
		{Name: "admin", Principal: scope.Ref{ID: adminARN}, Policies: []eks.AccessPolicy{{Name: eks.ClusterAdminPolicy}}},
	}
	a.spec.PodIdentities = []eks.PodIdentity{{Name: "shop", Namespace: "web", ServiceAccount: "shop", Role: a.role("pods")}}
}

func TestAnIdlePassStaysWithinItsBudget(t *testing.T) {
	inAccount(t, func(t *testing.T, a *account) {
		a.addAccess()
		a.build()
		a.service = eks.New(a.Config())
		require.True(t, must(a.reconcile()).Ready)
		const fixed, nodeGroups, addons, associations, entries = 6, 1, 3, 1, 2
		assert.LessOrEqual(t, len(a.Calls()), fixed+nodeGroups+addons+associations+2*entries, passtest.Actions(a.Calls()))
		assert.Empty(t, a.Writes())
	})
}

func TestAWholeLifeEndsRightWhateverIsLostOrLate(t *testing.T) {
	for name, trouble := range map[string]func(*account) (beforeEachPass func()){
		"the status is lost in each pass": func(a *account) func() { return a.restart },
		"reads lag": func(a *account) func() {
			a.SetLag(awstest.Lag{For: 50 * time.Second, Hidden: true})
			return func() { a.service = eks.New(a.Config()) }
		},
		"the first reply to each write is lost": func(a *account) func() {
			var seen sync.Map
			a.BeforeCall(func(_ context.Context, call awstest.Call) awstest.Effect {
				_, isRepeat := seen.LoadOrStore(call.Action, true)
				return awstest.Effect{LoseReply: call.Write && !isRepeat}
			})
			return func() {}
		},
	} {
		t.Run(name, func(t *testing.T) {
			inAccount(t, func(t *testing.T, a *account) {
				given, prepare := a.Resources(), trouble(a)
				troubled := func(pass passtest.Pass) passtest.Pass {
					return func() (plan.Result, error) { prepare(); return pass() }
				}
				a.addAccess()
				a.spec.Cluster.OIDCProvider = true
				passtest.Ready(t, troubled(a.reconcile))
				a.spec.Cluster.Version, a.spec.NodeGroups[0].RootVolume.SizeGiB = "1.34", 40
				passtest.Ready(t, troubled(a.reconcile))
				time.Sleep(time.Minute) // Until reads show the last write, a pass may repeat it.
				out := eks.Outputs(passtest.Settle(t, troubled(a.reconcile)).Status)
				assert.Equal(t, "1.34", out.NodeGroups["nodes"].Version)
				assert.Len(t, a.Resources(awstest.KindEKSNodeGroup), 1)
				in := &ekssdk.ListUpdatesInput{Name: &out.AWSName, NodegroupName: aws.String(out.NodeGroups["nodes"].AWSName)}
				assert.Len(t, must(a.console.ListUpdates(t.Context(), in)).UpdateIds, 1, "the nodes are replaced once")
				passtest.Ready(t, troubled(a.delete))
				assert.Equal(t, given, a.Resources())
			})
		})
	}
}

func TestASuccessorHasItsNodesBeforeTheOldGroupGoes(t *testing.T) {
	inAccount(t, func(t *testing.T, a *account) {
		before := a.build()
		old := before.NodeGroups["nodes"]
		a.scaleTo(old.ScalingGroup, 3)
		time.Sleep(time.Hour)
		a.spec.NodeGroups[0].Types = []string{"t4g.large"}
		assert.Regexp(t, `^\[delete eks-node-group nodes@\w+\]$`, fmt.Sprint(marked(a.plan())))
		after := eks.Outputs(passtest.Settle(t, func() (plan.Result, error) {
			assert.GreaterOrEqual(t, len(a.joined(before.AWSName)), 3)
			return a.reconcile()
		}).Status)
		assert.Nil(t, a.config(awstest.KindEKSNodeGroup, old.AWSName))
		assert.Equal(t, "AL2023_ARM_64_STANDARD", a.config(awstest.KindEKSNodeGroup, after.NodeGroups["nodes"].AWSName)["amiType"])
	})
}

func TestASuccessorThatFailsIsAnErrorAndTheOldGroupServesOn(t *testing.T) {
	inAccount(t, func(t *testing.T, a *account) {
		before := a.build()
		a.spec.NodeGroups[0].Subnets = a.subnets("public-1")
		err := a.failure(a.reconcile)
		assert.True(t, awserrors.NeedsPerson(err))
		assert.ErrorContains(t, err, "Ec2SubnetInvalidConfiguration")
		a.spec.NodeGroups[0].Subnets = nil
		assert.Equal(t, before.NodeGroups, a.settle().NodeGroups)
		assert.Len(t, a.Resources(awstest.KindEKSNodeGroup), 1)
	})
}

func TestWhyNodesDoNotJoinReachesTheCaller(t *testing.T) {
	inAccount(t, func(t *testing.T, a *account) {
		a.spec.Addons = nil
		assert.Contains(t, a.plan().String(), "has no add-on vpc-cni")
		err := a.failure(a.reconcile)
		require.ErrorIs(t, err, awserrors.Stuck)
		assert.Regexp(t, "needs a CNI.*NodeCreationFailure", err.Error())
	})
}

func TestAFailedRolloutIsReportedAndNotSentAgain(t *testing.T) {
	inAccount(t, func(t *testing.T, a *account) {
		name := a.build().AWSName
		must(a.BlockEKSEvictions(name))
		g := &a.spec.NodeGroups[0]
		g.UserData, g.SecurityGroups = "#!/bin/sh\necho hunter2", []scope.Ref{{ID: a.given.SecurityGroups["extra"].ID}}
		assert.Equal(t, []string{"update eks-rollout nodes"}, marked(a.plan()))
		assert.NotContains(t, a.plan().String(), "hunter2")
		assert.ErrorContains(t, a.failure(a.reconcile), "PodEvictionFailure")
		a.restart()
		require.ErrorIs(t, a.failure(a.reconcile), awserrors.Stuck)
		assert.Len(t, a.written("UpdateNodegroupVersion"), 1)

		g.Rollout.Force = true
		a.settle()
		assert.Len(t, a.joined(name), 1)
	})
}

func TestEditsInPlace(t *testing.T) {
	inAccount(t, func(t *testing.T, a *account) {
		a.addAccess()
		g, entry := &a.spec.NodeGroups[0], &a.spec.AccessEntries[0]
		g.Labels, g.Taints = map[string]string{"old": "1"}, []eks.Taint{{Key: "a", Value: "1", Effect: "NoSchedule"}, {Key: "b", Effect: "NoSchedule"}}
		before := a.build()
		g.Labels, g.Taints = map[string]string{"new": "2"}, []eks.Taint{{Key: "a", Value: "2", Effect: "NoSchedule"}}
		g.Size, g.MinSize, g.MaxSize, g.Rollout.MaxUnavailablePercent = aws.Int32(2), 0, 0, 50
		entry.Groups, entry.Policies = []string{"ops"}, []eks.AccessPolicy{{Name: eks.ViewPolicy, Namespaces: []string{"web"}}}
		a.spec.PodIdentities[0].Name = "renamed"
		a.spec.Cluster.KMSKey = "arn:aws:kms:us-east-1:111122223333:key/1"
		assert.Empty(t, marked(a.plan()))
		a.settle()
		assert.Equal(t, []string{"AssociateAccessPolicy", "DisassociateAccessPolicy"}, a.written("AssociateAccessPolicy", "DisassociateAccessPolicy"))
		assert.Len(t, a.joined(before.AWSName), 2)

		entry.Policies[0].Namespaces = nil
		a.settle()
		assert.Equal(t, "cluster", a.config(awstest.KindEKSAccessEntry, adminARN)["policy "+eks.ViewPolicy])

		// Without prune only the access goes.
		a.spec = eks.Spec{Cluster: a.spec.Cluster}
		a.ResetCalls()
		a.settle()
		assert.Equal(t, []string{"DeleteAccessEntry", "DeletePodIdentityAssociation"}, passtest.Actions(a.Writes()))
		a.spec.Prune = true
		a.settle()
		assert.Empty(t, a.Resources(awstest.KindEKSNodeGroup, awstest.KindEKSAddon, awstest.KindEKSAccessEntry, awstest.KindLaunchTemplate))
	})
}

func TestAGroupWithAnImageOfItsOwnJoinsAndFollowsOneMinor(t *testing.T) {
	inAccount(t, func(t *testing.T, a *account) {
		image := func(version string) ami.Selector {
			return ami.Selector{Parameter: "/aws/service/eks/optimized-ami/" + version + "/amazon-linux-2023/x86_64/standard/recommended/image_id"}
		}
		a.spec.NodeGroups[0].Image = image("1.33")
		name := a.build().AWSName
		a.spec.Cluster.Version, a.spec.NodeGroups[0].Image = "1.34", image("1.34")
		assert.Equal(t, []string{"update eks-rollout nodes"}, marked(a.plan()))
		a.settle()
		assert.Equal(t, "1.34", a.joined(name)[0].Version)
		a.spec.Cluster.Version = "1.36"
		assert.Equal(t, []string{"cluster.version"}, passtest.Fields(a.failure(a.reconcile)))
	})
}

func TestAClusterIsNeverReplacedUnasked(t *testing.T) {
	inAccount(t, func(t *testing.T, a *account) {
		a.spec.NodeGroups, a.spec.Addons = nil, nil
		a.FailNextEKSCluster()
		require.ErrorIs(t, a.failure(a.reconcile), awserrors.Conflict)
		a.spec.Prune = true
		_, err := passtest.Persist(15*time.Minute, a.reconcile)
		require.NoError(t, err)

		name := a.build().AWSName
		must(a.console.DeleteCluster(t.Context(), &ekssdk.DeleteClusterInput{Name: &name}))
		time.Sleep(time.Hour)
		require.ErrorIs(t, a.failure(a.reconcile), awserrors.Gone)
		assert.Empty(t, a.Writes())
	})
}

func TestDeletionProtectionKeepsTheNodesToo(t *testing.T) {
	inAccount(t, func(t *testing.T, a *account) {
		a.spec.Cluster.DeletionProtection = true
		a.build()
		require.ErrorIs(t, a.failure(a.delete), awserrors.Blocked)
		assert.Empty(t, a.Writes())
	})
}

func TestBadInputIsRefusedBeforeAnyWrite(t *testing.T) {
	inAccount(t, func(t *testing.T, a *account) {
		a.addAccess()
		a.build()
		good := a.spec
		for field, edit := range map[string]func(*eks.Spec){
			"cluster":                    func(s *eks.Spec) { s.Cluster = nil },
			"cluster.version":            func(s *eks.Spec) { s.Cluster.Version = "v1.34.1" },
			"cluster.awsName":            func(s *eks.Spec) { s.Cluster.AWSName = "other" },
			"cluster.role":               func(s *eks.Spec) { s.Cluster.Role = a.role("pods") },
			"cluster.ipv6":               func(s *eks.Spec) { s.Cluster.IPv6 = true },
			"cluster.serviceCIDR":        func(s *eks.Spec) { s.Cluster.ServiceCIDR = "192.168.0.0/16" },
			"cluster.subnets":            func(s *eks.Spec) { s.Cluster.Subnets = s.Cluster.Subnets[:1] },
			"cluster.publicCIDRs[0]":     func(s *eks.Spec) { s.Cluster.PublicCIDRs = []string{"10.0.0.0/8"} },
			"cluster.noPrivateEndpoint":  func(s *eks.Spec) { s.Cluster.NoPrivateEndpoint = true },
			"cluster.authenticationMode": func(s *eks.Spec) { s.Cluster.AuthenticationMode = eks.APIAndConfigMap },
			"nodeGroups[0].minSize":      func(s *eks.Spec) { s.NodeGroups[0].MinSize = 9 },
			"nodeGroups[0].size": func(s *eks.Spec) {
				s.NodeGroups[0].MinSize, s.NodeGroups[0].MaxSize, s.NodeGroups[0].Size = 0, 0, aws.Int32(20001)
			},
			"nodeGroups[0].types[1]":           func(s *eks.Spec) { s.NodeGroups[0].Types = []string{"t3.large", "t4g.large"} },
			"nodeGroups[0].rootVolume.sizeGiB": func(s *eks.Spec) { s.NodeGroups[0].RootVolume.SizeGiB = 1 },
			"nodeGroups[0].userData":           func(s *eks.Spec) { s.NodeGroups[0].UserData = "hunter2" },
			"nodeGroups[0].image.family":       func(s *eks.Spec) { s.NodeGroups[0].Image.Family = ami.UbuntuEKS },
			"nodeGroups[0].taints[0].effect":   func(s *eks.Spec) { s.NodeGroups[0].Taints = []eks.Taint{{Key: "a"}} },
			`nodeGroups[0].labels["k8s.io/a"]`: func(s *eks.Spec) { s.NodeGroups[0].Labels = map[string]string{"k8s.io/a": ""} },
			"addons[0].name":                   func(s *eks.Spec) { s.Addons[0].Name = "cordns" },
			"addons[0].version":                func(s *eks.Spec) { s.Addons[0].Version = "v9.9.9-eksbuild.1" },
			"accessEntries[0].principal":       func(s *eks.Spec) { s.AccessEntries[0].Principal = s.NodeGroups[0].Role },
			"accessEntries[0].groups[0]":       func(s *eks.Spec) { s.AccessEntries[0].Groups = []string{"system:masters"} },
			"podIdentities[0].namespace":       func(s *eks.Spec) { s.PodIdentities[0].Namespace = "Web" },
		} {
			a.spec = *good.DeepCopy()
			a.spec.Tags = map[string]string{"would": "be written"}
			edit(&a.spec)
			_, err := a.reconcile()
			assert.ErrorIs(t, err, awserrors.Invalid, field)
			assert.Equal(t, []string{field}, passtest.Fields(err))
		}
		assert.Empty(t, a.Writes())
	})
}

func TestAnAdoptedClusterMovesToAccessEntriesOneModeAtATime(t *testing.T) {
	inAccount(t, func(t *testing.T, a *account) {
		c := a.spec.Cluster
		time.Sleep(time.Minute) // EKS refuses a role that is new.
		made := must(a.console.CreateCluster(t.Context(), &ekssdk.CreateClusterInput{
			Name: aws.String("legacy"), Version: &c.Version, RoleArn: &c.Role.ID,
			ResourcesVpcConfig: &types.VpcConfigRequest{SubnetIds: []string{c.Subnets[0].ID, c.Subnets[1].ID}},
		})).Cluster
		time.Sleep(time.Hour)
		c.PublicCIDRs, c.NoPrivateEndpoint = []string{"0.0.0.0/0"}, true
		a.spec = eks.Spec{Cluster: c, Adopt: []scope.Adoption{{Kind: "eks-cluster", Name: "main", ID: *made.Arn}}}
		a.settle()
		assert.Equal(t, []string{"TagResource"}, a.written())

		a.spec.AccessEntries = []eks.AccessEntry{{Name: "admin", Principal: scope.Ref{ID: adminARN}}}
		assert.Equal(t, []string{"cluster.authenticationMode"}, passtest.Fields(a.failure(a.reconcile)))
		c.AuthenticationMode = eks.API
		assert.Equal(t, []string{"update eks-cluster-setting authenticationMode API"}, marked(a.plan()))
		a.ResetCalls()
		a.settle()
		assert.Equal(t, []string{"UpdateClusterConfig", "CreateAccessEntry", "UpdateClusterConfig"}, a.written())
	})
}

func TestAFailedUpgradeIsReportedAndSentAgainOnlyLater(t *testing.T) {
	inAccount(t, func(t *testing.T, a *account) {
		a.build()
		a.FailNextEKSUpdate("EniLimitReached")
		a.spec.Cluster.Version = "1.34"
		err := a.failure(a.reconcile)
		require.ErrorIs(t, err, awserrors.Stuck)
		assert.ErrorContains(t, err, "EniLimitReached")
		assert.Equal(t, []string{"UpdateClusterVersion"}, a.written())
		time.Sleep(2 * time.Hour)
		assert.Equal(t, "1.34", a.settle().Version)
	})
}
