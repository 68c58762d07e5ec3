// Package interest lets a node send a classic message only to the peers that
// have a subscriber for it, without ever missing one.
//
// A node's [Router] opens a session with each peer's [Announcer], which sends
// all of its channels and patterns and then each change. A node whose peers
// open no session does no work at all.
//
// The router may leave a message out only while it holds a lease, which the
// announcer grants in the same ordered stream as the changes. So a new
// subscription is safe to acknowledge as soon as each router has either
// confirmed it or outlived the leases granted before it. A router that is
// frozen or cut off asks for no more leases, and so is waited for only once.
package interest

import (
	"encoding/binary"
	"math"
	"time"

	"github.com/cespare/xxhash/v2"
)

const (
	requestTopic      = "interest-request"
	announcementTopic = "interest"

	// A lease lasts half of the node timeout, and is renewed four times in that span.
	leasesPerTimeout = 2
	ticksPerTimeout  = 4 * leasesPerTimeout
)

// request goes from a router to an announcer.
type request struct {
	// Session rises with each session that the router opens.
	Session uint64 `codec:"s"`
	Action  action `codec:"a"`
	// Version is the announcer's latest that the router has applied.
	Version uint64 `codec:"v,omitempty"`
}

// A router that has abandoned a session confirms this, so that nobody waits for it.
const everyVersion = math.MaxUint64

type action uint8

const (
	// A router that opens or closes a session relies on no earlier one.
	openSession action = iota
	closeSession
	confirm
	askForLease
)

// announcement goes from an announcer to a router.
type announcement struct {
	Session uint64 `codec:"s"`
	// Ended says that the announcer does not have the session, and nothing else is set.
	Ended bool `codec:"e,omitempty"`
	// Number counts the session's announcements from 1.
	Number  uint64 `codec:"n,omitempty"`
	Changes []byte `codec:"c,omitempty"`
	// Version, unless zero, says that the router now knows everything up to it.
	Version uint64 `codec:"v,omitempty"`
	// Lease answers askForLease, and runs from when that was sent.
	Lease time.Duration `codec:"l,omitempty"`
}

// refusal is the reply of a router that does not have the session, and is empty if
// the announcer does not either.
func (a announcement) refusal() request {
	if a.Ended {
		return request{}
	}
	return request{Session: a.Session, Action: closeSession}
}

// A change is an operation byte and a 32-bit number: a channel's hash, or the
// length of the pattern that follows. Repeating a change has no effect.
type change struct {
	operation operation
	hash      uint32
	pattern   string
}

type operation byte

const (
	addChannel operation = iota
	removeChannel
	addPattern
	removePattern
	wantEverything
	wantOnlyListed
)

const changeHeader = 5

func (o operation) hasPattern() bool { return o == addPattern || o == removePattern }

func (c change) appendTo(dst []byte) []byte {
	number := c.hash
	if c.operation.hasPattern() {
		number = uint32(len(c.pattern))
	}
	return append(binary.LittleEndian.AppendUint32(append(dst, byte(c.operation)), number), c.pattern...)
}

func cutChange(changes []byte) (c change, rest []byte, ok bool) {
	if len(changes) < changeHeader || operation(changes[0]) > wantOnlyListed {
		return c, nil, false
	}
	c.operation, rest = operation(changes[0]), changes[changeHeader:]
	number := binary.LittleEndian.Uint32(changes[1:])
	if !c.operation.hasPattern() {
		c.hash = number
		return c, rest, true
	}
	if uint64(number) > uint64(len(rest)) {
		return c, nil, false
	}
	c.pattern = string(rest[:number])
	return c, rest[number:], true
}

// Among a million channels, 32 bits send one unwanted message in four thousand.
func hashName(channel string) uint32  { return uint32(xxhash.Sum64String(channel)) }
func hashBytes(channel []byte) uint32 { return uint32(xxhash.Sum64(channel)) }
