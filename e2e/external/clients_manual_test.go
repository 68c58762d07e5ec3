//go:build external

package external

import (
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strconv"
	"strings"
	"testing"

	"github.com/slotcast/slotcast/e2e/harness"
	"github.com/slotcast/slotcast/internal/launch"
)

// Each example must print its message, and subscribe again after a slot move.
func TestMigrationExamples(t *testing.T) {
	t.Parallel()
	page, err := os.ReadFile("../../docs/migrating.md")
	if err != nil {
		t.Fatal(err)
	}
	examples := regexp.MustCompile("(?s)### (\\S+)\n.*?```(\\w+)\n(.*?)```").FindAllStringSubmatch(string(page), -1)
	if len(examples) != 6 {
		t.Fatalf("found %d examples, want one for each of 6 clients", len(examples))
	}
	c := harness.Start(t, launch.Options{Shards: 2, Replicas: 1})
	for _, example := range examples {
		name, language, source := example[1], example[2], example[3]
		t.Run(name, func(t *testing.T) {
			source = strings.NewReplacer("7000", strconv.Itoa(c.Nodes[0].Port), `"room"`, strconv.Quote(name)).Replace(source)
			harness.StartProgram(t, exampleCommand(t, language, source)).WaitOutput("hello\n")
			channel, subscribers := name, int64(1)
			if name == "socket.io" {
				channel, subscribers = "socket.io#/#", 2
			}
			c.MoveChannel(channel)
			c.WaitShardSubscribers(channel, subscribers)
		})
	}
}

func exampleCommand(t *testing.T, language, source string) *exec.Cmd {
	switch language {
	case "python":
		return exec.Command(harness.Peer(t, "py/bin/python3"), "-c", source)
	case "js":
		cmd := exec.Command(harness.Peer(t, "node"), "--input-type=module", "--eval", source)
		cmd.Dir = scriptsDir
		return cmd
	}
	binary := filepath.Join(t.TempDir(), "example")
	if err := os.WriteFile(binary+".go", []byte(source), 0o600); err != nil {
		t.Fatal(err)
	}
	if output, err := exec.Command("go", "build", "-o", binary, binary+".go").CombinedOutput(); err != nil {
		t.Fatalf("%v\n%s", err, output)
	}
	return exec.Command(binary)
}

// redis-cli makes the hints that it shows while one types from COMMAND DOCS.
func TestRedisCLIHints(t *testing.T) {
	t.Parallel()
	port := strconv.Itoa(harness.StartNode(t).Port)
	for typed, want := range map[string]string{
		"spublish ":           "shardchannel message",
		"subscribe ":          "channel [channel ...]",
		"hello ":              "[protover [AUTH username password] [SETNAME clientname]]",
		"client reply ":       "ON|OFF|SKIP",
		"pubsub subscribers ": "channel",
	} {
		cli := exec.Command(harness.Peer(t, "redis/bin/redis-cli"), "-p", port, "--test_hint", typed)
		if got := strings.TrimSpace(harness.StartProgram(t, cli).Wait().Stdout); got != want {
			t.Errorf("the hint for %q is %q, want %q", typed, got, want)
		}
	}
}
