package config

import (
	"errors"
	"math"
	"slices"
	"strconv"
	"strings"
	"time"
)

const mebibyte = 1 << 20

var sizeUnits = map[string]int64{"": 1, "b": 1, "k": 1e3, "kb": 1 << 10, "m": 1e6, "mb": 1 << 20, "g": 1e9, "gb": 1 << 30}

func parseSize(word string) (int64, error) {
	suffix := strings.TrimLeft(word, "0123456789")
	unit, known := sizeUnits[strings.ToLower(suffix)]
	n, err := strconv.ParseInt(strings.TrimSuffix(word, suffix), 10, 64)
	if err != nil || !known || n > math.MaxInt64/unit {
		return 0, errors.New("argument must be a memory value")
	}
	return n * unit, nil
}

func formatSize(n int64) string { return strconv.FormatInt(n, 10) }

func size(field *int64, least int64) value {
	return oneWord(field, "SIZE", func(word string) (int64, error) {
		n, err := parseSize(word)
		if err != nil {
			return 0, err
		}
		return n, checkRange(n, least, math.MaxInt64)
	}, formatSize)
}

// clientMemory is a size that Redis also takes as a percentage of maxmemory,
// which this server lacks.
func clientMemory(field *int64) value {
	return size(field, 0).ignoring(func(word string) bool { return strings.HasSuffix(word, "%") })
}

// linkBuffer is a size whose 0 means "no limit" in Redis. Every queue here has one.
func linkBuffer(field *int64) value {
	return size(field, 1<<10).ignoring(func(word string) bool { return word == "0" })
}

// ignoring makes a one-word value answer errNoEffect to words that only Redis can act on.
func (v value) ignoring(redisOnly func(word string) bool) value {
	parse := v.parse
	v.parse = func(words []string) error {
		if redisOnly(words[0]) {
			return errNoEffect
		}
		return parse(words)
	}
	return v
}

// outputLimits changes only the classes that are named.
//
//nolint:staticcheck // the error texts are Redis's
func outputLimits(field *OutputLimits) value {
	classes := map[string]*OutputLimit{"normal": &field.Normal, "replica": &field.Replica, "slave": &field.Replica, "pubsub": &field.PubSub}
	return value{
		syntax:  "CLASS HARD SOFT SECONDS",
		several: true,
		parse: func(words []string) error {
			if len(words) == 0 || len(words)%4 != 0 {
				return errors.New("Wrong number of arguments in buffer limit configuration.")
			}
			for w := range slices.Chunk(words, 4) {
				limit := classes[strings.ToLower(w[0])]
				if limit == nil {
					return errors.New("Invalid client class specified in buffer limit configuration.")
				}
				hard, hardErr := parseSize(w[1])
				soft, softErr := parseSize(w[2])
				seconds, secondsErr := parseInteger(w[3], 0, math.MaxInt32)
				if errors.Join(hardErr, softErr, secondsErr) != nil {
					return errors.New("Error in hard, soft or soft_seconds setting in buffer limit configuration.")
				}
				*limit = OutputLimit{hard, soft, time.Duration(seconds) * time.Second}
			}
			return nil
		},
		lines: func() (lines [][]string) {
			for _, class := range []string{"normal", "slave", "pubsub"} {
				l := classes[class]
				lines = append(lines, []string{class, formatSize(l.Hard), formatSize(l.Soft), strconv.Itoa(int(l.SoftFor.Seconds()))})
			}
			return lines
		},
	}
}
