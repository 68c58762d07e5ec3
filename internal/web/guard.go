package web

import (
	"errors"
	"net"
	"net/http"
	"net/netip"
	"net/url"
	"strings"

	"github.com/slotcast/slotcast/internal/config"
	"github.com/slotcast/slotcast/internal/server"
)

// Trusted types make the browser refuse to parse any string as HTML.
const contentSecurityPolicy = "default-src 'none'; script-src 'self'; style-src 'self'; img-src 'self'; connect-src 'self'; " +
	"base-uri 'none'; form-action 'none'; frame-ancestors 'none'; require-trusted-types-for 'script'; trusted-types 'none'"

const foreignHostError = "This node has no password, so it answers only to an IP address, a name without dots, " +
	"or the host in its http, cluster-announce-hostname or published-address setting. Use one of those, or set requirepass."

func withBrowserPolicy(next http.Handler) http.Handler {
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		w.Header().Set("Content-Security-Policy", contentSecurityPolicy)
		w.Header().Set("Cross-Origin-Resource-Policy", "same-origin")
		w.Header().Set("X-Content-Type-Options", "nosniff")
		w.Header().Set("Cache-Control", "no-store")
		next.ServeHTTP(w, r)
	})
}

// guard lets in those who could connect as a client and run INFO.
func (s *Site) guard(next http.Handler) http.Handler {
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		remote, _ := netip.ParseAddrPort(r.RemoteAddr) // an invalid one counts as not loopback
		name, password, _ := r.BasicAuth()
		open, err := s.Server.AdmitObserver(net.TCPAddrFromAddrPort(remote), name, password)
		// Scrapers on other machines know a node by all sorts of names.
		remoteScrape := r.URL.Path == metricsPath && !remote.Addr().IsLoopback()
		switch {
		case errors.Is(err, server.ErrWrongPassword):
			w.Header().Set("WWW-Authenticate", `Basic realm="slotcast", charset="UTF-8"`)
			http.Error(w, err.Error(), http.StatusUnauthorized)
		case err != nil:
			http.Error(w, err.Error(), http.StatusForbidden)
		case open && !remoteScrape && !isOwnHost(r.Host, s.Settings.Current()):
			http.Error(w, foreignHostError, http.StatusForbidden)
		default:
			next.ServeHTTP(w, r)
		}
	})
}

// isOwnHost reports whether a Host header is one that no stranger can register.
// A web site that points its own name at this node (DNS rebinding) could
// otherwise read it through a visitor's browser.
func isOwnHost(header string, settings *config.Settings) bool {
	host := strings.ToLower((&url.URL{Host: header}).Hostname())
	if _, err := netip.ParseAddr(host); err == nil {
		return true
	}
	listenHost, _, _ := net.SplitHostPort(settings.HTTP)
	return !strings.Contains(host, ".") || strings.HasSuffix(host, ".localhost") ||
		strings.EqualFold(host, listenHost) ||
		strings.EqualFold(host, settings.ClusterAnnounceHostname) ||
		strings.EqualFold(host, settings.PublishedAddress.Host)
}
