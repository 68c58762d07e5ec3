// Package mesh joins the cluster and the bus.
package mesh

import (
	"context"
	"errors"

	"github.com/rs/zerolog"

	"github.com/slotcast/slotcast/bus"
	"github.com/slotcast/slotcast/cluster"
	"github.com/slotcast/slotcast/internal/config"
)

type Options struct {
	Settings *config.Store
	Log      zerolog.Logger
}

type Local interface{}

type Mesh struct{}

func New(Options) (*Mesh, error)            { return nil, errors.ErrUnsupported }
func (*Mesh) Start(Local)                   {}
func (*Mesh) Stop(context.Context)          {}
func (*Mesh) Topology() *cluster.Topology   { return nil }
func (*Mesh) Forward([]bus.Message) error   { return nil }
func (*Mesh) MaxMessageSize() int           { return 0 }
func (*Mesh) BarrierPending(_, _ bool) bool { return false }
func (*Mesh) AwaitBarrier(_, _ bool)        {}
