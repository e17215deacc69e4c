package engine_test

import (
	"context"
	"encoding/json"
	"sync"
	"testing"
	"time"

	"github.com/aws/smithy-go"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	awserrors "github.com/awsinfra/awsinfra/errors"
	"github.com/awsinfra/awsinfra/internal/engine"
	"github.com/awsinfra/awsinfra/plan"
)

// bothWays runs a test with one Service, and with a new one for each pass.
func bothWays(t *testing.T, test func(r *rig, pass func(engine.Job) (plan.Result, error))) {
	t.Helper()
	for name, restart := range map[string]bool{"one Service": false, "a Service for each pass": true} {
		t.Run(name, func(t *testing.T) {
			bubble(t, func(r *rig) {
				test(r, func(job engine.Job) (plan.Result, error) {
					if restart {
						r.restart()
					}
					return r.run(job)
				})
			})
		})
	}
}

func TestEachChangeHasItsOwnClock(t *testing.T) {
	bothWays(t, func(r *rig, pass func(engine.Job) (plan.Result, error)) {
		var mu sync.Mutex // Steps run side by side.
		stalled := map[string]bool{}
		probe := func(name string) engine.Step {
			return update(name, func(_ context.Context, run *engine.Run) error {
				mu.Lock()
				defer mu.Unlock()
				stalled[name] = run.Stalled()
				return engine.Wait("is in use")
			})
		}
		run := func(deleting bool, steps ...engine.Step) {
			job := deciding(adding(steps...))
			job.Deleting = deleting
			_, err := pass(job)
			require.NoError(r, err)
		}

		run(false, probe("old"))
		time.Sleep(window + 2*time.Second)
		run(false, probe("old"), probe("new"), update("other", fail(nil)))
		assert.Equal(r, map[string]bool{"old": true, "new": false}, stalled, "progress elsewhere sets no clock back")

		edited := probe("old")
		edited.Fields = []plan.Field{{Name: "size", To: "2"}}
		run(false, edited)
		assert.False(r, stalled["old"], "an edit starts again")

		time.Sleep(window + 2*time.Second)
		run(true, edited)
		assert.False(r, stalled["old"], "a delete has only just begun")

		run(true)
		assert.Empty(r, r.stored().Resources)
	})
}

func TestARefusalBacksOffHoweverOftenPassesAreMade(t *testing.T) {
	bothWays(t, func(r *rig, pass func(engine.Job) (plan.Result, error)) {
		start := time.Now()
		var tries []int
		job := deciding(adding(update("a", func(context.Context, *engine.Run) error {
			tries = append(tries, int(time.Since(start).Seconds()))
			return refusal("InsufficientInstanceCapacity")
		})))
		var result plan.Result
		for range 90 {
			var err error
			result, err = pass(job)
			require.ErrorIs(r, err, awserrors.Capacity)
			require.ErrorContains(r, err, "vpc a: ec2:CreateVpc: InsufficientInstanceCapacity")
			time.Sleep(5 * time.Second)
		}
		assert.Equal(r, []int{0, 5, 10, 20, 40, 80, 140, 200, 260, 320, 380, 440}, tries)
		assert.Equal(r, 55*time.Second, result.RequeueAfter)
	})
}

func TestWhatAPersonMayHaveMendedIsTriedAtOnce(t *testing.T) {
	bothWays(t, func(r *rig, pass func(engine.Job) (plan.Result, error)) {
		for range 5 {
			time.Sleep(time.Minute)
			_, err := pass(deciding(adding(update("a", fail(refusal("VpcLimitExceeded"))))))
			require.ErrorIs(r, err, awserrors.Quota)
		}
		result, err := pass(deciding(adding(update("a", fail(nil)))))
		require.NoError(r, err)
		assert.True(r, result.Ready)
	})
}

func TestWhatNeedsAPersonIsNotSentInEveryPassThatPolls(t *testing.T) {
	bubble(t, func(r *rig) {
		tries := 0
		for range 60 {
			_, err := r.run(deciding(func(d *engine.Draft) {
				d.Hold(engine.Hold{Key: engine.Creating("vpc", "slow")})
				d.Add(update("a", func(context.Context, *engine.Run) error { tries++; return refusal("VpcLimitExceeded") }))
			}))
			require.ErrorIs(r, err, awserrors.Quota)
			time.Sleep(5 * time.Second)
		}
		assert.Equal(r, 9, tries)
	})
}

