package console

import (
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"text/tabwriter"
	"time"

	"github.com/slotcast/slotcast/internal/launch"
)

const watchInterval = 250 * time.Millisecond

// watcher tells the user of `up` about the cluster.
type watcher struct {
	options UpOptions
	cluster *launch.Cluster
	out     io.Writer

	witness *route            // the node that is asked for the topology
	seen    map[string]string // the condition of each node, by address
	ended   []*launch.Node
}

func (w *watcher) run(ctx context.Context) error {
	target := Target{Addr: w.cluster.Nodes[0].Addr(), Password: w.options.Password}
	w.witness = &route{target: target, client: target.Client(target.Addr), known: w.cluster.Addrs()}
	defer w.witness.close()
	shards, err := target.ReadShards(context.WithoutCancel(ctx), w.witness.client)
	if err != nil {
		return Explain(target.Addr, err)
	}
	if err := w.welcome(shards); err != nil {
		return err
	}
	w.seen = map[string]string{}
	for _, node := range allNodes(shards) {
		w.seen[node.Addr] = condition(node)
	}
	for sleep(ctx, watchInterval); ctx.Err() == nil; sleep(ctx, watchInterval) {
		w.reportExits()
		if !w.reportChanges(ctx) && len(w.ended) == len(w.cluster.Nodes) {
			return errors.New("every node has ended")
		}
	}
	return nil
}

func (w *watcher) welcome(shards []Shard) error {
	fmt.Fprintf(w.out, "A cluster of %s is ready.\n\n", Plural(len(w.cluster.Nodes), "node"))
	pids := map[string]string{}
	for _, node := range w.cluster.Nodes {
		pids[node.Addr()] = strconv.Itoa(node.PID())
	}
	if err := writeShards(w.out, shards, "PID", func(node *Node) string { return pids[node.Addr] }); err != nil {
		return err
	}
	fmt.Fprintf(w.out, "\nLive page  http://%s/\nLogs       %s/PORT/node.log\n", w.options.httpAddr(0), w.cluster.Dir)

	program, first := programName(), w.cluster.Nodes[0].Addr()
	addr := " --addr " + first
	if first == w.options.ToolsAddr {
		addr = ""
	}
	fmt.Fprint(w.out, "\nTry, in other terminals:\n")
	table := tabwriter.NewWriter(w.out, 0, 0, 3, ' ', 0)
	if w.options.Password != "" {
		fmt.Fprint(table, "  export SLOTCAST_PASSWORD=... REDISCLI_AUTH=...\t# your password\n")
	}
	fmt.Fprintf(table, "  %s sub%s --shard chat\t# listen\n", program, addr)
	fmt.Fprintf(table, "  %s pub%s --shard chat hello\t# publish\n", program, addr)
	fmt.Fprintf(table, "  redis-cli -c -p %d\t# or use any Redis client\n", w.options.Port)
	fmt.Fprintf(table, "  %s bench --addr %s\t# compare PUBLISH with SPUBLISH\n", program, first)
	fmt.Fprintf(table, "  %s status%s\t# shards, health and bus rates\n", program, addr)
	if last := shards[len(shards)-1]; len(last.Nodes) > 1 {
		fmt.Fprintf(table, "  kill -9 %s\t# watch a replica take over\n", pids[last.Nodes[0].Addr])
	}
	fmt.Fprint(table, "\nCtrl-C stops every node.\n")
	return table.Flush()
}

// programName is what the user types to run this program.
func programName() string {
	if strings.Contains(os.Args[0], "/go-build") {
		return "go run ./cmd/slotcast"
	}
	return shellWords(os.Args[0])
}

func (w *watcher) reportExits() {
	for _, node := range w.cluster.Nodes {
		if node.Running() || slices.Contains(w.ended, node) {
			continue
		}
		w.ended = append(w.ended, node)
		how := "stopped"
		if err := node.Wait(); err != nil {
			how = "ended (" + err.Error() + ")"
		}
		command := shellWords(node.CommandLine()...)
		if w.options.Password != "" {
			command = `SLOTCAST_REQUIREPASS="$SLOTCAST_PASSWORD" ` + command
		}
		w.report("%s %s. To bring it back:\n  %s", node.Addr(), how, command)
	}
}

func (w *watcher) reportStop() {
	var revived []string
	for _, node := range w.ended {
		if launch.CheckPort(node.Port) != nil {
			revived = append(revived, node.Addr())
		}
	}
	if revived == nil {
		fmt.Fprintln(w.out, "Stopped every node.")
		return
	}
	fmt.Fprintf(w.out, "Stopped every node but those that you started by hand: %s.\n", strings.Join(revived, ", "))
}

// reportChanges prints the nodes whose role or health is new, and reports
// whether any node answered.
func (w *watcher) reportChanges(ctx context.Context) bool {
	for range w.cluster.Nodes {
		asking, cancel := context.WithTimeout(ctx, sampleTimeout)
		shards, err := w.witness.target.ReadShards(asking, w.witness.client)
		cancel()
		if err != nil {
			w.witness.advance(ctx, err)
			continue
		}
		for _, node := range allNodes(shards) {
			if now := condition(node); w.seen[node.Addr] != now {
				w.seen[node.Addr] = now
				w.report("%s is now %s.", Printable(node.Addr), now)
			}
		}
		return true
	}
	return false
}

func condition(node *Node) string {
	if node.Health != healthOnline {
		return "down"
	}
	return "a " + node.Role
}

func (w *watcher) report(format string, args ...any) {
	fmt.Fprintln(w.out, time.Now().Format(time.TimeOnly), fmt.Sprintf(format, args...))
}

var plainWord = regexp.MustCompile(`^[\w./:,=@+-]+$`)

// shellWords spells a command so that it can be pasted into a shell.
func shellWords(words ...string) string {
	quoted := slices.Clone(words)
	for i, word := range words {
		if !plainWord.MatchString(word) {
			quoted[i] = "'" + strings.ReplaceAll(word, "'", `'\''`) + "'"
		}
	}
	return strings.Join(quoted, " ")
}
