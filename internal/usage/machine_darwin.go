package usage

import "time"

// MachineIdle is 0, for unknown.
func MachineIdle() time.Duration { return 0 }
