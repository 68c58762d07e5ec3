package linger

import (
	"sync"
	"sync/atomic"
	"time"
)

const (
	strainPeriod = 50 * time.Millisecond
	// With fewer batches in a period, over all gates, there are few writes to save.
	busyBatches = 50
	// Linux counts idle time in these.
	idleTick = 10 * time.Millisecond

	leastStrainedStep, maxStrainedStep = 4 * time.Millisecond, 8 * time.Millisecond
)

// Strain follows whether busy writers are on a machine with no processor time to
// spare. Messages then queue anyway, and only fewer writes get more of them through.
// A nil Strain never finds any.
type Strain struct {
	idleTime func() time.Duration
	// batches stops at busyBatches, so that publishers mostly just read it.
	batches atomic.Int64

	step atomic.Int64 // a time.Duration, or 0 without strain

	adjusting sync.Mutex
	readAt    time.Time
	idle      time.Duration
}

// NewStrain returns a Strain for the gates of one process to share. idleTime sums
// the machine's cores, or is 0 if it is unknown.
func NewStrain(idleTime func() time.Duration) *Strain { return &Strain{idleTime: idleTime} }

func (s *Strain) countBatch() {
	if s != nil && s.batches.Load() < busyBatches {
		s.batches.Add(1)
	}
}

// flood returns what is worth waiting for under the present strain, if there is any.
func (s *Strain) flood() (flood Flood, strained bool) {
	if s == nil {
		return Flood{}, false
	}
	if s.adjusting.TryLock() { // no writer waits for another's reading of the idle time
		if time.Since(s.readAt) >= strainPeriod {
			s.step.Store(int64(s.nextStep(time.Duration(s.step.Load()))))
		}
		s.adjusting.Unlock()
	}
	step := time.Duration(s.step.Load())
	return Flood{step: step, steps: 2, perStep: 1}, step > 0
}

// nextStep ends a period. It seeks the shortest step that leaves the machine some idle time.
func (s *Strain) nextStep(step time.Duration) time.Duration {
	before, resumed := s.idle, time.Since(s.readAt) > 2*strainPeriod
	s.readAt, s.idle = time.Now(), 0
	if s.batches.Swap(0) >= busyBatches {
		s.idle = s.idleTime()
	}
	switch spare := s.idle - before; {
	case s.idle == 0 || resumed:
		return 0
	case spare == 0:
		return min(max(2*step, leastStrainedStep), maxStrainedStep)
	case spare == idleTick: // may be all but nothing
		return step
	case step > leastStrainedStep:
		return step / 2
	default:
		return 0
	}
}
