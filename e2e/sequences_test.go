package e2e

import (
	"regexp"
	"strings"
	"testing"

	"github.com/slotcast/slotcast/e2e/harness"
	"github.com/slotcast/slotcast/internal/launch"
)

// clientSequences are what programs that we do not run send on connecting, and what
// they need back. Each line is a command and, after "=>", a regular expression for the start
// of its reply as harness.Reply spells it; further "=>" look elsewhere in the same reply.
// Lines may be for a "standalone" or "cluster" node, or a "primary" or "replica" in a cluster.
// The shard channel "b" is in the first shard.
var clientSequences = map[string]string{
	"Jedis": `
		HELLO 3 => %\[ => proto :3
		CLIENT SETNAME app => \+OK
		CLIENT SETINFO LIB-NAME jedis => \+OK
		CLIENT SETINFO LIB-VER 7.0.0 => \+OK
		PING => \+PONG
		replica: READONLY => \+OK
		cluster: CLUSTER SLOTS => \[\[:0 :8191 \[127.0.0.1 :\d+ \w{40} %\[\]\] \[[^:]*:\d+ \w{40} %\[\]\]\] \[:8192 :16383 [^:]*:[^:]*:[^:]*$
		SSUBSCRIBE b => >\[ssubscribe b :1\]
		SUNSUBSCRIBE b => >\[sunsubscribe b :0\]`,
	"Lettuce": `
		HELLO 3 SETNAME app => %\[ => id :\d+ => version 8\.\d+\.\d+ => mode (standalone|cluster) => role (master|replica)
		CLIENT SETINFO lib-name Lettuce => \+OK
		CLIENT SETINFO lib-ver 7.0.0.RELEASE/abc123 => \+OK
		CLIENT MAINT_NOTIFICATIONS on moving-endpoint-type internal-ip => -ERR unknown subcommand
		cluster: CLIENT SETNAME lettuce#ClusterTopologyRefresh => \+OK
		cluster: CLUSTER NODES => =txt:\w{40} => @\d+\S* myself,(master|slave)
		INFO => =txt:# Server => connected_clients:\d => master_repl_offset:\d
		SSUBSCRIBE b => >\[ssubscribe b :1\]
		PING => \+PONG`,
	"Spring Data Redis": `
		PING => \+PONG
		CONFIG GET notify-keyspace-events => \[
		cluster: CLUSTER INFO => "cluster_state:ok => _slots_assigned:16384 => _slots_ok:16384 => _slots_pfail:0 => _slots_fail:0
		cluster: CLUSTER INFO => " => _known_nodes:4 => _size:2 => _current_epoch:\d => _my_epoch:\d
		PUBLISH topic hello => :0
		PSUBSCRIBE topic.* => \[psubscribe topic.\* :1\]
		SUBSCRIBE topic => \[subscribe topic :2\]`,
	"Redisson": `
		PING => \+PONG
		replica: READONLY => \+OK
		cluster: CLUSTER NODES => "\w{40} => connected 0-8191\\n => connected 8192-16383\\n
		standalone: EVAL return 2 test1 test2 => -ERR .*stores no keys
		INFO REPLICATION => "# Replication => role:(master|slave)
		replica: INFO REPLICATION => " => master_link_status:up
		PUBSUB NUMPAT => :\d
		PUBSUB SHARDNUMSUB 0 => \[0 :0\]
		SPUBLISH {b}topic hello => :0
		SSUBSCRIBE {b}topic => \[ssubscribe {b}topic :1\]
		PING => \[pong ""\]
		SUNSUBSCRIBE {b}topic => \[sunsubscribe {b}topic :0\]`,
	"StackExchange.Redis": `
		HELLO 3 SETNAME host(SE.Redis-v2.9) => %\[
		CLIENT SETNAME host(SE.Redis-v2.9) => \+OK
		CLIENT SETINFO lib-name SE.Redis => \+OK
		CLIENT SETINFO lib-ver 2.9.32.54708 => \+OK
		CLIENT ID => :\d
		CONFIG GET timeout => %\[timeout 0\]
		CONFIG GET replica-read-only => %\[
		CONFIG GET databases => %\[(databases \d+)?\]
		SENTINEL MASTERS => -ERR unknown command
		INFO replication => =txt:# Replication => role:(master|slave)
		replica: INFO replication => = => master_host:127.0.0.1 => master_port:\d+
		INFO server => =txt:# Server => redis_version:8\. => redis_mode:(standalone|cluster) => run_id:\w{40}
		standalone: CLUSTER NODES => -ERR This instance has cluster support disabled
		cluster: CLUSTER NODES => =txt:\w{40}
		GET __Booksleeve_TieBreak => (_|-MOVED)
		ECHO ` + "\x00\xff\x01" + ` => "\\x00\\xff\\x01"
		SUBSCRIBE __Booksleeve_MasterChanged => >\[subscribe __Booksleeve_MasterChanged :1\]
		PING => \+PONG
		cluster: SSUBSCRIBE a => -MOVED 15495 127.0.0.1:\d+`,
	"Centrifugo": `
		HELLO 3 => %\[
		CLIENT TRACKING ON OPTIN => \+OK
		XRANGE {b}stream - + COUNT 1 => \[\]
		GET b => _
		cluster: GET a => -MOVED 15495 127.0.0.1:\d+
		SPUBLISH {b}client hello => :0
		SSUBSCRIBE {b}client => >\[ssubscribe {b}client :1\]`,
	"redis_exporter": `
		CLIENT SETNAME redis_exporter => \+OK
		CONFIG GET * => \[ => maxclients \d+
		INFO ALL => "# Server => # Replication => # Commandstats => # Latencystats => # Errorstats => # Keyspace
		INFO ALL => " => role:\w => redis_version:8 => redis_mode:\w => run_id:\w => tcp_port:\d => uptime_in_seconds:\d
		INFO ALL => " => pubsub_clients:\d => pubsub_channels:\d => pubsub_patterns:\d => pubsubshard_channels:\d
		INFO ALL => " => cmdstat_client\|setname:calls=\d+,usec=\d+,usec_per_call=[\d.]+,rejected_calls=0,failed_calls=0
		standalone: INFO => " => cluster_enabled:0
		cluster: INFO => " => cluster_enabled:1
		cluster: CLUSTER INFO => "cluster_state:ok
		LATENCY LATEST => -ERR
		SLOWLOG LEN => -ERR
		COMMAND INFO COMMANDLOG => \[\$-1\]
		INFO MODULES => "# Modules\\r\\n"
		CLIENT LIST => "id=\d+ addr=`,
}

