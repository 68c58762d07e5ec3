package main

import "github.com/slotcast/slotcast/internal/load"

// routingScenarios put classic messages on 12 nodes, with each channel's
// subscriber on one of them. The first is the load of
// `slotcast bench --nodes 12 --colocate --subscribers 1`.
func routingScenarios() []scenario {
	twelveNodes := setup{cluster: true, shards: 6, byInterest: true}
	usual := load.Shape{Publishers: 12, Pipeline: 256, Channels: 24, Subscribers: 1, Payload: usualPayload, Placement: load.OnOneNode}
	variant := func(name, about string, change func(*load.Shape)) scenario {
		return throughput(name, about, with(usual, change), twelveNodes)
	}
	return []scenario{
		throughput("interest", "12 publishers, pipeline 256, 24 channels x 1, 100 B", usual, twelveNodes),
		variant("interest-1k", "interest with payloads of 1,000 B", func(s *load.Shape) { s.Payload = 1000 }),
		variant("interest-shallow", "interest with pipeline 16", func(s *load.Shape) { s.Pipeline = 16 }),
		variant("interest-single", "interest with no pipeline", func(s *load.Shape) { s.Pipeline = 1 }),
		variant("interest-many", "interest with 12,000 channels, 500 to a subscriber", func(s *load.Shape) { s.Channels, s.ChannelsPerSubscriber = 12_000, 500 }),
	}
}
