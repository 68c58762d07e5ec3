package console

import (
	"fmt"
	"strconv"
	"strings"
	"unicode/utf8"
)

// Printable quotes text that could break a line or steer a terminal, and text
// that would look as if it had been quoted.
func Printable(text string) string {
	hidden := func(r rune) bool { return !strconv.IsGraphic(r) }
	if !utf8.ValidString(text) || strings.ContainsFunc(text, hidden) || strings.HasPrefix(text, `"`) {
		return strconv.QuoteToGraphic(text)
	}
	return text
}

// Plural spells a count and its noun: "1 node", "2 nodes".
func Plural[N int | int64](count N, noun string) string {
	if count != 1 {
		noun += "s"
	}
	return fmt.Sprint(count, " ", noun)
}
