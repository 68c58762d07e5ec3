package bus

import (
	"context"
	"crypto/tls"
	"encoding/binary"
	"errors"
	"fmt"
	"io"
	"net"
	"time"

	"github.com/hashicorp/go-msgpack/v2/codec"

	"github.com/slotcast/slotcast/bus/direct"
)

const protocolVersion = 1

// The first byte of a bus connection. Neither is one that memberlist sends.
const (
	openPlain  = 'S'
	openSecure = 'T'
)

const (
	maxGreetingSize = 4 << 10
	maxPayloadSize  = 16 << 20
)

type purpose uint8

const (
	forControl purpose = iota + 1
	forData
	forCall
)

// hello is the dialer's greeting, and welcome the answer. The dialer then sends
// one more blob: a call's request, or an empty one to show that it still waits.
// Without that, a node that thaws would act on attempts given up long ago.
type hello struct {
	Version int
	Purpose purpose
	From    string
	Boot    uint64
	To      string
}

type welcome struct {
	NodeID  string
	Boot    uint64
	Refusal string
}

var (
	errOtherNode = errors.New("another node answers at this address")
	msgpack      = new(codec.MsgpackHandle)
)

// A blob is a 4-byte length and that many bytes. Reading one never reads ahead.
func writeBlob(w io.Writer, blob []byte) error {
	_, err := w.Write(append(binary.BigEndian.AppendUint32(nil, uint32(len(blob))), blob...))
	return err
}

func readBlob(r io.Reader, maxSize uint32) ([]byte, error) {
	var size uint32
	if err := binary.Read(r, binary.BigEndian, &size); err != nil {
		return nil, err
	}
	if size > maxSize {
		return nil, errMalformed
	}
	blob, err := io.ReadAll(io.LimitReader(r, int64(size)))
	if err == nil && len(blob) < int(size) {
		err = io.ErrUnexpectedEOF
	}
	return blob, err
}

func writeGreeting[T hello | welcome](w io.Writer, greeting T) error {
	var blob []byte
	if err := codec.NewEncoderBytes(&blob, msgpack).Encode(greeting); err != nil {
		return err
	}
	return writeBlob(w, blob)
}

func readGreeting[T hello | welcome](r io.Reader) (greeting T, err error) {
	blob, err := readBlob(r, maxGreetingSize)
	if err == nil {
		err = codec.NewDecoderBytes(blob, msgpack).Decode(&greeting)
	}
	return greeting, err
}

// dial connects to the node with id to, or to any node if that is empty, and
// returns its boot id. The connection still has the handshake's deadline.
func (b *Bus) dial(ctx context.Context, address, to string, why purpose, request []byte) (net.Conn, uint64, error) {
	dialer := net.Dialer{Timeout: max(b.limits.Load().Timeout, time.Second)}
	socket, err := dialer.DialContext(ctx, "tcp", address)
	if err != nil {
		return nil, 0, err
	}
	defer context.AfterFunc(ctx, func() { hangUp(socket) })()
	_ = socket.SetDeadline(time.Now().Add(handshakeTimeout))

	conn, answer, err := b.greet(direct.Wrap(socket), hello{protocolVersion, why, *b.nodeID.Load(), b.boot, to})
	switch {
	case errors.Is(err, io.EOF):
		err = errors.New("closed during the handshake: is this a bus port, and has it the same cluster-secret?")
	case err != nil:
	case to != "" && answer.NodeID != to:
		err = errOtherNode
	case answer.Refusal != "":
		err = fmt.Errorf("turned away: %s", answer.Refusal)
	default:
		err = writeBlob(conn, request)
	}
	if err != nil {
		hangUp(socket)
		return nil, 0, err
	}
	return conn, answer.Boot, nil
}

func (b *Bus) greet(conn net.Conn, greeting hello) (net.Conn, welcome, error) {
	if _, err := conn.Write([]byte{b.opening()}); err != nil {
		return nil, welcome{}, err
	}
	if b.tls != nil {
		conn = tls.Client(conn, b.tls)
	}
	if err := writeGreeting(conn, greeting); err != nil {
		return nil, welcome{}, err
	}
	answer, err := readGreeting[welcome](conn)
	return conn, answer, err
}

func (b *Bus) opening() byte {
	if b.tls != nil {
		return openSecure
	}
	return openPlain
}

// Call sends one request of at most 16 MiB to whichever node listens at address,
// and returns its [Handler]'s Answer.
func (b *Bus) Call(ctx context.Context, address string, request []byte) ([]byte, error) {
	conn, _, err := b.dial(ctx, address, "", forCall, request)
	if err != nil {
		return nil, err
	}
	defer hangUp(conn)
	defer context.AfterFunc(ctx, func() { hangUp(conn) })()
	return readBlob(conn, maxPayloadSize)
}

// receiveHello is the accepting side of dial.
func (b *Bus) receiveHello(conn net.Conn) (greeting hello, request []byte, err error) {
	if greeting, err = readGreeting[hello](conn); err != nil {
		return greeting, nil, err
	}
	answer := welcome{NodeID: *b.nodeID.Load(), Boot: b.boot}
	var refusal error
	switch {
	case greeting.Version != protocolVersion:
		refusal = fmt.Errorf("bus protocol version %d, where this node speaks %d", greeting.Version, protocolVersion)
	case greeting.Purpose == forCall:
	case greeting.Purpose != forControl && greeting.Purpose != forData:
		refusal = errMalformed
	case greeting.To != answer.NodeID:
		refusal = errOtherNode
	default:
		refusal = b.handler.Admit(callerOf(conn, greeting))
	}
	if refusal != nil {
		answer.Refusal = refusal.Error()
	}
	if err := errors.Join(refusal, writeGreeting(conn, answer)); err != nil {
		return greeting, nil, err
	}
	request, err = readBlob(conn, maxPayloadSize)
	return greeting, request, err
}

func callerOf(conn net.Conn, greeting hello) Caller {
	return Caller{NodeID: greeting.From, RemoteIP: conn.RemoteAddr().(*net.TCPAddr).AddrPort().Addr().Unmap()}
}
