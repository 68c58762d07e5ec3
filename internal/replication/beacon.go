package replication

import (
	"encoding/json"
	"slices"
	"time"
)

// A beacon is the marker that a feed puts into each stream: first, whenever its
// path changes, and regularly as a sign of life.
type beacon struct {
	// Path holds the run ids of the nodes that the messages after it have passed,
	// the sender last. A node that finds itself there has already had them.
	Path   []string
	Offset int64
	// Uptime is when it was queued, and Timeout is the sender's. A replica whose
	// latest beacon is older than that when the sender ends assumes a gap.
	Uptime, Timeout time.Duration
	// Late says that the sender had messages before this link began.
	Late bool
}

func (b beacon) encode() []byte {
	encoded, _ := json.Marshal(b) // cannot fail for these types
	return encoded
}

// extend returns the path for the receiver's own replicas, and whether it is in
// a loop. A loop is cut at the receiver, so that paths stop growing.
func (b beacon) extend(self string) (path []string, looped bool) {
	own := slices.Index(b.Path, self)
	return append(slices.Clone(b.Path[own+1:]), self), own >= 0
}
