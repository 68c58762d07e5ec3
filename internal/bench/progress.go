package bench

import (
	"fmt"
	"io"
	"strings"
	"sync"
	"time"

	"github.com/slotcast/slotcast/internal/console"
)

const (
	progressInterval = 250 * time.Millisecond
	progressBarWidth = 20
	clearLine        = "\r\x1b[K"
)

// progress keeps one line of a terminal up to date, if there is a terminal.
type progress struct{ terminal io.Writer }

func (p progress) show(text string) {
	if p.terminal != nil {
		fmt.Fprint(p.terminal, clearLine, text)
	}
}

// follow shows how far a run is, until stop is called.
func (p progress) follow(run *Run, duration time.Duration, delivered func() int64) (stop func()) {
	stopped := make(chan struct{})
	var following sync.WaitGroup
	following.Go(func() {
		ticker := time.NewTicker(progressInterval)
		defer ticker.Stop()
		for began := time.Now(); ; {
			select {
			case <-stopped:
				return
			case <-ticker.C:
			}
			elapsed := time.Since(began)
			filled := min(int(progressBarWidth*elapsed/duration), progressBarWidth)
			p.show(fmt.Sprintf("%s, %-19s [%-*s] %s delivered", console.Plural(run.Nodes, "node"), run.Title(),
				progressBarWidth, strings.Repeat("=", filled), PerSecond.Format(float64(delivered())/elapsed.Seconds())))
		}
	})
	return func() {
		close(stopped)
		following.Wait()
	}
}
