package instance_test

import (
	"context"
	"errors"
	"sync"
	"testing"
	"time"

	"github.com/aws/aws-sdk-go-v2/service/ec2"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/awsinfra/awsinfra/ami"
	"github.com/awsinfra/awsinfra/awstest"
	awserrors "github.com/awsinfra/awsinfra/errors"
	"github.com/awsinfra/awsinfra/instance"
	"github.com/awsinfra/awsinfra/internal/test/passtest"
	"github.com/awsinfra/awsinfra/scope"
)

func eksMachine(name string) instance.Instance {
	in := machine(name)
	in.Image = ami.Selector{Family: ami.EKSAL2023, KubernetesVersion: "1.31"}
	return in
}

func TestStaleStatusAndLaggingReadsLaunchOnce(t *testing.T) {
	simulate(t, func(t *testing.T, w *world) {
		in := eksMachine("m")
		in.SecurityGroups = []scope.Ref{{Name: "web"}, {Name: "node"}, {ID: w.ids["web"]}}
		w.hideNextLaunch()
		first := w.once(in)
		time.Sleep(time.Second)
		w.restart(scope.Status{})
		second := w.once(in)

		id := w.only(awstest.KindInstance).ID
		assert.Equal(t, id, detailsOf(first, "m").ID)
		assert.Equal(t, id, detailsOf(second, "m").ID)
		image, err := ami.New(w.AdminConfig()).Resolve(w.ctx, ami.Selector{Parameter: eksParameter}, in.Type)
		require.NoError(t, err)
		assert.Equal(t, image.ID, detailsOf(second, "m").ImageID)

		w.ResetCalls()
		assert.Equal(t, id, w.settle(in))
		assert.Empty(t, w.Writes())
		w.deleteAll()
	})
}

func TestTwentyServicesLaunchOneInstance(t *testing.T) {
	for seed := range uint64(5) {
		simulate(t, func(t *testing.T, w *world) {
			w.SetLag(awstest.Lag{For: 2 * time.Minute})
			ids := make([]string, 20)
			var wg sync.WaitGroup
			for i := range ids {
				wg.Go(func() {
					time.Sleep(time.Duration(i/4) * time.Second)
					service := instance.New(w.Config())
					for range 100 {
						result, err := service.Reconcile(w.ctx, newStore("m"), specOf(eksMachine("m")))
						if ids[i] = detailsOf(result, "m").ID; !assert.NoError(t, err) || result.Ready {
							return
						}
						time.Sleep(result.RequeueAfter)
					}
					t.Error("never ready")
				})
			}
			wg.Wait()
			require.Greater(t, w.count("RunInstances"), 1, "the launches did not race")
			assert.Zero(t, w.count("TerminateInstances"))
			for _, id := range ids {
				assert.Equal(t, w.only(awstest.KindInstance).ID, id)
			}
		}, awstest.WithSeed(seed), awstest.WithLatency(50*time.Millisecond))
	}
}

func TestResendRepeatsTheRecordedSubnetAndImage(t *testing.T) {
	for name, effect := range map[string]awstest.Effect{
		"reply lost":   {LoseReply: true, Lag: awstest.Lag{For: 2 * time.Minute, Hidden: true}},
		"request lost": {LoseRequest: true},
	} {
		t.Run(name, func(t *testing.T) {
			simulate(t, func(t *testing.T, w *world) {
				in := eksMachine("m")
				w.sendUnanswered(in, effect)
				w.restart(w.status())
				in.Subnet.Name, in.Image.KubernetesVersion = "b", "1.32"

				result := w.once(in)
				sent := w.launches()
				assert.Equal(t, sent[0], sent[len(sent)-1])
				assert.Equal(t, w.only(awstest.KindInstance).ID, detailsOf(result, "m").ID)

				_, err := passtest.Run(t, w.pass(in))
				assert.ErrorContains(t, err, "subnet: is "+w.ids["a"])
				assert.ErrorContains(t, err, "image: has changed")
			})
		})
	}
}

