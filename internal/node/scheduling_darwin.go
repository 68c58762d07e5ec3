package node

// stopPreempting has no counterpart on macOS.
func stopPreempting() error { return nil }
