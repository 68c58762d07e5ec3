package e2e

import (
	"os"
	"regexp"
	"strings"
	"testing"
	"time"

	"github.com/slotcast/slotcast/e2e/harness"
)

func expectReplyWith(t *testing.T, reply harness.Reply, parts ...string) {
	t.Helper()
	for _, part := range parts {
		if !strings.Contains(reply.String(), part) {
			t.Errorf("%q is not in %s", part, reply)
		}
	}
}

func TestCommandDescribesTheTable(t *testing.T) {
	t.Parallel()
	conn := harness.StartNode(t).Dial()
	if count, all := conn.Do("COMMAND", "COUNT").Int(), conn.Do("COMMAND").Items; count != int64(len(all)) {
		t.Errorf("COMMAND COUNT is %d, but COMMAND lists %d", count, len(all))
	}
	conn.Check("COMMAND INFO SPUBLISH nothing", "[[spublish :3 [+pubsub +loading +stale +fast] :1 :1 :1 [+@pubsub +@fast] [] "+
		"[[flags [+not_key] begin_search [type index spec [index :1]] find_keys [type range spec [lastkey :0 keystep :1 limit :0]]]] []] $-1]")
	conn.Check("COMMAND INFO client|ID", "[[client|id :2 ...")
	conn.Check("COMMAND GETKEYS EXISTS a b", "[a b]")
	conn.Check("COMMAND GETKEYS PUBLISH a b", "-ERR The command has no key arguments")
	conn.Check("COMMAND LIST FILTERBY PATTERN *PUBLISH", "[publish spublish]")
	conn.Check("COMMAND LIST FILTERBY ACLCAT transaction", "[multi exec discard]")
	conn.Check("COMMAND LIST FILTERBY MODULE json", "[]")
	conn.Check("COMMAND LIST FILTERBY", "-ERR syntax error")
	expectReplyWith(t, conn.Do("COMMAND", "DOCS", "subscribe", "nothing"),
		"[subscribe [summary ", "group pubsub arguments [[type string name channel flags [+multiple]]]]]")
}

func TestHelpAndTheManualNameEveryCommand(t *testing.T) {
	t.Parallel()
	page, err := os.ReadFile("../docs/commands.md")
	if err != nil {
		t.Fatal(err)
	}
	conn := harness.StartNode(t).Dial()
	for _, name := range conn.Do("COMMAND", "LIST").Items {
		family, subcommand, _ := strings.Cut(strings.ToUpper(name.Text), "|")
		pattern := "`" + family + `\b`
		if subcommand != "" {
			expectReplyWith(t, conn.Do(family, "HELP"), "+"+subcommand)
			if subcommand != "HELP" {
				pattern += ".*[` ]" + subcommand + "[` ]"
			}
		}
		if !regexp.MustCompile(pattern).Match(page) {
			t.Errorf("docs/commands.md does not name %s %s", family, subcommand)
		}
	}
}

func TestErrorsNameTheirCause(t *testing.T) {
	t.Parallel()
	conn := harness.StartNode(t).Dial()
	for _, command := range []string{"SET k v", "eval x 0", "Keys *", "JSON.GET k", "FUNCTION DUMP", "WATCH k"} {
		expectReplyWith(t, conn.Do(strings.Fields(command)...), "-ERR ", "this server stores no keys")
	}
	conn.Check("DBSIZE", ":0")
	conn.Check("GET k", "$-1")
	conn.Check("EXISTS k l", ":0")
	conn.Check("SELECT 5", "+OK")
	conn.Check("x a b", "-ERR unknown command 'x', with args beginning with: 'a' 'b' ")
	conn.Check("x", "-ERR unknown command 'x'")
	conn.Check("PUBSUB foo", "-ERR unknown subcommand 'foo'. Try PUBSUB HELP.")
	conn.Check("PUBLISH a", "-ERR wrong number of arguments for 'publish' command")
	conn.Check("HELLO 4", "-NOPROTO unsupported protocol version")
	conn.Check("HELLO x", "-ERR Protocol version is not an integer or out of range")
	conn.Check("READONLY", "-ERR This instance has cluster support disabled")
	conn.Check("CLIENT SETNAME "+strings.Repeat("n", 5000), "-ERR Client names cannot be longer than 4096 bytes.")
	conn.Check("SUBSCRIBE a", "[subscribe a :1]")
	conn.Check("CLIENT ID", "-ERR Can't execute 'client|id': only (P|S)SUBSCRIBE / ...")
}

