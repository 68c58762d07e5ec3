package server

import (
	"cmp"
	"fmt"
	"maps"
	"os"
	"runtime"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/slotcast/slotcast/internal/usage"
	"github.com/slotcast/slotcast/internal/version"
	"github.com/slotcast/slotcast/pubsub"
	"github.com/slotcast/slotcast/pubsub/block"
)

// infoSections are in Redis's order. The empty ones exist because tools go by their headers.
var infoSections = []struct {
	title    string
	optional bool // shown only by name, or for ALL
	write    func(*Server, *infoText)
}{
	{title: "Server", write: (*Server).serverInfo},
	{title: "Clients", write: (*Server).clientsInfo},
	{title: "Memory", write: (*Server).memoryInfo},
	{title: "Persistence", write: func(_ *Server, t *infoText) { t.number("loading", 0); t.number("aof_enabled", 0) }},
	{title: "Stats", write: (*Server).statsInfo},
	{title: "Replication", write: (*Server).replicationInfo},
	{title: "CPU", write: (*Server).cpuInfo},
	{title: "Modules"},
	{title: "Commandstats", optional: true, write: (*Server).commandStatsInfo},
	{title: "Errorstats", write: (*Server).errorStatsInfo},
	{title: "Latencystats", optional: true},
	{title: "Cluster", write: func(s *Server, t *infoText) { t.flag("cluster_enabled", s.mesh != nil) }},
	{title: "Keyspace"},
}

// infoText builds the "name:value" lines of INFO and CLUSTER INFO.
type infoText struct{ strings.Builder }

// A setting's value must not be able to start a line of its own.
var infoValue = strings.NewReplacer("\r", " ", "\n", " ")

func (t *infoText) text(name, value string) {
	for _, part := range [...]string{name, ":", infoValue.Replace(value), "\r\n"} {
		t.WriteString(part)
	}
}

func (t *infoText) number(name string, value int64) { t.text(name, strconv.FormatInt(value, 10)) }

func (t *infoText) counter(name string, value uint64) { t.text(name, strconv.FormatUint(value, 10)) }

func (t *infoText) flag(name string, set bool) {
	if set {
		t.number(name, 1)
	} else {
		t.number(name, 0)
	}
}

func (c *client) info(args [][]byte) {
	asked := map[string]bool{"default": len(args) == 1}
	for _, arg := range args[1:] {
		asked[keyword(arg)] = true
	}
	var t infoText
	t.Grow(2 << 10)
	for _, section := range infoSections {
		if !asked["all"] && !asked["everything"] && !asked[strings.ToLower(section.title)] && (section.optional || !asked["default"]) {
			continue
		}
		if t.Len() > 0 {
			t.WriteString("\r\n")
		}
		t.WriteString("# " + section.title + "\r\n")
		if section.write != nil {
			section.write(c.server, &t)
		}
	}
	c.replyText(t.String())
}

func (s *Server) serverInfo(t *infoText) {
	settings, uptime := s.settings.Current(), s.uptime()
	t.text("redis_version", protocolLevel)
	t.text("slotcast_version", version.Number())
	t.text("redis_mode", s.mode())
	t.text("os", runtime.GOOS+" "+runtime.GOARCH)
	t.number("arch_bits", strconv.IntSize)
	t.number("process_id", int64(os.Getpid()))
	t.text("run_id", s.runID)
	t.number("tcp_port", int64(cmp.Or(settings.Port, settings.TLSPort)))
	t.number("server_time_usec", time.Now().UnixMicro())
	t.number("uptime_in_seconds", int64(uptime/time.Second))
	t.number("uptime_in_days", int64(uptime/(24*time.Hour)))
	t.text("config_file", settings.File)
}

func (s *Server) clientsInfo(t *infoText) {
	t.number("connected_clients", int64(s.clientCount()))
	t.number("maxclients", int64(s.settings.Current().MaxClients))
	t.number("blocked_clients", 0)
	t.number("pubsub_clients", int64(s.registry.Totals().Subscribers))
}

func (s *Server) memoryInfo(t *infoText) {
	memory := usage.ReadMemory()
	t.number("used_memory", memory.InUse)
	t.number("used_memory_rss", memory.Held)
	t.number("maxmemory", 0)
	t.text("maxmemory_policy", "noeviction")
	t.number("mem_clients_normal", block.Lent())
}

func (s *Server) statsInfo(t *infoText) {
	var commands, errors int64
	for _, cmd := range s.commands.all {
		commands += s.stats.command(cmd).calls
	}
	for _, n := range s.stats.errorCounts() {
		errors += n
	}
	names := s.registry.Totals().Names
	t.number("total_commands_processed", commands)
	t.number("total_error_replies", errors)
	t.number("pubsub_channels", int64(names[pubsub.Channel]))
	t.number("pubsub_patterns", int64(names[pubsub.Pattern]))
	t.number("pubsubshard_channels", int64(names[pubsub.Shard]))
	for which, name := range counterNames {
		t.number(name, s.stats.total(counter(which)))
	}
}

var counterNames = [counters]string{
	bytesIn:              "total_net_input_bytes",
	bytesOut:             "total_net_output_bytes",
	deliveredClassic:     "pubsub_messages_delivered",
	deliveredShard:       "pubsubshard_messages_delivered",
	acceptedConnections:  "total_connections_received",
	rejectedConnections:  "rejected_connections",
	outputLimitEvictions: "client_output_buffer_limit_disconnections",
	inputLimitEvictions:  "client_query_buffer_limit_disconnections",
	memoryEvictions:      "evicted_clients",
	gapEvictions:         "client_gap_disconnections",
	cutOffEvictions:      "client_cut_off_disconnections",
}

func (*Server) cpuInfo(t *infoText) {
	spent := usage.ReadProcessor()
	t.text("used_cpu_sys", strconv.FormatFloat(spent.System.Seconds(), 'f', 6, 64))
	t.text("used_cpu_user", strconv.FormatFloat(spent.User.Seconds(), 'f', 6, 64))
}

func (s *Server) commandStatsInfo(t *infoText) {
	for _, cmd := range s.commands.all {
		if n := s.stats.command(cmd); n.calls+n.rejected > 0 {
			t.text("cmdstat_"+cmd.fullName, fmt.Sprintf("calls=%d,usec=%d,usec_per_call=%.2f,rejected_calls=%d,failed_calls=%d",
				n.calls, n.nanoseconds/1000, float64(n.nanoseconds)/1000/float64(max(n.calls, 1)), n.rejected, n.failed))
		}
	}
}

func (s *Server) errorStatsInfo(t *infoText) {
	counts := s.stats.errorCounts()
	for _, code := range slices.Sorted(maps.Keys(counts)) {
		t.text("errorstat_"+code, "count="+strconv.FormatInt(counts[code], 10))
	}
}