func TestClientSequences(t *testing.T) {
	t.Parallel()
	shard := harness.Start(t, launch.Options{Shards: 2, Replicas: 1}).Shard("b")
	for role, node := range map[string]*harness.Node{"standalone": harness.StartNode(t), "primary": shard[0], "replica": shard[1]} {
		for program, script := range clientSequences {
			t.Run(program+"/"+role, func(t *testing.T) { replaySequence(t, harness.Dial(t, node.Addr()), role, script) })
		}
	}
}

// replaySequence sends the whole script before it reads, as these programs pipeline their handshakes.
func replaySequence(t *testing.T, conn *harness.Conn, role, script string) {
	var steps [][]string
	for line := range strings.Lines(strings.TrimSpace(script)) {
		line = strings.TrimSpace(line)
		if only, rest, limited := strings.Cut(line, ": "); limited {
			if only != role && (only != "cluster" || role == "standalone") {
				continue
			}
			line = rest
		}
		step := strings.Split(line, " => ")
		step[1] = "^" + step[1]
		steps = append(steps, step)
		conn.Send(strings.Fields(step[0])...)
	}
	for _, step := range steps {
		reply := conn.Next().String()
		for _, want := range step[1:] {
			if !regexp.MustCompile(want).MatchString(reply) {
				t.Errorf("%q: got %s, want %s", step[0], reply, want)
			}
		}
	}
}
