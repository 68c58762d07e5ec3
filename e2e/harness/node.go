package harness

import (
	"context"
	"os"
	"strconv"
	"strings"
	"syscall"
	"testing"

	"github.com/slotcast/slotcast/internal/launch"
)

// Node is a slotcast process that belongs to a test. From launch.Node it has
// Addr, Port, BusPort, Dir, Args, PID, Signal, Wait, Kill (SIGKILL) and Stop
// (SIGTERM); the last two wait for the exit.
type Node struct {
	*launch.Node
	t testing.TB
}

// StartNode starts a node with the given settings, such as "--maxclients", "2",
// and waits until it listens. Unless they say otherwise, it is standalone.
func StartNode(t testing.TB, args ...string) *Node {
	t.Helper()
	return Start(t, launch.Options{Args: args}).Nodes[0]
}

// FreePort reserves a TCP port for the rest of the test, and with it the TCP
// and UDP port launch.BusOffset above.
func FreePort(t testing.TB) int {
	t.Helper()
	return FreePorts(t, 1)
}

// FreePorts is FreePort for count ports in a row. It returns the first.
func FreePorts(t testing.TB, count int) int {
	t.Helper()
	ports, err := launch.ReservePorts(count)
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(ports.Release)
	return ports.First
}

// Freeze suspends the process, and waits until that has taken effect.
func (n *Node) Freeze() {
	n.t.Helper()
	n.Signal(syscall.SIGSTOP)
	var status syscall.WaitStatus
	if _, err := syscall.Wait4(n.PID(), &status, syscall.WUNTRACED, nil); err != nil || !status.Stopped() {
		n.t.Fatalf("node %d did not freeze: status %v, error %v", n.Port, status, err)
	}
}

// Thaw lets a frozen process go on.
func (n *Node) Thaw() { n.Signal(syscall.SIGCONT) }

// Restart kills the node if it runs, starts it with its present Port, Dir and
// Args, and waits until it listens.
func (n *Node) Restart() {
	n.t.Helper()
	if n.Process != nil {
		n.Kill()
	}
	if err := n.Start(); err != nil {
		n.t.Fatal(err)
	}
	ctx, cancel := context.WithTimeout(context.Background(), Patience)
	defer cancel()
	if err := n.WaitListening(ctx); err != nil {
		n.t.Fatal(err)
	}
}

// Dial opens a RESP2 connection, logged in if the node has a Password.
func (n *Node) Dial() *Conn {
	n.t.Helper()
	conn := Dial(n.t, n.Addr())
	if n.Password != "" {
		conn.Send("AUTH", n.Password)
		conn.Expect("+OK")
	}
	return conn
}

// Dial3 is Dial for RESP3.
func (n *Node) Dial3() *Conn {
	n.t.Helper()
	conn := n.Dial()
	conn.Check("HELLO 3", "%[...")
	return conn
}

// Do runs one command on a connection of its own.
func (n *Node) Do(args ...string) Reply {
	n.t.Helper()
	conn := n.Dial()
	defer conn.Close()
	return conn.Do(args...)
}

// ID returns the node's id in its cluster.
func (n *Node) ID() string {
	n.t.Helper()
	return n.Do("CLUSTER", "MYID").Text
}

// Info returns a field of INFO, which must exist.
func (n *Node) Info(field string) string {
	n.t.Helper()
	return n.field(field, "INFO", "everything")
}

// InfoInt is Info for a number.
func (n *Node) InfoInt(field string) int64 {
	n.t.Helper()
	return n.number(n.Info(field))
}

// ClusterInfo returns a field of CLUSTER INFO, which must exist.
func (n *Node) ClusterInfo(field string) string {
	n.t.Helper()
	return n.field(field, "CLUSTER", "INFO")
}

// ClusterInfoInt is ClusterInfo for a number.
func (n *Node) ClusterInfoInt(field string) int64 {
	n.t.Helper()
	return n.number(n.ClusterInfo(field))
}

func (n *Node) field(name string, command ...string) string {
	n.t.Helper()
	reply := n.Do(command...)
	value, ok := reply.Fields()[name]
	if !ok {
		n.t.Fatalf("node %d: %v has no field %s: %s", n.Port, command, name, reply.Text)
	}
	return value
}

func (n *Node) number(text string) int64 {
	n.t.Helper()
	number, err := strconv.ParseInt(text, 10, 64)
	if err != nil {
		n.t.Fatal(err)
	}
	return number
}

// Log returns what the node has logged, over all its runs.
func (n *Node) Log() string {
	log, _ := os.ReadFile(n.LogPath())
	return string(log)
}

// WaitLog waits until the node's log contains the text.
func (n *Node) WaitLog(text string) {
	n.t.Helper()
	Eventually(n.t, "node "+n.Addr()+" logs "+text, func() bool { return strings.Contains(n.Log(), text) })
}

// reviewOutput fails the test if a process crashed or raced, and shows the end
// of its output if the test has failed.
func reviewOutput(t testing.TB, name, output string) {
	t.Helper()
	const shown = 6000
	for _, sign := range []string{"WARNING: DATA RACE", "\npanic: ", "\nfatal error: "} {
		if at := strings.Index("\n"+output, sign); at >= 0 {
			t.Errorf("%s:\n%.*s", name, shown, output[at:])
			return
		}
	}
	if t.Failed() && output != "" {
		t.Logf("%s:\n%s", name, output[max(0, len(output)-shown):])
	}
}
