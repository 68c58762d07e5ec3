package wire

import (
	"syscall"
	"unsafe"

	"golang.org/x/sys/unix"

	"github.com/slotcast/slotcast/pubsub/block"
)

// The sockets never block, so these calls bypass the scheduler. Otherwise it takes
// a long write for a blocked one, and hands the thread's work to another thread.

func readRaw(fd uintptr, buf []byte) (int, error) {
	return result(syscall.RawSyscall6(syscall.SYS_RECVFROM, fd, uintptr(unsafe.Pointer(&buf[0])), uintptr(len(buf)), 0, 0, 0))
}

// vectors is the argument of a gathering write.
type vectors struct{ list [512]syscall.Iovec }

func (v *vectors) write(fd uintptr, pieces []block.Piece) (int, error) {
	if len(pieces) == 1 { // spares the kernel reading a header and a list
		data := pieces[0].Bytes
		return result(syscall.RawSyscall6(syscall.SYS_SENDTO, fd, uintptr(unsafe.Pointer(&data[0])), uintptr(len(data)), syscall.MSG_NOSIGNAL, 0, 0))
	}
	list := v.list[:min(len(pieces), len(v.list))]
	for i := range list {
		list[i].Base = unsafe.SliceData(pieces[i].Bytes)
		list[i].SetLen(len(pieces[i].Bytes))
	}
	defer clear(list)
	message := syscall.Msghdr{Iov: &list[0], Iovlen: uint64(len(list))}
	return result(syscall.RawSyscall(syscall.SYS_SENDMSG, fd, uintptr(unsafe.Pointer(&message)), syscall.MSG_NOSIGNAL))
}

func unsentBytes(fd int) int {
	n, _ := unix.IoctlGetUint32(fd, unix.SIOCOUTQNSD)
	return int(n)
}

func result(n, _ uintptr, errno syscall.Errno) (int, error) {
	if errno != 0 {
		return 0, errno
	}
	return int(n), nil
}
