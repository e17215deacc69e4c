package instance_test

import (
	"context"
	"reflect"
	"slices"
	"strconv"
	"testing"
	"time"

	awsmiddleware "github.com/aws/aws-sdk-go-v2/aws/middleware"
	"github.com/aws/smithy-go/middleware"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"pgregory.net/rapid"

	"github.com/awsinfra/awsinfra/ami"
	"github.com/awsinfra/awsinfra/awstest"
	awserrors "github.com/awsinfra/awsinfra/errors"
	"github.com/awsinfra/awsinfra/instance"
	"github.com/awsinfra/awsinfra/internal/test/passtest"
	"github.com/awsinfra/awsinfra/plan"
	"github.com/awsinfra/awsinfra/scope"
)

func oneOf[T any](t *rapid.T, label string, values ...T) T {
	return rapid.SampledFrom(values).Draw(t, label)
}

func randomTags(t *rapid.T, keys ...string) map[string]string {
	return rapid.MapOf(rapid.SampledFrom(keys), rapid.SampledFrom([]string{"", "x", `a*?\ "é"`})).Draw(t, "tags")
}

func randomSpec(t *rapid.T, w *world) instance.Spec {
	ref := func(names ...string) *rapid.Generator[scope.Ref] {
		return rapid.Custom(func(t *rapid.T) scope.Ref {
			name := oneOf(t, "name", names...)
			return oneOf(t, "ref", scope.Ref{Name: name}, scope.Ref{ID: w.ids[name]})
		})
	}
	spec := instance.Spec{Prune: true, Tags: randomTags(t, "team", "Name")}
	for _, name := range rapid.SliceOfDistinct(rapid.SampledFrom([]string{"x", "y", "z"}), rapid.ID).Draw(t, "names") {
		in := instance.Instance{
			Name: name, Type: oneOf(t, "type", "t3.large", "t2.micro", "m7g.large"),
			Image:  oneOf(t, "image", eksMachine("").Image, ami.Selector{Family: ami.Flatcar}, ami.Selector{Family: ami.Ubuntu}),
			Subnet: ref("a", "b", "c").Draw(t, "subnet"), SecurityGroups: rapid.SliceOfN(ref("node", "web", "db"), 0, 4).Draw(t, "groups"),
			UserData: oneOf[instance.UserData](t, "user data", "", "one", "two"), CompressUserData: rapid.Bool().Draw(t, "compress"),
			RootVolume: oneOf(t, "root", instance.Volume{}, instance.Volume{SizeGiB: 50, Type: "gp2", Unencrypted: true}),
			Volumes:    oneOf(t, "volumes", nil, []instance.Volume{{Device: "/dev/sdf", SizeGiB: 5}}),
			PublicIP:   rapid.Bool().Draw(t, "public"), Market: oneOf(t, "market", "", instance.OnDemand, instance.Spot),
			Metadata: rapid.Make[instance.Metadata]().Draw(t, "metadata"), Tags: randomTags(t, "team", "role"),
		}
		in.Metadata.HopLimit = rapid.Int32Range(0, 3).Draw(t, "hops")
		if !in.Metadata.Tags && rapid.Bool().Draw(t, "slash") {
			in.Tags["kubernetes.io/cluster/demo"] = "owned"
		}
		spec.Instances = append(spec.Instances, in)
	}
	return spec
}

// keepFixed takes from an earlier spec what only another instance could change.
func keepFixed(in *instance.Instance, earlier instance.Spec) {
	for _, old := range earlier.Instances {
		if old.Name == in.Name {
			in.Type, in.Image, in.Subnet, in.Market, in.Volumes = old.Type, old.Image, old.Subnet, old.Market, old.Volumes
			in.RootVolume.SizeGiB, in.RootVolume.Unencrypted = max(in.RootVolume.SizeGiB, old.RootVolume.SizeGiB), old.RootVolume.Unencrypted
		}
	}
}

