package mesh

// BarrierPending reports whether a subscription made now, classic or shard,
// could still miss a message published elsewhere after its acknowledgement. It
// is cheap, does not wait, and may be called under the registry's lock.
func (m *Mesh) BarrierPending(classic, shard bool) bool {
	return m.cluster.BarrierPending(classic, shard) ||
		classic && m.interest.Announcer.Pending() ||
		shard && m.release.hold() != nil
}

// AwaitBarrier waits until the subscriptions made so far can be acknowledged.
// Each thing that it waits for takes at most the node timeout.
func (m *Mesh) AwaitBarrier(classic, shard bool) {
	if m.cluster.BarrierPending(classic, shard) {
		m.cluster.AwaitBarrier()
	}
	if classic {
		m.interest.Announcer.Await(m.running)
	}
	if ended := m.release.hold(); shard && ended != nil {
		select {
		case <-ended:
		case <-m.running.Done():
		}
	}
}
