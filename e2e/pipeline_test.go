package e2e

import (
	"math/rand/v2"
	"strings"
	"testing"

	"github.com/slotcast/slotcast/e2e/harness"
	"github.com/slotcast/slotcast/resp"
)

// A publish that repeats the command before it takes a shorter way through the server.
func TestAPipelineIsAnsweredLikeItsCommandsOneByOne(t *testing.T) {
	t.Parallel()
	node := harness.StartCluster(t).Shard("{here}")[0]
	node.Dial().Check("ACL SETUSER limited on nopass +@all &{here}* &room*", "+OK")
	node.Dial().Check("SUBSCRIBE {here}heard", "[subscribe {here}heard :1]")
	channels := []string{"{here}", "{here}heard", "room1", "room2", "room3", "denied", "{here}" + strings.Repeat("x", 64<<10)}
	others := [][]string{{"PING"}, {"PUBLISH", "{here}"}, {"PUBLISH", "{here}", "a", "b"}, {"MULTI"}, {"EXEC"}, {"EXEC"}}

	single, pipelined := node.Dial(), node.Dial()
	single.Check("AUTH limited any", "+OK")
	pipelined.Check("AUTH limited any", "+OK")
	random, name := rand.New(rand.NewPCG(3, 0)), "PUBLISH"
	kinds := map[string]bool{}
	for range 20 {
		var pipeline []byte
		var want []string
		for range 40 {
			if random.IntN(5) == 0 {
				name = []string{"PUBLISH", "publish", "SPUBLISH"}[random.IntN(3)]
			}
			command := []string{name, channels[random.IntN(len(channels))], strings.Repeat("\r\n", random.IntN(100))}
			if random.IntN(10) == 0 {
				command = others[random.IntN(len(others))]
			}
			reply := single.Do(command...).String()
			pipeline, want = resp.AppendCommand(pipeline, command...), append(want, reply)
			kinds[strings.Fields(reply)[0]] = true
		}
		pipelined.SendRaw(string(pipeline))
		pipelined.Expect(want...)
	}
	for _, kind := range []string{":0", ":1", "-MOVED", "-NOPERM", "-ERR", "+QUEUED"} {
		if !kinds[kind] {
			t.Errorf("no command was answered with %s", kind)
		}
	}
}

func TestAMalformedRepeatEndsAPipelineAfterWhatCameBefore(t *testing.T) {
	t.Parallel()
	conn := harness.StartNode(t).Dial()
	publish := string(resp.AppendCommand(nil, "PUBLISH", "a", "text"))
	conn.SendRaw(publish + publish + strings.Replace(publish, "$4", "$3", 1) + publish)
	conn.Expect(":0", ":0", "-ERR Protocol error: bulk string is longer than its declared length")
	if rest := conn.ExpectClosed(); len(rest) > 0 {
		t.Errorf("then came %v", rest)
	}
}
