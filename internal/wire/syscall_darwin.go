package wire

import (
	"golang.org/x/sys/unix"

	"github.com/slotcast/slotcast/pubsub/block"
)

func readRaw(fd uintptr, buf []byte) (int, error) { return unix.Read(int(fd), buf) }

func unsentBytes(fd int) int {
	n, _ := unix.GetsockoptInt(fd, unix.SOL_SOCKET, unix.SO_NWRITE)
	return n
}

// vectors is the argument of a gathering write.
type vectors struct{ list [512][]byte }

func (v *vectors) write(fd uintptr, pieces []block.Piece) (int, error) {
	list := v.list[:min(len(pieces), len(v.list))]
	for i := range list {
		list[i] = pieces[i].Bytes
	}
	defer clear(list)
	return unix.Writev(int(fd), list)
}
