//go:build external

package external

import (
	"bufio"
	"cmp"
	"encoding/json"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/slotcast/slotcast/e2e/harness"
)

// browser is one tab of headless Chromium, driven by the DevTools protocol over pipes.
type browser struct {
	t        *testing.T
	requests *os.File
	replies  *os.File
	reader   *bufio.Reader
	session  string
	lastID   int
	// complaints are the page's uncaught exceptions and breaches of its security policy.
	complaints []string
}

type devToolsParams = map[string]any

func openBrowser(t *testing.T) *browser {
	t.Helper()
	theirRequests, requests, err := os.Pipe()
	if err != nil {
		t.Fatal(err)
	}
	defer theirRequests.Close()
	replies, theirReplies, err := os.Pipe()
	if err != nil {
		t.Fatal(err)
	}
	defer theirReplies.Close()

	cmd := exec.Command(harness.Peer(t, "chromium"), "--headless", "--remote-debugging-pipe", "--user-data-dir="+t.TempDir(),
		"--disable-gpu", "--disable-quic", "--no-first-run", "--disable-background-networking", "--disable-component-update",
		"--disable-sync", "--hide-scrollbars", "--log-level=3", "--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1")
	if os.Geteuid() == 0 {
		cmd.Args = append(cmd.Args, "--no-sandbox")
	}
	cmd.ExtraFiles = []*os.File{theirRequests, theirReplies}
	chromium := harness.StartProgram(t, cmd)

	b := &browser{t: t, requests: requests, replies: replies, reader: bufio.NewReader(replies)}
	t.Cleanup(func() {
		requests.Close() // which ends Chromium
		chromium.Wait()
		replies.Close()
		if len(b.complaints) > 0 {
			t.Errorf("the browser complained:\n%s", strings.Join(b.complaints, "\n"))
		}
	})
	tab := b.call("Target.createTarget", devToolsParams{"url": "about:blank"})
	b.session = b.call("Target.attachToTarget", devToolsParams{"targetId": tab.TargetID, "flatten": true}).SessionID
	b.call("Runtime.enable", nil)
	b.call("Log.enable", nil)
	b.resize(1440, 900)
	return b
}

// devToolsResult has the fields of every result that the tests use.
type devToolsResult struct {
	TargetID, SessionID string
	Data                []byte
	Result              struct{ Value, Description string }
}

func (b *browser) call(method string, params devToolsParams) devToolsResult {
	b.t.Helper()
	b.lastID++
	request, _ := json.Marshal(struct {
		ID      int            `json:"id"`
		Session string         `json:"sessionId,omitempty"`
		Method  string         `json:"method"`
		Params  devToolsParams `json:"params,omitempty"`
	}{b.lastID, b.session, method, params})
	_, err := b.requests.Write(append(request, 0))
	_ = b.replies.SetReadDeadline(time.Now().Add(harness.Patience))
	for err == nil {
		var frame []byte
		if frame, err = b.reader.ReadBytes(0); err != nil {
			break
		}
		var message struct {
			ID     int
			Method string
			Params json.RawMessage
			Result devToolsResult
			Error  json.RawMessage
		}
		err = json.Unmarshal(frame[:len(frame)-1], &message)
		switch {
		case message.Error != nil:
			b.t.Fatalf("%s: %s", method, message.Error)
		case message.ID == b.lastID && err == nil:
			return message.Result
		case message.Method == "Runtime.exceptionThrown",
			message.Method == "Log.entryAdded" && !strings.Contains(string(message.Params), `"source":"network"`):
			b.complaints = append(b.complaints, string(message.Params))
		}
	}
	b.t.Fatalf("%s: %v", method, err)
	return devToolsResult{}
}

func (b *browser) visit(url string) { b.call("Page.navigate", devToolsParams{"url": url}) }

func (b *browser) resize(width, height int) {
	b.call("Emulation.setDeviceMetricsOverride", devToolsParams{"width": width, "height": height, "deviceScaleFactor": 0, "mobile": false})
}

// await waits for a JavaScript expression to have a value, as a string. In it,
// text(selector) is what the first match shows, and count(selector) the number of matches.
func (b *browser) await(expression, want string) {
	b.t.Helper()
	script := `{
		const text = (selector) => { const e = document.querySelector(selector); return e?.checkVisibility() ? e.textContent : "" };
		const count = (selector) => document.querySelectorAll(selector).length;
		String(` + expression + `) }`
	harness.EventuallyEqual(b.t, expression, want, func() string {
		result := b.call("Runtime.evaluate", devToolsParams{"expression": script}).Result
		return cmp.Or(result.Value, result.Description)
	})
}

// photograph saves the page in light and dark, if $SCREENSHOTS names a folder.
func (b *browser) photograph(name string) {
	b.t.Helper()
	folder := os.Getenv("SCREENSHOTS")
	if folder == "" {
		return
	}
	for _, scheme := range []string{"dark", "light"} {
		b.call("Emulation.setEmulatedMedia", devToolsParams{"features": []devToolsParams{{"name": "prefers-color-scheme", "value": scheme}}})
		image := b.call("Page.captureScreenshot", devToolsParams{"captureBeyondViewport": true}).Data
		if err := os.WriteFile(filepath.Join(folder, name+"-"+scheme+".png"), image, 0o644); err != nil {
			b.t.Fatal(err)
		}
	}
}
