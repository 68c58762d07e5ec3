package e2e

import (
	"os"
	"testing"

	"github.com/slotcast/slotcast/e2e/harness"
)

const channelDeniedReply = "-NOPERM No permissions to access a channel"

// dialAs logs in over RESP3, where a subscriber may run any command.
func dialAs(node *harness.Node, user string) *harness.Conn {
	conn := node.Dial()
	conn.Check("HELLO 3 AUTH "+user+" hunter2", "%[...")
	return conn
}

func TestUserIsLimitedByCommandAndChannel(t *testing.T) {
	t.Parallel()
	node := harness.StartNode(t, "--user", "chat on >hunter2 &chat:* +@pubsub -spublish +@transaction +acl|whoami ~* +get")
	conn := dialAs(node, "chat")
	conn.Check("ACL WHOAMI", "chat")
	conn.Check("PUBLISH chat:1 hi", ":0")
	conn.Check("SUBSCRIBE chat:1", ">[subscribe chat:1 :1]")
	conn.Check("PSUBSCRIBE chat:*", ">[psubscribe chat:* :2]")
	conn.Check("SSUBSCRIBE chat:2", ">[ssubscribe chat:2 :1]")
	conn.Check("UNSUBSCRIBE news", ">[unsubscribe news :2]")

	for _, command := range []string{"PUBLISH news hi", "SUBSCRIBE chat:3 news", "PSUBSCRIBE *", "PSUBSCRIBE chat:1*", "SSUBSCRIBE news"} {
		conn.Check(command, channelDeniedReply)
	}
	conn.Check("PUBSUB NUMSUB chat:3 news", "[chat:3 :0 news :0]")
	conn.Check("SPUBLISH chat:1 hi", "-NOPERM User chat has no permissions to run the 'spublish' command")
	conn.Check("ACL SETUSER chat +@all", "-NOPERM User chat has no permissions to run the 'acl|setuser' command")

	conn.Check("MULTI", "+OK")
	conn.Check("PUBLISH chat:1 hi", "+QUEUED")
	node.Dial().Check("ACL SETUSER chat -publish", "+OK")
	conn.Check("EXEC", "[-NOPERM...")
	conn.Check("PUBSUB NUMPAT", ":1")
}

func TestAdministrationIsNotOpenToOrdinaryUsers(t *testing.T) {
	t.Parallel()
	conn := dialAs(harness.StartNode(t, "--user", "app on >hunter2 &* +@all -@admin"), "app")
	for _, command := range []string{
		"CONFIG GET requirepass", "CONFIG SET timeout 1", "CONFIG REWRITE", "ACL LIST", "ACL DELUSER app", "ACL LOAD",
		"SHUTDOWN", "CLIENT KILL ID 1", "CLIENT LIST", "REPLICAOF NO ONE", "CLUSTER RESET", "CLUSTER FORGET x", "PUBSUB SUBSCRIBERS a",
	} {
		conn.Check(command, "-NOPERM User app has no permissions to run...")
	}
	conn.Check("PUBLISH a b", ":0")
}

func TestLosingARightDisconnectsOnlyThoseWhoUsedIt(t *testing.T) {
	t.Parallel()
	node := harness.StartNode(t)
	admin := node.Dial()
	for _, test := range []struct{ subscribe, rules string }{
		{"SUBSCRIBE a", "resetchannels &keep"},
		{"SSUBSCRIBE a", "resetchannels &keep"},
		{"PSUBSCRIBE a*", "resetchannels &keep &a**"},
		{"PSUBSCRIBE a*", "-psubscribe"},
	} {
		admin.Check("ACL SETUSER ann reset on >hunter2 &* +@all", "+OK")
		loser, keeper := dialAs(node, "ann"), dialAs(node, "ann")
		loser.Check(test.subscribe, ">[...")
		keeper.Check("SUBSCRIBE keep", ">[subscribe keep :1]")
		admin.Check("ACL SETUSER ann "+test.rules, "+OK")
		admin.Do("PUBLISH", "a", "secret")
		admin.Do("SPUBLISH", "a", "secret")
		if late := loser.ExpectClosed(); len(late) > 0 {
			t.Errorf("%v: received %v after losing the right", test, late)
		}
		keeper.Check("UNSUBSCRIBE", ">[unsubscribe keep :0]")
	}

	admin.Check("ACL SETUSER bob on >hunter2 +@all", "+OK")
	switcher := dialAs(node, "ann")
	switcher.Check("SUBSCRIBE a", ">[subscribe a :1]")
	switcher.Check("AUTH bob hunter2", "+OK")
	switcher.ExpectClosed()

	idle, self := dialAs(node, "ann"), dialAs(node, "bob")
	self.Check("ACL DELUSER ann bob nobody", ":2")
	idle.ExpectClosed()
	self.ExpectClosed()
	admin.Check("AUTH ann hunter2", wrongPassReply)
	admin.Check("ACL USERS", "[default]")
}

func TestACLFile(t *testing.T) {
	t.Parallel()
	file := harness.WriteFile(t, "users.acl", "user default off\nuser root on >hunter2 &* +@all\nuser ann on >hunter2 &a +@all\n")
	write := func(text string) {
		if err := os.WriteFile(file, []byte(text), 0o600); err != nil {
			t.Fatal(err)
		}
	}
	node := harness.StartNode(t, "--aclfile", file)
	node.Dial().Check("PING", noAuthReply)
	root := dialAs(node, "root")
	root.Check("ACL SETUSER bob on >hunter2 +ping (+publish &b)", "+OK")
	root.Check("ACL SAVE", "+OK")
	before := root.Do("ACL", "LIST").String()
	saved, _ := os.ReadFile(file)
	expectNoSecret(t, string(saved))

	node.Restart()
	root, ann, bob := dialAs(node, "root"), dialAs(node, "ann"), dialAs(node, "bob")
	root.Check("ACL LIST", before)
	ann.Check("SUBSCRIBE a", ">[subscribe a :1]")

	write("user root on >hunter2 +@all\nuser ann on hunter2")
	root.Check("ACL LOAD", "-ERR "+file+":2: rule number 2: Syntax error")
	root.Check("ACL LIST", before)
	expectStartRefused(t, file+":2: rule number 2", "--aclfile", file)

	write("user default off\nuser root on >hunter2 +@all\nuser ann on >hunter2 &b +@all")
	root.Check("ACL LOAD", "+OK")
	ann.ExpectClosed()
	bob.ExpectClosed()
	root.Check("ACL USERS", "[ann default root]")
	expectNoSecret(t, node.Log())
}
