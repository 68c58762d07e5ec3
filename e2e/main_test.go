// Package e2e tests real slotcast processes with real clients. It needs only Go.
package e2e

import (
	"testing"

	"github.com/slotcast/slotcast/e2e/harness"
)

func TestMain(m *testing.M) { harness.Main(m) }
