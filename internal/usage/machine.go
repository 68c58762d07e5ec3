package usage

import (
	"fmt"
	"os"
	"sync"
	"time"
)

// It stays open, since opening it costs several times as much as reading it.
var uptime = sync.OnceValues(func() (*os.File, error) { return os.Open("/proc/uptime") })

// MachineIdle returns how long the machine's cores have been idle, in sum and in
// steps of 10 ms. It does not see a cgroup's limits, and is 0 on systems other than Linux.
func MachineIdle() time.Duration {
	file, err := uptime()
	if err != nil {
		return 0
	}
	var text [64]byte
	n, _ := file.ReadAt(text[:], 0)
	var up, idle float64
	_, _ = fmt.Sscan(string(text[:n]), &up, &idle)
	return time.Duration(idle * float64(time.Second)).Round(10 * time.Millisecond)
}
