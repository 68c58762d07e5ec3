package e2e

import (
	"encoding/json"
	"io"
	"net/http"
	"strconv"
	"strings"
	"syscall"
	"testing"

	"github.com/slotcast/slotcast/e2e/harness"
	"github.com/slotcast/slotcast/internal/launch"
)

// httpSite is a node's HTTP port, and who calls on it.
type httpSite struct {
	t                    *testing.T
	addr, user, password string
}

func newHTTPSite(t *testing.T) httpSite {
	return httpSite{t: t, addr: launch.Addr(harness.FreePort(t))}
}

func (s httpSite) as(user, password string) httpSite {
	s.user, s.password = user, password
	return s
}

// get returns the status and the body, such as "200 ok", or else the error.
func (s httpSite) get(path string) string {
	request, err := http.NewRequest(http.MethodGet, "http://"+s.addr+path, nil)
	if err != nil {
		return err.Error()
	}
	request.Close = true
	if s.password != "" {
		request.SetBasicAuth(s.user, s.password)
	}
	response, err := (&http.Client{Timeout: harness.Patience}).Do(request)
	if err != nil {
		return err.Error()
	}
	defer response.Body.Close()
	body, err := io.ReadAll(response.Body)
	if err != nil {
		return err.Error()
	}
	return strconv.Itoa(response.StatusCode) + " " + strings.TrimSpace(string(body))
}

// expect checks how get's result starts, and returns the rest.
func (s httpSite) expect(path, start string) string {
	s.t.Helper()
	rest, found := strings.CutPrefix(s.get(path), start)
	if !found {
		s.t.Fatalf("%s as %q: got %.200q, want %q", path, s.user, rest, start)
	}
	return rest
}

func (s httpSite) await(path, want string) {
	s.t.Helper()
	harness.EventuallyEqual(s.t, path, want, func() string { return s.get(path) })
}

// startWatched starts a cluster in which only the first node has an HTTP port.
func startWatched(t *testing.T, options launch.Options) (*harness.Cluster, httpSite) {
	site := newHTTPSite(t)
	options.NodeArgs = func(index int) []string {
		if index > 0 {
			return nil
		}
		return []string{"--http", site.addr}
	}
	return harness.Start(t, options), site
}

func TestHTTPPortInUseIsOneLine(t *testing.T) {
	t.Parallel()
	port := harness.FreePort(t)
	occupyPort(t, port)
	expectStartRefused(t, launch.Addr(port)+" is in use: choose another port with --http", "--http", launch.Addr(port))
}

func TestHTTPNeedsTheNodesPassword(t *testing.T) {
	t.Parallel()
	site := newHTTPSite(t)
	admin := harness.StartNode(t, "--http", site.addr, "--http-profiling", "yes").Dial()
	site.expect("/metrics", "200")
	admin.Check("ACL SETUSER watcher on >look +info", "+OK")
	admin.Check("ACL SETUSER app on >talk +@pubsub allchannels", "+OK")
	admin.Check("CONFIG SET requirepass secret", "+OK")

	for _, path := range []string{"/", "/style.css", "/cluster.json", "/metrics", "/debug/pprof/heap"} {
		site.expect(path, "401")
		site.as("default", "wrong").expect(path, "401")
		site.as("app", "talk").expect(path, "403 this user may not run INFO")
		site.as("", "secret").expect(path, "200")
		site.as("watcher", "look").expect(path, "200")
	}
	site.expect("/healthz", "200 ok")
	site.expect("/readyz", "200 ready")
	admin.Check("ACL SETUSER watcher off", "+OK")
	site.as("watcher", "look").expect("/metrics", "401")
}

func TestHTTPProfilesNeedTheirSetting(t *testing.T) {
	t.Parallel()
	site := newHTTPSite(t)
	admin := harness.StartNode(t, "--http", site.addr).Dial()
	site.expect("/debug/pprof/heap", "404 Profiles are off")
	admin.Check("CONFIG SET http-profiling yes", "+OK")
	if profile := site.expect("/debug/pprof/mutex?debug=1", "200"); !strings.Contains(profile, "sampling period=100") {
		t.Errorf("mutexes are not sampled: %.200s", profile)
	}
	site.expect("/debug/pprof/cmdline", "404")
	admin.Check("CONFIG SET http-profiling no", "+OK")
	site.expect("/debug/pprof/mutex", "404")
}

func TestReadyzFailsWhileAStandaloneNodeStops(t *testing.T) {
	t.Parallel()
	site := newHTTPSite(t)
	node := harness.StartNode(t, "--http", site.addr)
	site.expect("/readyz", "200 ready")
	// A subscriber with a backlog keeps the node draining.
	listenTo(node, "news")
	node.Do("PUBLISH", "news", strings.Repeat("x", 16<<20))
	node.Signal(syscall.SIGTERM)
	site.await("/readyz", "503 stopping")
}

func TestReadyzFollowsTheNodesStanding(t *testing.T) {
	t.Parallel()
	site := newHTTPSite(t)
	c := harness.Prepare(t, launch.Options{Shards: 1, Replicas: 2, Args: []string{"--cluster-node-timeout", "500"}})
	c.Nodes[0].Args = append(c.Nodes[0].Args, "--http", site.addr)
	c.Nodes[0].Restart()
	site.expect("/readyz", "503 forming")
	site.expect("/healthz", "200 ok")
	site.expect("/cluster.json", "200")

	for _, step := range []struct {
		happen func(*harness.Node)
		want   string
	}{{(*harness.Node).Restart, "200 ready"}, {(*harness.Node).Freeze, "503 isolated"}, {(*harness.Node).Thaw, "200 ready"}} {
		for _, peer := range c.Nodes[1:] {
			step.happen(peer)
		}
		site.await("/readyz", step.want)
		if step.want == "200 ready" {
			c.WaitReady()
		}
	}
}

// publishedByPort returns the classic publishes of each node that reported to the live page.
func (s httpSite) publishedByPort() map[int]int {
	s.t.Helper()
	var overview struct {
		Shards []struct {
			Nodes []struct {
				Port   int
				Report *struct{ Classic struct{ Published int } }
			}
		}
	}
	if err := json.Unmarshal([]byte(s.expect("/cluster.json", "200")), &overview); err != nil {
		s.t.Fatal(err)
	}
	published := map[int]int{}
	for _, shard := range overview.Shards {
		for _, node := range shard.Nodes {
			if node.Report != nil {
				published[node.Port] = node.Report.Classic.Published
			}
		}
	}
	return published
}

func TestPageDataComesOverTheBusAndSkipsAFrozenPeer(t *testing.T) {
	t.Parallel()
	// Waiting out this node timeout would exhaust the test's patience.
	c, site := startWatched(t, launch.Options{Shards: 3, Args: []string{"--cluster-node-timeout", "60000"}})
	busy, frozen := c.Nodes[1], c.Nodes[2]
	busy.Dial().Check("PUBLISH news hello", ":0")
	harness.EventuallyEqual(t, "the number of reports", 3, func() int { return len(site.publishedByPort()) })

	frozen.Freeze()
	harness.Eventually(t, "the other two report", func() bool {
		published := site.publishedByPort()
		return len(published) == 2 && published[busy.Port] == 1
	})
}
