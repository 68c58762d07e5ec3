package bus

import "time"

// An instant is a reading of this process's monotonic clock. Zero is never.
type instant int64

var processStart = time.Now().Add(-time.Nanosecond)

func now() instant { return instant(time.Since(processStart)) }

func (i instant) since(earlier instant) time.Duration { return time.Duration(i - earlier) }

func (i instant) time() time.Time {
	if i == 0 {
		return time.Time{}
	}
	return processStart.Add(time.Duration(i))
}
