package mototest_test

import (
	"testing"

	"github.com/awsinfra/awsinfra/internal/mototest"
)

func TestMain(m *testing.M) { mototest.Main(m) }
