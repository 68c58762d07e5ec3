package config

import (
	"errors"
	"fmt"
	"math"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/slotcast/slotcast/resp"
)

// value reads and writes one field of Settings as words. Its errors use
// Redis's texts and never quote the input, which may be a secret.
type value struct {
	syntax  string // for --help and the reference page
	several bool   // it takes any number of words, not exactly one
	parse   func(words []string) error
	lines   func() [][]string // the words of each config line that would restore it
	path    *string           // the field, if it holds a path
}

// set takes the words that follow the name on a config line.
func (v value) set(words []string) error {
	switch {
	case v.several && len(words) == 1:
		return v.setText(words[0])
	case !v.several && len(words) != 1:
		return errors.New("takes one value; quote it if it has spaces, and put comments on lines of their own")
	default:
		return v.parse(words)
	}
}

// setText takes the single string that a flag, a variable or CONFIG SET gives.
func (v value) setText(text string) error {
	if !v.several {
		return v.parse([]string{text})
	}
	words, err := splitWords(text)
	if err != nil {
		return err
	}
	return v.parse(words)
}

// String returns the value as CONFIG GET shows it.
func (v value) String() string { return strings.Join(slices.Concat(v.lines()...), " ") }

func splitWords(line string) ([]string, error) {
	args, err := resp.SplitArgs([]byte(line))
	if err != nil {
		return nil, err
	}
	words := make([]string, len(args))
	for i, arg := range args {
		words[i] = string(arg)
	}
	return words, nil
}

// oneWord makes the value of a field that is written as a single word.
func oneWord[T any](field *T, syntax string, parse func(string) (T, error), format func(T) string) value {
	return value{
		syntax: syntax,
		parse: func(words []string) error {
			parsed, err := parse(words[0])
			if err == nil {
				*field = parsed
			}
			return err
		},
		lines: func() [][]string { return [][]string{{format(*field)}} },
	}
}

// wordList makes the value of a list. parse gives the items that one word stands for.
func wordList[T any](field *[]T, syntax string, parse func(word string) ([]T, error), format func(T) string) value {
	return value{
		syntax:  syntax,
		several: true,
		parse: func(words []string) error {
			var list []T
			for _, word := range words {
				items, err := parse(word)
				if err != nil {
					return err
				}
				list = append(list, items...)
			}
			*field = list
			return nil
		},
		lines: func() [][]string {
			var words []string
			for _, item := range *field {
				words = append(words, format(item))
			}
			return [][]string{words}
		},
	}
}

// checkedText makes the value of a string field that check must accept.
func checkedText[T ~string](field *T, syntax string, check func(string) error) value {
	return oneWord(field, syntax,
		func(word string) (T, error) { return T(word), check(word) },
		func(t T) string { return string(t) })
}

func text[T ~string](field *T, syntax string) value {
	return checkedText(field, syntax, func(string) error { return nil })
}

func path(field *string) value {
	v := text(field, "PATH")
	v.path = field
	return v
}

// secret makes the value of a secret that may also come from a file. Giving
// the secret overrides a file that an earlier source named.
func secret(field *Secret, file *string) value {
	return checkedText(field, "SECRET", func(string) error {
		*file = ""
		return nil
	})
}

func boolean(field *bool) value {
	return oneWord(field, "yes|no", func(word string) (bool, error) {
		if !strings.EqualFold(word, "yes") && !strings.EqualFold(word, "no") {
			return false, errors.New("argument must be 'yes' or 'no'")
		}
		return strings.EqualFold(word, "yes"), nil
	}, func(on bool) string {
		if on {
			return "yes"
		}
		return "no"
	})
}

func choice[T ~string](field *T, options ...T) value {
	names := make([]string, len(options))
	for i, option := range options {
		names[i] = string(option)
	}
	return oneWord(field, strings.Join(names, "|"), func(word string) (T, error) {
		if word = strings.ToLower(word); slices.Contains(names, word) {
			return T(word), nil
		}
		return "", fmt.Errorf("argument(s) must be one of the following: %s", strings.Join(names, ", "))
	}, func(option T) string { return string(option) })
}

func checkRange[T int | int64](n, least, most T) error {
	if n < least || n > most {
		return fmt.Errorf("argument must be between %d and %d inclusive", least, most)
	}
	return nil
}

func parseInteger(word string, least, most int) (int, error) {
	n, err := strconv.Atoi(word)
	if err != nil {
		return 0, errors.New("argument couldn't be parsed into an integer")
	}
	return n, checkRange(n, least, most)
}

func integer(field *int, least, most int) value {
	return oneWord(field, "NUMBER", func(word string) (int, error) { return parseInteger(word, least, most) }, strconv.Itoa)
}

func port(field *int) value {
	v := integer(field, 0, math.MaxUint16)
	v.syntax = "PORT"
	return v
}

// duration makes the value of a time that is written as a count of unit.
func duration(field *time.Duration, unit time.Duration, least int) value {
	syntax := map[time.Duration]string{time.Second: "SECONDS", time.Millisecond: "MILLISECONDS"}[unit]
	return oneWord(field, syntax, func(word string) (time.Duration, error) {
		n, err := parseInteger(word, least, math.MaxInt32)
		return time.Duration(n) * unit, err
	}, func(d time.Duration) string { return strconv.Itoa(int(d / unit)) })
}
