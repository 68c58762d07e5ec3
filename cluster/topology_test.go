package cluster

import (
	"fmt"
	"testing"
	"time"
)

func TestSlotThatLeftAndCameBackUnseenCountsAsLost(t *testing.T) {
	w, hosts := sixNodes(t)
	owner, other, replica := hosts[0], hosts[1], hosts[3]
	before := replica.view
	w.isolate(replica)
	w.must(other, moveSlot(7, other.self.ID))
	w.within(time.Minute, redirect(7, other, owner))
	w.must(owner, moveSlot(7, owner.self.ID))
	w.heal()
	w.run(10 * time.Second)
	w.expect(serve(7, owner, replica))
	if lost := fmt.Sprint(replica.view.LostSince(before).Ranges()); lost != "[7]" {
		t.Errorf("lost %s, want [7]", lost)
	}
}