func TestLostRequestThatCannotBeRepeatedIsWaitedOut(t *testing.T) {
	for name, edit := range map[string]func(*world, *instance.Instance){
		"another architecture": func(_ *world, in *instance.Instance) { in.Type = "t4g.large" },
		"a type that the zone lacks": func(w *world, in *instance.Instance) {
			w.AddInstanceType(awstest.InstanceType{Name: "x9.large", Zones: []string{"us-east-1b"}})
			in.Type, in.Subnet.Name = "x9.large", "b"
		},
		"a private address of another subnet": func(_ *world, in *instance.Instance) { in.Subnet.Name, in.PrivateIP = "b", "10.0.64.9" },
	} {
		t.Run(name, func(t *testing.T) {
			simulate(t, func(t *testing.T, w *world) {
				in, start := eksMachine("m"), time.Now()
				w.sendUnanswered(in, awstest.Effect{LoseRequest: true})
				edit(w, &in)
				result := passtest.Settle(t, w.pass(in))
				assert.Empty(t, result.Plan.Drift)
				assert.Greater(t, time.Since(start), window)
				assert.Len(t, w.live(), 1)
			})
		})
	}
}

func TestMismatchLooksForTheFirstInstance(t *testing.T) {
	for name, edit := range map[string]func(*world, *instance.Instance){
		"type":      func(_ *world, in *instance.Instance) { in.Type = "m5.large" },
		"image":     func(w *world, _ *instance.Instance) { w.SetParameter(eksParameter, awstest.ImageAMD64) },
		"user data": func(_ *world, in *instance.Instance) { in.UserData = "other" },
	} {
		t.Run(name, func(t *testing.T) {
			simulate(t, func(t *testing.T, w *world) {
				in := eksMachine("m")
				w.sendUnanswered(in, awstest.Effect{LoseReply: true, Lag: awstest.Lag{For: 4 * time.Minute, Hidden: true}})
				first := w.only(awstest.KindInstance).ID
				w.restart(scope.Status{})
				edit(w, &in)

				assert.Contains(t, notes(w.once(in).Waits), "an earlier launch has used its token")
				result, err := passtest.Run(t, w.pass(in))
				assert.Equal(t, name == "type", !result.Ready, err)
				assert.Equal(t, first, detailsOf(result, "m").ID)
				assert.Equal(t, []string{first}, w.live())
				for _, sent := range w.launches() {
					assert.Equal(t, w.launches()[0].ClientToken, sent.ClientToken)
				}
			})
		})
	}
}

func TestTokenBoundByAFailedLaunchMovesOnAfterTheWindow(t *testing.T) {
	simulate(t, func(t *testing.T, w *world) {
		in := machine("m")
		in.UID = "u1"
		w.ExhaustCapacity("us-east-1a", in.Type)
		result, err := w.pass(in)()
		require.ErrorIs(t, err, awserrors.Capacity)
		assert.Positive(t, result.RequeueAfter)
		assert.Equal(t, 1, w.count("RunInstances"), "the SDK must not retry a capacity error")
		require.Len(t, result.Status.Resources, 1)
		assert.Equal(t, "clock", result.Status.Resources[0].Kind)

		in.Type = "m5.large"
		start := time.Now()
		w.settle(in)
		assert.Greater(t, time.Since(start), window)
		assert.Equal(t, "m5.large", w.only(awstest.KindInstance).Config["type"])
	})
}

// launchInTwoZones launches a machine twice, as a change of zone does while a launch is unrecorded.
func launchInTwoZones(w *world) (in instance.Instance, older, newer string) {
	in = machine("m")
	w.hideNextLaunch()
	older = detailsOf(w.once(in), "m").ID
	time.Sleep(time.Second)
	w.restart(scope.Status{})
	in.Subnet.Name = "b"
	newer = detailsOf(w.once(in), "m").ID
	time.Sleep(3 * time.Minute)
	require.Len(w.t, w.live(), 2)
	return in, older, newer
}