func TestRandomSpecsAndEditsSettle(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		rapid.SyncTest(t, func(t *rapid.T) {
			w := newWorld(t, awstest.WithSeed(rapid.Uint64().Draw(t, "seed")), awstest.WithPageSize(oneOf(t, "page", 1000, 2)),
				awstest.WithTokenRules(rapid.Make[awstest.TokenRules]().Draw(t, "tokens")))
			lag := oneOf(t, "lag", 0, time.Minute)
			w.SetLag(awstest.Lag{For: lag})
			var before instance.Output
			var earlierSpec instance.Spec
			for edit := range rapid.IntRange(1, 4).Draw(t, "edits") {
				spec := randomSpec(t, w)
				for i := range spec.Instances {
					keepFixed(&spec.Instances[i], earlierSpec)
				}
				earlierSpec = spec
				original := spec.DeepCopy()
				if action := oneOf(t, "lost reply", "", "RunInstances", "TerminateInstances", "CreateTags"); action != "" {
					w.Inject(awstest.Fault{Action: action, Effect: awstest.Effect{LoseReply: true}})
				}
				passtest.Ready(t, w.passOf(spec))
				time.Sleep(2*lag + time.Minute)
				status := passtest.Ready(t, w.passOf(spec)).Status
				time.Sleep(2 * lag)

				w.restart(oneOf(t, "status", status, scope.Status{}))
				w.ResetCalls()
				result, err := w.passOf(spec)()
				require.NoError(t, err)
				require.True(t, result.Ready)
				require.Empty(t, w.Writes())
				require.Equal(t, status, result.Status)
				require.Equal(t, *original, spec)
				if edit == 0 {
					require.Empty(t, result.Plan.Drift)
				}

				after := instance.Outputs(status)
				require.Len(t, w.live(), len(spec.Instances))
				for _, in := range spec.Instances {
					if earlier, ok := before.Instances[in.Name]; ok {
						require.Equal(t, earlier.ID, after.Instances[in.Name].ID, "an edit replaced a machine")
					}
					requireInPlaceSettings(w, spec, in, after.Instances[in.Name].ID)
				}
				before = after
			}
			w.deleteAll()
		})
	})
}

func requireInPlaceSettings(w *world, spec instance.Spec, in instance.Instance, id string) {
	all := w.Resources(awstest.KindInstance)
	got := all[slices.IndexFunc(all, func(r awstest.Resource) bool { return r.ID == id })]
	if !in.Metadata.Disabled { // AWS takes no other option beside that.
		require.Equal(w.t, strconv.Itoa(int(max(in.Metadata.HopLimit, 1))), got.Config["metadataHopLimit"])
		require.Equal(w.t, in.Metadata.AllowIMDSv1, got.Config["metadataTokens"] == "optional")
	}
	require.Equal(w.t, in.PublicIP, got.Generated["publicIP"] != "")
	require.Equal(w.t, in.Metadata.Disabled, got.Config["metadataEndpoint"] == "disabled")
	for _, key := range []string{"team", "role", "kubernetes.io/cluster/demo"} {
		want, wanted := in.Tags[key]
		if !wanted {
			want, wanted = spec.Tags[key]
		}
		value, has := got.Tags[key]
		require.True(w.t, has == wanted && value == want, "tag %s is %q", key, value)
	}
	for _, name := range []string{"node", "web", "db"} {
		_, has := got.Config["group "+w.ids[name]]
		wanted := slices.Contains(in.SecurityGroups, scope.Ref{Name: name}) || slices.Contains(in.SecurityGroups, scope.Ref{ID: w.ids[name]})
		require.True(w.t, has == wanted, "group %s", name)
	}
}

// eachMember calls visit with the path of each member of v that is set.
func eachMember(v reflect.Value, path string, visit func(path string, member reflect.Value)) {
	switch v.Kind() {
	case reflect.Pointer:
		if !v.IsNil() {
			eachMember(v.Elem(), path, visit)
		}
	case reflect.Slice:
		for i := range v.Len() {
			eachMember(v.Index(i), path, visit)
		}
	case reflect.Struct:
		for i := range v.NumField() {
			if member := v.Field(i); member.CanSet() && !member.IsZero() {
				at := path + "." + v.Type().Field(i).Name
				visit(at, member)
				eachMember(member, at, visit)
			}
		}
	}
}

