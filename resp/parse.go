package resp

import "bytes"

// Limits on a request that no setting changes.
const (
	MaxArgs      = 4 << 20
	MaxInlineLen = 64 << 10

	maxGuestArgs    = 10
	maxGuestBulkLen = 16 << 10
	maxDigits       = 18
)

// ProtocolError is a malformed or oversized request. The stream cannot be read past it.
type ProtocolError string

func (e ProtocolError) Error() string { return "Protocol error: " + string(e) }

// Parser reads the commands of one connection.
type Parser struct {
	// MaxBulkLen is the longest argument accepted.
	MaxBulkLen int
	// Guest limits requests to the few small arguments that authentication needs.
	Guest bool

	// An incomplete command is not scanned again from its start each time it grows.
	scannedBytes, missingArgs int
}

// Parse reads the command at the start of buf. It returns the arguments, which
// reuse the capacity of args and alias buf, and the number of bytes they took.
// A size of 0 means that the command is incomplete: call again with the same
// bytes and more. Empty requests have a size and no arguments.
func (p *Parser) Parse(buf []byte, args [][]byte) (_ [][]byte, size int, err error) {
	args = args[:0]
	if len(buf) == 0 {
		return args, 0, nil
	}
	if buf[0] != '*' {
		return p.parseInline(buf, args)
	}
	if p.missingArgs > 0 {
		if args, size, err = p.parseBulks(buf, p.scannedBytes, p.missingArgs, args); size == 0 {
			return args, 0, err
		}
		args, p.missingArgs = args[:0], 0
	}

	count, at := parseLength(buf, 1)
	switch {
	case at == incomplete:
		return args, 0, nil
	case at == malformed || count > MaxArgs:
		return args, 0, ProtocolError("invalid multibulk length")
	case p.Guest && count > maxGuestArgs:
		return args, 0, ProtocolError("unauthenticated multibulk length")
	}
	return p.parseBulks(buf, at, count, args)
}

// ParseRest is Parse for a command whose first bytes the caller has recognised: it
// reads the remaining arguments from buf[at:] into args, and returns the size of the
// whole command. If that is 0, Parse says whether it is incomplete or malformed.
func (p *Parser) ParseRest(buf []byte, at int, args [][]byte) (size int) {
	_, size, _ = p.parseBulks(buf, at, len(args), args[:0])
	return size
}

func (p *Parser) parseBulks(buf []byte, at, count int, args [][]byte) ([][]byte, int, error) {
	for ; count > 0 && at < len(buf); count-- {
		if buf[at] != '$' {
			return args[:0], 0, ProtocolError("expected '$', got '" + string(buf[at:at+1]) + "'")
		}
		length, start := parseLength(buf, at+1)
		if start == incomplete {
			break
		}
		if start == malformed || uint(length) > uint(p.MaxBulkLen) {
			return args[:0], 0, ProtocolError("invalid bulk length")
		}
		if p.Guest && length > maxGuestBulkLen {
			return args[:0], 0, ProtocolError("unauthenticated bulk length")
		}
		end := start + length
		if end+2 > len(buf) {
			break
		}
		if buf[end] != '\r' || buf[end+1] != '\n' {
			return args[:0], 0, ProtocolError("bulk string is longer than its declared length")
		}
		args = append(args, buf[start:end:end])
		at = end + 2
	}
	if count > 0 {
		p.scannedBytes, p.missingArgs = at, count
		return args[:0], 0, nil
	}
	return args, at, nil
}

// What parseLength returns in place of an offset.
const (
	incomplete = 0
	malformed  = -1
)

// parseLength reads the decimal and CRLF at buf[at:], and returns the offset after them.
func parseLength(buf []byte, at int) (n, next int) {
	sign := 1
	if at < len(buf) && buf[at] == '-' {
		sign = -1
		at++
	}
	end := at
	for ; end < len(buf) && buf[end]-'0' <= 9; end++ {
		n = n*10 + int(buf[end]-'0')
	}
	switch {
	case end-at > maxDigits:
		return 0, malformed
	case end+2 > len(buf):
		return 0, incomplete
	case end == at || buf[end] != '\r' || buf[end+1] != '\n':
		return 0, malformed
	}
	return sign * n, end + 2
}

func (p *Parser) parseInline(buf []byte, args [][]byte) ([][]byte, int, error) {
	line, _, complete := bytes.Cut(buf, []byte{'\n'})
	if len(line) > MaxInlineLen {
		return args, 0, ProtocolError("too big inline request")
	}
	if !complete {
		return args, 0, nil
	}
	words, err := SplitArgs(line)
	if err != nil {
		return args, 0, ProtocolError("unbalanced quotes in request")
	}
	return append(args, words...), len(line) + 1, nil
}
