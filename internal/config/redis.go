package config

import (
	"errors"
	"regexp"
	"slices"
	"strings"

	"github.com/slotcast/slotcast/internal/keyless"
)

// errNoEffect marks a setting that Redis has and this server can safely do without.
var errNoEffect = errors.New("it has no effect on this server, which stores no keys")

// probed are Redis's settings that clients and tools read, with the answers
// that are true here.
var probed = []Pair{
	{"appendonly", "no"},
	{"cluster-databases", "1"},
	{"cluster-require-full-coverage", "no"},
	{"databases", "16"},
	{"maxmemory", "0"},
	{"maxmemory-policy", "noeviction"},
	{"notify-keyspace-events", ""},
	{"replica-read-only", "yes"},
	{"save", ""},
	{"slave-read-only", "yes"},
}

// protection is a security setting of Redis that this server cannot honour.
type protection struct{ name, off, advice string }

var protections = []protection{
	{"rename-command", "", `take the command away with an ACL rule, as in "user default on >PASSWORD &* +@all -config"`},
	{"tls-key-file-pass", "", "decrypt the key, and protect its file instead"},
	{"tls-client-key-file-pass", "", "decrypt the key, and protect its file instead"},
	{"tls-ciphers", "", `remove it to accept Go's cipher suites, or set "tls-protocols TLSv1.3"`},
	{"tls-ciphersuites", "", "remove it to accept the three standard suites of TLS 1.3"},
	{"tls-auth-clients-user", "off", "remove it, and have clients send AUTH"},
	{"hide-user-data-from-log", "no", "remove it; logs hold no payloads or passwords, but may name clients and channels"},
}

// judgeRedisSetting says what becomes of a setting that is not in the table:
// errNoEffect if it can be ignored, errUnknown if Redis lacks it too, and any
// other error if ignoring it would weaken security.
func judgeRedisSetting(name string, words []string) error {
	if name == "rename-command" && len(words) > 0 && keyless.Omits(strings.ToLower(words[0])) {
		return errNoEffect
	}
	for _, p := range protections {
		if name == p.name && !strings.EqualFold(strings.Join(words, " "), p.off) {
			return errors.New("this security setting is not supported: " + p.advice)
		}
	}
	if slices.Contains(redisNames(), name) || moduleSetting.MatchString(name) {
		return errNoEffect
	}
	return errUnknown
}

// redisNames lists the settings of Redis that are not in the table.
func redisNames() []string {
	names := slices.Clone(withoutEffect)
	for _, p := range probed {
		names = append(names, p.Name)
	}
	for _, p := range protections {
		names = append(names, p.name)
	}
	return names
}

// moduleSetting matches the settings of the modules that ship with Redis 8,
// and the "module.setting" form of any other.
var moduleSetting = regexp.MustCompile(`^((search|ts|bf|cf)-|[a-z_]+\.)[a-z_-]+$`)

var withoutEffect = strings.Fields(`
	acllog-max-len active-defrag-cycle-max active-defrag-cycle-min active-defrag-ignore-bytes
	active-defrag-max-scan-fields active-defrag-threshold-lower active-defrag-threshold-upper
	active-expire-effort activedefrag activerehashing always-show-logo aof-load-corrupt-tail-max-size
	aof-load-truncated aof-rewrite-cpulist aof-rewrite-incremental-fsync aof-timestamp-enabled
	aof-use-rdb-preamble aof_rewrite_cpulist appenddirname appendfilename appendfsync array-slice-size
	array-sparse-kmax array-sparse-kmin auto-aof-rewrite-min-size auto-aof-rewrite-percentage bgsave-cpulist
	bgsave_cpulist bind-source-addr bio-cpulist bio_cpulist busy-reply-threshold cluster-allow-reads-when-down
	cluster-allow-replica-migration cluster-announce-human-nodename cluster-compatibility-sample-ratio
	cluster-config-file cluster-migration-barrier cluster-replica-no-failover cluster-replica-validity-factor
	cluster-slave-no-failover cluster-slave-validity-factor cluster-slot-migration-handoff-max-lag-bytes
	cluster-slot-migration-write-pause-timeout cluster-slot-stats-enabled crash-log-enabled
	crash-memcheck-enabled daemonize dbfilename disable-thp dynamic-hz enable-debug-command enable-module-command
	enable-protected-configs hash-max-listpack-entries hash-max-listpack-value hash-max-ziplist-entries
	hash-max-ziplist-value hll-sparse-max-bytes hz ignore-warnings io-threads io-threads-do-reads
	jemalloc-bg-thread key-memory-histograms latency-monitor-threshold latency-tracking
	latency-tracking-info-percentiles lazyfree-lazy-eviction lazyfree-lazy-expire lazyfree-lazy-server-del
	lazyfree-lazy-user-del lazyfree-lazy-user-flush lfu-decay-time lfu-log-factor list-compress-depth
	list-max-listpack-size list-max-ziplist-entries list-max-ziplist-size list-max-ziplist-value loadmodule
	locale-collate lookahead lua-replicate-commands lua-time-limit max-new-connections-per-cycle
	max-new-tls-connections-per-cycle maxmemory-eviction-tenacity maxmemory-samples min-replicas-max-lag
	min-replicas-to-write min-slaves-max-lag min-slaves-to-write no-appendfsync-on-rewrite oom-score-adj
	oom-score-adj-values pidfile proc-title-template propagation-error-behavior rdb-del-sync-files
	rdb-save-incremental-fsync rdbchecksum rdbcompression repl-backlog-size repl-backlog-ttl
	repl-disable-tcp-nodelay repl-diskless-load repl-diskless-sync repl-diskless-sync-delay
	repl-diskless-sync-max-replicas repl-ping-replica-period repl-ping-slave-period repl-timeout
	replica-announce-ip replica-announce-port replica-announced replica-full-sync-buffer-limit
	replica-ignore-disk-write-errors replica-ignore-maxmemory replica-lazy-flush replica-priority
	replica-serve-stale-data sanitize-dump-payload server-cpulist server_cpulist set-max-intset-entries
	set-max-listpack-entries set-max-listpack-value set-proc-title shutdown-on-sigint shutdown-on-sigterm
	slave-announce-ip slave-announce-port slave-ignore-maxmemory slave-lazy-flush slave-priority
	slave-serve-stale-data slowlog-entry-max-argc slowlog-entry-max-string-len slowlog-log-slower-than
	slowlog-max-len socket-mark-id stop-writes-on-bgsave-error stream-idmp-duration stream-idmp-maxsize
	stream-node-max-bytes stream-node-max-entries supervised syslog-enabled syslog-facility syslog-ident
	tcp-backlog tls-dh-params-file tls-prefer-server-ciphers tls-session-cache-size tls-session-cache-timeout
	tls-session-caching tracking-table-max-keys unixsocket unixsocketperm vset-force-single-threaded-execution
	zset-max-listpack-entries zset-max-listpack-value zset-max-ziplist-entries zset-max-ziplist-value
`)
