//go:build external || docker

// Package external holds the tests that need more than Go: other projects'
// programs (build tag external) or a Docker engine (build tag docker).
package external

import (
	"testing"

	"github.com/slotcast/slotcast/e2e/harness"
)

func TestMain(m *testing.M) { harness.Main(m) }
