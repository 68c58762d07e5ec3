package harness

import (
	"bufio"
	"fmt"
	"io"
	"strconv"
	"strings"
)

// Reply is one RESP2 or RESP3 value.
type Reply struct {
	Type  byte    // as on the wire: one of + - : $ * _ , # ( = ! % ~ >
	Text  string  // of anything but an aggregate
	Items []Reply // of an aggregate; a map alternates keys and values
	Null  bool
}

// String spells the reply compactly, keeping every distinction of the wire:
//
//	+OK   -ERR text   :1   ,1.5   #t   =txt:text    the type byte, then the text
//	hello   "two words"   ""                        bulk strings, quoted where needed
//	[a :1]   >[message news hi]   ~[a]   %[key :1]  array, push, set, map
//	$-1   *-1   _                                   the three nulls
func (r Reply) String() string {
	switch {
	case r.Null && r.Type != '_':
		return string(r.Type) + "-1"
	case r.Type == '$':
		return quoteIfNeeded(r.Text)
	case isAggregate(r.Type):
		items := make([]string, len(r.Items))
		for i, item := range r.Items {
			items[i] = item.String()
		}
		return strings.TrimPrefix(string(r.Type), "*") + "[" + strings.Join(items, " ") + "]"
	default:
		return string(r.Type) + r.Text
	}
}

func quoteIfNeeded(text string) string {
	quoted := strconv.Quote(text)
	if text == "" || text == "_" || text == "*-1" || len(quoted) != len(text)+2 ||
		strings.ContainsAny(text, " []") || strings.ContainsAny(text[:1], "+-:$,#(=!") {
		return quoted
	}
	return text
}

// IsError reports whether the reply is an error.
func (r Reply) IsError() bool { return r.Type == '-' || r.Type == '!' }

// Int returns the reply's text as a number, or 0 if it is none.
func (r Reply) Int() int64 {
	number, _ := strconv.ParseInt(r.Text, 10, 64)
	return number
}

// Get returns the value of a key in a map, or in an array of keys and values.
// It returns the zero Reply if the key is absent.
func (r Reply) Get(key string) Reply {
	for i := 0; i+1 < len(r.Items); i += 2 {
		if r.Items[i].Text == key {
			return r.Items[i+1]
		}
	}
	return Reply{}
}

// Fields returns the name:value lines of INFO or CLUSTER INFO.
func (r Reply) Fields() map[string]string {
	fields := map[string]string{}
	for line := range strings.Lines(strings.TrimPrefix(r.Text, "txt:")) {
		if name, value, ok := strings.Cut(strings.TrimSpace(line), ":"); ok {
			fields[name] = value
		}
	}
	return fields
}

func isAggregate(kind byte) bool { return strings.IndexByte("*%~>", kind) >= 0 }

// ReadReply reads one value, and is strict about its framing.
func ReadReply(in *bufio.Reader) (Reply, error) {
	line, err := in.ReadString('\n')
	if err != nil {
		return Reply{}, err
	}
	header, ok := strings.CutSuffix(line[1:], "\r\n")
	if !ok {
		return Reply{}, fmt.Errorf("malformed reply line %q", line)
	}
	reply := Reply{Type: line[0], Null: line[0] == '_'}
	if strings.IndexByte("+-:_,#(", reply.Type) >= 0 {
		reply.Text = header
		return reply, nil
	}
	length, err := strconv.Atoi(header)
	switch {
	case err != nil || length < -1:
		err = fmt.Errorf("malformed reply line %q", line)
	case length == -1:
		reply.Null = true
	case reply.Type == '%':
		reply.Items, err = readItems(in, 2*length)
	case isAggregate(reply.Type):
		reply.Items, err = readItems(in, length)
	case strings.IndexByte("$=!", reply.Type) >= 0:
		reply.Text, err = readBlob(in, length)
	default:
		err = fmt.Errorf("unknown reply type in %q", line)
	}
	return reply, err
}

func readItems(in *bufio.Reader, count int) (items []Reply, err error) {
	items = make([]Reply, count)
	for i := range items {
		if items[i], err = ReadReply(in); err != nil {
			return nil, err
		}
	}
	return items, nil
}

func readBlob(in *bufio.Reader, length int) (string, error) {
	blob := make([]byte, length+2)
	if _, err := io.ReadFull(in, blob); err != nil {
		return "", err
	}
	if string(blob[length:]) != "\r\n" {
		return "", fmt.Errorf("a string of %d bytes does not end in CRLF", length)
	}
	return string(blob[:length]), nil
}
