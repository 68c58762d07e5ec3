package server

import (
	"cmp"
	"fmt"
	"strconv"
	"time"

	"github.com/slotcast/slotcast/cluster"
	"github.com/slotcast/slotcast/internal/config"
	"github.com/slotcast/slotcast/internal/replication"
)

func (s *Server) isReplica() bool { return s.ReplicationStatus().Primary != nil }

// ReplicationStatus describes the REPLICAOF links or, in a cluster, the shard.
func (s *Server) ReplicationStatus() replication.Status {
	if s.mesh == nil {
		return s.links.Status()
	}
	address := func(n *cluster.Node) config.HostPort {
		return config.HostPort{Host: n.IP.String(), Port: int(cmp.Or(n.Port, n.TLSPort))}
	}
	self := s.mesh.Topology().Self
	if primary := self.Shard.Primary(); primary != self {
		return replication.Status{Primary: &replication.Primary{HostPort: address(primary), Up: primary.Health == cluster.Online, Heard: time.Now()}}
	}
	var status replication.Status
	for _, replica := range self.Shard.Replicas() {
		if replica.Health == cluster.Online {
			status.Replicas = append(status.Replicas, replication.Replica{HostPort: address(replica)})
		}
	}
	return status
}

func (c *client) role([][]byte) {
	status := c.server.ReplicationStatus()
	if primary := status.Primary; primary != nil {
		state, offset := "connect", -1
		if primary.Up {
			state, offset = "connected", int(status.Offset)
		}
		c.replyArray(5)
		c.replyBulk("slave")
		c.replyBulk(primary.Host)
		c.replyInt(primary.Port)
		c.replyBulk(state)
		c.replyInt(offset)
		return
	}
	c.replyArray(3)
	c.replyBulk("master")
	c.replyInt(int(status.Offset))
	c.replyArray(len(status.Replicas))
	for _, replica := range status.Replicas {
		c.replyBulks(replica.Host, strconv.Itoa(replica.Port), strconv.FormatInt(replica.Offset, 10))
	}
}

func (s *Server) replicationInfo(t *infoText) {
	status := s.ReplicationStatus()
	if status.Primary == nil {
		t.text("role", "master")
	} else {
		t.text("role", "slave")
		primaryInfo(t, status.Primary)
		t.number("slave_repl_offset", status.Offset)
	}
	t.number("connected_slaves", int64(len(status.Replicas)))
	for i, r := range status.Replicas {
		line := fmt.Sprintf("ip=%s,port=%d,state=online,offset=%d,lag=%d", r.Host, r.Port, r.Offset, r.Lag/time.Second)
		if s.mesh == nil {
			line += fmt.Sprintf(",queued_bytes=%d,dropped=%d", r.QueuedBytes, r.Dropped)
		}
		t.text("slave"+strconv.Itoa(i), line)
	}
	t.number("master_repl_offset", status.Offset)
}

func primaryInfo(t *infoText, primary *replication.Primary) {
	t.text("master_host", primary.Host)
	t.number("master_port", int64(primary.Port))
	if primary.Up {
		t.text("master_link_status", "up")
		t.number("master_last_io_seconds_ago", secondsSince(primary.Heard))
	} else {
		t.text("master_link_status", "down")
		t.number("master_last_io_seconds_ago", -1)
		t.number("master_link_down_since_seconds", secondsSince(primary.DownSince))
		t.text("master_link_error", primary.Problem)
	}
	t.number("master_link_gaps", int64(primary.Gaps))
	t.number("master_sync_in_progress", 0)
}

// secondsSince gives -1 for never, as Redis does.
func secondsSince(then time.Time) int64 {
	if then.IsZero() {
		return -1
	}
	return int64(time.Since(then) / time.Second)
}
