package bench

import "testing"

func TestFormat(t *testing.T) {
	for _, test := range []struct {
		unit  Unit
		value float64
		want  string
	}{
		{PerSecond, 0, "0/s"},
		{PerSecond, 999.6, "1.00 k/s"},
		{PerSecond, 6_140_000, "6.14 M/s"},
		{Nanoseconds, 99_960, "100 µs"},
		{Nanoseconds, 7.2e12, "7200 s"},
		{Number, 9.999, "10.0"},
		{Count, 1234567, "1234567"},
		{Share, 2.0 / 3, "66.7%"},
	} {
		if got := test.unit.Format(test.value); got != test.want {
			t.Errorf("%v %s is %q, want %q", test.value, test.unit, got, test.want)
		}
	}
}
