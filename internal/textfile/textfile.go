// Package textfile splits hand-written files into lines, whichever editor saved them.
package textfile

import (
	"regexp"
	"strings"
)

// A lone CR ends a line too. Otherwise a file saved that way, and opening with
// a comment, would be one long comment and its passwords would be lost.
var line = regexp.MustCompile(`[^\r\n]*(\r\n|\r|\n)|[^\r\n]+`)

// Lines returns the lines of text with their ends, and without a byte order mark.
func Lines(text []byte) []string {
	return line.FindAllString(strings.TrimPrefix(string(text), "\ufeff"), -1)
}
