package harness

import (
	"testing"
	"time"
)

// Patience bounds every wait. It is far above what anything should take, since
// only a failing test waits that long.
const Patience = 30 * time.Second

// Eventually polls until the condition holds. What names it in a failure.
func Eventually(t testing.TB, what string, condition func() bool) {
	t.Helper()
	if !poll(condition) {
		t.Fatalf("gave up waiting: %s", what)
	}
}

// EventuallyEqual polls until get returns want, and shows the last value if
// it never does.
func EventuallyEqual[T comparable](t testing.TB, what string, want T, get func() T) {
	t.Helper()
	var got T
	if !poll(func() bool { got = get(); return got == want }) {
		t.Fatalf("gave up waiting: %s is %v, want %v", what, got, want)
	}
}

func poll(condition func() bool) bool {
	deadline := time.Now().Add(Patience)
	for pause := time.Millisecond; !condition(); pause = min(2*pause, 50*time.Millisecond) {
		if time.Now().After(deadline) {
			return false
		}
		time.Sleep(pause)
	}
	return true
}