func TestClientListAndKill(t *testing.T) {
	t.Parallel()
	node := harness.StartNode(t)
	operator, subscriber, idler, other := node.Dial(), node.Dial3(), node.Dial(), node.Dial()
	id := subscriber.Do("CLIENT", "ID").Text
	subscriber.Check("CLIENT SETNAME reader", "+OK")
	subscriber.Check("CLIENT SETINFO LIB-NAME demo", "+OK")
	subscriber.Check("SUBSCRIBE a b", ">[subscribe a :1]", ">[subscribe b :2]")
	subscriber.Check("SSUBSCRIBE c", ">[ssubscribe c :1]")
	subscriber.Check("CLIENT GETNAME", "reader")

	for _, filter := range [][]string{{"TYPE", "pubsub"}, {"ID", id}} {
		list := operator.Do(append([]string{"CLIENT", "LIST"}, filter...)...)
		expectReplyWith(t, list, "id="+id+" addr="+subscriber.LocalAddr().String(), "name=reader", "flags=P db=0 sub=2 psub=0 ssub=1",
			"cmd=client|getname user=default", "resp=3 lib-name=demo")
		if strings.Count(list.Text, "\n") != 1 {
			t.Errorf("CLIENT LIST %s lists others too: %s", filter, list)
		}
	}

	operator.Check("CLIENT KILL TYPE pubsub MAXAGE 9999", ":0")
	operator.Check("CLIENT KILL TYPE pubsub", ":1")
	subscriber.ExpectClosed()
	idler.Check("PING", "+PONG")
	operator.Check("CLIENT KILL "+idler.LocalAddr().String(), "+OK")
	idler.ExpectClosed()
	operator.Check("CLIENT KILL "+idler.LocalAddr().String(), "-ERR No such client")
	other.Check("PING", "+PONG")
	operator.Do("CLIENT", "KILL", "USER", "default", "LADDR", node.Addr())
	other.ExpectClosed()
	operator.Check("CLIENT KILL USER default SKIPME no", ":1")
	operator.ExpectClosed()
}

func TestClientReplySparesPushes(t *testing.T) {
	t.Parallel()
	conn := harness.StartNode(t).Dial3()
	conn.SendRaw("CLIENT REPLY SKIP\r\nPING 1\r\nPING 2\r\nCLIENT REPLY OFF\r\nbogus\r\nSUBSCRIBE a\r\nPUBLISH a hi\r\n" +
		"MULTI\r\nPING 3\r\nUNSUBSCRIBE a\r\nEXEC\r\nCLIENT REPLY ON\r\n")
	conn.Expect("2", ">[subscribe a :1]", ">[message a hi]", ">[unsubscribe a :0]", "+OK")
	conn.Check("MULTI", "+OK")
	conn.Check("CLIENT REPLY OFF", "-ERR Command not allowed inside a transaction")
}

func TestTransactions(t *testing.T) {
	t.Parallel()
	conn := harness.StartNode(t).Dial3()
	conn.Check("EXEC", "-ERR EXEC without MULTI")
	conn.Check("DISCARD", "-ERR DISCARD without MULTI")
	conn.Check("SUBSCRIBE a", ">[subscribe a :1]")

	conn.SendRaw("MULTI\r\nMULTI\r\nPUBLISH a 1\r\nSSUBSCRIBE s\r\nPUBLISH a 2\r\nEXEC\r\n")
	conn.Expect("+OK", "-ERR MULTI calls can not be nested", "+QUEUED", "+QUEUED", "+QUEUED",
		"[:1 -ERR SSUBSCRIBE isn't allowed for a DENY BLOCKING client :1]", ">[message a 1]", ">[message a 2]")
	conn.SendRaw("MULTI\r\nSUBSCRIBE x y\r\nEXEC\r\n")
	conn.Expect("+OK", "+QUEUED", "[>[subscribe x :2]]", ">[subscribe y :3]")

	conn.SendRaw("MULTI\r\nPUBLISH a dropped\r\nDISCARD\r\nMULTI\r\nPUBLISH a doomed\r\nSET k v\r\nEXEC\r\n")
	conn.Expect("+OK", "+QUEUED", "+OK", "+OK", "+QUEUED", "-ERR 'set' ...", "-EXECABORT Transaction discarded because of previous errors.")
	conn.ExpectNothing()
}

