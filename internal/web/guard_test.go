package web

import (
	"context"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"

	"go.uber.org/goleak"

	"github.com/slotcast/slotcast/internal/config"
	"github.com/slotcast/slotcast/internal/server"
)

func TestMain(m *testing.M) { goleak.VerifyTestMain(m) }

// standaloneSite has no sockets, so that a request can claim to come from anywhere.
func standaloneSite(t *testing.T, change func(*config.Settings)) http.Handler {
	t.Helper()
	settings := config.Default()
	settings.HTTPProfiling = true
	change(settings)
	store := config.NewStore(settings)
	clients, err := server.New(server.Options{Settings: store, Ports: &server.Ports{}})
	if err != nil {
		t.Fatal(err)
	}
	clients.Start()
	t.Cleanup(func() { clients.Close(context.Background()) })
	return New(Options{Settings: store, Server: clients}).routes()
}

func TestWhoGetsIn(t *testing.T) {
	const (
		here, afar    = "127.0.0.1:50000", "192.0.2.1:50000"
		ok, forbidden = http.StatusOK, http.StatusForbidden
	)
	plain := func(*config.Settings) {}
	unprotected := func(s *config.Settings) { s.ProtectedMode = false }
	locked := func(s *config.Settings) { s.RequirePass = "secret" }
	named := func(s *config.Settings) {
		s.ClusterAnnounceHostname, s.PublishedAddress.Host, s.HTTP = "a.example", "b.example", "c.example:80"
	}
	for _, test := range []struct {
		name                 string
		settings             func(*config.Settings)
		from, host, password string
		page, metrics        int
	}{
		{"by address", plain, here, "127.0.0.1:7100", "", ok, ok},
		{"by IPv6 address", plain, "[::1]:50000", "[::1]:7100", "", ok, ok},
		{"as localhost", plain, here, "LOCALHOST", "", ok, ok},
		{"under localhost", plain, here, "node.localhost:7100", "", ok, ok},
		{"by its announced name", named, here, "A.example:7100", "", ok, ok},
		{"by its published name", named, here, "b.example", "", ok, ok},
		{"by the name it listens on", named, here, "c.example", "", ok, ok},
		{"by a foreign name", plain, here, "other.example:7100", "", forbidden, forbidden},
		{"by a name that only starts like an address", plain, here, "127.0.0.1.example", "", forbidden, forbidden},
		{"by a foreign name, with a needless password", plain, here, "other.example", "any", forbidden, forbidden},
		{"by any name, with the password", locked, here, "other.example", "secret", ok, ok},
		{"from afar in protected mode", plain, afar, "192.0.2.2", "", forbidden, forbidden},
		{"from afar, unprotected", unprotected, afar, "node1:7100", "", ok, ok},
		{"from afar by a foreign name", unprotected, afar, "other.example", "", forbidden, ok},
		{"from afar with the password", locked, afar, "other.example", "secret", ok, ok},
		{"from afar without it", locked, afar, "192.0.2.2", "", http.StatusUnauthorized, http.StatusUnauthorized},
	} {
		t.Run(test.name, func(t *testing.T) {
			site := standaloneSite(t, test.settings)
			for path, want := range map[string]int{
				"/": test.page, "/main.js": test.page, "/cluster.json": test.page, "/debug/pprof/": test.page,
				"/metrics": test.metrics, "/healthz": ok, "/readyz": ok,
			} {
				request, response := httptest.NewRequest(http.MethodGet, path, nil), httptest.NewRecorder()
				request.RemoteAddr, request.Host = test.from, test.host
				if test.password != "" {
					request.SetBasicAuth("", test.password)
				}
				site.ServeHTTP(response, request)
				if response.Code != want {
					t.Errorf("%s: got %d, want %d", path, response.Code, want)
				}
				if policy := response.Header().Get("Content-Security-Policy"); !strings.HasPrefix(policy, "default-src 'none'") {
					t.Errorf("%s has the policy %q", path, policy)
				}
			}
		})
	}
}

func TestOnlyReadsAreServed(t *testing.T) {
	site := standaloneSite(t, func(*config.Settings) {})
	for _, path := range []string{"/", "/cluster.json", "/metrics", "/debug/pprof/profile"} {
		response := httptest.NewRecorder()
		site.ServeHTTP(response, httptest.NewRequest(http.MethodPost, path, nil))
		if response.Code != http.StatusMethodNotAllowed {
			t.Errorf("POST %s: got %d", path, response.Code)
		}
	}
}
