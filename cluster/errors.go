package cluster

import "fmt"

// Error is a refusal in Redis's words, error code included, ready to be sent to a client.
type Error string

func (e Error) Error() string { return string(e) }

// The refusals whose text is fixed.
const (
	ErrSlotNotServed Error = "CLUSTERDOWN Hash slot not served"
	ErrClusterDown   Error = "CLUSTERDOWN The cluster is down"

	ErrStopping         Error = "ERR This node is shutting down"
	ErrSetSlotOnReplica Error = "ERR Please use SETSLOT only with masters."
	ErrTargetIsReplica  Error = "ERR Target node is not a master"
	ErrForgetSelf       Error = "ERR I tried hard but I can't forget myself..."
	ErrReplicateSelf    Error = "ERR Can't replicate myself"
	ErrReplicateReplica Error = "ERR I can only replicate a master, not a replica."
	ErrNotEmpty         Error = "ERR To set a master the node must be empty and without assigned slots."
	ErrNotReplica       Error = "ERR You should send CLUSTER FAILOVER to a replica"
	ErrPrimaryDown      Error = "ERR Master is down or failed, please use CLUSTER FAILOVER FORCE"
	ErrMinority         Error = "ERR This node reaches fewer than half of the cluster, please use CLUSTER FAILOVER TAKEOVER"
	ErrNotAlone         Error = "ERR The user can assign a config epoch only when the node does not know any other node."
	ErrEpochSet         Error = "ERR Node config epoch is already non-zero"
)

func refuse(format string, args ...any) Error { return Error("ERR " + fmt.Sprintf(format, args...)) }