func TestDuplicateIsTerminated(t *testing.T) {
	t.Run("the recorded one survives", func(t *testing.T) {
		simulate(t, func(t *testing.T, w *world) {
			in, _, newer := launchInTwoZones(w)
			assert.Equal(t, newer, w.settle(in))
			assert.Equal(t, []string{newer}, w.live())
		})
	})
	t.Run("else the oldest", func(t *testing.T) {
		simulate(t, func(t *testing.T, w *world) {
			in, older, _ := launchInTwoZones(w)
			w.restart(scope.Status{})
			result, err := passtest.Persist(window, w.pass(in))
			assert.Equal(t, []string{"instances[0].subnet"}, passtest.Fields(err))
			assert.Equal(t, older, detailsOf(result, "m").ID)
			assert.Equal(t, []string{older}, w.live())
		})
	})
	t.Run("delete removes both", func(t *testing.T) {
		simulate(t, func(_ *testing.T, w *world) {
			launchInTwoZones(w)
			w.deleteAll()
		})
	})
}

type unsavable struct{ scope.Scope }

func (unsavable) Save(context.Context, scope.Status) error { return errors.New("disk full") }

func TestErrorAfterLaunchStillReturnsTheID(t *testing.T) {
	t.Run("reads fail", func(t *testing.T) {
		simulate(t, func(t *testing.T, w *world) {
			w.once(machine("m"))
			for _, action := range []string{"DescribeInstances", "DescribeSubnets", "DescribeSecurityGroups"} {
				stop := w.Inject(awstest.Fault{Action: action, Count: awstest.Always, Effect: awstest.Effect{Code: "InternalError"}})
				result, err := w.pass(machine("m"))()
				require.ErrorContains(t, err, action)
				assert.Equal(t, w.live(), []string{detailsOf(result, "m").ID})
				stop()
			}
		})
	})
	t.Run("saves fail, and then reads too", func(t *testing.T) {
		simulate(t, func(t *testing.T, w *world) {
			result, err := w.service.Reconcile(w.ctx, unsavable{w.scope}, specOf(machine("m")))
			require.ErrorIs(t, err, awserrors.Unsaved)
			assert.Equal(t, w.live(), []string{detailsOf(result, "m").ID})

			w.Inject(awstest.Fault{Action: "DescribeInstances", Count: awstest.Always, Effect: awstest.Effect{Code: "InternalError"}})
			result, err = w.service.Reconcile(w.ctx, unsavable{w.scope}, specOf(machine("m")))
			require.Error(t, err)
			assert.Equal(t, w.live(), []string{detailsOf(result, "m").ID})
		})
	})
}

func TestRefusalsAreToldApart(t *testing.T) {
	t.Run("quota", func(t *testing.T) {
		simulate(t, func(t *testing.T, w *world) {
			w.SetQuotas(awstest.Quotas{VCPUs: 1})
			_, err := w.pass(machine("m"))()
			require.ErrorIs(t, err, awserrors.Quota)
		})
	})
	t.Run("a new profile is waited for, however long the machine has waited before", func(t *testing.T) {
		simulate(t, func(t *testing.T, w *world) {
			in := machine("m")
			in.InstanceProfile, in.Subnet.Name = "nodes", "later"
			w.once(in)
			time.Sleep(2 * window)
			w.AddInstanceProfile("nodes", time.Minute)
			in.Subnet.Name = "a"
			assert.Contains(t, notes(w.once(in).Waits), "Invalid IAM Instance Profile")
			assert.Empty(t, passtest.Settle(t, w.pass(in)).Plan.Drift)
		})
	})
	t.Run("a misspelt profile is invalid after the window", func(t *testing.T) {
		simulate(t, func(t *testing.T, w *world) {
			in := machine("m")
			in.InstanceProfile = "ndoes"
			_, err := passtest.Run(t, w.pass(in))
			require.ErrorIs(t, err, awserrors.Invalid)
			require.ErrorContains(t, err, "instances[0].instanceProfile")
		})
	})
	t.Run("a group that EC2 does not know everywhere yet", func(t *testing.T) {
		simulate(t, func(t *testing.T, w *world) {
			w.Inject(awstest.Fault{Action: "RunInstances", Count: 2, Effect: awstest.Effect{Code: "InvalidGroup.NotFound"}})
			assert.Equal(t, w.settle(machine("m")), w.only(awstest.KindInstance).ID)
		})
	})
}

