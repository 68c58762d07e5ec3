package e2e

import (
	"strings"
	"testing"

	"github.com/slotcast/slotcast/e2e/harness"
	"github.com/slotcast/slotcast/internal/launch"
)

// With two shards, channels b (slot 3300) and c (7365) are in the first, and a (15495) is in the second.
func TestCommandsMeetSlots(t *testing.T) {
	t.Parallel()
	const crossSlot = "-CROSSSLOT Keys in request don't hash to the same slot"
	c := harness.Start(t, launch.Options{Shards: 2, Replicas: 1})
	shard, moved := c.Shard("b"), "-MOVED 15495 "+c.Shard("a")[0].Addr()
	primary, replica := shard[0], shard[1]

	t.Run("a refused SSUBSCRIBE is logged, at a limited rate", func(t *testing.T) {
		const refusals = 200
		conn := primary.Dial()
		conn.Check("CLIENT SETINFO LIB-NAME deaf-library", "+OK")
		conn.SendRaw(strings.Repeat("SSUBSCRIBE a\r\n", refusals))
		for range refusals {
			conn.Expect(moved)
		}
		for _, part := range []string{"refused an SSUBSCRIBE", "deaf-library", conn.LocalAddr().String(), moved[1:]} {
			primary.WaitLog(part)
		}
		if lines := strings.Count(primary.Log(), "refused an SSUBSCRIBE"); lines > refusals/4 {
			t.Errorf("%d refusals made %d lines", refusals, lines)
		}
	})

	t.Run("several slots", func(*testing.T) {
		conn := replica.Dial3()
		conn.Check("SSUBSCRIBE b c", crossSlot)
		conn.Check("SSUBSCRIBE a b", crossSlot)
		conn.Check("CONFIG SET cluster-allow-cross-slot-subscribe yes", "+OK")
		conn.Check("SSUBSCRIBE b a", crossSlot)
		conn.Check("SSUBSCRIBE a b", crossSlot)
		conn.Check("EXISTS b c", crossSlot)
		conn.Check("SSUBSCRIBE b c", ">[ssubscribe b :1]", ">[ssubscribe c :2]")
		primary.Dial().Check("SPUBLISH c hi", ":0")
		conn.Expect(">[smessage c hi]")
		conn.Check("SUNSUBSCRIBE a b c", ">[sunsubscribe a :2]", ">[sunsubscribe b :1]", ">[sunsubscribe c :0]")
	})

	t.Run("a redirect comes before the subscriber-mode error", func(*testing.T) {
		conn := primary.Dial()
		conn.Check("SUBSCRIBE news", "[subscribe news :1]")
		conn.Check("SPUBLISH a hi", moved)
		conn.Check("SPUBLISH b hi", "-ERR Can't execute 'spublish'...")
	})

	t.Run("transactions", func(*testing.T) {
		for _, node := range shard {
			conn := node.Dial()
			conn.SendRaw("MULTI\r\nSPUBLISH b 1\r\nPUBLISH a 2\r\nSPUBLISH {b}x 3\r\nEXEC\r\n")
			conn.Expect("+OK", "+QUEUED", "+QUEUED", "+QUEUED", "[:0 :0 :0]")
			conn.SendRaw("MULTI\r\nSPUBLISH b 1\r\nSPUBLISH c 2\r\nEXEC\r\n")
			conn.Expect("+OK", "+QUEUED", "+QUEUED", crossSlot)
			conn.SendRaw("MULTI\r\nSPUBLISH a 1\r\nEXEC\r\n")
			conn.Expect("+OK", moved, "-EXECABORT ...")
		}
	})

	t.Run("a replica", func(t *testing.T) {
		conn := replica.Dial()
		expectReplyWith(t, conn.Do("HELLO"), "mode cluster role replica")
		conn.Check("ROLE", "[slave 127.0.0.1 ...")
		conn.Check("SELECT 1", "+OK")
		conn.Check("READONLY", "+OK")
		expectReplyWith(t, conn.Do("CLIENT", "INFO"), "flags=r ")
		conn.Check("READWRITE", "+OK")
		conn.Check("ASKING", "+OK")
		conn.Check("SPUBLISH a hi", moved)
		conn.Check("PUBSUB SHARDNUMSUB a", "[a :0]")
	})

	t.Run("a slot that moves before EXEC", func(*testing.T) {
		conn := primary.Dial()
		conn.Check("MULTI", "+OK")
		conn.Check("SPUBLISH b hi", "+QUEUED")
		conn.Check("EXEC", "-MOVED 3300 "+c.MoveChannel("b").Addr())
		conn.Check("EXEC", "-ERR EXEC without MULTI")
	})
}
