package e2e

import (
	"bufio"
	"bytes"
	"encoding/json"
	"io"
	"net"
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"sync"
	"testing"

	"github.com/slotcast/slotcast/e2e/harness"
	"github.com/slotcast/slotcast/internal/bench"
	"github.com/slotcast/slotcast/internal/launch"
)

// runBench runs a short bench, and returns its runs and how it ended.
func runBench(t *testing.T, args ...string) ([]*bench.Run, harness.Result) {
	t.Helper()
	result := harness.Run(t, append([]string{"bench", "--json", "--duration", "100ms"}, args...)...)
	var report bench.Report
	if err := json.Unmarshal([]byte(result.Stdout), &report); err != nil {
		t.Fatalf("%v in %+v", err, result)
	}
	return report.Runs, result
}

// cleanBench is runBench for runs in which every message must arrive.
func cleanBench(t *testing.T, wantRuns int, args ...string) []*bench.Run {
	t.Helper()
	runs, result := runBench(t, args...)
	if result.Status != 0 || len(runs) != wantRuns {
		t.Fatalf("want %d runs and status 0, got %+v", wantRuns, result)
	}
	for _, run := range runs {
		if run.Published == 0 || run.Delivered != run.Published*int64(run.Load.Subscribers) || run.Lost != 0 {
			t.Fatalf("%s: published %d, delivered %d, lost %d", run.Title(), run.Published, run.Delivered, run.Lost)
		}
	}
	return runs
}

func TestBenchShowsTheStormGrowing(t *testing.T) {
	t.Parallel()
	page := filepath.Join(t.TempDir(), "storm.html")
	runs := cleanBench(t, 6, "--nodes", "6,2", "--colocate", "--pipeline", "16", "--report", page,
		"--", "--cluster-node-timeout", "20000")
	for i, want := range []struct {
		title       string
		least, most float64
	}{
		{"PUBLISH (broadcast)", 1, 1}, {"SPUBLISH", 1, 1}, {"PUBLISH (interest)", 0, 1},
		{"PUBLISH (broadcast)", 5, 5}, {"SPUBLISH", 1, 1}, {"PUBLISH (interest)", 0, 1},
	} {
		run := runs[i]
		if cost := *run.BusMessagesPerPublish; run.Title() != want.title || cost < want.least || cost > want.most {
			t.Errorf("run %d is %s with %v bus messages per publish, want %+v", i, run.Title(), cost, want)
		}
	}
	if storm, routed := runs[3], runs[5]; *storm.BusUnheardShare < 0.8 || *routed.BusUnheardShare != 0 || *storm.BusBytesPerPublish < 500 {
		t.Errorf("unheard: %v by broadcast, %v by interest; %v bytes", *storm.BusUnheardShare, *routed.BusUnheardShare, *storm.BusBytesPerPublish)
	}
	html, err := os.ReadFile(page)
	if err != nil || !bytes.Contains(html, []byte("<polyline")) || bytes.Contains(html, []byte("://")) {
		t.Errorf("want a page with charts that loads nothing; got %v:\n%s", err, html)
	}
}

func TestBenchAgreesWithALiveClusterAndLeavesItAlone(t *testing.T) {
	t.Parallel()
	cluster := harness.Start(t, launch.Options{Shards: 2, Replicas: 1})
	node := cluster.Nodes[0]
	runs := cleanBench(t, 2, "--addr", node.Addr(), "--rate", "2000")
	if got, want := cluster.Sum("cluster_stats_messages_publish_sent"), 3*runs[0].Published; got != want {
		t.Errorf("the nodes sent %d classic bus messages, want %d", got, want)
	}
	for _, run := range runs {
		if run.Published > 201 || *run.LatencyP50 <= 0 || *run.LatencyP50 > *run.LatencyP999 {
			t.Errorf("%s published %d in 100 ms at 2000/s, with p50 %d and p99.9 %d", run.Title(), run.Published, *run.LatencyP50, *run.LatencyP999)
		}
	}
	node.Dial().Check("CONFIG GET publish-routing", "[publish-routing broadcast]")

	node.Dial().Check("CONFIG SET publish-routing interest", "+OK")
	if mode := cleanBench(t, 2, "--addr", node.Addr(), "--rate", "2000")[0].Routing; mode != "mixed" {
		t.Errorf("found the mode %q, want mixed", mode)
	}
}

