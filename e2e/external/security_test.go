//go:build external

package external

import (
	"os/exec"
	"path/filepath"
	"strconv"
	"strings"
	"testing"

	"github.com/slotcast/slotcast/e2e/harness"
	"github.com/slotcast/slotcast/internal/launch"
)

func TestRedisOwnConfigFileStartsTheNode(t *testing.T) {
	t.Parallel()
	file := filepath.Join(filepath.Dir(harness.Peer(t, "redis/bin/redis-server")), "../etc/redis.conf")
	node := harness.StartNode(t, "--config", file)
	node.Dial().Check("CONFIG GET tcp-keepalive protected-mode", "[tcp-keepalive 300 protected-mode yes]")
	node.WaitLog("appendfsync")
}

// Left out are the errors that would quote a password, and CONFIG GET of several settings, whose order Redis leaves open.
const accessCommands = `
	ACL LIST; ACL WHOAMI; ACL GETUSER default; ACL GETUSER nobody; ACL SETUSER a; ACL GETUSER a
	ACL SETUSER a ON >p >q <q ~a* %R~b &c* &d &d +@pubsub -PUBLISH +config|get +set (+ping ~x &y); ACL GETUSER a
	ACL SETUSER b +@all -publish +publish -@admin +@admin -config|set +config nopass skip-sanitize-payload
	ACL SETUSER c on allchannels allkeys allcommands reset; ACL SETUSER d &* resetchannels &e nocommands +select|0
	ACL SETUSER a +nothing; ACL SETUSER a +@nothing; ACL SETUSER a +config|nothing; ACL SETUSER a +config|; ACL SETUSER a %X~a
	ACL SETUSER e &* &x; ACL SETUSER e ~* ~x; ACL LIST; ACL USERS; ACL DELUSER default; ACL DELUSER c nobody
	ACL; ACL nothing; ACL SETUSER; ACL CAT nothing; ACL CAT a b; ACL GENPASS 0; ACL GENPASS x; ACL GENPASS 1 2
	AUTH; AUTH x; AUTH default x; AUTH a b c; AUTH a q; AUTH b x; AUTH nobody x; HELLO 2 AUTH a q
	AUTH a p; ACL WHOAMI; PING; PUBLISH c1 m; SPUBLISH c1 m; SPUBLISH y m; SUBSCRIBE y; PSUBSCRIBE c1*; CONFIG SET timeout 1; CONFIG GET timeout
	MULTI; AUTH default x; ACL DELUSER a b d
	CONFIG; CONFIG GET; CONFIG SET timeout; CONFIG SET timeout 1 x; CONFIG SET nothing 1; CONFIG GET nothing; CONFIG REWRITE
	CONFIG SET timeout x; CONFIG SET timeout -1; CONFIG SET timeout 100 timeout 200; CONFIG SET TIMEOUT 100; CONFIG GET TIMEOU*
	CONFIG SET cluster-enabled yes; CONFIG SET protected-mode x; CONFIG SET loglevel x; CONFIG SET tls-auth-clients x
	CONFIG SET proto-max-bulk-len x; CONFIG SET proto-max-bulk-len 1; CONFIG SET proto-max-bulk-len 2M; CONFIG GET proto-max-bulk-len
	CONFIG SET client-output-buffer-limit pubsub; CONFIG GET client-output-buffer-limit; CONFIG GET replicaof; CONFIG RESETSTAT
	CONFIG GET appendonly; CONFIG GET databases; CONFIG GET replica-read-only; CONFIG GET notify-keyspace-events; CONFIG GET maxmemory
	CONFIG SET acl-pubsub-default allchannels; ACL SETUSER f (+ping); ACL GETUSER f; ACL DELUSER f; CONFIG SET acl-pubsub-default resetchannels
	CONFIG SET requirepass p; CONFIG GET requirepass; ACL LIST; RESET; PING; nothing; PUBLISH; HELLO 3; AUTH q; AUTH p; ACL SETUSER default nopass`

func TestAccessAndConfigRepliesMatchRedis(t *testing.T) {
	t.Parallel()
	for _, protocol := range []string{"2", "3"} {
		port := harness.FreePort(t)
		redis := exec.Command(harness.Peer(t, "redis/bin/redis-server"), "--bind", launch.Host, "--port", strconv.Itoa(port), "--save", "")
		redis.Dir = t.TempDir()
		harness.StartProgram(t, redis).WaitOutput("Ready to accept")
		theirs, ours := harness.Dial(t, launch.Addr(port)), harness.StartNode(t).Dial()
		theirs.Do("HELLO", protocol)
		ours.Do("HELLO", protocol)
		for command := range strings.FieldsFuncSeq(accessCommands, func(c rune) bool { return c == ';' || c == '\n' }) {
			args := strings.Fields(command)
			if got, want := ours.Do(args...).String(), theirs.Do(args...).String(); got != want {
				t.Errorf("RESP%s %v:\n got %s\nwant %s", protocol, args, got, want)
			}
		}
	}
}

func TestRedisCLIOverTLSOnly(t *testing.T) {
	t.Parallel()
	own, port := harness.NewCertificate(t), strconv.Itoa(harness.FreePort(t))
	args := append([]string{"serve", "--port", "0", "--tls-port", port, "--requirepass", "secret"}, own.Args()...)
	harness.StartProgram(t, harness.Command(t, args...)).WaitOutput("accepting clients")
	out, err := exec.Command(harness.Peer(t, "redis/bin/redis-cli"), "-p", port, "--tls", "--cacert", own.File, "--cert", own.File,
		"--key", own.KeyFile, "--no-auth-warning", "-a", "secret", "PING").CombinedOutput()
	if err != nil || string(out) != "PONG\n" {
		t.Errorf("got %q, %v", out, err)
	}
}

// The node and its client share a network namespace of their own, in which
// an address that is not loopback can be had without opening a real one.
func TestProtectedModeBeyondLoopback(t *testing.T) {
	t.Parallel()
	const address = "192.0.2.1"
	isolated := exec.Command("unshare", "--map-root-user", "--net", "sh", "-ec",
		`ip link set lo up; ip address add `+address+`/32 dev lo; echo $$; exec "$0" serve --bind '*'`, harness.Binary(t))
	isolated.Env = launch.Environ()
	node := harness.StartProgram(t, isolated)
	node.WaitOutput("accepting clients")
	check := func(host, command, want string) {
		t.Helper()
		args := []string{"--target", strings.TrimSpace(node.Stdout()), "--user", "--net", "--preserve-credentials",
			harness.Peer(t, "redis/bin/redis-cli"), "--no-auth-warning", "-u", "redis://" + host}
		out, _ := exec.Command("nsenter", append(args, strings.Fields(command)...)...).CombinedOutput()
		if !strings.HasPrefix(string(out), want) {
			t.Errorf("%s at %s: got %q, want %q", command, host, out, want)
		}
	}
	check(address, "CONFIG SET protected-mode no", "DENIED")
	check(launch.Host, "CONFIG SET protected-mode no", "OK")
	check(address, "CONFIG SET protected-mode yes", "OK")
	check(address, "PING", "DENIED")
	check(launch.Host, "CONFIG SET requirepass secret", "OK")
	check(address, "PING", "NOAUTH")
	check("default:secret@"+address, "PING", "PONG")
}
