package slots

import (
	"fmt"
	"testing"
)

func TestOfAgreesWithRedis(t *testing.T) {
	for name, want := range map[string]Slot{
		"": 0, "123456789": 0x31C3, "foo": 12182, "shard-chat-a": 12115, "shard-chat-b": 7984,
		"{foo}.bar": 12182, "x{foo}{bar}": 12182, "foo{}{bar}": 8363, "foo{{bar}}zap": 4015,
	} {
		if got := Of([]byte(name)); got != want {
			t.Errorf("Of(%q) = %d, want %d", name, got, want)
		}
	}
}

func TestSetRanges(t *testing.T) {
	var set, hole Set
	set.AddRange(Range{0, 130})
	set.AddRange(Range{Count - 2, Count - 1})
	hole.Add(64)
	hole.Add(Count - 2)
	rest := set.Without(&hole)
	if got, want := fmt.Sprint(rest.Ranges()), "[0-63 65-130 16383]"; got != want {
		t.Errorf("ranges = %s, want %s", got, want)
	}
	if rest.Len() != 131 || rest.Has(64) || !rest.Has(65) {
		t.Errorf("wrong members in %v", rest.Ranges())
	}
}
