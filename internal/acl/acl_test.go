package acl

import (
	"errors"
	"os"
	"path/filepath"
	"reflect"
	"slices"
	"strings"
	"testing"
)

var commands = []Command{
	{Name: "publish", Categories: PubSub | Fast},
	{Name: "subscribe", Categories: PubSub | Slow},
	{Name: "psubscribe", Categories: PubSub | Slow, Patterns: true},
	{Name: "config|get", Categories: Admin | Slow},
	{Name: "config|set", Categories: Admin | Slow},
	{Name: "select", Categories: Connection | Fast},
}

func userWith(t *testing.T, rules string) (*Users, *User) {
	t.Helper()
	users := NewUsers(commands)
	if err := users.Set("ann", strings.Fields(rules)...); err != nil {
		t.Fatalf("%s: %v", rules, err)
	}
	return users, users.Find("ann")
}

// verdict checks a request such as "publish news".
func verdict(user *User, request string) string {
	words := strings.Fields(request)
	var channels [][]byte
	for _, word := range words[1:] {
		channels = append(channels, []byte(word))
	}
	switch err := user.Check(slices.IndexFunc(commands, func(c Command) bool { return c.Name == words[0] }), channels); {
	case err == nil:
		return "ok"
	case errors.Is(err, ErrChannelDenied):
		return "channel"
	default:
		return "command"
	}
}

func TestRulesDecideRequests(t *testing.T) {
	for _, test := range []struct{ rules, request, want string }{
		{"on", "select", "command"},
		{"+@all", "publish a", "channel"},
		{"allcommands allchannels", "publish a", "ok"},
		{"+@all &* resetchannels", "publish a", "channel"},
		{"+@all &* reset", "publish a", "command"},
		{"+@PubSub &chat:*", "subscribe chat:1 chat:2", "ok"},
		{"+@pubsub &chat:*", "subscribe chat:1 news", "channel"},
		{"+@pubsub &chat:*", "subscribe Chat:1", "channel"},
		{"+@pubsub &chat:*", "psubscribe chat:*", "ok"},
		{"+@pubsub &chat:?", "psubscribe chat:*", "channel"},
		{"+@pubsub -publish &*", "publish a", "command"},
		{"-publish +@pubsub &*", "publish a", "ok"},
		{"+config -config|set", "config|get", "ok"},
		{"+config -config|set", "config|set", "command"},
		{"+@all -@admin", "config|get", "command"},
		{"+select|0", "select", "ok"},
		{"+subscribe &a (+publish &b)", "publish b", "ok"},
		{"+subscribe &a (+publish &b)", "publish a", "channel"},
		{"+subscribe &a (+subscribe &b)", "subscribe a b", "channel"},
		{"(+publish &b) clearselectors", "publish b", "command"},
		{"~a:* %RW~b +get +json.get -debug|sleep -client|pause +@hash", "select", "command"},
	} {
		users, user := userWith(t, test.rules)
		if got := verdict(user, test.request); got != test.want {
			t.Errorf("%q, then %q: got %s, want %s", test.rules, test.request, got, test.want)
		}

		path := filepath.Join(t.TempDir(), "users.acl")
		err := WriteFile(path, users.Export(""))
		saved, readErr := ReadFile(path)
		reloaded := NewUsers(commands)
		reloaded.GrantNewUsersAllChannels(true)
		if err := errors.Join(err, readErr, reloaded.Replace(saved, "")); err != nil {
			t.Fatal(err)
		}
		if got := verdict(reloaded.Find("ann"), test.request); got != test.want || !reflect.DeepEqual(reloaded.Definitions(), users.Definitions()) {
			t.Errorf("%q, saved and loaded, became %v", test.rules, reloaded.Definitions())
		}
	}
}

