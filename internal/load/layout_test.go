package load

import (
	"slices"
	"strings"
	"testing"

	"github.com/slotcast/slotcast/slots"
)

// threeShards has a shard with a single slot, for which names are hard to find.
func threeShards() Topology {
	topology := Topology{{Nodes: []string{"a", "A"}}, {Nodes: []string{"b", "B"}}, {Nodes: []string{"c", "C"}}}
	for i, owned := range []slots.Range{{First: 0, Last: 9999}, {First: 10000, Last: 10000}, {First: 10001, Last: 16383}} {
		topology[i].Slots.AddRange(owned)
	}
	return topology
}

func TestShardPublishersDrawOnlyChannelsThatTheirNodeServes(t *testing.T) {
	topology := threeShards()
	for _, publishers := range []int{1, 2, 7} {
		l, err := newLayout(Shape{Publishers: publishers, Channels: 10, Subscribers: 1, Sharded: true}, topology, "room.")
		if err != nil {
			t.Fatal(err)
		}
		tables, drawn := l.choices(), map[string]bool{}
		for publisher := range publishers {
			node := l.publisherNode(publisher)
			shard := topology[slices.IndexFunc(topology, func(s Shard) bool { return slices.Contains(s.Nodes, node) })]
			for _, channel := range tables[publisher%len(tables)] {
				name := l.name(int(channel))
				drawn[string(name)] = true
				if !shard.Slots.Has(slots.Of(name)) || !slices.Contains(shard.Nodes, l.subscriberNode(int(channel), 0)) {
					t.Errorf("%s or its subscriber is not in the shard of node %s", name, node)
				}
			}
		}
		if len(drawn) != l.Channels {
			t.Errorf("%d publishers draw %d different channels, want %d", publishers, len(drawn), l.Channels)
		}
	}
}

func TestPlacements(t *testing.T) {
	for placement, want := range map[Placement]string{
		OnShard:    "aA bB cC aA",
		OnOneNode:  "aa bb cc AA",
		OnAllNodes: "ab cA BC ab",
		OnReplica:  "AA BB CC AA",
	} {
		l, err := newLayout(Shape{Publishers: 3, Channels: 4, Subscribers: 2, Placement: placement}, threeShards(), "room.")
		if err != nil {
			t.Fatal(err)
		}
		var groups []string
		for group := range l.groups() {
			groups = append(groups, l.subscriberNode(group, 0)+l.subscriberNode(group, 1))
		}
		if got := strings.Join(groups, " "); got != want {
			t.Errorf("%s: subscribers are on %s, want %s", placement, got, want)
		}
	}
}

func TestAHashTagInThePrefixIsRefused(t *testing.T) {
	_, err := newLayout(Shape{Publishers: 3, Channels: 3, Subscribers: 1}, threeShards(), "{tag}")
	if err == nil || !strings.Contains(err.Error(), "hash tag") {
		t.Errorf("got %v", err)
	}
}
