package resp

import (
	"encoding/hex"
	"errors"
	"strings"
)

// ErrUnbalancedQuotes is a quote that is not closed, or is closed inside a word.
var ErrUnbalancedQuotes = errors.New("unbalanced quotes")

// SplitArgs splits a line into words as Redis does for inline commands and
// config files. Double quotes allow \n, \r, \t, \b, \a and \xHH; single quotes only \'.
func SplitArgs(line []byte) ([][]byte, error) {
	var words [][]byte
	for {
		for len(line) > 0 && isSpace(line[0]) {
			line = line[1:]
		}
		if len(line) == 0 {
			return words, nil
		}
		word, rest, err := cutWord(line)
		if err != nil {
			return nil, err
		}
		words, line = append(words, word), rest
	}
}

func isSpace(c byte) bool { return c == ' ' || '\t' <= c && c <= '\r' }

func cutWord(line []byte) (word, rest []byte, err error) {
	for i, c := range line {
		switch {
		case isSpace(c):
			return line[:i:i], line[i:], nil
		case c == '"' || c == '\'':
			return cutQuoted(line[:i:i], line[i+1:], c)
		}
	}
	return line, nil, nil
}

// cutQuoted appends to word the text up to the closing quote.
func cutQuoted(word, text []byte, quote byte) (_, rest []byte, err error) {
	for len(text) > 0 {
		c, size := text[0], 1
		switch {
		case c == quote && (len(text) == 1 || isSpace(text[1])):
			return word, text[1:], nil
		case c == quote:
			return nil, nil, ErrUnbalancedQuotes
		case c == '\\' && len(text) > 1 && (quote == '"' || text[1] == quote):
			c, size = unescape(text)
		}
		word, text = append(word, c), text[size:]
	}
	return nil, nil, ErrUnbalancedQuotes
}

func unescape(text []byte) (c byte, size int) {
	if text[1] == 'x' && len(text) >= 4 {
		var decoded [1]byte
		if _, err := hex.Decode(decoded[:], text[2:4]); err == nil {
			return decoded[0], 4
		}
	}
	if i := strings.IndexByte("nrtba", text[1]); i >= 0 {
		return "\n\r\t\b\a"[i], 2
	}
	return text[1], 2
}
