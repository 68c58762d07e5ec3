package main

import (
	"context"
	"errors"
	"fmt"
	"io"
	"net"
	"strings"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/slotcast/slotcast/internal/bench"
	"github.com/slotcast/slotcast/internal/load"
	"github.com/slotcast/slotcast/resp"
)

func clientFaults() []scenario {
	bystanders, missed := within("others wait", 100*time.Millisecond), atMost("messages missed", bench.Share, 0)
	const slowReader = "a subscriber reads 100 MB/s while 50 publishers send with pipeline 256"
	idlePatterns := fault("idle-patterns", "PUBLISH beside 100,000 prefix patterns that do not match", oneNode, addIdlePatterns,
		atMost("throughput lost", bench.Share, 0.2))
	idlePatterns.rounds = 3
	return []scenario{
		fault("stuck", "one of two subscribers reads none of 200 MB", oneNode, floodStuckSubscriber,
			none("not evicted"), none("the other missed some"), within("longest publish", 100*time.Millisecond)),
		fault("slow", slowReader, oneNode, outrunSubscriber, missed),
		fault("slow-far", "the same, with the subscriber on another node", faultyCluster, outrunSubscriber, missed),
		fault("paused", "1 MB goes to 2,000 subscribers that read it later", oneNode, publishToPaused,
			atMost("server grows", bench.Bytes, 100*megabyte), none("subscribers missed it")),
		fault("glob", "a pattern with a 20,000-byte class meets a 20,000-byte channel", oneNode, matchCraftedGlob, bystanders),
		fault("leave", "2,000 clients with 100 channels each leave at once", oneNode, leaveAtOnce, bystanders),
		fault("joins", "50,000 joins on one channel: 10,000 clients come and go five times", oneNode, joinOneChannel, bystanders),
		idlePatterns,
	}
}

func floodStuckSubscriber(ctx context.Context, t trial) ([]float64, error) {
	f := flood{publishers: 1, pipelines: 2000, pipeline: 100, payload: 1000}
	stuck, stuckErr := t.listen(ctx, t.first(), load.Channel, floodChannel)
	healthy, healthyErr := t.listen(ctx, t.first(), load.Channel, floodChannel)
	if err := errors.Join(stuckErr, healthyErr); err != nil {
		return nil, err
	}
	finish := receive(ctx, healthy, f.messages())
	var w waits
	err := f.publish(ctx, t.deployment, t.first(), &w)
	return []float64{countIf(receive(ctx, stuck, f.messages())() == nil), countIf(finish() != nil), float64(w.longest)}, err
}

func outrunSubscriber(ctx context.Context, t trial) ([]float64, error) {
	const bytesPerSecond, step = 100 * megabyte, 256 << 10
	f := flood{publishers: 50, pipelines: 160, pipeline: 256, payload: usualPayload}
	subscriber, err := net.Dial("tcp", t.addr(t.nodes()-1))
	if err != nil {
		return nil, err
	}
	defer subscriber.Close()
	_, writeErr := subscriber.Write(resp.AppendCommand(nil, "SUBSCRIBE", floodChannel))
	buffer := make([]byte, step)
	if _, err := subscriber.Read(buffer); err != nil {
		return nil, errors.Join(writeErr, err)
	}

	var group errgroup.Group
	group.Go(func() error { return f.publish(ctx, t.deployment, t.addr(0), new(waits)) })
	owed := f.messages() * len(resp.AppendCommand(nil, "message", floodChannel, strings.Repeat("x", f.payload)))
	got := 0
	for began := time.Now(); got < owed && err == nil; {
		_ = pause(ctx, time.Until(began.Add(time.Duration(float64(got)/bytesPerSecond*float64(time.Second)))))
		_ = subscriber.SetReadDeadline(time.Now().Add(stragglerTimeout))
		var n int
		n, err = io.ReadFull(subscriber, buffer[:min(step, owed-got)])
		got += n
	}
	return []float64{1 - float64(got)/float64(owed)}, group.Wait()
}

// crowd connects clients, each of which subscribes to the names that it is given.
func (d *deployment) crowd(ctx context.Context, clients int, names func(client int) []string) error {
	for client := range clients {
		if _, err := d.hold(ctx, load.Channel, names(client)); err != nil {
			return err
		}
	}
	return nil
}

func oneChannel(int) []string { return []string{floodChannel} }

// disperse closes the crowd's connections, and waits until the server has dropped them.
func (d *deployment) disperse(ctx context.Context) error {
	d.release()
	_, err := awaitInfo(ctx, d.first(), "stats", "pubsub_channels:1") // the bystander's
	return err
}

func publishToPaused(ctx context.Context, t trial) ([]float64, error) {
	if err := t.crowd(ctx, 2000, oneChannel); err != nil {
		return nil, err
	}
	growth, err := t.peakGrowth(ctx, func() error {
		err := flood{1, 1, 1, megabyte}.publish(ctx, t.deployment, t.first(), new(waits))
		return errors.Join(err, pause(ctx, time.Second))
	})
	var missed float64
	for _, subscriber := range t.held {
		missed += countIf(subscriber.AwaitMessages(ctx, 1) != nil)
	}
	return []float64{growth, missed}, err
}

func matchCraftedGlob(ctx context.Context, t trial) ([]float64, error) {
	const size = 20_000
	_, subscribeErr := t.hold(ctx, load.Pattern, []string{"*[" + strings.Repeat("a", size) + "]"})
	publisher, publishErr := t.hold(ctx, load.Channel, nil)
	if err := errors.Join(subscribeErr, publishErr); err != nil {
		return nil, err
	}
	wait, err := t.bystanderWait(ctx, func() (err error) {
		for range 3 {
			err = errors.Join(err, publisher.Publish(ctx, load.Channel, []string{strings.Repeat("b", size)}, nil), pause(ctx, 20*time.Millisecond))
		}
		return err
	})
	return []float64{wait}, err
}

func leaveAtOnce(ctx context.Context, t trial) ([]float64, error) {
	if err := t.crowd(ctx, 2000, func(client int) []string { return numbered(fmt.Sprint("user.", client, ".%d"), 100) }); err != nil {
		return nil, err
	}
	wait, err := t.bystanderWait(ctx, func() error { return t.disperse(ctx) })
	return []float64{wait}, err
}

func joinOneChannel(ctx context.Context, t trial) ([]float64, error) {
	wait, err := t.bystanderWait(ctx, func() (err error) {
		for round := 0; round < 5 && err == nil; round++ {
			err = errors.Join(t.crowd(ctx, 10_000, oneChannel), t.disperse(ctx))
		}
		return err
	})
	return []float64{wait}, err
}

func addIdlePatterns(ctx context.Context, t trial) ([]float64, error) {
	shape := with(patterns, func(s *load.Shape) { s.Pipeline = 16 })
	alone, _, aloneErr := t.drive(ctx, shape)
	_, holdErr := t.hold(ctx, load.Pattern, numbered(channelPrefix+"x%d.*", 100_000))
	beside, _, besideErr := t.drive(ctx, shape)
	lost := 1 - beside.PerSecond(beside.Delivered)/alone.PerSecond(alone.Delivered)
	return []float64{max(lost, 0)}, errors.Join(aloneErr, holdErr, besideErr)
}
