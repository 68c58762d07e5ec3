package e2e

import (
	"fmt"
	"net"
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"testing"

	"github.com/slotcast/slotcast/e2e/harness"
	"github.com/slotcast/slotcast/internal/launch"
)

func TestSettingsFromFileVariablesAndFlags(t *testing.T) {
	t.Parallel()
	included := harness.WriteFile(t, "more.conf", "tcp-keepalive 7\ncluster-config-file nodes.conf\n")
	file := harness.WriteFile(t, "redis.conf", "port 1\nmaxclients 11\nsave 900 1\nappendonly yes\ntimeout 1\ninclude "+included)
	node := harness.Start(t, launch.Options{Args: []string{"--config", file}, Env: []string{"SLOTCAST_TIMEOUT=600"}}).Nodes[0]

	conn := node.Dial()
	conn.Check("CONFIG GET port MAXCLIENTS timeout tcp-* time*", fmt.Sprintf("[port %d maxclients 11 timeout 600 tcp-keepalive 7]", node.Port))
	conn.Check("CONFIG GET save appendonly databases cluster-databases", `[save "" appendonly no databases 16 cluster-databases 1]`)
	conn.Check("CONFIG GET nothing", "[]")
	node.WaitLog("cluster-config-file")
	for line := range strings.Lines(node.Log()) {
		if strings.Contains(line, "appendonly") != strings.Contains(line, "cluster-config-file") {
			t.Errorf("the ignored settings are not in one line: %s", line)
		}
	}
}

func TestWrongSettingsStopTheNode(t *testing.T) {
	t.Parallel()
	for text, want := range map[string]string{
		"\nrequirepas hunter2":     `redis.conf:2: unknown setting "requirepas"; the nearest is "requirepass"`,
		`rename-command CONFIG ""`: "redis.conf:1: rename-command: this security setting is not supported",
		"user a on >hunter2 +pnig": "redis.conf:1: rule '+pnig': Unknown command",
	} {
		expectStartRefused(t, want, "--config", harness.WriteFile(t, "redis.conf", text))
	}
}

func TestRewrittenSettingsAndUsersSurviveARestart(t *testing.T) {
	t.Parallel()
	file := harness.WriteFile(t, "redis.conf", "# ours\ntimeout 100\nuser gone on\n")
	node := harness.StartNode(t, "--config", file, "--requirepass", "hunter2")
	node.Password = "hunter2"
	conn := node.Dial()
	conn.Check("CONFIG SET timeout 200 acl-pubsub-default allchannels", "+OK")
	conn.Check("ACL SETUSER ann on >hunter2 +ping (+publish &*)", "+OK")
	conn.Check("ACL DELUSER gone", ":1")
	conn.Check("CONFIG REWRITE", "+OK")
	users := conn.Do("ACL", "LIST").String()
	text, _ := os.ReadFile(file)
	expectNoSecret(t, string(text))

	node.Restart()
	conn = node.Dial()
	conn.Check("CONFIG GET timeout", "[timeout 200]")
	conn.Check("ACL LIST", users)

	// The rewrite must not have pinned the password that the flag gave.
	node.Args[len(node.Args)-1], node.Password = "hunter3", "hunter3"
	node.Restart()
	node.Dial().Check("AUTH hunter2", wrongPassReply)
}

func TestLimitsChangeWhileRunning(t *testing.T) {
	t.Parallel()
	node := harness.StartNode(t)
	admin := node.Dial()
	admin.Check("CONFIG REWRITE", "-ERR The server is running without a config file")

	admin.Check("CONFIG SET proto-max-bulk-len 1mb", "+OK")
	conn := node.Dial()
	conn.Send("PUBLISH", "a", strings.Repeat("x", 1<<20))
	conn.Expect(":0")
	conn.SendRaw("*3\r\n$7\r\nPUBLISH\r\n$1\r\na\r\n$1048577\r\n")
	conn.Expect("-ERR Protocol error: invalid bulk length")

	admin.Check("CONFIG SET proto-max-bulk-len 8mb client-query-buffer-limit 1mb", "+OK")
	conn = node.Dial()
	_ = conn.TrySend("PUBLISH", "a", strings.Repeat("x", 4<<20))
	conn.ExpectClosed()
	harness.EventuallyEqual(t, "disconnections", "1", func() string { return node.Info("client_query_buffer_limit_disconnections") })
	admin.Check("CONFIG RESETSTAT", "+OK")
	if count := node.Info("client_query_buffer_limit_disconnections"); count != "0" {
		t.Errorf("the count is %s after CONFIG RESETSTAT", count)
	}

	admin.Check("CONFIG SET maxclients 1", "+OK")
	node.Dial().Expect("-ERR max number of clients reached")
}

func TestTimeoutClosesIdleClientsButNoSubscriber(t *testing.T) {
	t.Parallel()
	node := harness.StartNode(t)
	subscriber, idle := node.Dial(), node.Dial()
	subscriber.Check("SUBSCRIBE a", "[subscribe a :1]")
	idle.Check("CONFIG SET timeout 1", "+OK")
	idle.ExpectClosed()
	subscriber.ExpectNothing()
}

func TestLogFileAndLevel(t *testing.T) {
	t.Parallel()
	node := harness.StartNode(t, "--logfile", "own.log", "--loglevel", "warning")
	log := func() string {
		text, _ := os.ReadFile(filepath.Join(node.Dir, "own.log"))
		return string(text)
	}
	node.Do("CONFIG", "SET", "loglevel", "debug")
	harness.Eventually(t, "a debug line in the log file", func() bool { return strings.Contains(log(), "client disconnected") })
	if strings.Contains(log(), "accepting clients") || node.Log() != "" {
		t.Errorf("in the file:\n%s\non standard error:\n%s", log(), node.Log())
	}
}

func TestIPv6(t *testing.T) {
	t.Parallel()
	probe, err := net.Listen("tcp6", "[::1]:0")
	if err != nil {
		t.Skip("this machine has no IPv6 loopback")
	}
	_ = probe.Close()
	first := harness.FreePorts(t, 2)
	addrs := []string{fmt.Sprintf("[::1]:%d", first), fmt.Sprintf("[::1]:%d", first+1)}
	var conns []*harness.Conn
	for i, addr := range addrs {
		harness.StartProgram(t, harness.Command(t, "serve", "--bind", "::1", "--port", strconv.Itoa(first+i),
			"--peers", strings.Join(addrs, ","))).WaitOutput("accepting clients")
		conns = append(conns, harness.Dial(t, addr))
	}
	harness.EventuallyEqual(t, "the redirect", fmt.Sprintf("-MOVED 12115 ::1:%d", first+1), func() string {
		return conns[0].Do("SPUBLISH", "shard-chat-a", "hi").String()
	})
	harness.EventuallyEqual(t, "the state", "ok", func() string { return conns[1].Do("CLUSTER", "INFO").Fields()["cluster_state"] })
	conns[1].Check("SUBSCRIBE a", "[subscribe a :1]")
	conns[0].Check("PUBLISH a hi", ":0")
	conns[1].Expect("[message a hi]")
}
