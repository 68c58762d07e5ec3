package mesh

import (
	"sync"
	"time"
)

// AwaitJoined waits while the topology is Forming, until at most one node timeout after Start.
func (m *Mesh) AwaitJoined() { <-m.joined.done }

// limitJoinWait bounds how long the first publishers wait for a starting node to
// hear from its peers, before which their messages could miss some of them.
func (m *Mesh) limitJoinWait() {
	select {
	case <-m.joined.done:
	case <-time.After(m.timeout()):
		m.joined.open()
	}
}

// latch is a channel that may be closed more than once.
type latch struct {
	done <-chan struct{}
	open func()
}

func newLatch() latch {
	done := make(chan struct{})
	return latch{done, sync.OnceFunc(func() { close(done) })}
}
