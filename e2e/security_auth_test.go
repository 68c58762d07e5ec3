package e2e

import (
	"fmt"
	"strconv"
	"strings"
	"testing"

	"github.com/redis/go-redis/v9"

	"github.com/slotcast/slotcast/e2e/harness"
)

const (
	noAuthReply    = "-NOAUTH Authentication required."
	wrongPassReply = "-WRONGPASS invalid username-password pair or user is disabled."
)

// expectNoSecret looks for the passwords of these tests, which all start alike.
func expectNoSecret(t *testing.T, text string) {
	t.Helper()
	if strings.Contains(text, "hunter") {
		t.Errorf("a secret is shown in: %s", text)
	}
}

// expectStartRefused runs a node that must stop with one line that holds want.
func expectStartRefused(t *testing.T, want string, args ...string) {
	t.Helper()
	result := harness.Run(t, append([]string{"serve", "--port", strconv.Itoa(harness.FreePort(t))}, args...)...)
	if result.Status <= 0 || !strings.Contains(result.Stderr, want) || strings.Count(result.Stderr, "\n") != 1 {
		t.Errorf("%v: got status %d and %q, want a failure with %q", args, result.Status, result.Stderr, want)
	}
	expectNoSecret(t, result.Stdout+result.Stderr)
}

func TestPasswordGuardsEveryCommand(t *testing.T) {
	t.Parallel()
	node := harness.StartNode(t, "--requirepass-file", harness.WriteFile(t, "password", "hunter2\r\n"), "--loglevel", "debug")

	conn := node.Dial()
	for _, command := range []string{"PING", "SUBSCRIBE a", "PUBLISH a b", "INFO", "MULTI", "CONFIG GET *", "ACL WHOAMI", "SHUTDOWN"} {
		conn.Check(command, noAuthReply)
	}
	conn.Check("HELLO 3", "-NOAUTH HELLO must be called with...")
	for _, command := range []string{"AUTH hunter", "AUTH hunter22", "AUTH hunter2 default", "HELLO 3 AUTH default hunter3"} {
		conn.Check(command, wrongPassReply)
		conn.Check("PING", noAuthReply)
	}
	for _, login := range [][2]string{{"AUTH hunter2", "+OK"}, {"AUTH default hunter2", "+OK"}, {"HELLO 3 AUTH default hunter2", "%[..."}} {
		conn.Check(login[0], login[1])
		conn.Check("AUTH hunter3", wrongPassReply)
		conn.Check("PUBLISH a b", ":0")
		conn.Check("RESET", "+RESET")
		conn.Check("PING", noAuthReply)
	}

	client := redis.NewClient(&redis.Options{Addr: node.Addr(), Password: "hunter2"})
	defer client.Close()
	if err := client.Publish(t.Context(), "a", "b").Err(); err != nil {
		t.Error(err)
	}
	node.WaitLog("failed to authenticate")
	expectNoSecret(t, node.Log())
}

func TestPasswordChangesWhileRunning(t *testing.T) {
	t.Parallel()
	node := harness.StartNode(t)
	admin := node.Dial()
	admin.Check("AUTH hunter2", "-ERR AUTH <password> called without any password configured...")
	admin.Check("CONFIG SET requirepass hunter2 maxclients 0", "-ERR CONFIG SET failed...")
	node.Dial().Check("PING", "+PONG")

	admin.Check("CONFIG SET requirepass hunter2", "+OK")
	admin.Check("PING", "+PONG")
	conn := node.Dial()
	conn.Check("PING", noAuthReply)
	conn.Check("AUTH hunter2", "+OK")

	admin.Send("CONFIG", "SET", "requirepass", "")
	admin.Expect("+OK")
	node.Dial().Check("PING", "+PONG")
}

func TestOnlySmallRequestsBeforeAuthentication(t *testing.T) {
	t.Parallel()
	node := harness.StartNode(t, "--requirepass", "hunter2")
	for request, want := range map[string]string{
		"*11\r\n":                        "-ERR Protocol error: unauthenticated multibulk length",
		"*2\r\n$4\r\nAUTH\r\n$16385\r\n": "-ERR Protocol error: unauthenticated bulk length",
	} {
		conn := node.Dial()
		conn.SendRaw(request)
		conn.Expect(want)
		conn.ExpectClosed()
	}

	conn := node.Dial()
	conn.SendRaw("AUTH hunter2\r\n*3\r\n$7\r\nPUBLISH\r\n$1\r\na\r\n$100000\r\n" + strings.Repeat("x", 100000) + "\r\n")
	conn.Expect("+OK", ":0")
}

func TestHTTPRequestRunsNoCommand(t *testing.T) {
	t.Parallel()
	node := harness.StartNode(t)
	subscriber := node.Dial()
	subscriber.Check("SUBSCRIBE a", "[subscribe a :1]")
	for _, head := range []string{
		"POST / HTTP/1.1\r\nHost: localhost", "GET / HTTP/1.0", "PUT /a HTTP/1.1\r\nAccept: */*", "PUBLISH a HTTP/1.1", "Host: localhost",
		"GET /it's HTTP/1.1",
	} {
		conn := node.Dial()
		conn.SendRaw(head + "\r\n\r\nPUBLISH a smuggled\r\n")
		if replies := conn.ExpectClosed(); len(replies) > 0 && !strings.HasPrefix(replies[0].Text, "ERR Protocol error") {
			t.Errorf("%q was answered with %v", head, replies)
		}
	}
	node.WaitLog("HTTP request")

	// Sent as a command, the same words are only a message.
	node.Dial().Check("PUBLISH a HTTP/1.1", ":1")
	subscriber.Expect("[message a HTTP/1.1]")
}

func TestClusterSecretGuardsTheBus(t *testing.T) {
	t.Parallel()
	expectStartRefused(t, "slotcast secret", "--cluster-enabled", "yes", "--bind", "192.0.2.1")
	expectStartRefused(t, "32 characters or more", "--cluster-enabled", "yes", "--cluster-secret", "hunter2")

	start := func(secret string) *harness.Node {
		return harness.StartNode(t, "--cluster-enabled", "yes", "--loglevel", "debug",
			"--cluster-secret-file", harness.WriteFile(t, "secret", strings.Repeat(secret, 5)))
	}
	first, friend := start("hunter2"), start("hunter2")
	strangers := []*harness.Node{start("hunter3"), harness.StartNode(t, "--cluster-enabled", "yes")}
	for _, node := range append(strangers, friend) {
		node.Dial().Check(fmt.Sprint("CLUSTER MEET 127.0.0.1 ", first.Port), "+OK")
	}
	subscriber := friend.Dial()
	subscriber.Check("SUBSCRIBE a", "[subscribe a :1]")
	harness.Eventually(t, "a message crosses the encrypted bus", func() bool {
		first.Do("PUBLISH", "a", "b")
		return friend.ClusterInfoInt("cluster_stats_messages_publish_received") > 0
	})
	subscriber.Expect("[message a b]")

	for _, stranger := range strangers {
		if nodes := first.Do("CLUSTER", "NODES").Text; strings.Contains(nodes, stranger.ID()) || stranger.ClusterInfo("cluster_known_nodes") != "1" {
			t.Errorf("a node without the secret joined:\n%s", nodes)
		}
	}
	first.Dial().Check("CONFIG GET cluster-secret", "[]")
	expectNoSecret(t, first.Log())
}
