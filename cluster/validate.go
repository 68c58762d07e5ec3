package cluster

import (
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/slotcast/slotcast/slots"
)

const (
	idLength      = 40
	maxNameLength = 300   // a host name of 255 bytes, and a port
	maxRecords    = 10000 // tombstones included
)

func validateIDs(ids ...ID) error {
	for _, id := range ids {
		if len(id) != idLength || strings.ContainsFunc(string(id), func(c rune) bool { return (c < '0' || c > '9') && (c < 'a' || c > 'f') }) {
			return fmt.Errorf("%.50q is not an id of %d hex digits", id, idLength)
		}
	}
	return nil
}

// validateNames keeps out what would break a line of CLUSTER NODES or a redirect.
func validateNames(names ...string) error {
	for _, name := range names {
		if len(name) > maxNameLength || strings.ContainsFunc(name, func(c rune) bool { return c <= ' ' || c > '~' || c == ',' }) {
			return fmt.Errorf("%.50q is not a host name", name)
		}
	}
	return nil
}

func (a *Address) validate() error {
	if a.BusPort == 0 {
		return errors.New("the bus port is missing")
	}
	return validateNames(a.Hostname, a.PublishedHost, a.IP.Zone())
}

func (r *record) validate() error {
	if !slices.Contains([]status{active, leaving, left, forgotten}, r.Status) {
		return fmt.Errorf("%.50q is not a node's status", r.Status)
	}
	return errors.Join(validateIDs(r.ID, r.Shard), validateNames(r.Name), r.Address.validate())
}

// validate checks what the rest of the package takes for granted.
func (s *state) validate() error {
	if len(s.Nodes) > maxRecords || len(s.Clusters) > maxRecords {
		return fmt.Errorf("more than %d nodes or cluster ids", maxRecords)
	}
	if err := validateIDs(s.Clusters...); err != nil {
		return err
	}
	if !slices.IsSorted(s.Clusters) {
		return errors.New("the cluster ids are out of order")
	}
	for i := range s.Nodes {
		if err := s.Nodes[i].validate(); err != nil {
			return err
		}
		if i > 0 && s.Nodes[i].ID <= s.Nodes[i-1].ID {
			return fmt.Errorf("node %s is repeated or out of order", s.Nodes[i].ID)
		}
	}
	return s.Slots.validate()
}

func (t slotTable) validate() error {
	for i, s := range t {
		if s.First > s.Last || s.Last >= slots.Count || i > 0 && s.First <= t[i-1].Last {
			return fmt.Errorf("slots %d-%d are out of range or out of order", s.First, s.Last)
		}
		if s.Shard == "" {
			continue
		}
		if err := validateIDs(s.Shard); err != nil {
			return err
		}
	}
	return nil
}
