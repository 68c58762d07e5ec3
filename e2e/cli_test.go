package e2e

import (
	"net"
	"os"
	"path/filepath"
	"regexp"
	"strconv"
	"strings"
	"syscall"
	"testing"

	"github.com/slotcast/slotcast/e2e/harness"
	"github.com/slotcast/slotcast/internal/launch"
)

// expectOneLineError checks that a command failed with one line on standard
// error that holds all of the parts.
func expectOneLineError(t *testing.T, result harness.Result, parts ...string) {
	t.Helper()
	if result.Status <= 0 || result.Stdout != "" || strings.Count(result.Stderr, "\n") != 1 {
		t.Errorf("want a failure in one line, got %+v", result)
	}
	for _, part := range parts {
		if !strings.Contains(result.Stderr, part) {
			t.Errorf("the error lacks %q: %s", part, result.Stderr)
		}
	}
}

// occupyPort listens on a port for the rest of the test.
func occupyPort(t *testing.T, port int) {
	t.Helper()
	listener, err := net.Listen("tcp", launch.Addr(port))
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { _ = listener.Close() })
}

func TestCommandLineMistakes(t *testing.T) {
	t.Parallel()
	for command, want := range map[string]string{
		"serv":                          `unknown command "serv"; did you mean serve?`,
		"--bogus":                       `unknown flag "--bogus"`,
		"serve --maxclient 5":           "did you mean --maxclients?",
		"serve --port":                  "needs an argument: --port",
		"serve redis.conf":              "a config file goes after --config",
		"serve --replicaof host 99999":  "--replicaof",
		"serve --logfile missing/log":   "missing/log",
		"version":                       "did you mean --version?",
		"up --publish-routing interest": "go after --",
		"bench --duration 1":            "as in 5s",
		"up 3":                          `unexpected argument "3"`,
		"up --shards many":              `"many" for --shards`,
		"up --shards 0":                 "--shards must be 1 or more",
		"up --shards 100 --replicas 99": "too many",
		"up --port 60000":               "--port must be from 1 to",
		"up --http-port 7003":           "--http-port overlaps",
		"sub":                           "name at least one channel",
		"sub chat --shard":              "put flags first",
		"sub --shard --pattern a":       "--shard or --pattern",
		"pub chat hello there":          "put quotes around",
		"status --addr 7000":            "HOST:PORT",
		"status --user alice":           "--user needs --password",
		"status --cacert missing.pem":   "missing.pem",
		"secret":                        "name one file",
	} {
		expectOneLineError(t, harness.Run(t, strings.Fields(command)...), want)
	}
}

func TestHelpHasExamplesAndFitsAScreenOrIsGrouped(t *testing.T) {
	t.Parallel()
	const screen = 40
	overview := harness.Run(t, "--help").Stdout
	_, list, _ := strings.Cut(overview, "COMMANDS:")
	commands := regexp.MustCompile(`(?m)^   ([a-z]+)  `).FindAllStringSubmatch(list, -1)
	if len(commands) < 6 || strings.Count(overview, "\n") > screen {
		t.Fatalf("the overview is\n%s", overview)
	}
	for _, command := range commands {
		result := harness.Run(t, command[1], "--help")
		_, description, _ := strings.Cut(result.Stdout, "DESCRIPTION:")
		_, options, _ := strings.Cut(result.Stdout, "OPTIONS:")
		grouped := regexp.MustCompile(`\n\n   [A-Z]`).MatchString(options)
		if result.Status != 0 || !strings.Contains(description, "slotcast "+command[1]) ||
			!grouped && strings.Count(result.Stdout, "\n") > screen {
			t.Errorf("%s --help gives\n%s", command[1], result.Stdout)
		}
	}
}

func TestVersionNamesVersionAndCommit(t *testing.T) {
	t.Parallel()
	got := harness.Run(t, "--version").Stdout
	if !regexp.MustCompile(`^slotcast \d+\.\d+\.\d+ \(commit [\w-]+\)\n$`).MatchString(got) {
		t.Errorf("got %q", got)
	}
}

func TestServeNamesWhatStopsIt(t *testing.T) {
	t.Parallel()
	port := harness.FreePorts(t, 2)
	occupyPort(t, port)
	expectOneLineError(t, harness.Run(t, "serve", "--port", strconv.Itoa(port)), strconv.Itoa(port), "in use")

	// Permissions would not stop root, but a file in the way does.
	folder := filepath.Join(os.DevNull, "state")
	expectOneLineError(t, harness.Run(t, "serve", "--port", strconv.Itoa(port+1), "--cluster-enabled", "yes", "--dir", folder), os.DevNull)
}

func TestServeSurvivesHangupAndStopsWithItsLifeline(t *testing.T) {
	t.Parallel()
	port := harness.FreePort(t)
	cmd := harness.Command(t, "serve", "--"+launch.LifelineFlag, "--port", strconv.Itoa(port))
	lifeline, err := cmd.StdinPipe()
	if err != nil {
		t.Fatal(err)
	}
	node := harness.StartProgram(t, cmd)
	harness.Eventually(t, "the node listens", func() bool { return listening(port) })
	node.Signal(syscall.SIGHUP)
	harness.Dial(t, launch.Addr(port)).Check("PING", "+PONG")
	_ = lifeline.Close()
	if result := node.Wait(); result.Status != 0 {
		t.Errorf("got %+v", result)
	}
}

func listening(port int) bool {
	conn, err := net.Dial("tcp", launch.Addr(port))
	if err == nil {
		_ = conn.Close()
	}
	return err == nil
}

func TestLogGoesToItsFileAsJSONAtTheLevelInForce(t *testing.T) {
	t.Parallel()
	path := filepath.Join(t.TempDir(), "log")
	node := harness.StartNode(t, "--logfile", path, "--loglevel", "nothing")
	if log, err := os.ReadFile(path); err != nil || len(log) != 0 {
		t.Fatalf("at level nothing: %q, %v", log, err)
	}
	node.Dial().Check("CONFIG SET loglevel notice", "+OK")
	if err := node.Stop(); err != nil {
		t.Fatal(err)
	}
	if log, _ := os.ReadFile(path); !strings.HasPrefix(string(log), `{"level":"info"`) || node.Log() != "" {
		t.Errorf("the file holds %q, and standard error %q", log, node.Log())
	}
}

func TestSecretIsWrittenOnceAndAccepted(t *testing.T) {
	t.Parallel()
	path := filepath.Join(t.TempDir(), "bus.secret")
	var contents [2]string
	for i := range contents {
		result := harness.Run(t, "secret", path)
		secret, err := os.ReadFile(path)
		if result.Status != 0 || err != nil {
			t.Fatal(result, err)
		}
		contents[i] = string(secret)
	}
	if info, _ := os.Stat(path); info.Mode().Perm() != 0o600 || contents[0] != contents[1] {
		t.Errorf("mode %v, contents %q", info.Mode(), contents)
	}
	harness.StartNode(t, "--cluster-enabled", "yes", "--cluster-secret-file", path)
}
