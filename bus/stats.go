package bus

// Traffic counts messages, and the bytes of their frames.
type Traffic struct{ Messages, Bytes uint64 }

func (t *Traffic) add(other Traffic) {
	t.Messages += other.Messages
	t.Bytes += other.Bytes
}

// Flow is the traffic in one direction, by kind of message.
type Flow struct{ Classic, Shard Traffic }

func (f *Flow) add(other Flow) {
	f.Classic.add(other.Classic)
	f.Shard.add(other.Shard)
}

func (f *Flow) count(shard bool, frameSize int) {
	traffic := &f.Classic
	if shard {
		traffic = &f.Shard
	}
	traffic.Messages++
	traffic.Bytes += uint64(frameSize)
}

// Stats are the counters of one link, one peer or a whole Bus.
type Stats struct {
	// Sent counts a message once, when it is queued.
	Sent, Received Flow
	// Dropped counts messages that a full link refused or that were discarded
	// unacknowledged.
	Dropped uint64
	// GapsSent and GapsReceived count runs of dropped messages.
	GapsSent, GapsReceived uint64
	// Resumes counts data connections after a link's first, and ResentBytes what
	// they had to repeat.
	Resumes, ResentBytes uint64
	// ControlSent and ControlReceived include heartbeats.
	ControlSent, ControlReceived Traffic
	// QueuedBytes is what is unacknowledged now.
	QueuedBytes int
}

func (s *Stats) add(other Stats) {
	s.Sent.add(other.Sent)
	s.Received.add(other.Received)
	s.Dropped += other.Dropped
	s.GapsSent += other.GapsSent
	s.GapsReceived += other.GapsReceived
	s.Resumes += other.Resumes
	s.ResentBytes += other.ResentBytes
	s.ControlSent.add(other.ControlSent)
	s.ControlReceived.add(other.ControlReceived)
	s.QueuedBytes += other.QueuedBytes
}
