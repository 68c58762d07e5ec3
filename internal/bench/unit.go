package bench

import (
	"math"
	"strconv"
)

// Unit says how to print a figure.
type Unit string

// The units of figures.
const (
	PerSecond   Unit = "per second"
	Nanoseconds Unit = "nanoseconds"
	Bytes       Unit = "bytes"
	// Number is an average, Count a whole number and Share a part of 1.
	Number Unit = "number"
	Count  Unit = "count"
	Share  Unit = "share"
)

// steps lists each unit's suffixes, a factor of 1000 apart.
var steps = map[Unit][]string{
	PerSecond:   {"/s", " k/s", " M/s", " G/s"},
	Nanoseconds: {" ns", " µs", " ms", " s"},
	Bytes:       {" B", " kB", " MB", " GB"},
	Number:      {""},
	Share:       {"%"},
}

// Format prints a figure to three significant digits, and a count in full.
func (u Unit) Format(value float64) string {
	switch u {
	case Count:
		return strconv.FormatFloat(value, 'f', 0, 64)
	case Share:
		value *= 100
	}
	suffixes := steps[u]
	for len(suffixes) > 1 && math.Round(value) >= 1000 {
		value, suffixes = value/1000, suffixes[1:]
	}
	decimals := 2
	switch {
	case value == 0 || value >= 99.95:
		decimals = 0
	case value >= 9.995:
		decimals = 1
	}
	return strconv.FormatFloat(value, 'f', decimals, 64) + suffixes[0]
}
