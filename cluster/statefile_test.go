package cluster

import (
	"net/netip"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"
)

func offlineOptions(dir string) Options {
	return Options{Dir: dir, Settings: Settings{Address: Address{Port: 7001, BusPort: 17001}, NodeTimeout: time.Second}}
}

func versionOneFile(t *testing.T) string {
	content, err := os.ReadFile("testdata/state-v1.json")
	check(t, err)
	return string(content)
}

func dirWithStateFile(t *testing.T, content string) (dir, path string) {
	dir = t.TempDir()
	path = filepath.Join(dir, StateFileName)
	check(t, os.WriteFile(path, []byte(content), 0o600))
	return dir, path
}

func TestVersionOneFileOpens(t *testing.T) {
	clean := versionOneFile(t)
	for _, content := range []string{clean, "\ufeff" + strings.ReplaceAll(clean, "\n", "\r\n")} {
		dir, _ := dirWithStateFile(t, content)
		for range 2 { // the second time as this version wrote it
			c, err := Open(offlineOptions(dir))
			check(t, err)
			view := c.Topology()
			check(t, c.Close())
			wantAddress := Address{netip.MustParseAddr("127.0.0.1"), 7000, 7400, 17000, "node-1", "localhost", 8000}
			if first := view.Nodes[0]; len(view.Nodes) != 3 || first.Address != wantAddress || first.Health != Left || first.Name != "node-1:17000" {
				t.Errorf("%d nodes, the first being %+v", len(view.Nodes), first)
			}
			if view.Self != view.Nodes[1] || !view.Self.IsPrimary() || view.Self.Epoch != 3 || len(view.OpenSlots) != 1 {
				t.Errorf("this node is %+v, with open slots %v", view.Self, view.OpenSlots)
			}
			if !view.Serves(8191) || view.Owner(8192) != nil || view.Owner(8193) != view.Nodes[2].Shard {
				t.Errorf("wrong slots: %v", view.Assignments)
			}
		}
	}
}

func TestUnusableFileStopsTheNodeAndIsKept(t *testing.T) {
	good := versionOneFile(t)
	for _, c := range []struct{ content, want string }{
		{"", "is damaged"},
		{"{}", "no version"},
		{good[:len(good)/2], "is damaged"},
		{good + "}", "is damaged"},
		{strings.Replace(good, `"slots"`, `"slods"`, 1), `unknown field "slods"`},
		{strings.Replace(good, `"self": "2`, `"self": "5`, 1), "own record is missing"},
		{strings.Replace(good, "16383", "16384", 1), "out of range"},
		{`{"version": 2, "nodes": "in a new form"}`, "has version 2"},
	} {
		dir, path := dirWithStateFile(t, c.content)
		if _, err := Open(offlineOptions(dir)); err == nil || !strings.Contains(err.Error(), c.want) || !strings.Contains(err.Error(), path) {
			t.Errorf("got %v, want %q and the file's name", err, c.want)
		}
		if after, _ := os.ReadFile(path); string(after) != c.content {
			t.Errorf("the file that gave %q was changed", c.want)
		}
	}
}

func TestDirectoryServesOneNodeAtATime(t *testing.T) {
	options := offlineOptions(t.TempDir())
	first, err := Open(options)
	check(t, err)
	if _, err := Open(options); err == nil || !strings.Contains(err.Error(), "in use by another process") {
		t.Errorf("a second Open gave %v", err)
	}
	check(t, first.Close())
	second, err := Open(options)
	check(t, err)
	defer second.Close()
	if was, is := first.Topology().Self.ID, second.Topology().Self.ID; was != is {
		t.Errorf("the id changed from %s to %s", was, is)
	}
}

func TestMissingFolderIsMade(t *testing.T) {
	file, saved, err := openStateFile(filepath.Join(t.TempDir(), "new", "folder"))
	if err != nil || saved != nil {
		t.Fatalf("got state %v and error %v", saved, err)
	}
	check(t, file.close())
}
