package main

import (
	"context"
	"fmt"
	"os"
	"slices"

	"github.com/slotcast/slotcast/internal/bench"
)

// suite is a group of scenarios, and the servers that they are usually run beside.
type suite struct {
	name      string
	rivals    []string
	rounds    int
	scenarios []scenario
}

func suites() []suite {
	return []suite{
		{"targets", []string{"redis", "valkey", "nats"}, 5, targetScenarios()},
		{"crosscheck", []string{"redis", "valkey"}, 3, crosscheckScenarios()},
		{"wide", []string{"redis"}, 3, wideScenarios()},
		{"cores", []string{"slotcast-1core"}, 3, coreScenarios()},
		{"routing", []string{"slotcast-broadcast"}, 7, routingScenarios()},
		{"faults", []string{"redis"}, 1, faultScenarios()},
	}
}

// scenario is one load, and how to measure it.
type scenario struct {
	name, about string
	figures     []figure
	setup       setup
	// respOnly scenarios cannot be put to NATS.
	respOnly bool
	// fresh scenarios get new processes for each round.
	fresh bool
	// isFault scenarios are judged by their figures' limits, not by ratios.
	isFault bool
	// rounds overrides the suite's number.
	rounds int
	// prepare runs once on each deployment, and may be nil.
	prepare func(context.Context, *deployment) error
	measure func(context.Context, trial) (sample, error)
}

// figure is one number that a scenario yields, and a row of the results.
type figure struct {
	// name is added to the scenario's, if that has several figures.
	name string
	unit bench.Unit
	// mustReach and aim are ratios to the best rival, or 0.
	mustReach, aim float64
	// limit is the most that slotcast may show, or nil.
	limit *float64
}

// sample is what one round measured.
type sample struct {
	// values has one entry for each figure.
	values []float64
	// CPU is in nanoseconds per delivery, or 0 where that makes no sense.
	serverCPU, generatorCPU float64
}

// plan pairs the chosen scenarios with the servers that can run them.
func (o *options) plan() ([]match, error) {
	var matches []match
	finder := serverFinder{all: o.allServers(), found: map[string]*server{}}
	for _, name := range o.loads.Value() {
		chosen, err := choose(name)
		if err != nil {
			return nil, err
		}
		servers, err := finder.find(o.serverNames(chosen))
		if err != nil {
			return nil, err
		}
		for _, scenario := range chosen.scenarios {
			able := slices.DeleteFunc(slices.Clone(servers), func(s *server) bool { return scenario.respOnly && s.speaksNATS })
			matches = append(matches, match{scenario: scenario, servers: able, options: o, suiteRounds: chosen.rounds})
		}
	}
	return matches, nil
}

// choose returns the suite of that name, or a suite cut down to the scenario of that name.
func choose(name string) (suite, error) {
	for _, suite := range suites() {
		if suite.name == name {
			return suite, nil
		}
		if at := slices.IndexFunc(suite.scenarios, func(s scenario) bool { return s.name == name }); at >= 0 {
			suite.scenarios = suite.scenarios[at : at+1]
			return suite, nil
		}
	}
	return suite{}, fmt.Errorf("no load or suite is named %q; see --list", name)
}

func (o *options) serverNames(suite suite) []string {
	switch {
	case len(o.servers.Value()) > 0:
		return o.servers.Value()
	case o.baseline != "":
		return []string{subject, "baseline"}
	default:
		return append([]string{subject}, suite.rivals...)
	}
}

// serverFinder looks for each server's program once.
type serverFinder struct {
	all []*server
	// found holds nil for a server that is not installed.
	found map[string]*server
}

func (f *serverFinder) find(names []string) ([]*server, error) {
	var servers []*server
	for _, name := range names {
		if _, tried := f.found[name]; !tried {
			at := slices.IndexFunc(f.all, func(s *server) bool { return s.name == name })
			if at < 0 {
				return nil, fmt.Errorf("no server is named %q; see --list", name)
			}
			f.found[name] = f.all[at]
			if err := f.all[at].locate(); err != nil {
				if name == subject {
					return nil, err
				}
				fmt.Fprintf(os.Stderr, "leaving out %s: %v\n", name, err)
				f.found[name] = nil
			}
		}
		if server := f.found[name]; server != nil {
			servers = append(servers, server)
		}
	}
	return servers, nil
}
