package instance_test

import (
	"fmt"
	"slices"
	"testing"
	"time"

	"github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/service/ec2"
	"github.com/aws/aws-sdk-go-v2/service/ec2/types"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/awsinfra/awsinfra/ami"
	"github.com/awsinfra/awsinfra/awstest"
	awserrors "github.com/awsinfra/awsinfra/errors"
	"github.com/awsinfra/awsinfra/instance"
	"github.com/awsinfra/awsinfra/internal/awsapi"
	"github.com/awsinfra/awsinfra/internal/engine"
	"github.com/awsinfra/awsinfra/internal/test/passtest"
	"github.com/awsinfra/awsinfra/plan"
	"github.com/awsinfra/awsinfra/scope"
)

func TestEverySettingReachesAWS(t *testing.T) {
	simulate(t, func(t *testing.T, w *world) {
		_, err := w.admin.AssociateVpcCidrBlock(w.ctx, &ec2.AssociateVpcCidrBlockInput{VpcId: &w.vpc, AmazonProvidedIpv6CidrBlock: aws.Bool(true)})
		require.NoError(t, err)
		time.Sleep(time.Minute)
		vpcs, err := w.admin.DescribeVpcs(w.ctx, &ec2.DescribeVpcsInput{})
		require.NoError(t, err)
		block := *vpcs.Vpcs[0].Ipv6CidrBlockAssociationSet[0].Ipv6CidrBlock
		_, err = w.admin.AssociateSubnetCidrBlock(w.ctx, &ec2.AssociateSubnetCidrBlockInput{
			SubnetId: aws.String(w.ids["a"]), Ipv6CidrBlock: aws.String(block[:len(block)-2] + "64"),
		})
		require.NoError(t, err)
		time.Sleep(time.Minute)
		w.AddKeyPair("ops")
		w.AddPlacementGroup("rack")

		in := instance.Instance{
			Name: "m", Type: "m6g.large", Image: ami.Selector{Family: ami.Bottlerocket, KubernetesVersion: "v1.31.4"},
			Subnet: scope.Ref{ID: w.ids["a"]}, InstanceProfile: w.AddInstanceProfile("nodes", 0), KeyName: "ops", UserData: "hello",
			RootVolume: instance.Volume{SizeGiB: 4, IOPS: 4000, Throughput: 250},
			Volumes:    []instance.Volume{{Device: "/dev/sdf", SizeGiB: 100, Type: "io2", IOPS: 500, KMSKey: "alias/data"}},
			PublicIP:   true, PrivateIP: "10.0.0.10", IPv6AddressCount: 2, PrimaryIPv6: true,
			PrivateDNS: instance.PrivateDNS{HostnameType: "resource-name", ARecord: true},
			Metadata:   instance.Metadata{HopLimit: 2, IPv6: true, Tags: true},
			Placement:  instance.Placement{Group: "rack", Partition: 2, Tenancy: "dedicated"},
			Tags:       map[string]string{"team": "a"},
		}
		in.CapacityReservation.ID = w.AddCapacityReservation(awstest.CapacityReservation{InstanceType: in.Type, Zone: "us-east-1a"})
		result := passtest.Settle(t, w.pass(in))
		assert.Empty(t, result.Plan.Drift)

		got := w.only(awstest.KindInstance)
		assert.Subset(t, got.Config, map[string]string{
			"type": in.Type, "keyPair": "ops", "profile": in.InstanceProfile, "placementGroup": "rack", "tenancy": "dedicated",
			"capacityReservation": in.CapacityReservation.ID, "metadataTokens": "required", "metadataHopLimit": "2",
			"metadataIPv6": "enabled", "metadataTags": "enabled",
		})
		var volumes []string
		for _, r := range w.Resources(awstest.KindVolume) {
			c := r.Config
			volumes = append(volumes, fmt.Sprintln(c["device"], c["size"], c["type"], c["iops"], c["encrypted"], c["key"]))
		}
		assert.ElementsMatch(t, []string{"/dev/xvda 4 gp3 4000 true \n", "/dev/xvdb 20 gp3 3000 true \n", "/dev/sdf 100 io2 500 true alias/data\n"}, volumes)
		for _, r := range w.Resources(awstest.KindVolume, awstest.KindNetworkInterface) {
			assert.Equal(t, got.Tags, r.Tags)
		}

		details := detailsOf(result, "m")
		assert.Len(t, details.IPv6Addresses, 2)
		assert.Equal(t, instance.InstanceOutput{
			ID: got.ID, State: instance.Running, ProviderID: "aws:///us-east-1a/" + got.ID, ImageID: got.Config["image"],
			Zone: "us-east-1a", VPCID: w.vpc, SubnetID: w.ids["a"], PrivateIP: "10.0.0.10", PublicIP: got.Generated["publicIP"],
			IPv6Addresses: details.IPv6Addresses, PrivateDNSName: got.ID + ".ec2.internal",
		}, details)
		w.deleteAll()
	})
}

