//go:build external

package external

import (
	"bytes"
	"context"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"net/http/httputil"
	"net/url"
	"strconv"
	"sync"
	"testing"
	"time"

	"github.com/slotcast/slotcast/e2e/harness"
	"github.com/slotcast/slotcast/internal/launch"
)

// startWithPage starts nodes of which only the first has an HTTP port, and returns that.
func startWithPage(t *testing.T, options launch.Options) (c *harness.Cluster, pageAddr string) {
	pageAddr = launch.Addr(harness.FreePort(t))
	options.NodeArgs = func(index int) []string {
		if index > 0 {
			return nil
		}
		return []string{"--http", pageAddr}
	}
	return harness.Start(t, options), pageAddr
}

// keepPublishing publishes lightly on every node, until stop is called or the test ends.
// Each node has a channel of its own, with one subscriber on another node of its shard.
func keepPublishing(t *testing.T, c *harness.Cluster, shard bool) (stop func()) {
	publish, subscribe := "PUBLISH", "SUBSCRIBE"
	if shard {
		publish, subscribe = "SPUBLISH", "SSUBSCRIBE"
	}
	channels := map[*harness.Node]string{}
	for i := 0; len(channels) < len(c.Nodes); i++ {
		channel := "room" + strconv.Itoa(i)
		members := c.Shard(channel)
		if node := members[i%len(members)]; channels[node] == "" {
			channels[node] = channel
			members[(i+1)%len(members)].Dial().Do(subscribe, channel)
		}
	}
	// Under 1,000 bus messages a second, whatever the size of the cluster.
	interval := time.Duration(len(c.Nodes)*len(c.Nodes)) * time.Millisecond
	ctx, cancel := context.WithCancel(context.Background())
	var publishers sync.WaitGroup
	for node, channel := range channels {
		conn := node.Dial()
		publishers.Go(func() {
			for pace := time.Tick(interval); ctx.Err() == nil; <-pace {
				if conn.TrySend(publish, channel, "hello") != nil {
					return // the test has killed the node
				}
				_, _ = conn.TryRead()
			}
		})
	}
	stop = func() { cancel(); publishers.Wait() }
	t.Cleanup(stop)
	return stop
}

func awaitPanel(b *browser, kind, cost string, litLinks int) {
	b.t.Helper()
	b.await(fmt.Sprintf(`[text("#%s .cost strong"), count("#%[1]s .link.lit")]`, kind), fmt.Sprint(cost, ",", litLinks))
}

func TestPageShowsTheStormAndWhatEndsIt(t *testing.T) {
	t.Parallel()
	c, pageAddr := startWithPage(t, launch.Options{Shards: 3, Replicas: 1})
	b := openBrowser(t)
	b.visit("http://" + pageAddr)
	b.await(`[text("#summary"), text("#verdict"), count("#classic .node"), count("#classic .primary"), count(".lit")]`, "6 nodes in 3 shards,Healthy,6,3,0")
	b.await(`text("tbody th").startsWith("0–546")`, "true")
	b.photograph("idle")

	keepPublishing(t, c, false)
	awaitPanel(b, "classic", "5.0", 15)
	awaitPanel(b, "shard", "–", 0)
	b.photograph("publish")
	stopShard := keepPublishing(t, c, true)
	awaitPanel(b, "shard", "1.0", 3)
	b.await(`[count("#shard .lit.across"), text("#classic [data-field=unheard]"), text("#shard [data-field=unheard]"), text(".saved")]`, "0,80%,0%,")
	b.await(`["classic", "shard"].every((kind) => document.querySelector(".plot .line." + kind).getTotalLength() > 0)`, "true")
	b.photograph("both")
	b.resize(390, 800)
	b.await(`document.documentElement.scrollWidth`, "390")
	b.photograph("phone")
	b.resize(1440, 900)

	stopShard()
	for _, node := range c.Nodes {
		node.Dial().Check("CONFIG SET publish-routing interest", "+OK")
	}
	awaitPanel(b, "classic", "1.0", 3)
	b.await(`text("#classic [data-field=saved]")`, "80%")
	awaitPanel(b, "shard", "1.0", 0)
	b.photograph("interest")
}

