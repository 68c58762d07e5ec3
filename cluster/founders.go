package cluster

import (
	"crypto/sha256"
	"encoding/hex"
	"fmt"
	"net"
	"slices"

	"github.com/slotcast/slotcast/slots"
)

// founders is the peers list. Positions in it alone fix the first shards and
// their slots, so nodes that hold the same list agree without a word.
type founders struct {
	names  []string
	shards int
	id     ID // of the cluster that they form; empty without a list
}

func newFounders(names []string, replicas int) (founders, error) {
	if len(names) == 0 {
		return founders{}, nil
	}
	if replicas < 0 || replicas >= len(names) {
		return founders{}, fmt.Errorf("%d peers cannot make a shard of a primary and %d replicas", len(names), replicas)
	}
	if len(names) > maxRecords {
		return founders{}, fmt.Errorf("%d peers are more than the limit of %d", len(names), maxRecords)
	}
	for i, name := range names {
		if _, _, err := net.SplitHostPort(name); err != nil || validateNames(name) != nil {
			return founders{}, fmt.Errorf("peer %q is not a host and a port", name)
		}
		if slices.Contains(names[:i], name) {
			return founders{}, fmt.Errorf("peer %q is listed twice", name)
		}
	}
	return founders{names, len(names) / (replicas + 1), deriveID(fmt.Sprintf("cluster %q %d", names, replicas))}, nil
}

func deriveID(from string) ID {
	sum := sha256.Sum256([]byte(from))
	return ID(hex.EncodeToString(sum[:idLength/2]))
}

// place returns the shard of a position with its slots, and the term to start
// with. The primaries come first, and the replicas are dealt out to them in turn.
func (f founders) place(position int) (first span, term uint64) {
	shard := position % f.shards
	start := func(shard int) slots.Slot { return slots.Slot((shard*slots.Count + f.shards/2) / f.shards) }
	first = span{start(shard), start(shard+1) - 1, claim{Shard: deriveID(fmt.Sprintf("shard %s %d", f.id, shard))}}
	if position < f.shards {
		return first, founderTerm
	}
	return first, replicaTerm
}
