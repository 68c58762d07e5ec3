package cluster

import (
	"fmt"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/slotcast/slotcast/slots"
)

// The vocabulary of the scenarios.

// sixNodes returns a settled cluster in which hosts 3 to 5 are the replicas of hosts 0 to 2.
func sixNodes(t *testing.T) (*world, []*host) { return formed(t, 6, 1) }

func formed(t *testing.T, n, replicas int) (*world, []*host) {
	t.Parallel()
	w := newWorld(t, 1, n, replicas)
	w.start(w.hosts...)
	w.within(time.Second, agree(w.hosts...))
	return w, w.hosts
}

func addSlots(first, last slots.Slot) func(*machine) error {
	return func(m *machine) error { return m.claimSlots([]slots.Range{{First: first, Last: last}}, m.self.Shard) }
}

func delSlots(first, last slots.Slot) func(*machine) error {
	return func(m *machine) error { return m.claimSlots([]slots.Range{{First: first, Last: last}}, "") }
}

func moveSlot(slot slots.Slot, to ID) func(*machine) error {
	return func(m *machine) error { return m.setSlotNode(slot, to) }
}

func mark(open OpenSlot) func(*machine) error {
	return func(m *machine) error { return m.openSlot(open) }
}
func replicate(id ID) func(*machine) error { return func(m *machine) error { return m.replicate(id) } }
func forget(id ID) func(*machine) error    { return func(m *machine) error { return m.forget(id) } }

func failover(mode FailoverMode) func(*machine) error {
	return func(m *machine) error { return m.failover(mode) }
}

func meet(other *host) func(*machine) error {
	return func(m *machine) error { m.meet(other.address); return nil }
}

// each makes a check of one condition on several hosts.
func each(hosts []*host, claim string, holds func(*host) bool) func() error {
	return func() error {
		for _, h := range hosts {
			if !holds(h) {
				return fmt.Errorf("%s should %s", h.name, claim)
			}
		}
		return nil
	}
}

func leads(primary *host, observers ...*host) func() error {
	return each(observers, "see "+primary.name+" as primary", func(h *host) bool {
		node := h.view.Node(primary.self.ID)
		return node != nil && node.IsPrimary()
	})
}

func stand(standing Standing, hosts ...*host) func() error {
	return each(hosts, "be "+standing.String(), func(h *host) bool { return h.view.Standing == standing })
}

func serve(slot slots.Slot, hosts ...*host) func() error {
	return each(hosts, fmt.Sprint("serve slot ", slot), func(h *host) bool { return h.view.Serves(slot) })
}

func redirect(slot slots.Slot, to *host, hosts ...*host) func() error {
	return each(hosts, fmt.Sprintf("redirect slot %d to %s", slot, to.name), func(h *host) bool {
		node, err := h.view.Redirect(slot)
		return !h.view.Serves(slot) && err == nil && node.ID == to.self.ID
	})
}

func refuseSlot(slot slots.Slot, want error, hosts ...*host) func() error {
	return each(hosts, fmt.Sprintf("answer %q for slot %d", want, slot), func(h *host) bool {
		_, err := h.view.Redirect(slot)
		return !h.view.Serves(slot) && err != nil && err.Error() == want.Error()
	})
}

func alone(hosts ...*host) func() error {
	return each(hosts, "be alone, without slots", func(h *host) bool { return len(h.view.Nodes) == 1 && h.view.Owned.Len() == 0 })
}

func warned(text string, hosts ...*host) func() error {
	return each(hosts, "warn that "+text, func(h *host) bool {
		return slices.ContainsFunc(h.warnings, func(warning string) bool { return strings.Contains(warning, text) })
	})
}

func all(checks ...func() error) func() error {
	return func() error {
		for _, check := range checks {
			if err := check(); err != nil {
				return err
			}
		}
		return nil
	}
}

func (w *world) expect(checks ...func() error) {
	w.t.Helper()
	w.within(0, all(checks...))
}