func TestARefusalOfNoKindNeedsAPersonAfterTheWindow(t *testing.T) {
	for code, want := range map[string]awserrors.Kind{"Unheard": awserrors.Stuck, "InternalError": ""} {
		bothWays(t, func(r *rig, pass func(engine.Job) (plan.Result, error)) {
			job := deciding(adding(update("a", fail(refusal(code)))))
			_, err := pass(job)
			assert.False(r, awserrors.NeedsPerson(err))
			time.Sleep(window + 2*time.Second)
			_, err = pass(job)
			assert.Equal(r, want, awserrors.Split(err)[0].Kind, code)
		})
	}
}

func TestAHoldThatNeverEndsBecomesAnError(t *testing.T) {
	pending := func(d *engine.Draft) { d.Hold(engine.Hold{Key: engine.Creating("vpc", "a"), Message: "is pending"}) }
	needing := update("b", fail(nil))
	needing.Needs = []plan.Reference{{Kind: "vpc", Name: "typo"}}
	for message, test := range map[string]struct {
		decision engine.Decision
		after    time.Duration
	}{
		"vpc a: is pending":            {pending, 90 * time.Minute},
		"vpc typo: does not exist yet": {adding(needing), 2 * window},
	} {
		bothWays(t, func(r *rig, pass func(engine.Job) (plan.Result, error)) {
			start := time.Now()
			result, err := pass(deciding(test.decision))
			for err == nil {
				time.Sleep(result.RequeueAfter)
				result, err = pass(deciding(test.decision))
			}
			assert.ErrorIs(r, err, awserrors.Stuck)
			assert.ErrorContains(r, err, message+", and nothing has changed since 00:00:00 UTC")
			assert.WithinDuration(r, start.Add(test.after), time.Now(), 32*time.Second)
			assert.Equal(r, time.Minute, result.RequeueAfter)
		})
	}
}

func TestAHoldForWhatHasFailedIsNotPolled(t *testing.T) {
	bubble(t, func(r *rig) {
		successor := update("successor", fail(refusal("InvalidParameterValue")))
		result, err := r.run(deciding(func(d *engine.Draft) {
			d.Add(successor)
			d.Hold(engine.Hold{Key: engine.Creating("vpc", "old"), After: []plan.Key{successor.Key()}, ForSuccessor: true})
		}))
		require.ErrorIs(r, err, awserrors.Invalid)
		assert.Len(r, result.Waits, 1)
		assert.Zero(r, result.RequeueAfter)
	})
}

func TestAClockStoresNeitherAMessageNorAnAccount(t *testing.T) {
	bubble(t, func(r *rig) {
		quoting := &smithy.OperationError{ServiceID: "EC2", OperationName: "CreateVpc", Err: &smithy.GenericAPIError{Code: "VpcLimitExceeded", Message: "secret"}}
		_, err := r.run(deciding(adding(update("a", fail(quoting)))))
		require.Error(r, err)
		stored, err := json.Marshal(r.stored())
		require.NoError(r, err)
		assert.JSONEq(r, `{"version": 1, "resources": [{"kind": "clock", "name": "update vpc a 740d27b3", "attributes": {
			"job": "vpc", "subject": "update vpc a", "since": "946684800", "tried": "946684800",
			"failed": "quota", "action": "ec2:CreateVpc", "code": "VpcLimitExceeded"}}]}`, string(stored))
	})
}

func TestNeitherChangesNorOtherWaitsPutAHoldsErrorOff(t *testing.T) {
	bothWays(t, func(r *rig, pass func(engine.Job) (plan.Result, error)) {
		start := time.Now()
		restless := deciding(func(d *engine.Draft) {
			d.Hold(engine.Hold{Key: engine.Creating("vpc", "a"), Message: "is pending", Patience: 15 * time.Minute})
			d.Hold(engine.Hold{Key: engine.Creating("vpc", "b"), ID: d.Now.String(), Message: "is another each time"})
			d.Add(update("c", fail(nil)))
		})
		var err error
		for ; err == nil && time.Since(start) < time.Hour; time.Sleep(10 * time.Second) {
			_, err = pass(restless)
		}
		assert.ErrorContains(r, err, "vpc a: is pending")
		assert.WithinDuration(r, start.Add(15*time.Minute), time.Now(), 32*time.Second)
	})
}