func TestSpotRequestIsOneTimeAndTagged(t *testing.T) {
	simulate(t, func(t *testing.T, w *world) {
		in := machine("m")
		in.Market, in.SpotMaxPrice = instance.Spot, "0.05"
		assert.Empty(t, passtest.Settle(t, w.pass(in)).Plan.Drift)
		assert.Subset(t, w.only(awstest.KindInstance).Config, map[string]string{"spot": "one-time", "spotMaxPrice": "0.05"})
		assert.True(t, slices.ContainsFunc(w.launches()[0].TagSpecifications, func(s types.TagSpecification) bool {
			return s.ResourceType == types.ResourceTypeSpotInstancesRequest
		}))
	})
}

func TestOnlyOurInterfaceChanges(t *testing.T) {
	simulate(t, func(t *testing.T, w *world) {
		in := machine("m")
		id := w.settle(in)
		primary := w.only(awstest.KindNetworkInterface).ID
		cni, err := w.admin.CreateNetworkInterface(w.ctx, &ec2.CreateNetworkInterfaceInput{SubnetId: aws.String(w.ids["a"]), Groups: []string{w.ids["db"]}})
		require.NoError(t, err)
		_, err = w.admin.AttachNetworkInterface(w.ctx, &ec2.AttachNetworkInterfaceInput{
			InstanceId: &id, NetworkInterfaceId: cni.NetworkInterface.NetworkInterfaceId, DeviceIndex: aws.Int32(1),
		})
		require.NoError(t, err)

		in.SecurityGroups, in.Tags = []scope.Ref{{ID: w.ids["web"]}}, map[string]string{"team": "a"}
		w.ResetCalls()
		w.settle(in)
		assert.Len(t, w.Writes(), 2)
		for _, eni := range w.Resources(awstest.KindNetworkInterface) {
			ours := eni.ID == primary
			for group, want := range map[string]bool{"web": ours, "db": !ours, "node": false} {
				_, has := eni.Config["group "+w.ids[group]]
				assert.Equal(t, want, has, group)
			}
			assert.Equal(t, ours, eni.Tags["team"] == "a")
		}
	})
}

func TestDroppedTagGoesAndAnotherToolsStays(t *testing.T) {
	simulate(t, func(t *testing.T, w *world) {
		in := machine("m")
		in.Tags, in.Volumes = map[string]string{"team": "a"}, []instance.Volume{{Device: "/dev/sdf", SizeGiB: 1}}
		id := w.settle(in)
		_, err := w.admin.CreateTags(w.ctx, &ec2.CreateTagsInput{Resources: []string{id}, Tags: []types.Tag{{Key: aws.String("cost-centre"), Value: aws.String("7")}}})
		require.NoError(t, err)
		w.restart(scope.Status{})
		in.Tags = nil
		w.settle(in)
		assert.Contains(t, w.only(awstest.KindInstance).Tags, "cost-centre")
		for _, r := range w.Resources(awstest.KindInstance, awstest.KindVolume, awstest.KindNetworkInterface) {
			assert.NotContains(t, r.Tags, "team", r.Kind)
		}
	})
}

func TestMetadataTagsAndKeysThatTheyForbidSwapInOneEdit(t *testing.T) {
	simulate(t, func(t *testing.T, w *world) {
		slashed, served := machine("m"), machine("m")
		slashed.Tags = map[string]string{"kubernetes.io/cluster/demo": "owned"}
		served.Metadata.Tags = true
		for _, in := range []instance.Instance{slashed, served, slashed} {
			w.settle(in)
		}
		for _, call := range w.Writes() {
			assert.Empty(t, call.ErrorCode, call)
		}
		assert.Equal(t, "disabled", w.only(awstest.KindInstance).Config["metadataTags"])
	})
}

