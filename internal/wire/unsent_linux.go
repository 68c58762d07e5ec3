package wire

import "golang.org/x/sys/unix"

func unsentBytes(fd int) int {
	n, _ := unix.IoctlGetUint32(fd, unix.SIOCOUTQNSD)
	return int(n)
}