func TestPageShowsFailures(t *testing.T) {
	t.Parallel()
	c, pageAddr := startWithPage(t, launch.Options{Shards: 3, Replicas: 1})
	b := openBrowser(t)
	b.visit("http://" + pageAddr)
	keepPublishing(t, c, false)
	awaitPanel(b, "classic", "5.0", 15)
	own, other := c.Nodes[0], c.Nodes[1]
	other.Kill()
	b.await(`[text("#verdict"), count("#classic .node.bad"), count("#classic .primary.good"), count("#classic .lit"), text("td .bad")]`,
		"1 node not online,1,3,10,failed")
	b.photograph("dead-peer")

	own.Kill()
	b.await(`[text("#verdict"), text("#outage").includes("is unreachable")]`, "No contact,true")
	b.photograph("unreachable")
	own.Restart()
	other.Restart()
	b.await(`[text("#verdict"), text("#outage")]`, "Healthy,")
	own.Freeze()
	b.await(`text("#verdict")`, "No contact")
	own.Thaw()
}

func TestPageHoldsThirtyNodes(t *testing.T) {
	c, pageAddr := startWithPage(t, launch.Options{Shards: 10, Replicas: 2, Args: []string{"--cluster-node-timeout", "10000"}})
	b := openBrowser(t)
	b.visit("http://" + pageAddr)
	keepPublishing(t, c, false)
	keepPublishing(t, c, true)
	awaitPanel(b, "classic", "29.0", 30*29/2)
	awaitPanel(b, "shard", "2.0", 30)
	b.await(`count("tbody tr")`, "30")
	b.photograph("thirty")
}

func TestPageOfAStandaloneNodeWithAPassword(t *testing.T) {
	t.Parallel()
	c, pageAddr := startWithPage(t, launch.Options{Args: []string{"--requirepass", "secret"}, Password: "secret"})
	b := openBrowser(t)
	b.visit("http://default:secret@" + pageAddr)
	b.await(`[text("#summary"), text("#verdict"), text(".ring"), text("#classic [data-field=published]")]`, "Standalone node,Healthy,,0/s")
	c.Nodes[0].Dial().Check("PUBLISH news hello", ":0") // one message is enough to see
	b.await(`parseFloat(text("#classic [data-field=published]")) > 0`, "true")
	b.photograph("standalone")
}

// A node refuses to announce such a name, so a proxy puts it into the page's data.
func TestPageKeepsNamesAsText(t *testing.T) {
	t.Parallel()
	const name = `<img src=x onerror=alert(1)></text></svg><script>alert(2)</script>`
	_, pageAddr := startWithPage(t, launch.Options{Shards: 2})
	proxy := httputil.NewSingleHostReverseProxy(&url.URL{Scheme: "http", Host: pageAddr})
	proxy.Transport = &http.Transport{DisableKeepAlives: true}
	proxy.ModifyResponse = func(response *http.Response) error {
		defer response.Body.Close()
		body, err := io.ReadAll(response.Body)
		body = bytes.ReplaceAll(body, []byte(`"host":"`+launch.Host), []byte(`"host":"`+name))
		response.Body = io.NopCloser(bytes.NewReader(body))
		response.Header.Del("Content-Length")
		return err
	}
	front := httptest.NewServer(proxy)
	defer front.Close()

	b := openBrowser(t)
	b.visit(front.URL)
	b.await(`[".address", "#source", ".node title"].map((e) => document.querySelector(e)?.textContent.includes(`+strconv.Quote(name)+`))`, "true,true,true")
	b.await(`[count("img"), count("script"), document.documentElement.scrollWidth]`, "1,1,1440")
	b.photograph("hostile")
}
