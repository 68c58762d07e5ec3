package server

import (
	"net"
	"testing"

	"github.com/slotcast/slotcast/internal/acl"
	"github.com/slotcast/slotcast/internal/config"
)

func TestProtectedMode(t *testing.T) {
	for _, test := range []struct {
		ip, protectedMode, password string
		refused                     bool
	}{
		{"127.0.0.1", "yes", "", false},
		{"::1", "yes", "", false},
		{"::ffff:127.0.0.2", "yes", "", false},
		{"192.0.2.1", "yes", "", true},
		{"2001:db8::1", "yes", "", true},
		{"192.0.2.1", "yes", "secret", false},
		{"192.0.2.1", "no", "", false},
	} {
		s := &Server{settings: config.NewStore(config.Default()), users: acl.NewUsers(nil)}
		if err := s.configure([]config.Pair{{Name: "protected-mode", Value: test.protectedMode}, {Name: "requirepass", Value: test.password}}); err != nil {
			t.Fatal(err)
		}
		if refusal := s.protectedModeRefusal(&net.TCPAddr{IP: net.ParseIP(test.ip)}); (refusal != "") != test.refused {
			t.Errorf("%+v: got %q", test, refusal)
		}
	}
}
