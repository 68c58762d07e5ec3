package harness

import (
	"os"
	"os/exec"
	"path/filepath"
	"testing"
)

// Peer returns the path of another project's program, such as
// "redis/bin/redis-cli". It looks in the folder $PEERS_DIR, then for the
// program's name in PATH, and fails the test if it is in neither.
func Peer(t testing.TB, program string) string {
	t.Helper()
	if folder := os.Getenv("PEERS_DIR"); folder != "" {
		if path, err := exec.LookPath(filepath.Join(folder, program)); err == nil {
			return path
		}
	}
	path, err := exec.LookPath(filepath.Base(program))
	if err != nil {
		t.Fatalf("%s is not in $PEERS_DIR, and %v", program, err)
	}
	return path
}