func TestResetKeepsOnlyTheLibrary(t *testing.T) {
	t.Parallel()
	conn := harness.StartNode(t).Dial3()
	conn.SendRaw("CLIENT REPLY OFF\r\nCLIENT SETNAME n\r\nCLIENT SETINFO LIB-NAME demo\r\nPSUBSCRIBE *\r\nMULTI\r\nRESET\r\n")
	conn.Expect(">[psubscribe * :1]", "+RESET")
	expectReplyWith(t, conn.Do("CLIENT", "INFO"), "name= ", "flags=N", "psub=0", "multi=-1", "resp=2", "lib-name=demo")
}

func TestInfoAndTime(t *testing.T) {
	t.Parallel()
	node := harness.StartNode(t)
	conn := node.Dial()
	node.Dial().Check("SUBSCRIBE a b", "[subscribe a :1]", "[subscribe b :2]")
	conn.Check("PUBLISH a hi", ":1")
	conn.Check("PUBLISH a", "-ERR ...")
	conn.Check("SELECT x", "-ERR ...")
	expectReplyWith(t, conn.Do("INFO", "everything"), "redis_version:8.", "slotcast_version:", `pubsub_clients:1\r`, `pubsub_channels:2\r`,
		`pubsub_messages_delivered:1\r`, "cmdstat_publish:calls=1,", "rejected_calls=1,failed_calls=0", "rejected_calls=0,failed_calls=1", "errorstat_ERR:count=")
	conn.Check("INFO CLUSTER keyspace nothing", `"# Cluster\r\ncluster_enabled:0\r\n\r\n# Keyspace\r\n"`)
	if _, shown := conn.Do("INFO").Fields()["cmdstat_publish"]; shown {
		t.Error("plain INFO has the command statistics")
	}

	before := time.Now().Unix()
	if now := conn.Do("TIME"); len(now.Items) != 2 || now.Items[0].Int() < before || now.Items[0].Int() > time.Now().Unix() {
		t.Errorf("TIME is %s at %d", now, before)
	}
}

func TestShutdownCommand(t *testing.T) {
	t.Parallel()
	node := harness.StartNode(t)
	conn, subscriber := node.Dial(), node.Dial()
	subscriber.Check("SUBSCRIBE a", "[subscribe a :1]")
	conn.Check("SHUTDOWN soon", "-ERR syntax error")
	conn.Check("SHUTDOWN ABORT", "-ERR No shutdown in progress.")
	conn.SendRaw("PUBLISH a last\r\nSHUTDOWN NOSAVE\r\n")
	conn.Expect(":1")
	if replies := conn.ExpectClosed(); len(replies) > 0 {
		t.Errorf("SHUTDOWN got %s", replies)
	}
	subscriber.Expect("[message a last]")
	if err := node.Wait(); err != nil {
		t.Error(err)
	}
}

func TestPubsubSubscribersListsReceivers(t *testing.T) {
	t.Parallel()
	node := harness.StartNode(t)
	for name, command := range map[string]string{
		"channel": "SUBSCRIBE news", "patterns": "PSUBSCRIBE n* *s", "shard": "SSUBSCRIBE news", "elsewhere": "PSUBSCRIBE old*",
	} {
		conn := node.Dial()
		conn.Check("CLIENT SETNAME "+name, "+OK")
		conn.Do(strings.Fields(command)...)
	}
	receivers := node.Do("PUBSUB", "SUBSCRIBERS", "news")
	expectReplyWith(t, receivers, "name=channel ", "name=patterns ", "name=shard ")
	if len(receivers.Items) != 3 {
		t.Errorf("got %s, want three clients, once each", receivers)
	}
	node.Dial().Check("PUBSUB SUBSCRIBERS quiet", "[]")
}
