// Package slots maps channel names to Redis Cluster's 16384 hash slots, and
// holds sets and ranges of them.
package slots

import (
	"bytes"

	"github.com/sigurn/crc16"
)

// Count is the number of hash slots.
const Count = 16384

// Slot is a hash slot, below Count.
type Slot uint16

var xmodem = crc16.MakeTable(crc16.CRC16_XMODEM)

// Of returns the slot of a name. If the name has a non-empty {tag}, only the
// first tag is hashed.
func Of(name []byte) Slot {
	if open := bytes.IndexByte(name, '{'); open >= 0 {
		tag := name[open+1:]
		if length := bytes.IndexByte(tag, '}'); length > 0 {
			name = tag[:length]
		}
	}
	return Slot(crc16.Checksum(name, xmodem) % Count)
}
