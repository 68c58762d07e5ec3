package e2e

import (
	"net/http"
	"os"
	"os/exec"
	"regexp"
	"strconv"
	"strings"
	"syscall"
	"testing"

	"github.com/slotcast/slotcast/e2e/harness"
	"github.com/slotcast/slotcast/internal/launch"
)

// upArgs returns the arguments of `up` with free ports for so many nodes, and
// the first of those ports.
func upArgs(t *testing.T, nodes int, more ...string) (args []string, port int) {
	t.Helper()
	port = harness.FreePorts(t, 2*nodes)
	return append([]string{"up", "--port", strconv.Itoa(port), "--http-port", strconv.Itoa(port + nodes)}, more...), port
}

func startUp(t *testing.T, args []string) *harness.Program {
	t.Helper()
	up := harness.StartProgram(t, harness.Command(t, args...))
	up.WaitOutput("Ctrl-C stops every node")
	return up
}

// printedBy returns the first group of each match in what a program has printed.
func printedBy(t *testing.T, program *harness.Program, pattern string) (groups []string) {
	t.Helper()
	for _, match := range regexp.MustCompile(pattern).FindAllStringSubmatch(program.Stdout(), -1) {
		groups = append(groups, match[1])
	}
	if groups == nil {
		t.Fatalf("nothing matches %s", pattern)
	}
	return groups
}

func signalPID(t *testing.T, pid string, signal syscall.Signal) error {
	t.Helper()
	number, err := strconv.Atoi(pid)
	if err != nil {
		t.Fatal(err)
	}
	return syscall.Kill(number, signal)
}

const upPIDs = `(?m)(?:primary|replica) +(\d+)$`

func TestUpRunsAClusterThatCanBeBrokenAndMended(t *testing.T) {
	t.Parallel()
	args, port := upArgs(t, 6)
	up := startUp(t, args)

	if got := strings.Join(printedBy(t, up, `(?m)^(\d+-\d+) `), " "); got != "0-5460 5461-10922 10923-16383" {
		t.Errorf("the slots are %s", got)
	}
	pids := printedBy(t, up, upPIDs)
	if own := harness.Dial(t, launch.Addr(port)).Do("INFO").Fields()["process_id"]; len(pids) != 6 || pids[0] != own {
		t.Errorf("up prints the pids %v, and the first node has %s", pids, own)
	}
	response, err := http.Get(printedBy(t, up, `Live page +(\S+)`)[0])
	if err != nil {
		t.Fatal(err)
	}
	_ = response.Body.Close()
	http.DefaultClient.CloseIdleConnections()
	if response.StatusCode != http.StatusOK {
		t.Errorf("the live page answers %s", response.Status)
	}

	if err := signalPID(t, printedBy(t, up, `kill -9 (\d+)`)[0], syscall.SIGKILL); err != nil {
		t.Fatal(err)
	}
	up.WaitOutput("To bring it back")
	up.WaitOutput("is now a primary")
	victim := printedBy(t, up, `(\S+) ended \(signal: killed\)`)[0]
	revive := exec.Command("sh", "-c", "exec "+printedBy(t, up, `bring it back:\n +(.*)`)[0])
	revive.Env = launch.Environ()
	harness.StartProgram(t, revive)
	up.WaitOutput(victim + " is now a replica")
}

func TestUpStopsEveryNodeBeforeItExits(t *testing.T) {
	t.Parallel()
	for _, signal := range []syscall.Signal{syscall.SIGINT, syscall.SIGTERM} {
		args, _ := upArgs(t, 2, "--shards", "1")
		up := startUp(t, args)
		pids := printedBy(t, up, upPIDs)
		if err := signalPID(t, pids[1], syscall.SIGSTOP); err != nil {
			t.Fatal(err)
		}
		up.Signal(signal)
		if result := up.Wait(); result.Status != 0 {
			t.Errorf("after %v: %+v", signal, result)
		}
		for _, pid := range pids {
			if signalPID(t, pid, 0) == nil {
				t.Errorf("after %v, node %s still runs", signal, pid)
			}
		}
		if _, err := os.Stat(printedBy(t, up, `Logs +(.*)/PORT`)[0]); err == nil {
			t.Errorf("after %v, the temporary folder remains", signal)
		}
	}
}

func TestNodesDoNotOutliveAKilledUp(t *testing.T) {
	t.Parallel()
	args, port := upArgs(t, 2, "--shards", "2", "--replicas", "0")
	startUp(t, args).Signal(syscall.SIGKILL)
	harness.Eventually(t, "the nodes end", func() bool { return !listening(port) && !listening(port+1) })
}

func TestUpKeepsStateAndPassesSettingsOn(t *testing.T) {
	t.Parallel()
	dir := t.TempDir()
	args, port := upArgs(t, 1, "--shards", "1", "--replicas", "0", "--dir", dir, "--password", "open sesame", "--", "--maxclients", "77")
	var ids [2]string
	for i := range ids {
		up := startUp(t, args)
		conn := harness.Dial(t, launch.Addr(port))
		conn.Check("CLUSTER MYID", "-NOAUTH...")
		conn.Do("AUTH", "open sesame")
		conn.Check("CONFIG GET maxclients", "[maxclients 77]")
		ids[i] = conn.Do("CLUSTER", "MYID").Text
		up.Signal(syscall.SIGTERM)
		if strings.Contains(up.Wait().Stdout, "sesame") {
			t.Error("up prints the password")
		}
	}
	if ids[0] != ids[1] {
		t.Errorf("the node's id changed: %v", ids)
	}
	reshaped, _ := upArgs(t, 2, "--shards", "1", "--dir", dir)
	expectOneLineError(t, harness.Run(t, reshaped...), "holds a cluster of --shards 1 --replicas 0")
}

func TestUpNamesWhatStopsIt(t *testing.T) {
	t.Parallel()
	for offset, flag := range map[int]string{0: " --port", 4: " --port", launch.BusOffset + 2: " --port", 7: " --http-port"} {
		args, port := upArgs(t, 6)
		occupyPort(t, port+offset)
		expectOneLineError(t, harness.Run(t, args...), "port "+strconv.Itoa(port+offset)+" is already in use", flag)
	}
	for more, want := range map[string]string{
		"-- --maxclient 5":        "did you mean --maxclients?",
		"-- --requirepass sesame": "up --password",
		"--dir /dev/null/state":   "/dev/null",
	} {
		args, port := upArgs(t, 2, strings.Fields("--shards 1 "+more)...)
		expectOneLineError(t, harness.Run(t, args...), want)
		if listening(port) || listening(port+1) {
			t.Errorf("%s left a node running", more)
		}
	}
}
