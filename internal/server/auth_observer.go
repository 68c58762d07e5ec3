package server

import (
	"cmp"
	"errors"
	"net"

	"github.com/slotcast/slotcast/internal/acl"
)

// Why AdmitObserver refuses.
var (
	ErrProtectedMode = errors.New("protected mode admits only loopback while the default user has no password: set requirepass")
	ErrWrongPassword = errors.New("the user name or password is wrong")
	ErrMayNotObserve = errors.New("this user may not run INFO, and so may not see the node's figures")
)

// AdmitObserver decides whether someone may see the node's figures over HTTP.
// They may if, as a client from remote, they could log in and run INFO. An
// empty name means the default user. open reports that no password was needed.
func (s *Server) AdmitObserver(remote net.Addr, name, password string) (open bool, err error) {
	if s.protectedModeRefusal(remote) != "" {
		return false, ErrProtectedMode
	}
	user := s.users.Authenticate(cmp.Or(name, acl.DefaultName), []byte(password))
	if user == nil {
		if password != "" { // a browser always asks once without
			s.guardLog.Do(func() { s.log.Warn().Stringer("addr", remote).Msg("an HTTP client failed to authenticate") })
		}
		return false, ErrWrongPassword
	}
	if user.Check(s.commands.byName["info"].index, nil) != nil {
		return false, ErrMayNotObserve
	}
	return user.Open(), nil
}
