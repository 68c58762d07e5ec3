//go:build external

package external

import (
	"fmt"
	"net/netip"
	"strconv"
	"strings"
	"testing"

	"github.com/slotcast/slotcast/e2e/harness"
	"github.com/slotcast/slotcast/internal/launch"
)

// Each is sent as a subcommand of CLUSTER to a lone node that starts with all
// slots. SELF stands for its id.
const clusterScript = `
	NOTHING; MYID; MYID x; KEYSLOT {a}b; KEYSLOT; SLOTS; SHARDS; NODES; SAVECONFIG
	DELSLOTS 5 7; DELSLOTS 5; DELSLOTS 8 8; DELSLOTS x; DELSLOTS -1; DELSLOTS 16384; DELSLOTS 01
	DELSLOTSRANGE 100 200 300 400; DELSLOTSRANGE 500 600 550 560; DELSLOTSRANGE 9 8; DELSLOTSRANGE 1 2 3; SLOTS; SHARDS; NODES
	ADDSLOTS 1; ADDSLOTS 5 5; ADDSLOTS 5 6; ADDSLOTS 5; ADDSLOTSRANGE 100 201; ADDSLOTSRANGE 100 x; ADDSLOTSRANGE 100 200; NODES
	COUNTKEYSINSLOT 1; COUNTKEYSINSLOT x; COUNTKEYSINSLOT 16384
	GETKEYSINSLOT 1 10; GETKEYSINSLOT 1 -1; GETKEYSINSLOT x 1; GETKEYSINSLOT 1 x; GETKEYSINSLOT 16384 1
	SETSLOT x STABLE; SETSLOT 1 STABLE; SETSLOT 1 STABLE x; SETSLOT 1 SIDEWAYS; SETSLOT 1 NODE; SETSLOT 1 NODE nobody; SETSLOT 7 NODE SELF
	SETSLOT 1 IMPORTING nobody; SETSLOT 300 IMPORTING nobody; SETSLOT 1 MIGRATING nobody; SETSLOT 300 MIGRATING nobody; NODES
	MEET a; MEET a b; MEET nowhere 1; MEET 127.0.0.1 1 b; MEET 127.0.0.1 70000; MEET 127.0.0.1 -1; MEET 127.0.0.1 1 2 3
	FORGET SELF; REPLICATE SELF; REPLICATE nobody; REPLICAS SELF; SLAVES SELF; REPLICAS nobody
	FAILOVER; FAILOVER FORCE; FAILOVER NOW; FAILOVER FORCE TAKEOVER; RESET NOW; RESET HARD SOFT
	SET-CONFIG-EPOCH x; SET-CONFIG-EPOCH -1; SET-CONFIG-EPOCH 4; SET-CONFIG-EPOCH 5; BUMPEPOCH; NODES
	FLUSHSLOTS; FLUSHSLOTS; SLOTS; SHARDS; NODES`

func TestClusterCommandsAnswerAsRedisDoes(t *testing.T) {
	t.Parallel()
	for _, protocol := range []string{"2", "3"} {
		node := harness.StartNode(t, "--cluster-enabled", "yes")
		node.Dial().Check("CLUSTER ADDSLOTSRANGE 0 16383", "+OK")
		redis, ours := clusterCaller(t, startOracle(t, true), protocol), clusterCaller(t, node.Addr(), protocol)
		for command := range strings.FieldsFuncSeq(clusterScript, func(r rune) bool { return r == ';' || r == '\n' }) {
			if want, got := redis(command), ours(command); got != want {
				t.Errorf("RESP%s: CLUSTER %s\n got %s\nwant %s", protocol, strings.TrimSpace(command), got, want)
			}
		}
	}
}

// clusterCaller returns a function that runs a subcommand, and spells its reply without the node's id and ports.
func clusterCaller(t *testing.T, addr, protocol string) func(command string) string {
	conn := harness.Dial(t, addr)
	conn.Do("HELLO", protocol)
	conn.Do("CONFIG", "SET", "cluster-announce-ip", launch.Host) // or a lone Redis names none
	id, port := conn.Do("CLUSTER", "MYID").Text, int(netip.MustParseAddrPort(addr).Port())
	anonymous := strings.NewReplacer(id, "SELF", fmt.Sprintf(":%d@%d", port, port+launch.BusOffset), ":PORT@BUS", ":"+strconv.Itoa(port), ":PORT")
	return func(command string) string {
		return anonymous.Replace(conn.Do(strings.Fields("CLUSTER " + strings.ReplaceAll(command, "SELF", id))...).String())
	}
}
