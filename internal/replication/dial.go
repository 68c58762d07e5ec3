package replication

import (
	"bufio"
	"cmp"
	"context"
	"crypto/tls"
	"errors"
	"fmt"
	"net"
	"strconv"
	"strings"
	"time"

	"github.com/slotcast/slotcast/bus/direct"
	"github.com/slotcast/slotcast/internal/acl"
	"github.com/slotcast/slotcast/resp"
)

const dialTimeout = 5 * time.Second

var errNotSlotcast = errors.New("the primary is not a slotcast node: replicating from Redis or Valkey is not supported")

// dial opens a link, and returns the run id of the primary. Cancelling ctx
// closes the connection.
func (f *follower) dial(ctx context.Context) (net.Conn, string, error) {
	dialer := net.Dialer{Timeout: dialTimeout}
	socket, err := dialer.DialContext(ctx, "tcp", f.primary.String())
	if err != nil {
		return nil, "", err
	}
	context.AfterFunc(ctx, func() { _ = socket.Close() })
	_ = socket.SetDeadline(time.Now().Add(dialTimeout))
	conn := direct.Wrap(socket)
	if secure := f.options.TLS(f.primary.Host); secure != nil {
		conn = tls.Client(conn, secure)
	}

	settings := f.options.Settings.Current()
	if settings.MasterAuth != "" {
		if _, err := ask(conn, "auth", cmp.Or(settings.MasterUser, acl.DefaultName), string(settings.MasterAuth)); err != nil {
			return nil, "", err
		}
	}
	runID, err := ask(conn, Command, Version, f.linkID, strconv.Itoa(cmp.Or(settings.Port, settings.TLSPort)))
	return conn, runID, err
}

// ask runs a command whose reply is a simple string. The primary then waits for
// this side to speak, so the reader cannot take too much.
func ask(conn net.Conn, args ...string) (string, error) {
	if _, err := conn.Write(resp.AppendCommand(nil, args...)); err != nil {
		return "", err
	}
	line, err := bufio.NewReader(conn).ReadSlice('\n')
	if err != nil {
		return "", fmt.Errorf("no reply from the primary (check the port and tls-replication): %w", err)
	}
	switch text := strings.TrimSpace(string(line[1:])); {
	case line[0] == '+':
		return text, nil
	case line[0] != '-' || strings.HasPrefix(text, "ERR unknown command"):
		return "", errNotSlotcast
	case strings.HasPrefix(text, "NOAUTH") || strings.HasPrefix(text, "WRONGPASS"):
		return "", fmt.Errorf("the primary refused the link (check masterauth and masteruser): %s", text)
	default:
		return "", fmt.Errorf("the primary refused the link: %s", text)
	}
}