func TestWrongRuleChangesNothingAndShowsNoPassword(t *testing.T) {
	users, _ := userWith(t, "on >a +publish &a")
	before := users.Definitions()
	for rule, want := range map[string]string{
		"hunter2":       "rule number 3: Syntax error",
		"<hunter2":      "rule number 3: The password you are trying to remove",
		"#hunter2":      "rule number 3: The password hash",
		"(>hunter2)":    "rule number 3: Syntax error",
		"(+publish":     "Unmatched parenthesis",
		"(&a) +@all)":   "Syntax error",
		"&a\nuser x on": "Syntax error",
		"%X~a":          "Syntax error",
		"-config|sett":  "rule '-config|sett': Unknown command",
		"+publish|news": "Unknown command",
		"+@nothing":     "Unknown command",
		"+":             "Unknown command",
	} {
		err := users.Set("ann", "+@all", "&b", rule)
		if err == nil || !strings.Contains(err.Error(), want) || strings.Contains(err.Error(), "hunter2") {
			t.Errorf("%q: got %v, want %q", rule, err, want)
		}
	}
	if err := users.Set("ann\nuser"); err == nil {
		t.Error("a name with a line break was accepted")
	}
	if after := users.Definitions(); !reflect.DeepEqual(after, before) {
		t.Errorf("%v became %v", before, after)
	}
}

func TestAuthenticate(t *testing.T) {
	const hashOfP = "148de9c5a7a44d19e56cd9ae1a554bf67847afb0c58f6e12fa29ac7ddfca9940"
	for rules, want := range map[string]bool{
		"on >p": true, "on >p >q": true, "on #" + hashOfP: true, "on nopass": true,
		"on": false, ">p": false, "on >P": false, "on >pp": false, "on >p >q <p": false, "on nopass >q": false,
		"on >p !" + hashOfP: false, "on >p resetpass": false, "off nopass": false,
	} {
		users, _ := userWith(t, rules)
		if got := users.Authenticate("ann", []byte("p")) != nil; got != want {
			t.Errorf("%q: accepted is %t", rules, got)
		}
		if users.Authenticate("bob", []byte("p")) != nil {
			t.Errorf("%q: an unknown user was accepted", rules)
		}
	}
}

func TestReplace(t *testing.T) {
	users, ann := userWith(t, "on +@all &*")
	path := filepath.Join(t.TempDir(), "users.acl")
	replace := func(text string) error {
		if err := os.WriteFile(path, []byte(text), 0o600); err != nil {
			t.Fatal(err)
		}
		definitions, err := ReadFile(path)
		if err != nil {
			return err
		}
		return users.Replace(definitions, "required")
	}
	for text, want := range map[string]string{
		"user ann\nuser bob +nope": "users.acl:2: rule '+nope'",
		"user ann\n\nuser ann":     `users.acl:3: user "ann" is defined twice`,
		"ann on":                   "users.acl:1: expected",
	} {
		if err := replace(text); err == nil || !strings.Contains(err.Error(), want) || verdict(ann, "select") != "ok" {
			t.Errorf("%q: got %v, want %q and no change", text, err, want)
		}
	}

	if err := replace("\ufeff# ours\r  USER\tann ON +select \r\nuser default on nopass +@all\r\n"); err != nil {
		t.Fatal(err)
	}
	if verdict(ann, "select") != "ok" || verdict(ann, "publish a") != "command" {
		t.Error("a connected user did not get its new rules")
	}
	if users.Default().Open() || users.Authenticate(DefaultName, []byte("required")) == nil {
		t.Error("nopass in the file cancelled the required password")
	}

	if err := replace(""); err != nil || !ann.Deleted() || verdict(ann, "select") != "command" {
		t.Errorf("a user that left the file keeps its rights (%v)", err)
	}
	if saved := users.Export("required"); len(saved) > 0 {
		t.Errorf("the required password would be saved: %v", saved)
	}
}

func TestCheckDoesNotAllocate(t *testing.T) {
	_, user := userWith(t, "+publish &news &chat:*")
	channels := [][]byte{[]byte("chat:1")}
	if n := testing.AllocsPerRun(10, func() { _ = user.Check(0, channels) }); n != 0 {
		t.Errorf("%v allocations", n)
	}
}
