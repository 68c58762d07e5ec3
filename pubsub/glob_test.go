package pubsub

import (
	"maps"
	"math/rand/v2"
	"slices"
	"strconv"
	"strings"
	"testing"
)

// referenceMatch is the plain way to match: try every split at a star, and
// remember what failed. It shares no code with Glob.
func referenceMatch(pattern, name string) bool {
	if name == "" {
		return pattern == ""
	}
	failed := map[[2]int]bool{}
	var match func(p, n string) bool
	match = func(p, n string) bool {
		key := [2]int{len(p), len(n)}
		if p == "" || failed[key] {
			return p == "" && n == ""
		}
		failed[key] = true
		if p[0] == '*' {
			return match(p[1:], n) || n != "" && match(p, n[1:])
		}
		if n == "" {
			return false
		}
		accepted, rest := referenceStep(p, n[0])
		return accepted && match(rest, n[1:])
	}
	return match(pattern, name)
}

func referenceStep(p string, c byte) (accepted bool, rest string) {
	switch {
	case p[0] == '?':
		return true, p[1:]
	case p[0] == '\\' && len(p) > 1:
		return p[1] == c, p[2:]
	case p[0] != '[':
		return p[0] == c, p[1:]
	}
	p, negated := strings.CutPrefix(p[1:], "^")
	for i := 0; i < len(p); i++ {
		switch {
		case p[i] == ']':
			return accepted != negated, p[i+1:]
		case p[i] == '\\' && i+1 < len(p):
			i++
			accepted = accepted || p[i] == c
		case i+2 < len(p) && p[i+1] == '-':
			a, b := int8(p[i]), int8(p[i+2])
			accepted = accepted || a <= int8(c) && int8(c) <= b || b <= int8(c) && int8(c) <= a
			i += 2
		default:
			accepted = accepted || p[i] == c
		}
	}
	return accepted != negated, ""
}

func randomText(r *rand.Rand, alphabet string, maxLen int) string {
	text := make([]byte, r.IntN(maxLen+1))
	for i := range text {
		text[i] = alphabet[r.IntN(len(alphabet))]
	}
	return string(text)
}

func TestGlobFollowsRedis(t *testing.T) {
	for _, c := range []struct {
		pattern, name string
		want          bool
	}{
		{"h[ae]llo", "hallo", true}, {"h[^e]llo", "hello", false}, {"h[b-a]llo", "hallo", true},
		{"h?llo", "h\xc3\xa9llo", false}, {"*", "", false}, {"", "", true}, {"a*", "a", true},
		{"a*a", "a", false}, {"[", "[", false}, {"[^", "x", true}, {"[ab", "b", true}, {"[]", "]", false},
		{`\*`, "*", true}, {`\*`, "x", false}, {`a\`, `a\`, true}, {"[a-]", "]", true},
		{strings.Repeat("a*", 5000) + "b", strings.Repeat("a", 20000), false},
	} {
		if got := Compile(c.pattern).Match([]byte(c.name)); got != c.want {
			t.Errorf("%.20q against %.20q: got %v", c.pattern, c.name, got)
		}
	}
}

func TestLongSegmentsAgreeWithTheReference(t *testing.T) {
	r, matches := rand.New(rand.NewPCG(1, 1)), 0
	for range 20 {
		name := randomText(r, "ab", 400) + strings.Repeat("a", 600) + randomText(r, "ab", 200)
		inner := []byte(name[len(name)-200:][:100+r.IntN(100)])
		for i := range inner {
			inner[i] = []byte{inner[i], '?'}[r.IntN(2)]
		}
		inner[r.IntN(len(inner))] = "ab"[r.IntN(2)]
		pattern := "*" + string(inner) + "*"
		want := referenceMatch(pattern, name)
		if Compile(pattern).Match([]byte(name)) != want {
			t.Fatalf("%q against %q: want %v", pattern, name, want)
		}
		if want {
			matches++
		}
	}
	if matches == 0 || matches == 20 {
		t.Fatalf("%d of 20 matched: the cases test only one outcome", matches)
	}
}

func TestIndexFindsExactlyTheMatchingPatterns(t *testing.T) {
	r := rand.New(rand.NewPCG(2, 2))
	var index PatternIndex[string]
	var patterns []string
	for range 3000 {
		pattern := randomText(r, `aaabbb.**?[]^-\`, 6)
		if i := slices.Index(patterns, pattern); i >= 0 || len(patterns) > 60 {
			i = max(i, 0)
			index.Remove(Compile(patterns[i]), patterns[i])
			patterns = slices.Delete(patterns, i, i+1)
		} else {
			index.Add(Compile(pattern), pattern)
			patterns = append(patterns, pattern)
		}

		name := randomText(r, "aaabbb.-", 6)
		var got []string
		for glob, pattern := range index.Candidates([]byte(name)) {
			if glob.Match([]byte(name)) {
				got = append(got, pattern)
			}
		}
		want := slices.DeleteFunc(slices.Clone(patterns), func(p string) bool { return !referenceMatch(p, name) })
		slices.Sort(got)
		slices.Sort(want)
		if !slices.Equal(got, want) {
			t.Fatalf("%q: got %q, want %q", name, got, want)
		}
	}
	for _, pattern := range patterns {
		index.Remove(Compile(pattern), pattern)
	}
	if !index.byInner.isEmpty() {
		t.Error("the index keeps nodes after its last pattern is gone")
	}
}

func TestIndexTellsSimilarPatternsApart(t *testing.T) {
	for _, form := range []string{"user.#.*", "*.user.#", "user.*.#", "user.#.*.end", "*.#.*", "application:*:#:*"} {
		var index PatternIndex[int]
		for i := 1000; i < 2000; i++ {
			index.Add(Compile(strings.ReplaceAll(form, "#", strconv.Itoa(i))), i)
		}
		var got []int
		for _, i := range index.Candidates([]byte(strings.NewReplacer("#", "1234", "*", "x").Replace(form))) {
			got = append(got, i)
		}
		if !slices.Equal(got, []int{1234}) {
			t.Errorf("%s: %d candidates, want only the one that matches", form, len(got))
		}
	}
}

func TestIndexRemovesFromACrowdedBucket(t *testing.T) {
	glob, random := Compile("*"), rand.New(rand.NewPCG(5, 0))
	var index PatternIndex[int]
	want := map[int]bool{}
	for step := range 3000 {
		if value := random.IntN(4 * maxScannedEntries); want[value] || step/500%2 == 1 {
			index.Remove(glob, value)
			delete(want, value)
		} else {
			index.Add(glob, value)
			want[value] = true
		}
		var got []int
		for _, value := range index.Candidates(nil) {
			got = append(got, value)
		}
		if slices.Sort(got); !slices.Equal(got, slices.Sorted(maps.Keys(want))) {
			t.Fatalf("step %d: got %v, want %v", step, got, want)
		}
	}
}

func FuzzGlob(f *testing.F) {
	f.Add(`a*[^b-d\]]?\**`, "axe.*z")
	f.Add("*"+strings.Repeat("a?", 40)+"b*", strings.Repeat("a", 600)+"b")
	f.Fuzz(func(t *testing.T, pattern, name string) {
		if len(pattern)*len(name) > 1<<17 {
			t.Skip("too slow for the reference")
		}
		var index PatternIndex[bool]
		index.Add(Compile(pattern), true)
		got := false
		for glob := range index.Candidates([]byte(name)) {
			got = glob.Match([]byte(name))
		}
		if want := referenceMatch(pattern, name); got != want {
			t.Fatalf("%q against %q: got %v, want %v", pattern, name, got, want)
		}
	})
}