// lifecycleWithReplies launches, edits and deletes a machine, showing visit every member of every reply.
func lifecycleWithReplies(t *testing.T, visit func(path string, member reflect.Value)) {
	simulate(t, func(t *testing.T, w *world) {
		turn := make(chan struct{}, 1)
		cfg := w.Config()
		cfg.APIOptions = append(cfg.APIOptions, func(stack *middleware.Stack) error {
			return stack.Initialize.Add(middleware.InitializeMiddlewareFunc("visit", func(
				ctx context.Context, in middleware.InitializeInput, next middleware.InitializeHandler,
			) (middleware.InitializeOutput, middleware.Metadata, error) {
				out, metadata, err := next.HandleInitialize(ctx, in)
				turn <- struct{}{}
				eachMember(reflect.ValueOf(out.Result), awsmiddleware.GetOperationName(ctx), visit)
				<-turn
				return out, metadata, err
			}), middleware.After)
		})
		w.service = instance.New(cfg)
		in, edited := eksMachine("m"), eksMachine("m")
		edited.SecurityGroups, edited.Metadata.HopLimit, edited.Tags = []scope.Ref{{Name: "web"}}, 2, map[string]string{"team": "a"}
		for _, pass := range []passtest.Pass{w.pass(in), w.pass(in), w.pass(edited), w.deletePass, w.deletePass} {
			var result plan.Result
			var err error
			require.NotPanics(t, func() { result, err = pass() })
			assert.NotErrorIs(t, err, awserrors.Gone)
			assert.LessOrEqual(t, len(w.live()), 1)
			assert.LessOrEqual(t, len(instance.Outputs(result.Status).Instances), 1)
			time.Sleep(time.Minute)
		}
	}, awstest.WithTimings(awstest.Timings{}))
}

func TestNoMissingMemberOfAReplyCausesAPanicOrASecondInstance(t *testing.T) {
	paths := map[string]bool{}
	lifecycleWithReplies(t, func(path string, _ reflect.Value) { paths[path] = true })
	require.Greater(t, len(paths), 100)
	for missing := range paths {
		t.Run(missing, func(t *testing.T) {
			lifecycleWithReplies(t, func(path string, member reflect.Value) {
				if path == missing {
					member.SetZero()
				}
			})
		})
	}
}

func TestLagAloneCausesNoErrorInAnyProcess(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		rapid.SyncTest(t, func(t *rapid.T) {
			w := newWorld(t, awstest.WithSeed(rapid.Uint64().Draw(t, "seed")))
			w.SetLag(awstest.Lag{For: oneOf(t, "lag", time.Minute, window), Hidden: rapid.Bool().Draw(t, "hidden")})
			keepStatus := rapid.Bool().Draw(t, "keep status")
			inNewProcess := func(pass passtest.Pass) passtest.Pass {
				return func() (plan.Result, error) {
					if keepStatus {
						w.restart(w.status())
					} else {
						w.restart(scope.Status{})
					}
					time.Sleep(10 * time.Second)
					defer func() { require.LessOrEqual(t, len(w.live()), 1) }()
					return pass()
				}
			}
			in := machine("m")
			in.UID, in.Metadata.Tags = oneOf(t, "uid", "", "u1"), true
			passtest.Ready(t, inNewProcess(w.pass(in)))
			in.SecurityGroups, in.Metadata.Tags, in.Tags = []scope.Ref{{Name: "web"}}, false, map[string]string{"a/b": "c"}
			passtest.Ready(t, inNewProcess(w.pass(in)))
			in.Metadata.Tags, in.Tags = true, nil
			time.Sleep(oneOf(t, "pause", 0, window))
			passtest.Ready(t, inNewProcess(w.pass(in)))
			if !keepStatus {
				time.Sleep(window) // With no record, only a delete after the window finds everything.
			}
			passtest.Ready(t, inNewProcess(w.deletePass))
			for _, left := range w.Resources(awstest.KindInstance) {
				require.Equal(t, "shutting-down", left.State)
			}
		})
	})
}
