// Package resp speaks the Redis serialization protocol, versions 2 and 3. It
// parses commands from bytes and appends replies to bytes, and does no I/O.
package resp

import (
	"strconv"
	"strings"
)

// Protocol is a version of RESP. The zero value is RESP2, as on a new connection.
type Protocol uint8

// The versions of RESP.
const (
	RESP2 Protocol = iota
	RESP3
)

// Version returns 2 or 3.
func (p Protocol) Version() int { return int(p) + 2 }

// Text is what a bulk string can be made from.
type Text interface{ ~string | ~[]byte }

// A line break inside a one-line reply would let a user's text pose as a reply.
var oneLine = strings.NewReplacer("\r", " ", "\n", " ")

// AppendSimple appends a simple string. Line breaks become spaces.
func AppendSimple(dst []byte, text string) []byte { return appendLine(dst, '+', text) }

// AppendError appends an error, whose text starts with its code, such as "ERR".
// Line breaks become spaces.
func AppendError(dst []byte, text string) []byte { return appendLine(dst, '-', text) }

// AppendInt appends an integer.
func AppendInt(dst []byte, n int64) []byte { return appendNumber(dst, ':', n) }

// AppendArray appends the header of an array of n elements.
func AppendArray(dst []byte, n int) []byte { return appendNumber(dst, '*', int64(n)) }

// AppendBulk appends a bulk string.
func AppendBulk[T Text](dst []byte, text T) []byte {
	return AppendBulkEnd(append(AppendBulkStart(dst, len(text)), text...))
}

// AppendBulkStart appends what precedes the n bytes of a bulk string.
func AppendBulkStart(dst []byte, n int) []byte { return appendNumber(dst, '$', int64(n)) }

// AppendBulkEnd appends what follows the bytes of a bulk string.
func AppendBulkEnd(dst []byte) []byte { return append(dst, '\r', '\n') }

// AppendCommand appends an array of bulk strings, the form that a command takes.
func AppendCommand[T Text](dst []byte, args ...T) []byte {
	dst = AppendArray(dst, len(args))
	for _, arg := range args {
		dst = AppendBulk(dst, arg)
	}
	return dst
}

// AppendMap appends the header of a map of n pairs: a flat array in RESP2.
func (p Protocol) AppendMap(dst []byte, n int) []byte {
	if p == RESP2 {
		return AppendArray(dst, 2*n)
	}
	return appendNumber(dst, '%', int64(n))
}

// AppendSet appends the header of a set of n elements: an array in RESP2.
func (p Protocol) AppendSet(dst []byte, n int) []byte { return p.appendList(dst, '~', n) }

// AppendPush appends the header of a push of n elements: an array in RESP2.
func (p Protocol) AppendPush(dst []byte, n int) []byte { return p.appendList(dst, '>', n) }

// AppendNull appends a null: the null bulk string in RESP2.
func (p Protocol) AppendNull(dst []byte) []byte {
	if p == RESP2 {
		return append(dst, "$-1\r\n"...)
	}
	return append(dst, "_\r\n"...)
}

// AppendVerbatim appends text meant for people: a bulk string in RESP2.
func (p Protocol) AppendVerbatim(dst []byte, text string) []byte {
	if p == RESP2 {
		return AppendBulk(dst, text)
	}
	const format = "txt:"
	dst = appendNumber(dst, '=', int64(len(format)+len(text)))
	return AppendBulkEnd(append(append(dst, format...), text...))
}

func (p Protocol) appendList(dst []byte, resp3Marker byte, n int) []byte {
	if p == RESP2 {
		return AppendArray(dst, n)
	}
	return appendNumber(dst, resp3Marker, int64(n))
}

func appendLine(dst []byte, marker byte, text string) []byte {
	return append(append(append(dst, marker), oneLine.Replace(text)...), '\r', '\n')
}

func appendNumber(dst []byte, marker byte, n int64) []byte {
	// Nearly all counts and lengths are short, and strconv costs several times as much.
	switch u := uint64(n); {
	case u < 10:
		return append(dst, marker, '0'+byte(u), '\r', '\n')
	case u < 100:
		return append(dst, marker, '0'+byte(u/10), '0'+byte(u%10), '\r', '\n')
	case u < 1000:
		return append(dst, marker, '0'+byte(u/100), '0'+byte(u/10%10), '0'+byte(u%10), '\r', '\n')
	}
	return append(strconv.AppendInt(append(dst, marker), n, 10), '\r', '\n')
}
