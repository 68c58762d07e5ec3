// Package version names this build of slotcast.
//
// A build from a clone finds its commit by itself. A release sets both values:
//
//	-ldflags "-X github.com/slotcast/slotcast/internal/version.number=1.2.3
//	          -X github.com/slotcast/slotcast/internal/version.commit=abc1234"
package version

import "runtime/debug"

var (
	number = "0.1.0"
	commit string
)

// Number returns the version, such as "0.1.0".
func Number() string { return number }

// Commit returns the abbreviated commit, with "-dirty" if the tree had
// changes, or "unknown" for a build from outside a repository.
func Commit() string {
	if commit != "" {
		return commit
	}
	revision, suffix := "unknown", ""
	if build, ok := debug.ReadBuildInfo(); ok {
		for _, setting := range build.Settings {
			switch {
			case setting.Key == "vcs.revision":
				revision = setting.Value[:min(len(setting.Value), 12)]
			case setting.Key == "vcs.modified" && setting.Value == "true":
				suffix = "-dirty"
			}
		}
	}
	return revision + suffix
}

// String returns the version and the commit, for people to read.
func String() string { return number + " (commit " + Commit() + ")" }
