// Package direct reads and writes sockets without telling Go's scheduler.
//
// The sockets never block. But the scheduler takes a call that is slow, or that
// wakes another process, for a blocked one, and hands the thread's work to another
// thread. On a busy machine that costs more than the call.
package direct

import (
	"errors"
	"io"
	"net"
	"os"
	"sync"
	"syscall"
)

// maxVectors is how many pieces one system call takes.
const maxVectors = 512

type conn struct {
	net.Conn
	raw syscall.RawConn
	in  reading
	out writing
}

// reading and writing hold the arguments and results of a callback that is made
// once, since each call would otherwise allocate it.
type reading struct {
	sync.Mutex
	callback func(fd uintptr) bool
	buffer   []byte
	n        int
	err      error
}

type writing struct {
	sync.Mutex
	callback func(fd uintptr) bool
	vectors  Vectors
	all      [][]byte
	unsent   [][]byte // the end of all
	n        int
	err      error
}

// Wrap makes the reads and writes of a TCP connection direct. It returns any
// other connection as it is.
func Wrap(socket net.Conn) net.Conn {
	tcp, ok := socket.(*net.TCPConn)
	if !ok {
		return socket
	}
	raw, err := tcp.SyscallConn()
	if err != nil {
		return socket
	}
	c := &conn{Conn: socket, raw: raw}
	c.in.callback, c.out.callback = c.in.readFrom, c.out.writeTo
	return c
}

func (c *conn) Read(buffer []byte) (int, error) {
	if len(buffer) == 0 {
		return 0, nil
	}
	r := &c.in
	r.Lock()
	defer r.Unlock()
	r.buffer = buffer
	err := c.raw.Read(r.callback)
	r.buffer = nil
	switch {
	case err != nil:
		return 0, err
	case r.err != nil:
		return 0, c.failure("read", r.err)
	case r.n == 0:
		return 0, io.EOF
	}
	return r.n, nil
}

// readFrom returns false to wait for input, and be called again.
func (r *reading) readFrom(fd uintptr) bool {
	for {
		if r.n, r.err = Read(fd, r.buffer); !errors.Is(r.err, syscall.EINTR) {
			return !errors.Is(r.err, syscall.EAGAIN)
		}
	}
}

func (c *conn) Write(data []byte) (int, error) { return c.write(data) }

// WriteAll writes pieces to any connection, and gathers them on a wrapped one.
func WriteAll(to net.Conn, pieces [][]byte) error {
	if c, ok := to.(*conn); ok {
		_, err := c.write(pieces...)
		return err
	}
	for _, piece := range pieces {
		if _, err := to.Write(piece); err != nil {
			return err
		}
	}
	return nil
}

func (c *conn) write(pieces ...[]byte) (int, error) {
	w := &c.out
	w.Lock()
	defer w.Unlock()
	w.all = append(w.all[:0], pieces...) // keeping the caller's list would move it to the heap
	w.unsent, w.n, w.err = w.all, 0, nil
	err := c.raw.Write(w.callback)
	clear(w.all)
	if err == nil && w.err != nil {
		err = c.failure("write", w.err)
	}
	return w.n, err
}

// failure gives an error the form that package net does.
func (c *conn) failure(operation string, err error) error {
	return &net.OpError{Op: operation, Net: "tcp", Source: c.LocalAddr(), Addr: c.RemoteAddr(), Err: os.NewSyscallError(operation, err)}
}

// writeTo returns false to wait for room in the socket, and be called again.
func (w *writing) writeTo(fd uintptr) bool {
	for w.advance(0); len(w.unsent) > 0; {
		for _, piece := range w.unsent {
			if !w.vectors.Add(piece) {
				break
			}
		}
		switch n, err := w.vectors.Write(fd); {
		case err == nil:
			w.advance(n)
		case errors.Is(err, syscall.EAGAIN):
			return false
		case !errors.Is(err, syscall.EINTR):
			w.err = err
			return true
		}
	}
	return true
}

// advance drops n sent bytes, and any empty pieces behind them.
func (w *writing) advance(n int) {
	w.n += n
	for ; len(w.unsent) > 0; w.unsent = w.unsent[1:] {
		if n < len(w.unsent[0]) {
			w.unsent[0] = w.unsent[0][n:]
			return
		}
		n -= len(w.unsent[0])
	}
}
