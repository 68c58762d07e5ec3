package direct

import (
	"syscall"
	"unsafe"
)

// Read makes one attempt to read a socket into a buffer that is not empty.
func Read(fd uintptr, buffer []byte) (int, error) {
	return result(syscall.RawSyscall6(syscall.SYS_RECVFROM, fd, uintptr(unsafe.Pointer(&buffer[0])), uintptr(len(buffer)), 0, 0, 0))
}

// Vectors is the argument of a gathering write. The zero value is empty.
type Vectors struct{ list []syscall.Iovec }

// Add appends a piece, and reports whether there is room for another.
func (v *Vectors) Add(piece []byte) bool {
	v.list = append(v.list, syscall.Iovec{Base: unsafe.SliceData(piece)})
	v.list[len(v.list)-1].SetLen(len(piece))
	return len(v.list) < maxVectors
}

// Write makes one attempt to write the pieces, at least one, and forgets them.
func (v *Vectors) Write(fd uintptr) (int, error) {
	list := v.list
	v.list = list[:0]
	defer clear(list)
	if len(list) == 1 { // spares the kernel reading a header and a list
		return result(syscall.RawSyscall6(syscall.SYS_SENDTO, fd, uintptr(unsafe.Pointer(list[0].Base)), uintptr(list[0].Len), syscall.MSG_NOSIGNAL, 0, 0))
	}
	message := syscall.Msghdr{Iov: &list[0], Iovlen: uint64(len(list))}
	return result(syscall.RawSyscall(syscall.SYS_SENDMSG, fd, uintptr(unsafe.Pointer(&message)), syscall.MSG_NOSIGNAL))
}

func result(n, _ uintptr, errno syscall.Errno) (int, error) {
	if errno != 0 {
		return 0, errno
	}
	return int(n), nil
}
