//go:build external

package external

import (
	"fmt"
	"os"
	"os/exec"
	"strconv"
	"strings"
	"testing"

	"github.com/slotcast/slotcast/e2e/harness"
	"github.com/slotcast/slotcast/internal/launch"
)

// scriptsDir holds the programs that use the libraries. `npm ci` must have run there.
const scriptsDir = "clients"

var clientTopologies = map[string]launch.Options{
	"standalone": {},
	"cluster":    {Shards: 3, Replicas: 1},
}

func TestClientLibraries(t *testing.T) {
	t.Parallel()
	for mode, options := range clientTopologies {
		t.Run(mode, func(t *testing.T) {
			t.Parallel()
			c := harness.Start(t, options)
			for library, script := range map[string]string{"redis-py": "relay.py", "ioredis": "relay.js", "node-redis": "relay.js"} {
				for _, protocol := range []string{"2", "3"} {
					t.Run(library+"/RESP"+protocol, func(t *testing.T) {
						checkRelay(t, c, clientScript(t, c, script, "LIBRARY="+library, "PROTOCOL="+protocol))
					})
				}
			}
		})
	}
}

// checkRelay sends a message through a relay script and, in a cluster, another after a slot move.
func checkRelay(t *testing.T, c *harness.Cluster, cmd *exec.Cmd) {
	input, err := cmd.StdinPipe()
	if err != nil {
		t.Fatal(err)
	}
	relay := harness.StartProgram(t, cmd)
	roundTrip := func(text string) {
		fmt.Fprintln(input, text)
		for _, kind := range []string{"message", "pmessage", "smessage"} {
			relay.WaitOutput("\n" + kind + " " + text + "\n")
		}
	}
	relay.WaitOutput("subscribed")
	roundTrip("first")
	if len(c.Nodes) > 1 {
		channel := t.Name()
		c.MoveChannel(channel)
		c.WaitShardSubscribers(channel, 1)
		roundTrip("second")
	}
	_ = input.Close()
	expectCleanExit(t, relay)
}

func TestSocketIOAdapter(t *testing.T) {
	t.Parallel()
	for name, test := range map[string]struct {
		options  launch.Options
		adapters []string
	}{
		"standalone": {clientTopologies["standalone"], []string{"classic", "sharded"}},
		"cluster":    {clientTopologies["cluster"], []string{"classic", "sharded"}},
		"interest":   {launch.Options{Shards: 3, Replicas: 1, Args: []string{"--publish-routing", "interest"}}, []string{"classic"}},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			c := harness.Start(t, test.options)
			for _, adapter := range test.adapters {
				for _, library := range []string{"ioredis", "node-redis"} {
					t.Run(adapter+"/"+library, func(t *testing.T) {
						cmd := clientScript(t, c, "socketio.js", "ADAPTER="+adapter, "LIBRARY="+library, "PROTOCOL=3")
						expectCleanExit(t, harness.StartProgram(t, cmd))
					})
				}
			}
			if name == "interest" && c.Sum("cluster_stats_messages_publish_saved") == 0 {
				t.Error("interest routing saved no message")
			}
		})
	}
}

// clientScript prepares a script, whose channels are named for the test.
func clientScript(t *testing.T, c *harness.Cluster, script string, env ...string) *exec.Cmd {
	interpreter, mode := "node", "standalone"
	if strings.HasSuffix(script, ".py") {
		interpreter = "py/bin/python3"
	}
	if len(c.Nodes) > 1 {
		mode = "cluster"
	}
	cmd := exec.Command(harness.Peer(t, interpreter), script)
	cmd.Dir = scriptsDir
	cmd.Env = append(append(os.Environ(), env...), "MODE="+mode, "PORT="+strconv.Itoa(c.Nodes[0].Port), "CHANNEL="+t.Name())
	return cmd
}

func expectCleanExit(t *testing.T, program *harness.Program) {
	t.Helper()
	if result := program.Wait(); result.Status != 0 {
		t.Errorf("exit status %d", result.Status)
	}
}