func TestBenchLogsInOverTLSAndEstimatesNothing(t *testing.T) {
	t.Parallel()
	certificate, port := harness.NewCertificate(t), harness.FreePort(t)
	node := harness.StartNode(t, append(certificate.Args(), "--tls-port", strconv.Itoa(port))...)
	node.Dial().Check("ACL SETUSER load on >sesame &mine:* +@pubsub +@connection +cluster|shards", "+OK")
	login := func(more ...string) []string {
		return append([]string{
			"--addr", launch.Addr(port), "--cacert", certificate.File, "--cert", certificate.File, "--key", certificate.KeyFile,
			"--user", "load", "--password", "sesame",
		}, more...)
	}

	// A payload this large takes several writes and several reads.
	for _, run := range cleanBench(t, 2, login("--prefix", "mine:", "--payload", "5000000")...) {
		if run.CPUPerPublish != nil || run.BusMessagesPerPublish != nil {
			t.Errorf("%s has figures that the user may not read", run.Title())
		}
	}
	table := harness.Run(t, append([]string{"bench", "--duration", "50ms"}, login("--prefix", "mine:", "--payload", "0")...)...)
	if table.Status != 0 || !strings.Contains(table.Stdout, "SPUBLISH") || !strings.Contains(table.Stdout, "unavailable") {
		t.Errorf("got %+v", table)
	}
	if refused := harness.Run(t, append([]string{"bench"}, login()...)...); refused.Status != 1 || !strings.Contains(refused.Stderr, "NOPERM") {
		t.Errorf("on channels that the user may not use, got %+v", refused)
	}
}

func TestBenchNoticesEveryKindOfFault(t *testing.T) {
	t.Parallel()
	node := harness.StartNode(t)
	for name, test := range map[string]struct {
		// deliver says what becomes of a subscriber's first two messages.
		deliver                   []int
		lost, repeated, reordered int64
	}{
		"lost":      {deliver: []int{1}, lost: 1},
		"repeated":  {deliver: []int{0, 0, 1}, repeated: 1},
		"reordered": {deliver: []int{1, 0}, reordered: 1},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			runs, result := runBench(t, "--addr", faultyProxy(t, node.Addr(), test.deliver),
				"--channels", "1", "--subscribers", "1", "--pipeline", "4", "--drain-timeout", "3s")
			if result.Status != 1 || len(runs) != 2 || !strings.Contains(result.Stderr, "SPUBLISH on 1 node: ") {
				t.Fatalf("got %+v", result)
			}
			if run := runs[1]; run.Lost != test.lost || *run.Repeated != test.repeated || *run.Reordered != test.reordered {
				t.Errorf("lost %d, repeated %d, reordered %d", run.Lost, *run.Repeated, *run.Reordered)
			}
		})
	}
}

// faultyProxy relays connections, but of the first two shard messages on each
// it passes on those that deliver lists, in that order.
func faultyProxy(t *testing.T, upstream string, deliver []int) (addr string) {
	listener, err := net.Listen("tcp", launch.Addr(0))
	if err != nil {
		t.Fatal(err)
	}
	var relays sync.WaitGroup
	t.Cleanup(func() {
		listener.Close()
		relays.Wait()
	})
	relays.Go(func() {
		for {
			client, err := listener.Accept()
			if err != nil {
				return
			}
			server, err := net.Dial("tcp", upstream)
			if err != nil {
				t.Error(err)
				client.Close()
				return
			}
			relays.Go(func() {
				defer server.Close()
				_, _ = io.Copy(server, client)
			})
			relays.Go(func() {
				defer client.Close()
				relayWithFault(client, server, deliver)
			})
		}
	})
	return listener.Addr().String()
}

func relayWithFault(client io.Writer, server io.Reader, deliver []int) {
	var received bytes.Buffer
	in := bufio.NewReader(io.TeeReader(server, &received))
	for held := [][]byte(nil); ; {
		reply, err := harness.ReadReply(in)
		if err != nil {
			return
		}
		frame := received.Next(received.Len() - in.Buffered())
		if len(held) == 2 || len(reply.Items) == 0 || reply.Items[0].Text != "smessage" {
			_, _ = client.Write(frame)
		} else if held = append(held, bytes.Clone(frame)); len(held) == 2 {
			for _, index := range deliver {
				_, _ = client.Write(held[index])
			}
		}
	}
}

func TestBenchRefusesMistakes(t *testing.T) {
	t.Parallel()
	closed := launch.Addr(harness.FreePort(t))
	for args, want := range map[string]string{
		"--nodes 5":                          "5 nodes cannot be split into shards of 2",
		"--nodes 4 --addr " + closed:         "cannot go with --addr",
		"--addr " + closed:                   "nothing listens on " + closed,
		"--publishers 0":                     "--publishers must be at least 1",
		"--payload -1":                       "payload must be between 0 and",
		"--rate 100 --payload 8":             "at least 16 bytes",
		"--duration 0s":                      "duration must be above 0",
		"--tls":                              "need --addr",
		"--report missing/out.html":          "cannot write in missing",
		"--channels 99999 --subscribers 999": "more than the limit",
	} {
		result := harness.Run(t, append([]string{"bench"}, strings.Fields(args)...)...)
		if result.Status != 1 || result.Stdout != "" || !strings.Contains(result.Stderr, want) {
			t.Errorf("%s: got %+v, want %q", args, result, want)
		}
	}
}
