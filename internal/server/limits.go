package server

import (
	"cmp"
	"errors"
	"slices"
	"time"

	"github.com/slotcast/slotcast/internal/config"
	"github.com/slotcast/slotcast/internal/wire"
)

var (
	errMemory = errors.New("was the largest client when all together passed maxmemory-clients")
	errIdle   = errors.New("was idle for longer than the timeout setting")
)

// evictions are the causes of a disconnection that an operator must hear of.
var evictions = []struct {
	cause   error
	counter counter
	reason  string
}{
	{wire.ErrOutputLimit, outputLimitEvictions, "output_limit"},
	{wire.ErrInputLimit, inputLimitEvictions, "query_limit"},
	{errMemory, memoryEvictions, "maxmemory_clients"},
	{errMissedMessages, gapEvictions, "gap"},
	{errCutOff, cutOffEvictions, "cut_off"},
}

func wireLimits(settings *config.Settings) wire.Limits {
	output := func(limit config.OutputLimit) wire.OutputLimit {
		return wire.OutputLimit{Hard: int(limit.Hard), Soft: int(limit.Soft), SoftFor: limit.SoftFor}
	}
	return wire.Limits{
		Normal:     output(settings.OutputLimits.Normal),
		Subscriber: output(settings.OutputLimits.PubSub),
		Input:      int(settings.ClientQueryBufferLimit),
		Total:      settings.MaxMemoryClients,
	}
}

// keepHouse enforces the limits that concern all clients together.
func (s *Server) keepHouse() {
	ticker := time.NewTicker(time.Second)
	defer ticker.Stop()
	for {
		select {
		case <-s.stop:
			return
		case <-s.hub.Pressure():
			s.evictLargest()
		case <-ticker.C:
			s.hub.CheckTotal()
			s.closeIdle()
		}
	}
}

// closeIdle spares subscribers, for whom silence is normal.
func (s *Server) closeIdle() {
	timeout := s.settings.Current().Timeout
	if timeout == 0 {
		return
	}
	for _, c := range s.allClients() {
		if c.class() == "normal" && s.uptime()-c.snapshot().activeAt > timeout {
			c.conn.Close(errIdle)
		}
	}
}

func (s *Server) evictLargest() {
	type holder struct {
		*client
		bytes int
	}
	var holders []holder
	for _, c := range s.allClients() {
		if bytes := c.evictableBytes(); bytes > 0 {
			holders = append(holders, holder{c, bytes})
		}
	}
	slices.SortStableFunc(holders, func(a, b holder) int { return cmp.Compare(b.bytes, a.bytes) })
	for _, h := range holders {
		if !s.hub.OverTotal() {
			return
		}
		if h.evictableBytes() < h.bytes/2 {
			continue // it is catching up
		}
		h.conn.Abort(errMemory)
		// Its goroutines free the memory. Judging sooner would evict more than is needed.
		for deadline := time.Now().Add(50 * time.Millisecond); h.evictableBytes() > 0 && time.Now().Before(deadline); {
			time.Sleep(50 * time.Microsecond)
		}
	}
}

// evictableBytes is what the client holds, apart from an ordinary read buffer.
func (c *client) evictableBytes() int {
	p := c.snapshot()
	if p.noEvict {
		return 0
	}
	input, output := c.conn.Memory()
	return max(input-wire.ReadSize, 0) + output + p.queuedBytes
}