func TestClashOfMetadataTagsAndAKeyIsInvalidOnlyOnceLagCannotExplainIt(t *testing.T) {
	simulate(t, func(t *testing.T, w *world) {
		slashed, served := machine("m"), machine("m")
		slashed.Tags = map[string]string{"a/b": "c"}
		served.Metadata.Tags = true
		id := w.settle(machine("m"))
		w.SetLag(awstest.Lag{For: time.Minute, Hidden: true})
		w.once(served)
		assert.Contains(t, notes(w.once(slashed).Waits), "is not a valid tag key")
		time.Sleep(time.Minute)
		w.SetLag(awstest.Lag{})
		w.settle(machine("m"))

		_, err := w.admin.CreateTags(w.ctx, &ec2.CreateTagsInput{Resources: []string{id}, Tags: []types.Tag{{Key: aws.String("x/y"), Value: aws.String("")}}})
		require.NoError(t, err)
		assert.Contains(t, notes(w.once(served).Waits), "is not a valid tag key")
		_, err = passtest.Run(t, w.pass(served))
		require.ErrorIs(t, err, awserrors.Invalid)
	})
}

func TestUnlistedMachineIsDriftUntilPruned(t *testing.T) {
	simulate(t, func(t *testing.T, w *world) {
		kept := w.settle(machine("kept"), machine("dropped"))
		result := w.once(machine("kept"))
		assert.True(t, result.Ready)
		assert.Contains(t, notes(result.Plan.Drift), "dropped: is not in the spec")
		assert.Len(t, instance.Outputs(result.Status).Instances, 2)

		result = passtest.Settle(t, w.passOf(instance.Spec{Instances: []instance.Instance{machine("kept")}, Prune: true}))
		assert.Equal(t, []string{kept}, w.live())
		assert.Len(t, instance.Outputs(result.Status).Instances, 1)
	})
}

func TestRemovalWaitsForALaunchThatReadsHide(t *testing.T) {
	for name, remove := range map[string]func(*world) passtest.Pass{
		"delete": func(w *world) passtest.Pass { return w.deletePass },
		"prune":  func(w *world) passtest.Pass { return w.passOf(instance.Spec{Prune: true}) },
	} {
		t.Run(name, func(t *testing.T) {
			simulate(t, func(t *testing.T, w *world) {
				in := machine("m")
				in.UID = "first"
				w.settle(in)
				in.UID = "second" // The visible first must not pass for the outcome of this launch.
				w.sendUnanswered(in, awstest.Effect{LoseReply: true, Lag: awstest.Lag{For: 4 * time.Minute, Hidden: true}})
				w.restart(w.status())
				result := passtest.Ready(t, remove(w))
				assert.Empty(t, w.live())
				assert.Empty(t, result.Status.Resources)
			})
		})
	}
}

func TestStaleReadOfADeletedMachineIsNotAdopted(t *testing.T) {
	simulate(t, func(t *testing.T, w *world) {
		first := w.settle(machine("m"))
		w.Inject(awstest.Fault{Action: "TerminateInstances", Effect: awstest.Effect{Lag: awstest.Lag{For: 4 * time.Minute, Hidden: true}}})
		_, err := w.deletePass()
		require.NoError(t, err)
		assert.NotEqual(t, first, w.settle(machine("m")))
		assert.Equal(t, 1, w.count("TerminateInstances"))
	})
}

func TestTerminationProtectionBlocksOnlyItsMachine(t *testing.T) {
	simulate(t, func(t *testing.T, w *world) {
		id := w.settle(machine("protected"), machine("other"))
		protect := func(on bool) {
			_, err := w.admin.ModifyInstanceAttribute(w.ctx, &ec2.ModifyInstanceAttributeInput{
				InstanceId: &id, DisableApiTermination: &types.AttributeBooleanValue{Value: &on},
			})
			require.NoError(t, err)
		}
		protect(true)
		result, err := w.deletePass()
		require.ErrorIs(t, err, awserrors.Blocked)
		require.ErrorContains(t, err, "instance protected: "+id+" has termination protection")
		assert.Equal(t, id, detailsOf(result, "protected").ID)
		time.Sleep(window)
		assert.Equal(t, []string{id}, w.live())

		protect(false)
		w.deleteAll()
	})
}

