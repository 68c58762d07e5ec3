package load

import (
	"fmt"
	"math/rand/v2"
	"strconv"

	"github.com/slotcast/slotcast/slots"
)

// Shard is a set of slots and the addresses of the nodes that serve it, the
// primary first.
type Shard struct {
	Slots slots.Set
	Nodes []string
}

// Topology lists the shards of a cluster.
type Topology []Shard

// Unsharded is the topology of nodes that each accept every channel.
func Unsharded(nodes ...string) Topology {
	shard := Shard{Nodes: nodes}
	shard.Slots.AddRange(slots.Range{Last: slots.Count - 1})
	return Topology{shard}
}

// Nodes lists every address: the primaries, then each shard's first replica,
// and so on.
func (t Topology) Nodes() []string {
	var nodes []string
	for rank := 0; ; rank++ {
		found := len(nodes)
		for _, shard := range t {
			if rank < len(shard.Nodes) {
				nodes = append(nodes, shard.Nodes[rank])
			}
		}
		if len(nodes) == found {
			return nodes
		}
	}
}

// Placement says where the subscribers of a channel connect.
type Placement string

const (
	// OnShard spreads them over the members of the channel's shard. It is the default.
	OnShard Placement = "shard"
	// OnOneNode puts them all on one member of the channel's shard.
	OnOneNode Placement = "node"
	// OnAllNodes spreads them over the whole cluster.
	OnAllNodes Placement = "all"
	// OnReplica puts them on a replica and all publishers on primaries, so that
	// every message travels between nodes.
	OnReplica Placement = "replica"
)

const (
	zipfExponent = 1.1
	zipfSamples  = 1 << 20
)

// layout assigns channels to shards and connections to nodes.
type layout struct {
	Shape
	// shards are those in use: each needs a publisher and a channel.
	shards Topology
	nodes  []string
	// names holds the channel names back to back. They are of one length, so
	// that a publish frame can be patched.
	names    []byte
	nameSize int
}

func newLayout(shape Shape, topology Topology, prefix string) (*layout, error) {
	l := &layout{
		Shape:  shape,
		shards: topology[:min(len(topology), shape.Publishers, shape.groups())],
		nodes:  topology.Nodes(),
	}
	if len(l.shards) > 1 && slots.Of([]byte(prefix+"0")) == slots.Of([]byte(prefix+"1")) {
		return nil, fmt.Errorf("the prefix %q has a hash tag, which would put all channels in one shard", prefix)
	}
	// Each further digit gives ten times the candidates for a name in the right shard.
	const spareDigits = 5
	fewest := len(strconv.Itoa(shape.Channels - 1))
	for digits := fewest; digits <= fewest+spareDigits; digits++ {
		if l.nameChannels(prefix, digits) {
			return l, nil
		}
	}
	return nil, fmt.Errorf("names that start with %q do not hash to every shard", prefix)
}

// nameChannels gives each channel the next number whose name falls in its
// shard, and reports whether the numbers sufficed.
func (l *layout) nameChannels(prefix string, digits int) bool {
	l.nameSize = len(prefix) + digits
	l.names = l.names[:0]
	number := 0
	for channel := range l.Channels {
		owned := &l.shards[l.shardOf(channel)].Slots
		for start := len(l.names); ; l.names = l.names[:start] {
			l.names = fmt.Appendf(l.names, "%s%0*d", prefix, digits, number)
			number++
			if len(l.names)-start > l.nameSize {
				return false
			}
			if owned.Has(slots.Of(l.names[start:])) {
				break
			}
		}
	}
	return true
}

func (l *layout) name(channel int) []byte {
	return l.names[channel*l.nameSize:][:l.nameSize]
}

func (l *layout) shardOf(channel int) int { return channel / l.groupSize() % len(l.shards) }

// channelsOf returns the range of channels in a group.
func (l *layout) channelsOf(group int) (first, count int) {
	first = group * l.groupSize()
	return first, min(l.groupSize(), l.Channels-first)
}

// subscriberNode returns the address for the nth subscriber of a group.
func (l *layout) subscriberNode(group, nth int) string {
	members := l.shards[group%len(l.shards)].Nodes
	turn := group / len(l.shards)
	switch l.Placement {
	case OnOneNode:
		return members[turn%len(members)]
	case OnAllNodes:
		return l.nodes[(group*l.Subscribers+nth)%len(l.nodes)]
	case OnReplica:
		return members[len(members)-1]
	default:
		return members[(turn*l.Subscribers+nth)%len(members)]
	}
}

func (l *layout) publisherNode(publisher int) string {
	members := l.shards[publisher%len(l.shards)].Nodes
	switch {
	case l.Placement == OnReplica:
		return members[0]
	case l.Sharded:
		return members[publisher/len(l.shards)%len(members)]
	default:
		return l.nodes[publisher%len(l.nodes)]
	}
}

// choices returns the tables from which publishers draw channels; they take
// them in turn. Shard publishers draw from their shard, others from all channels.
func (l *layout) choices() [][]uint32 {
	tables := make([][]uint32, 1)
	if l.Sharded {
		tables = make([][]uint32, len(l.shards))
	}
	for channel := range l.Channels {
		table := l.shardOf(channel) % len(tables)
		tables[table] = append(tables[table], uint32(channel))
	}
	if l.Skewed {
		for i, table := range tables {
			tables[i] = skew(table)
		}
	}
	return tables
}

// skew returns a table in which channels repeat by Zipf's law, so that a skewed
// draw costs no more than an even one.
func skew(channels []uint32) []uint32 {
	random := rand.New(rand.NewPCG(1, 1))
	random.Shuffle(len(channels), func(i, j int) { channels[i], channels[j] = channels[j], channels[i] })
	zipf := rand.NewZipf(random, zipfExponent, 1, uint64(len(channels)-1))
	samples := make([]uint32, zipfSamples)
	for i := range samples {
		samples[i] = channels[zipf.Uint64()]
	}
	return samples
}
