package resp

import (
	"bytes"
	"fmt"
	"strings"
	"testing"
)

// parseAll feeds input in chunks, as a socket would, and describes what comes out.
func parseAll(p Parser, input []byte, chunk int) string {
	var out strings.Builder
	var buf []byte
	for len(input) > 0 {
		n := min(chunk, len(input))
		buf, input = append(buf, input[:n]...), input[n:]
		for {
			args, size, err := p.Parse(buf, nil)
			if err != nil {
				return out.String() + err.Error()
			}
			if size == 0 {
				break
			}
			fmt.Fprintf(&out, "%q", args)
			buf = buf[size:]
		}
	}
	return out.String()
}

var parseCases = map[string]string{
	"*2\r\n$4\r\nECHO\r\n$4\r\n\r\n\x00\xff\r\n": `["ECHO" "\r\n\x00\xff"]`,
	"*1\r\n$0\r\n\r\nPING\n":                     `[""]["PING"]`,
	"*0\r\n*-1\r\n\r\n":                          `[][][]`,
	"  a \"b c\\x41\\n\" 'd\\'\\n' e\"f\"\r\n":   `["a" "b cA\n" "d'\\n" "ef"]`,
	"a \"\"\r\n":                           `["a" ""]`,
	"*1\r\n$1000\r\nshort":                 ``,
	"a \"b\r\n":                            `Protocol error: unbalanced quotes in request`,
	"a 'b'c\r\n":                           `Protocol error: unbalanced quotes in request`,
	"*x\r\n":                               `Protocol error: invalid multibulk length`,
	"*4194305\r\n":                         `Protocol error: invalid multibulk length`,
	"*1\r\n:1\r\n":                         `Protocol error: expected '$', got ':'`,
	"*1\r\n$-1\r\n":                        `Protocol error: invalid bulk length`,
	"*1\r\n$1048577\r\n":                   `Protocol error: invalid bulk length`,
	"*1\r\n$18446744073709551617\r\nx\r\n": `Protocol error: invalid bulk length`,
	"PING\r\n*1\r\n$1\r\nab\r\n":           `["PING"]Protocol error: bulk string is longer than its declared length`,
}

func TestParseAtEverySplit(t *testing.T) {
	for input, want := range parseCases {
		for chunk := 1; chunk <= len(input); chunk++ {
			if got := parseAll(Parser{MaxBulkLen: 1 << 20}, []byte(input), chunk); got != want {
				t.Errorf("%q in chunks of %d: got %s, want %s", input, chunk, got, want)
			}
		}
	}
}

func TestLimitsApplyBeforeTheBytesArrive(t *testing.T) {
	guest := Parser{MaxBulkLen: 1 << 20, Guest: true}
	for input, want := range map[string]string{
		"*11\r\n":                           "unauthenticated multibulk length",
		"*1\r\n$16385\r\n":                  "unauthenticated bulk length",
		strings.Repeat("a", MaxInlineLen+1): "too big inline request",
	} {
		if got := parseAll(guest, []byte(input), len(input)); got != "Protocol error: "+want {
			t.Errorf("%.20q: got %q, want %q", input, got, want)
		}
	}
}

func TestOneLineRepliesStayOneLine(t *testing.T) {
	if got, want := string(AppendError(nil, "ERR 'a\r\n+OK'")), "-ERR 'a  +OK'\r\n"; got != want {
		t.Errorf("got %q, want %q", got, want)
	}
}

func TestAppendInt(t *testing.T) {
	for n := int64(-1100); n <= 1100; n++ {
		if got, want := string(AppendInt(nil, n)), fmt.Sprintf(":%d\r\n", n); got != want {
			t.Fatalf("got %q, want %q", got, want)
		}
	}
}

func FuzzParse(f *testing.F) {
	for input := range parseCases {
		f.Add([]byte(input), uint8(0))
	}
	f.Fuzz(func(t *testing.T, input []byte, chunk uint8) {
		parser := Parser{MaxBulkLen: 1 << 20}
		whole, split := parseAll(parser, input, len(input)), parseAll(parser, input, int(chunk)+1)
		if whole != split {
			t.Fatalf("whole: %s\nsplit: %s", whole, split)
		}
		words := bytes.Split(input, []byte{chunk})
		if got, want := parseAll(parser, AppendCommand(nil, words...), 7), fmt.Sprintf("%q", words); got != want {
			t.Fatalf("encoded and parsed: got %s, want %s", got, want)
		}
	})
}
