package direct

import "golang.org/x/sys/unix"

// macOS takes system calls only through its C library, so these are ordinary ones.

// Read makes one attempt to read a socket into a buffer that is not empty.
func Read(fd uintptr, buffer []byte) (int, error) { return unix.Read(int(fd), buffer) }

// Vectors is the argument of a gathering write. The zero value is empty.
type Vectors struct{ list [][]byte }

// Add appends a piece, and reports whether there is room for another.
func (v *Vectors) Add(piece []byte) bool {
	v.list = append(v.list, piece)
	return len(v.list) < maxVectors
}

// Write makes one attempt to write the pieces, at least one, and forgets them.
func (v *Vectors) Write(fd uintptr) (int, error) {
	list := v.list
	v.list = list[:0]
	defer clear(list)
	return unix.Writev(int(fd), list)
}
