package gossip

import (
	"errors"
	"net"
)

// memberlist does not authenticate the byte that names a message's cipher
// version. A recorded message with that byte set to 0 is decrypted and then
// unpadded, which can panic; so only the version that nodes send is let through.
const (
	cipherVersion = 1

	label            = "slotcast"
	labelSize        = 2 + len(label) // starts each packet, and each stream from its dialer
	streamHeaderSize = 5              // a message's type and length
)

var errCipherVersion = errors.New("unexpected cipher version")

func (g *Gossip) admitsPacket(packet []byte) bool {
	return len(packet) > labelSize && (g.key == nil || packet[labelSize] == cipherVersion)
}

// guardStream checks the one message that a stream brings, which starts at an offset.
func (g *Gossip) guardStream(conn net.Conn, start int) net.Conn {
	if g.key == nil {
		return conn
	}
	return &guardedStream{conn, start + streamHeaderSize}
}

type guardedStream struct {
	net.Conn
	untilVersion int // negative once past it
}

func (s *guardedStream) Read(p []byte) (int, error) {
	n, err := s.Conn.Read(p)
	if at := s.untilVersion; at >= 0 && at < n && p[at] != cipherVersion {
		_ = s.Close()
		return 0, errCipherVersion
	}
	s.untilVersion -= n
	return n, err
}
