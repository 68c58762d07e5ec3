package harness

import (
	"bufio"
	"strings"
	"testing"
)

// Every end-to-end comparison rests on different replies being spelt differently.
func TestReplyNotation(t *testing.T) {
	for wire, want := range map[string]string{
		"+OK\r\n":                       "+OK",
		"$3\r\n+OK\r\n":                 `"+OK"`,
		"-ERR no\r\n":                   "-ERR no",
		"$0\r\n\r\n":                    `""`,
		"$3\r\na\r\n\r\n":               `"a\r\n"`,
		"$-1\r\n":                       "$-1",
		"*-1\r\n":                       "*-1",
		"_\r\n":                         "_",
		"=5\r\ntxt:a\r\n":               "=txt:a",
		"*2\r\n$1\r\n1\r\n:1\r\n":       "[1 :1]",
		">1\r\n$3\r\na b\r\n":           `>["a b"]`,
		"%1\r\n$1\r\nk\r\n~1\r\n*0\r\n": "%[k ~[[]]]",
		"+OK\n":                         "error",
		"$1\r\nab\r\n":                  "error",
		"*2\r\n:1\r\n":                  "error",
	} {
		reply, err := ReadReply(bufio.NewReader(strings.NewReader(wire)))
		got := reply.String()
		if err != nil {
			got = "error"
		}
		if got != want {
			t.Errorf("%q reads as %s, want %s", wire, got, want)
		}
	}
}
