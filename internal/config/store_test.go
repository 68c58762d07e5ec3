package config

import (
	"errors"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/slotcast/slotcast/internal/acl"
)

func TestSetChangesAllOrNothing(t *testing.T) {
	store := mustLoad(t)
	before := store.Current()
	for bad, want := range map[Pair]string{
		{"port", "1"}:                 "(possibly related to argument 'port') - can't set immutable config",
		{"requirepass-file", "/x"}:    "immutable",
		{"TIMEOUT", "2"}:              "duplicate parameter",
		{"maxclients", "0"}:           "between 1 and",
		{"nonsense", "hunter2"}:       "Unknown option or number of arguments for CONFIG SET - 'nonsense'",
		{"appendonly", "yes"}:         "no effect",
		{"tls-client-key-file", "/x"}: "go together",
		{"client-output-buffer-limit", "pubsub 1 1 1 other 1 1 1"}: "Invalid client class",
	} {
		expectError(t, store.Set(Pair{"timeout", "1"}, bad), want)
	}
	expect(t, "settings after refusals", store.Current(), mustLoad(t).Current())

	expect(t, "error", store.Set(Pair{"Timeout", "1"}, Pair{"save", ""}, Pair{"maxmemory-clients", "1kb"}), nil)
	expect(t, "timeout", store.Current().Timeout, time.Second)
	expect(t, "the earlier snapshot's timeout", before.Timeout, 0)
	expect(t, "CONFIG GET", slices.DeleteFunc(store.Pairs(), func(p Pair) bool { return !strings.HasPrefix(p.Name, "maxmemory") }),
		[]Pair{{"maxmemory", "0"}, {"maxmemory-policy", "noeviction"}, {"maxmemory-clients", "1024"}})
}

func TestRefusedChangeIsUndone(t *testing.T) {
	store := mustLoad(t)
	var applied []int
	store.OnChange(func(_, next *Settings) error {
		applied = append(applied, next.MaxClients)
		return nil
	})
	store.OnChange(func(_, _ *Settings) error { return errors.New("not today") })
	expectError(t, store.Set(Pair{"maxclients", "5"}), "not today")
	expect(t, "applied", applied, []int{5, 10000})
	expect(t, "maxclients", store.Current().MaxClients, 10000)
}

func TestRewriteTouchesOnlyWhatChanged(t *testing.T) {
	file := writeFiles(t,
		"a.conf", "# mine\ntimeout 1\nmaxclients 1\nSAVE 900 1\ntimeout 2\nslaveof a 1\ninclude b.conf\n# end",
		"b.conf", "maxclients 2")
	link := filepath.Join(filepath.Dir(file), "link.conf")
	expect(t, "error", os.Symlink(file, link), nil)
	store := mustLoad(t, "--config", link, "--masterauth", "hunter2")
	const password = "a \"b\"\nport 1"
	expect(t, "error", store.Set(Pair{"timeout", "3"}, Pair{"maxclients", "4"}, Pair{"requirepass", password}), nil)
	expect(t, "error", store.Update(func(s *Settings) { s.ReplicaOf = HostPort{} }), nil)
	for range 2 {
		expect(t, "error", store.Rewrite(), nil)
		text, _ := os.ReadFile(file)
		expect(t, "file", string(text),
			"# mine\nSAVE 900 1\ntimeout 3\nreplicaof \"\"\ninclude b.conf\n# end\nmaxclients 4\n"+`requirepass "a \"b\"\x0aport 1"`+"\n")
	}
	expect(t, "reloaded", mustLoad(t, "--config", link, "--masterauth", "hunter2").Current(), store.Current())
}

func TestRewriteRefusesWhatItCannotSave(t *testing.T) {
	expect(t, "without a file", mustLoad(t).Rewrite(), ErrNoFile)

	store := mustLoad(t, "--config", writeFiles(t, "a.conf", "include b.conf", "b.conf", "user ann on"))
	expect(t, "error", store.Update(func(s *Settings) { s.Users = []acl.Definition{{Words: []string{"bob"}}} }), nil)
	expectError(t, store.Rewrite(), "b.conf:1 defines a user")
}
