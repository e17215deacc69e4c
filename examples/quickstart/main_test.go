package main

import (
	"log"
	"strings"
	"testing"
	"testing/synctest"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func TestQuickstartShowsEachStep(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		var out strings.Builder
		require.NoError(t, run(t.Context(), log.New(&out, "", 0)))
		for _, line := range []string{"+ instance worker-2", "elb.us-east-1.amazonaws.com", " reads, 0 writes", "Plan: 1 to create, 0 to update", " 0 resources left"} {
			assert.Contains(t, out.String(), line)
		}
	})
}
