package main

import (
	"encoding/xml"
	"errors"
	"strings"
	"testing"

	"github.com/slotcast/slotcast/internal/bench"
)

func playerWith(name string, failure error, values ...float64) *player {
	p := &player{server: &server{name: name, isPeer: name != subject}, failure: failure}
	for _, value := range values {
		p.samples = append(p.samples, sample{values: []float64{value}})
	}
	return p
}

func TestTheRatioIsToTheBestRivalThatLostNothing(t *testing.T) {
	players := []*player{
		playerWith(subject, nil, 900, 600, 300),
		playerWith("redis", nil, 150),
		playerWith("valkey", nil, 200, 400),
		playerWith("nats", errors.New("1 messages lost"), 9000),
	}
	for unit, want := range map[bench.Unit]row{
		bench.PerSecond: {Ratio: 2, BestRival: "valkey"},
		bench.Bytes:     {Ratio: 0.25, BestRival: "redis"},
	} {
		m := match{scenario: scenario{name: "a<b", figures: []figure{{unit: unit, mustReach: 1}}}}
		for _, p := range players {
			m.servers = append(m.servers, p.server)
		}
		results := newResults([]match{m}, 0)
		results.Rows = m.rows(players)
		if got := results.Rows[0]; got.Ratio != want.Ratio || got.BestRival != want.BestRival {
			t.Errorf("%s: %v to %s, want %v to %s", unit, got.Ratio, got.BestRival, want.Ratio, want.BestRival)
		}
		text := results.markdown()
		if !strings.Contains(text, "±50%") || !strings.Contains(text, "nats failed") || strings.Contains(text, "missed") != (want.Ratio < 1) {
			t.Errorf("%s: got\n%s", unit, text)
		}
		svg, err := results.chart()
		if err := errors.Join(err, xml.Unmarshal(svg, new(struct{}))); err != nil {
			t.Errorf("%s: the chart is not XML: %v", unit, err)
		}
	}
}
