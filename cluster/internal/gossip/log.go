package gossip

import (
	"bytes"

	"github.com/rs/zerolog"
)

// logWriter passes memberlist's lines on. Even its errors are routine, such as
// a failed probe or a stray packet, and the cluster logs what follows from
// them; so none ranks above debug.
type logWriter struct{ log zerolog.Logger }

func (w logWriter) Write(line []byte) (int, error) {
	prefix, text, found := bytes.Cut(line, []byte(" memberlist: "))
	if !found {
		text = line
	}
	level := zerolog.DebugLevel
	if bytes.HasSuffix(prefix, []byte("[DEBUG]")) {
		level = zerolog.TraceLevel
	}
	w.log.WithLevel(level).Bytes("memberlist", bytes.TrimSpace(text)).Msg("gossip")
	return len(line), nil
}
