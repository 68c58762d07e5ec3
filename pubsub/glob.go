package pubsub

import "bytes"

// Glob is a compiled Redis pattern. It matches exactly what Redis's matcher
// does, quirks included, and never backtracks past a star.
type Glob struct {
	// The parts between stars. The first is anchored at the start of a name and
	// the last at its end; either may be empty.
	segments []segment
	empty    bool
}

// A segment matches a fixed number of bytes.
type segment struct {
	text      []byte // with a placeholder at each wildcard
	wildcards []wildcard
}

type wildcard struct {
	at      int
	accepts *byteSet
}

type byteSet [4]uint64

func (s *byteSet) add(c byte)      { s[c/64] |= 1 << (c % 64) }
func (s *byteSet) has(c byte) bool { return s[c/64]&(1<<(c%64)) != 0 }

var anyByte = &byteSet{^uint64(0), ^uint64(0), ^uint64(0), ^uint64(0)}

// Compile compiles a pattern. Every string is a valid one.
func Compile(pattern string) *Glob {
	glob := &Glob{empty: pattern == ""}
	var current segment
	for pattern != "" {
		c := pattern[0]
		pattern = pattern[1:]
		switch {
		case c == '*':
			if len(current.text) > 0 || len(glob.segments) == 0 {
				glob.segments, current = append(glob.segments, current), segment{}
			}
			continue
		case c == '?':
			current.wildcards = append(current.wildcards, wildcard{len(current.text), anyByte})
		case c == '[':
			var class *byteSet
			class, pattern = cutClass(pattern)
			current.wildcards = append(current.wildcards, wildcard{len(current.text), class})
		case c == '\\' && pattern != "":
			c, pattern = pattern[0], pattern[1:]
		}
		current.text = append(current.text, c)
	}
	glob.segments = append(glob.segments, current)
	return glob
}

// cutClass reads what follows a '['. A class with no ']' ends with the pattern.
func cutClass(pattern string) (class *byteSet, rest string) {
	class = new(byteSet)
	negated := pattern != "" && pattern[0] == '^'
	if negated {
		pattern = pattern[1:]
	}
	for pattern != "" && pattern[0] != ']' {
		switch {
		case pattern[0] == '\\' && len(pattern) >= 2:
			class.add(pattern[1])
			pattern = pattern[2:]
		case len(pattern) >= 3 && pattern[1] == '-':
			// Redis on x86 compares signed chars, and takes the bounds in either order.
			a, b := int(int8(pattern[0])), int(int8(pattern[2]))
			for c := min(a, b); c <= max(a, b); c++ {
				class.add(byte(c))
			}
			pattern = pattern[3:]
		default:
			class.add(pattern[0])
			pattern = pattern[1:]
		}
	}
	if negated {
		for i := range class {
			class[i] = ^class[i]
		}
	}
	return class, pattern[min(1, len(pattern)):]
}

// Match reports whether the whole name matches.
func (g *Glob) Match(name []byte) bool {
	if len(name) == 0 {
		return g.empty // in Redis, not even "*" matches an empty name
	}
	first, last := &g.segments[0], &g.segments[len(g.segments)-1]
	if first == last {
		return len(name) == len(first.text) && first.starts(name)
	}
	head, tail := len(first.text), len(name)-len(last.text)
	if tail < head || !first.starts(name) || !last.starts(name[tail:]) {
		return false
	}
	// Taking each inner segment's earliest place leaves the most room for the rest.
	name = name[head:tail]
	for i := 1; i < len(g.segments)-1; i++ {
		inner := &g.segments[i]
		at := inner.index(name)
		if at < 0 {
			return false
		}
		name = name[at+len(inner.text):]
	}
	return true
}

// starts reports whether name, which is long enough, begins with the segment.
func (s *segment) starts(name []byte) bool {
	from := 0
	for _, w := range s.wildcards {
		if !w.accepts.has(name[w.at]) || !bytes.Equal(s.text[from:w.at], name[from:w.at]) {
			return false
		}
		from = w.at + 1
	}
	return bytes.Equal(s.text[from:], name[from:len(s.text)])
}

// index returns the segment's earliest place in name, or -1.
func (s *segment) index(name []byte) int {
	const cheapScan = 1 << 14
	places := len(name) - len(s.text) + 1
	switch {
	case len(s.wildcards) == 0:
		return bytes.Index(name, s.text)
	case len(s.wildcards) > 8 && places > 256 && places*len(s.wildcards) > cheapScan:
		return s.indexBitParallel(name)
	}
	for at := range max(places, 0) {
		if s.starts(name[at:]) {
			return at
		}
	}
	return -1
}

// indexBitParallel is the shift-and search: it tries 64 places per step, which
// keeps the worst pair of 64 KiB pattern and name to tens of milliseconds.
func (s *segment) indexBitParallel(name []byte) int {
	words := (len(s.text) + 63) / 64
	// Bit i of a byte's row says that position i of the segment accepts that byte.
	rows := make([]uint64, 256*words)
	wildcards := s.wildcards
	for i, literal := range s.text {
		word, bit := i/64, uint64(1)<<(i%64)
		if len(wildcards) == 0 || wildcards[0].at != i {
			rows[int(literal)*words+word] |= bit
			continue
		}
		for c := range 256 {
			if wildcards[0].accepts.has(byte(c)) {
				rows[c*words+word] |= bit
			}
		}
		wildcards = wildcards[1:]
	}

	partial := make([]uint64, words)
	whole := uint64(1) << ((len(s.text) - 1) % 64)
	for at, c := range name {
		carry := uint64(1)
		for i, accepted := range rows[int(c)*words:][:words] {
			partial[i], carry = (partial[i]<<1|carry)&accepted, partial[i]>>63
		}
		if partial[words-1]&whole != 0 {
			return at + 1 - len(s.text)
		}
	}
	return -1
}

// literals returns bytes that every matching name starts with and ends with,
// and the longest other run of bytes that it contains.
func (g *Glob) literals() (prefix, inner, suffix []byte) {
	var runs [][]byte
	for _, s := range g.segments {
		from := 0
		for _, w := range s.wildcards {
			runs, from = append(runs, s.text[from:w.at]), w.at+1
		}
		runs = append(runs, s.text[from:])
	}
	for i := 1; i < len(runs)-1; i++ {
		if len(runs[i]) >= len(inner) {
			inner = runs[i]
		}
	}
	return runs[0], inner, runs[len(runs)-1]
}
