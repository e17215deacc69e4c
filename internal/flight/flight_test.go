package flight_test

import (
	"context"
	"errors"
	"sync"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/awsinfra/awsinfra/internal/flight"
)

// source takes a second to say how many times it has been read.
type source struct{ reads atomic.Int32 }

func (s *source) read(ctx context.Context) (int32, error) {
	n := s.reads.Add(1)
	select {
	case <-time.After(time.Second):
		return n, nil
	case <-ctx.Done():
		return 0, ctx.Err()
	}
}

func (s *source) get(t *testing.T, cache *flight.Cache[int, int32], key int) int32 {
	t.Helper()
	value, err := cache.Get(t.Context(), key, s.read)
	assert.NoError(t, err)
	return value
}

func TestCallersShareAReadUntilItIsTooOld(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		var s source
		cache := &flight.Cache[int, int32]{MaxAge: 10 * time.Second}
		var wg sync.WaitGroup
		for range 20 {
			wg.Go(func() { assert.EqualValues(t, 1, s.get(t, cache, 0)) })
		}
		wg.Wait()
		time.Sleep(8 * time.Second)
		assert.EqualValues(t, 1, s.get(t, cache, 0))
		time.Sleep(time.Second)
		assert.EqualValues(t, 2, s.get(t, cache, 0), "age counts from the start of the read")
		assert.EqualValues(t, 3, s.get(t, cache, 1))
	})
}

func TestAFailureIsNotKept(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		cache := new(flight.Cache[int, int32])
		_, err := cache.Get(t.Context(), 0, func(context.Context) (int32, error) { return 0, assert.AnError })
		require.ErrorIs(t, err, assert.AnError)
		assert.EqualValues(t, 1, new(source).get(t, cache, 0))
	})
}

func TestOneCallersCancellationFailsNoOther(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		var s source
		cache := new(flight.Cache[int, int32])
		var wg sync.WaitGroup
		for _, patience := range []time.Duration{500 * time.Millisecond, time.Millisecond} { // The reader, then one who joins it.
			wg.Go(func() {
				ctx, cancel := context.WithTimeout(t.Context(), patience)
				defer cancel()
				_, err := cache.Get(ctx, 0, s.read)
				assert.ErrorIs(t, err, context.DeadlineExceeded)
			})
			synctest.Wait()
		}
		assert.EqualValues(t, 2, s.get(t, cache, 0))
		wg.Wait()
	})
}

func TestTheCacheIsBounded(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		var s source
		cache := &flight.Cache[int, int32]{MaxEntries: 3}
		for i := range 20 {
			s.get(t, cache, i%10)
		}
		assert.GreaterOrEqual(t, s.reads.Load(), int32(20-3))
	})
}

func TestEachRunsABoundedNumberSideBySide(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		start, items := time.Now(), make([]bool, 33)
		require.NoError(t, flight.Each(items, func(i int, _ bool) error {
			time.Sleep(time.Second)
			items[i] = true
			return nil
		}))
		assert.Equal(t, 2*time.Second, time.Since(start))
		assert.NotContains(t, items, false)
	})
}

func TestAllJoinsFailuresInOrderWithoutRepeats(t *testing.T) {
	fail := func(text string) func() error { return func() error { return errors.New(text) } }
	assert.EqualError(t, flight.All(fail("b"), func() error { return nil }, fail("a"), fail("b")), "b\na")
	assert.EqualError(t, flight.All(fail("a")), "a")
	assert.NoError(t, flight.All())
}
