package bus

import (
	"encoding/binary"
	"errors"
	"io"
	"net"
	"testing"
	"time"
)

func TestAckBeyondWhatThisConnectionSentEndsIt(t *testing.T) {
	sender := NewSender(SenderConfig{})
	defer sender.Close()
	frames := NewFrames([]Message{{Payload: make([]byte, maxWriteSize)}})
	defer frames.Release()
	for range 3 {
		sender.Send(frames, All)
	}
	frameSize := sender.Stats().QueuedBytes / 3

	served := make(chan error, 1)
	connect := func(read int) net.Conn {
		near, far := net.Pipe()
		go func() { served <- sender.Serve(far) }()
		err := binary.Write(near, binary.BigEndian, resumeRequest{Receiver: 1})
		if err == nil {
			_, err = io.CopyN(io.Discard, near, int64(binary.Size(resumeReply{})+read))
		}
		if err != nil {
			t.Fatal(err)
		}
		return near
	}
	_ = connect(3 * frameSize).Close()
	if err := <-served; err == nil {
		t.Fatal("a broken connection ended without an error")
	}

	conn := connect(1)
	defer conn.Close()
	_ = binary.Write(conn, binary.BigEndian, uint64(2*frameSize))
	for sender.Stats().QueuedBytes > frameSize {
		time.Sleep(time.Millisecond)
	}
	_, _ = io.Copy(io.Discard, conn)
	if err := <-served; !errors.Is(err, errBadAck) {
		t.Fatalf("Serve returned %v, want %v", err, errBadAck)
	}
}