func TestSpecThatCannotBeMetChangesNothing(t *testing.T) {
	for want, edit := range map[string]func(*world, *instance.Instance){
		`instances[1].type: x9.large is not offered in us-east-1a, the zone of subnet a; it is offered in ["us-east-1b" "us-east-1c"]`: func(w *world, in *instance.Instance) {
			w.AddInstanceType(awstest.InstanceType{Name: "x9.large", Zones: []string{"us-east-1c", "us-east-1b"}})
			in.Type = "x9.large"
		},
		"instances[1].type: ec2:DescribeInstanceTypes: InvalidInstanceType": func(_ *world, in *instance.Instance) { in.Type = "z1.huge" },
		"instances[1].image.id: image " + awstest.ImageAMD64:                func(_ *world, in *instance.Instance) { in.Type = "t4g.large" },
		"instances[1].rootVolume.sizeGiB: 4 is less than the 8 GiB":         func(_ *world, in *instance.Instance) { in.RootVolume.SizeGiB = 4 },
		"instances[1].volumes[0].device: /dev/xvda is the root": func(_ *world, in *instance.Instance) {
			in.Volumes = []instance.Volume{{Device: "/dev/xvda", SizeGiB: 10}}
		},
		"instances[1].securityGroups[0]: sg-": func(w *world, in *instance.Instance) {
			_, subnets, err := w.AddSharedVPC(awstest.SharedVPC{
				OwnerID: "210987654321", CIDR: "10.9.0.0/16", Subnets: []awstest.SharedSubnet{{Zone: "us-east-1a", CIDR: "10.9.0.0/24"}},
			})
			require.NoError(w.t, err)
			in.Subnet, in.SecurityGroups = scope.Ref{ID: subnets[0]}, []scope.Ref{{ID: w.ids["web"]}}
		},
	} {
		simulate(t, func(t *testing.T, w *world) {
			in := machine("bad")
			edit(w, &in)
			_, err := w.pass(machine("good"), in)()
			require.ErrorContains(t, err, want)
			assert.True(t, awserrors.Permanent(err))
			assert.Empty(t, w.Writes())
		})
	}
}

func TestMachineIsNotReplacedWhenItsImageLookupChanges(t *testing.T) {
	simulate(t, func(t *testing.T, w *world) {
		w.settle(eksMachine("m"), eksMachine("n"))
		for _, action := range []string{"GetParameter", "DescribeImages", "DescribeInstanceTypes", "DescribeInstanceTypeOfferings"} {
			assert.Equal(t, 1, w.count(action), action)
		}
		w.SetParameter(eksParameter, "")
		w.restart(scope.Status{})
		w.ResetCalls()
		result := w.once(eksMachine("m"), eksMachine("n"))
		assert.True(t, result.Ready)
		assert.Empty(t, result.Plan.Drift)
		assert.Len(t, w.Calls(), 3, "instances, subnets and groups")
	})
}

func TestDeprecatedImageLaunchesByID(t *testing.T) {
	simulate(t, func(t *testing.T, w *world) {
		in := machine("m")
		in.Image.ID = w.AddImage(awstest.Image{Name: "old", OwnerID: "210987654321", Deprecated: true, RootDevice: "/dev/sda1", RootGiB: 30})
		w.settle(in)
		root := w.only(awstest.KindVolume).Config
		assert.Equal(t, []string{"/dev/sda1", "30", "gp3", "true"}, []string{root["device"], root["size"], root["type"], root["encrypted"]})
	})
}

func TestStoppedMachineIsReportedAndLeft(t *testing.T) {
	simulate(t, func(t *testing.T, w *world) {
		id := w.settle(machine("m"))
		_, err := w.admin.StopInstances(w.ctx, &ec2.StopInstancesInput{InstanceIds: []string{id}})
		require.NoError(t, err)
		time.Sleep(window)
		w.ResetCalls()
		result := w.once(machine("m"))
		assert.True(t, result.Ready)
		assert.Contains(t, notes(result.Plan.Drift), "is stopped")
		assert.Equal(t, instance.Stopped, detailsOf(result, "m").State)
		assert.Equal(t, "Client.UserInitiatedShutdown", detailsOf(result, "m").ReasonCode)
		assert.Empty(t, w.Writes())
		w.deleteAll()
	})
}
