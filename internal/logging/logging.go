// Package logging opens the process's log: readable lines on a terminal, and
// one JSON object a line anywhere else.
package logging

import (
	"fmt"
	"io"
	"os"
	"time"

	"github.com/rs/zerolog"
	"golang.org/x/term"

	"github.com/slotcast/slotcast/internal/config"
)

// Log is a logger and the file behind it.
type Log struct {
	zerolog.Logger
	file *os.File // nil for standard error
}

// Open returns a log that appends to the file at path, or writes to standard
// error if path is empty.
func Open(path string) (*Log, error) {
	zerolog.TimeFieldFormat = "2006-01-02T15:04:05.000Z07:00"
	if path == "" {
		return &Log{Logger: newLogger(os.Stderr)}, nil
	}
	file, err := os.OpenFile(path, os.O_WRONLY|os.O_CREATE|os.O_APPEND, 0o600)
	if err != nil {
		return nil, fmt.Errorf("cannot write the logfile: %w", err)
	}
	return &Log{Logger: newLogger(file), file: file}, nil
}

// Close closes the log's file, if it has one.
func (l *Log) Close() error {
	if l.file == nil {
		return nil
	}
	return l.file.Close()
}

func newLogger(file *os.File) zerolog.Logger {
	var out io.Writer = file
	if term.IsTerminal(int(file.Fd())) {
		out = zerolog.ConsoleWriter{Out: file, TimeFormat: time.TimeOnly + ".000"}
	}
	return zerolog.New(out).With().Timestamp().Logger()
}

var levels = map[config.LogLevel]zerolog.Level{
	config.LogDebug:   zerolog.TraceLevel,
	config.LogVerbose: zerolog.DebugLevel,
	config.LogNotice:  zerolog.InfoLevel,
	config.LogWarning: zerolog.WarnLevel,
	config.LogNothing: zerolog.Disabled,
}

// SetLevel applies to every logger of the process. It is safe to call while they are in use.
func SetLevel(level config.LogLevel) { zerolog.SetGlobalLevel(levels[level]) }
