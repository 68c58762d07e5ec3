package e2e

import (
	"fmt"
	"net"
	"strings"
	"testing"

	"github.com/slotcast/slotcast/e2e/harness"
	"github.com/slotcast/slotcast/resp"
)

func TestPubSubOnOneNode(t *testing.T) {
	t.Parallel()
	node := harness.StartNode(t)
	for name, test := range map[string]func(t *testing.T, sub, pub *harness.Conn){
		"a channel and a pattern both deliver": func(_ *testing.T, sub, pub *harness.Conn) {
			pub.Check("PUBLISH news.a early", ":0")
			sub.Check("SUBSCRIBE news.a news.a", "[subscribe news.a :1]", "[subscribe news.a :1]")
			sub.Check("PSUBSCRIBE news.*", "[psubscribe news.* :2]")
			pub.Check("SELECT 3", "+OK")
			pub.Check("PUBLISH news.a hi", ":2")
			sub.Expect("[message news.a hi]", "[pmessage news.* news.a hi]")
			pub.Check("PUBSUB CHANNELS news.?", "[news.a]")
			pub.Check("PUBSUB NUMSUB news.a other", "[news.a :1 other :0]")
		},
		"shard channels are a namespace of their own": func(_ *testing.T, sub, pub *harness.Conn) {
			sub.Check("PSUBSCRIBE room*", "[psubscribe room* :1]")
			sub.Check("SSUBSCRIBE room", "[ssubscribe room :1]")
			pub.Check("SPUBLISH room a", ":1")
			pub.Check("PUBLISH room b", ":1")
			sub.Expect("[smessage room a]", "[pmessage room* room b]")
			pub.Check("PUBSUB SHARDCHANNELS room", "[room]")
			sub.Check("SUNSUBSCRIBE", "[sunsubscribe room :0]")
			sub.Check("SUNSUBSCRIBE", "[sunsubscribe $-1 :0]")
		},
		"RESP2 subscribers are limited to subscriber commands": func(_ *testing.T, sub, _ *harness.Conn) {
			sub.Check("SUBSCRIBE mode", "[subscribe mode :1]")
			sub.Check("CLIENT ID", "-ERR Can't execute 'client|id': only (P|S)SUBSCRIBE...")
			sub.Check("PING", `[pong ""]`)
			sub.Check("UNSUBSCRIBE", "[unsubscribe mode :0]")
			sub.Check("PING", "+PONG")
		},
		"a RESP3 client gets each reply before its own message": func(_ *testing.T, sub, _ *harness.Conn) {
			sub.Do("HELLO", "3")
			sub.SendRaw("SUBSCRIBE self\r\nPUBLISH self 1\r\nPUBLISH self 2\r\nUNSUBSCRIBE self\r\nPUBLISH self 3\r\n")
			sub.Expect(">[subscribe self :1]", ":1", ">[message self 1]", ":1", ">[message self 2]", ">[unsubscribe self :0]", ":0")
		},
		"an error keeps its place in a pipeline": func(_ *testing.T, _, pub *harness.Conn) {
			pub.SendRaw("PUBLISH nobody 1\r\nPUBLISH nobody\r\nPUBLISH nobody 2\r\nQUIT\r\nPING\r\n")
			pub.Expect(":0", "-ERR wrong number of arguments for 'publish' command", ":0", "+OK")
			pub.ExpectClosed()
		},
		"names and payloads are binary": func(t *testing.T, sub, pub *harness.Conn) {
			channel := "\x00\r\n\xff" + strings.Repeat("c", 64<<10-4)
			sub.Do("SUBSCRIBE", channel)
			for _, size := range []int{0, 1, 4 << 10, 3 << 20} {
				payload := strings.Repeat("\r\n\x00", size)
				pub.Do("PUBLISH", channel, payload)
				if got := sub.Next().Items; got[1].Text != channel || got[2].Text != payload {
					t.Fatalf("a payload of %d bytes arrived changed", len(payload))
				}
			}
			pub.Send("SUBSCRIBE", channel+"c")
			pub.Expect("-ERR channel name or pattern is longer than the limit of 65536 bytes")
		},
		"order holds across channels and kinds": func(_ *testing.T, sub, pub *harness.Conn) {
			sub.Check("SUBSCRIBE o0 o1", "[subscribe o0 :1]", "[subscribe o1 :2]")
			sub.Check("SSUBSCRIBE o2", "[ssubscribe o2 :1]")
			var pipeline []byte
			var want []string
			for i := range 3000 {
				channel, prefix := fmt.Sprint("o", i*i%7%3), ""
				if channel == "o2" {
					prefix = "s"
				}
				pipeline = resp.AppendCommand(pipeline, prefix+"publish", channel, fmt.Sprint(i))
				want = append(want, fmt.Sprintf("[%smessage %s %d]", prefix, channel, i))
			}
			pub.SendRaw(string(pipeline))
			sub.Expect(want...)
		},
		"one command subscribes to more than fits the output limit": func(t *testing.T, sub, _ *harness.Conn) {
			command := []string{"SUBSCRIBE"}
			for i := range 1200 {
				command = append(command, fmt.Sprint(strings.Repeat("n", 30<<10), i))
			}
			sub.Send(command...)
			for i := range command[1:] {
				if got := sub.Next().Items[2].Int(); got != int64(i+1) {
					t.Fatalf("acknowledgement %d has count %d", i+1, got)
				}
			}
		},
		"a client that has stopped sending still gets its replies": func(t *testing.T, _, pub *harness.Conn) {
			pub.SendRaw("PING\r\nECHO last\r\n")
			if err := pub.Conn.(*net.TCPConn).CloseWrite(); err != nil {
				t.Fatal(err)
			}
			pub.Expect("+PONG", "last")
			pub.ExpectClosed()
		},
		"malformed RESP closes that client alone": func(_ *testing.T, sub, pub *harness.Conn) {
			sub.Check("SUBSCRIBE calm", "[subscribe calm :1]")
			pub.SendRaw("PUBLISH calm before\r\n*1\r\n#\r\nPUBLISH calm after\r\n")
			pub.Expect(":1", "-ERR Protocol error: expected '$', got '#'")
			pub.ExpectClosed()
			sub.Expect("[message calm before]")
			sub.ExpectNothing()
		},
	} {
		t.Run(name, func(t *testing.T) { test(t, harness.Dial(t, node.Addr()), harness.Dial(t, node.Addr())) })
	}
	harness.EventuallyEqual(t, "subscribers after all have left", 0, func() int64 { return node.InfoInt("pubsub_clients") })
}