func TestDeletingOnePartLeavesAllElse(t *testing.T) {
	simulate(t, func(t *testing.T, w *world) {
		reconcile := func(sc scope.Scope) {
			passtest.Settle(t, func() (plan.Result, error) { return w.service.Reconcile(w.ctx, sc, specOf(machine("m"))) })
		}
		reconcile(newStore(""))
		reconcile(newStore("node-10"))
		namesake := machine("m")
		namesake.Subnet, namesake.SecurityGroups = scope.Ref{ID: w.ids["a"]}, nil
		passtest.Settle(t, func() (plan.Result, error) {
			return w.service.Reconcile(w.ctx, scope.NewMemory(scope.Owner{Namespace: "other", Name: "demo", Part: "node-1"}), specOf(namesake))
		})
		before := w.Resources()
		reconcile(newStore("node-1"))

		w.service, w.scope = instance.New(w.Config()), newStore("node-1")
		planned, err := w.service.PlanDelete(w.ctx, w.scope, instance.DeleteOptions{})
		require.NoError(t, err)
		assert.Equal(t, []string{"delete instance m"}, passtest.Summary(planned.Changes))
		passtest.Ready(t, w.deletePass)
		assert.Equal(t, before, w.Resources())

		job := engine.Deleting(engine.ComponentOf(w.service))
		job.Spanning = true
		runtime := engine.New[instance.Option](w.Config(), nil)
		passtest.Ready(t, func() (plan.Result, error) { return runtime.Run(w.ctx, newStore(""), job) })
		assert.Equal(t, "other/demo", w.only(awstest.KindInstance).Tags["awsinfra:owner"])
	})
}

func TestAnotherAccountIsAConflict(t *testing.T) {
	simulate(t, func(t *testing.T, w *world) {
		in := machine("m")
		in.Subnet, in.SecurityGroups = scope.Ref{ID: w.ids["a"]}, nil
		w.settle(in)
		w.service = instance.New(awstest.New(awstest.WithAccount("210987654321")).Config())
		_, err := w.deletePass()
		require.ErrorIs(t, err, awserrors.Conflict)
	})
}

func TestLifecycleNeedsExactlyItsActions(t *testing.T) {
	simulate(t, func(t *testing.T, w *world) {
		in := eksMachine("m")
		in.InstanceProfile, in.Tags = w.AddInstanceProfile("nodes", 0), map[string]string{"team": "a"}
		actions := func(spec instance.Spec) []string { return awsapi.Actions(engine.ComponentOf(w.service).Calls(spec)) }
		allowed := actions(specOf(in))
		w.AllowOnly(allowed...)
		w.settle(in)
		in.SecurityGroups, in.Tags, in.Metadata.HopLimit = []scope.Ref{{Name: "web"}}, nil, 2
		in.RootVolume.SizeGiB = 100
		for _, name := range []string{w.AddInstanceProfile("others", 0), "", "nodes"} {
			in.InstanceProfile = name
			w.settle(in)
		}
		w.deleteAll()

		used := []string{ // EC2 makes these in the caller's name.
			"iam:PassRole", "kms:CreateGrant", "kms:Decrypt", "kms:DescribeKey", "kms:GenerateDataKeyWithoutPlaintext", "kms:ReEncryptFrom", "kms:ReEncryptTo",
		}
		for _, call := range w.Calls() {
			if action := string(call.Service) + ":" + call.Action; call.Service != awstest.STS && !slices.Contains(used, action) {
				used = append(used, action)
			}
		}
		assert.ElementsMatch(t, allowed, used)
		assert.Equal(t, []string{"ec2:DescribeInstances"}, actions(instance.Spec{}))
		in.RootVolume.KMSKey = "alias/disks"
		assert.Contains(t, actions(specOf(in)), "kms:CreateGrant")
	})
}

func TestPlanAndObserveWriteNothing(t *testing.T) {
	simulate(t, func(t *testing.T, w *world) {
		spec := specOf(eksMachine("m"))
		planned, err := w.service.Plan(w.ctx, w.scope, spec)
		require.NoError(t, err)
		observed, err := w.service.Observe(w.ctx, w.scope, spec)
		require.NoError(t, err)
		diffed, err := instance.Diff(spec, observed)
		require.NoError(t, err)
		assert.Equal(t, planned, diffed)
		assert.Empty(t, w.Writes())
		assert.Zero(t, w.scope.saves.Load())
		assert.Equal(t, planned, w.once(spec.Instances...).Plan)
	}, awstest.WithPageSize(1))
}
