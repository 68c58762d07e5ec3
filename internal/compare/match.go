package main

import (
	"cmp"
	"context"
	"fmt"
	"os"
	"strings"
	"time"

	"github.com/slotcast/slotcast/internal/bench"
)

// match is one scenario, played by several servers.
type match struct {
	scenario
	servers     []*server
	options     *options
	suiteRounds int
}

// player is one server's state during a match.
type player struct {
	server     *server
	deployment *deployment
	samples    []sample
	// failure ends a server's part: a figure counts only if nothing was lost.
	failure error
}

// trial is what a scenario has at hand for one round.
type trial struct {
	*deployment
	duration time.Duration
	threads  int
	// reference is the first rival's deployment, or our own without one. Fresh
	// scenarios have none.
	reference *deployment
}

// play measures the servers in turn, round after round, so that a slow spell of
// the machine hits them all. Each round starts with another server.
func (m match) play(ctx context.Context) []row {
	players := make([]*player, len(m.servers))
	for i, server := range m.servers {
		players[i] = &player{server: server}
		if !m.fresh {
			players[i].failure = m.deploy(ctx, players[i])
			defer players[i].undeploy()
		}
	}
	for round := range cmp.Or(m.options.rounds, m.rounds, m.suiteRounds) {
		for turn := range players {
			if player := players[(round+turn)%len(players)]; player.failure == nil && ctx.Err() == nil {
				player.failure = m.playRound(ctx, player, players[min(1, len(players)-1)].deployment)
			}
		}
	}
	return m.rows(players)
}

func (m match) deploy(ctx context.Context, p *player) (err error) {
	if p.deployment, err = deploy(ctx, p.server, m.setup); err == nil && m.prepare != nil {
		err = m.prepare(ctx, p.deployment)
	}
	return err
}

func (p *player) undeploy() {
	if p.deployment != nil {
		p.deployment.stop()
		p.deployment = nil
	}
}

func (m match) playRound(ctx context.Context, p *player, reference *deployment) error {
	if m.fresh {
		defer p.undeploy()
		if err := m.deploy(ctx, p); err != nil {
			return err
		}
	}
	sample, err := m.measure(ctx, trial{p.deployment, m.options.duration, m.options.threads, reference})
	if err != nil {
		return err
	}
	p.samples = append(p.samples, sample)
	fmt.Fprintf(os.Stderr, "%-18s %-15s %s\n", m.name, p.server.name, m.describe(sample))
	return nil
}

func (m match) describe(sample sample) string {
	var parts []string
	for i, figure := range m.figures {
		parts = append(parts, strings.TrimSpace(figure.name+" "+figure.unit.Format(sample.values[i])))
	}
	if sample.serverCPU > 0 {
		parts = append(parts, fmt.Sprintf("CPU per delivery: server %s, generator %s",
			bench.Nanoseconds.Format(sample.serverCPU), bench.Nanoseconds.Format(sample.generatorCPU)))
	}
	return strings.Join(parts, "; ")
}
