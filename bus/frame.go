package bus

import (
	"encoding/binary"
	"errors"
	"io"
	"sync"
)

// A frame is uvarint(len(name)<<2 | kind), uvarint(len(body)), name, body.
type frame struct {
	kind       frameKind
	name, body []byte
}

type frameKind uint8

// The frames of a data connection. Only messages have a name: their channel.
const (
	frameClassic frameKind = iota
	frameShard
	frameMarker
	frameGap
)

// The frames of a control connection. It carries a frameGap too, when a node stops.
const (
	frameHeartbeat frameKind = iota
	frameEcho
	framePayload
)

const (
	kindBits     = 2
	maxFrameSize = 1 << 30
)

var errMalformed = errors.New("malformed bus frame")

func appendFrame(dst []byte, kind frameKind, name, body []byte) []byte {
	return append(append(appendHeader(dst, kind, len(name), len(body)), name...), body...)
}

func appendHeader(dst []byte, kind frameKind, nameSize, bodySize int) []byte {
	return binary.AppendUvarint(binary.AppendUvarint(dst, uint64(nameSize)<<kindBits|uint64(kind)), uint64(bodySize))
}

// parse points f into the first frame of data and returns that frame's size,
// or 0 if it is incomplete.
func (f *frame) parse(data []byte, maxSize uint64) (int, error) {
	tag, tagSize := binary.Uvarint(data)
	if tagSize <= 0 {
		return 0, varintError(tagSize)
	}
	bodySize, lengthSize := binary.Uvarint(data[tagSize:])
	if lengthSize <= 0 {
		return 0, varintError(lengthSize)
	}
	nameSize := tag >> kindBits
	if bodySize > maxSize || nameSize > maxSize-bodySize {
		return 0, errMalformed
	}
	nameStart := tagSize + lengthSize
	bodyStart := nameStart + int(nameSize)
	end := bodyStart + int(bodySize)
	if end > len(data) {
		return 0, nil
	}
	f.kind = frameKind(tag & (1<<kindBits - 1))
	f.name, f.body = data[nameStart:bodyStart:bodyStart], data[bodyStart:end:end]
	return end, nil
}

// varintError tells an overflow from a number that is merely incomplete.
func varintError(size int) error {
	if size < 0 {
		return errMalformed
	}
	return nil
}

const (
	idleBufferSize = 2 << 10
	busyBufferSize = 128 << 10
)

var busyBuffers = sync.Pool{New: func() any { return new([busyBufferSize]byte) }}

// frameReader parses frames in place. Its buffer grows only when bytes that
// have arrived fill it, never for a declared length.
type frameReader struct {
	source     io.Reader
	maxSize    uint64
	idle       []byte
	buffer     []byte
	start, end int
}

func newFrameReader(source io.Reader, maxSize uint64) *frameReader {
	idle := make([]byte, idleBufferSize)
	return &frameReader{source: source, maxSize: maxSize, idle: idle, buffer: idle}
}

// fill reads once, which invalidates all earlier frames.
func (r *frameReader) fill() (int, error) {
	unparsed := r.buffer[r.start:r.end]
	switch {
	case r.end == len(r.buffer) && len(r.buffer) == idleBufferSize:
		r.moveTo(busyBuffers.Get().(*[busyBufferSize]byte)[:])
	case len(unparsed) == len(r.buffer):
		r.moveTo(make([]byte, 2*len(r.buffer)))
	case r.start > 0:
		r.start, r.end = 0, copy(r.buffer, unparsed)
	}
	n, err := r.source.Read(r.buffer[r.end:])
	r.end += n
	return n, err
}

// next parses a buffered frame into f and returns its size, or 0 if there is none.
func (r *frameReader) next(f *frame) (int, error) {
	size, err := f.parse(r.buffer[r.start:r.end], r.maxSize)
	r.start += size
	return size, err
}

// shrink gives up a grown buffer, unless it holds part of a frame.
func (r *frameReader) shrink() {
	if r.start == r.end {
		r.moveTo(r.idle)
	}
}

func (r *frameReader) moveTo(buffer []byte) {
	old := r.buffer
	r.buffer, r.start, r.end = buffer, 0, copy(buffer, old[r.start:r.end])
	if len(old) == busyBufferSize {
		busyBuffers.Put((*[busyBufferSize]byte)(old))
	}
}

// each visits every frame until the source or visit fails.
func (r *frameReader) each(visit func(f *frame, size int) error) error {
	var f frame
	var readErr error
	for {
		size, err := r.next(&f)
		switch {
		case err != nil:
			return err
		case size > 0:
			if err := visit(&f, size); err != nil {
				return err
			}
		case readErr != nil:
			return readErr
		default:
			r.shrink()
			_, readErr = r.fill()
		}
	}
}
