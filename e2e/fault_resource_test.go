package e2e

import (
	"fmt"
	"math/rand/v2"
	"net"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/slotcast/slotcast/e2e/harness"
	"github.com/slotcast/slotcast/internal/launch"
)

func TestRunningOutOfDescriptorsIsSurvivedAndLogged(t *testing.T) {
	t.Parallel()
	const limit = 64
	c := harness.Prepare(t, launch.Options{Shards: 2, Args: patient})
	starved, other := c.Nodes[0], c.Nodes[1]
	script := fmt.Sprintf("#!/bin/sh\nulimit -n %d && exec %q \"$@\"\n", limit, starved.Binary)
	starved.Binary = filepath.Join(t.TempDir(), "slotcast")
	if err := os.WriteFile(starved.Binary, []byte(script), 0o700); err != nil {
		t.Fatal(err)
	}
	// While another test forks, a file that was just written is too busy to run.
	harness.Eventually(t, "the script to start", func() bool { return starved.Start() == nil })
	other.Restart()
	c.WaitReady()
	subscriber := listenOn(starved, "SUBSCRIBE", "news")

	var crowd []*harness.Conn
	for range limit {
		crowd = append(crowd, starved.Dial())
	}
	starved.WaitLog("too many open files")
	other.Dial().Check("PUBLISH news during", ":0")
	subscriber.Expect("[message news during]")
	for _, conn := range crowd {
		_ = conn.Close()
	}
	starved.Dial().Check("PUBLISH news after", ":1")
	subscriber.Expect("[message news after]")
}

func TestGarbageOnTheBusPortHarmsNobody(t *testing.T) {
	t.Parallel()
	for name, args := range map[string][]string{"plain": nil, "with a secret": {"--cluster-secret", strings.Repeat("s", 32)}} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			c := harness.Start(t, launch.Options{Shards: 1, Replicas: 1, Args: append(args, patient...)})
			a := startAudit(t, c)
			a.await()
			// Every first byte is tried, since that chooses the protocol and the type of message.
			random := rand.NewChaCha8([32]byte{})
			for first := range 256 {
				garbage := make([]byte, 1+random.Uint64()%1400)
				_, _ = random.Read(garbage)
				garbage[0] = byte(first)
				for _, network := range []string{"tcp", "udp"} {
					conn, err := net.Dial(network, launch.Addr(c.Nodes[0].BusPort()))
					if err != nil {
						t.Fatal(err)
					}
					_, _ = conn.Write(garbage)
					_ = conn.Close()
				}
			}
			a.await()
			awaitKnownNodes(t, 2, c.Nodes...)
			if lines := strings.Count(c.Nodes[0].Log(), "\n"); lines > 50 {
				t.Errorf("strangers made the log grow to %d lines", lines)
			}
		})
	}
}
