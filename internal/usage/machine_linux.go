package usage

import (
	"fmt"
	"sync"
	"syscall"
	"time"
	"unsafe"
)

// It stays open, since opening it costs several times as much as reading it.
var uptime = sync.OnceValues(func() (int, error) {
	return syscall.Open("/proc/uptime", syscall.O_RDONLY|syscall.O_CLOEXEC, 0)
})

// MachineIdle returns how long the machine's cores have been idle, in sum and in
// steps of 10 ms, or 0 if that is unknown. It does not see a cgroup's limits.
func MachineIdle() time.Duration {
	fd, err := uptime()
	if err != nil {
		return 0
	}
	// A call that Go's scheduler is told of sets its monitor thread polling for a millisecond.
	var text [64]byte
	n, _, errno := syscall.RawSyscall6(syscall.SYS_PREAD64, uintptr(fd), uintptr(unsafe.Pointer(&text)), uintptr(len(text)), 0, 0, 0)
	if errno != 0 {
		return 0
	}
	var up, idle float64
	_, _ = fmt.Sscan(string(text[:n]), &up, &idle)
	return time.Duration(idle * float64(time.Second)).Round(10 * time.Millisecond)
}
