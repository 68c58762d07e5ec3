package web

import (
	"fmt"
	"net/http"
)

const stateReady = "ready"

// state is stateReady, or one word for why clients should go elsewhere.
func (s *Site) state() string {
	select {
	case <-s.Stopping:
		return "stopping"
	default:
	}
	if s.Mesh == nil {
		return stateReady
	}
	switch topology := s.Mesh.Topology(); {
	case topology.Ready():
		return stateReady
	case topology.Forming:
		return "forming"
	default:
		return topology.Standing.String()
	}
}

func serveHealth(w http.ResponseWriter, _ *http.Request) { fmt.Fprintln(w, "ok") }

func (s *Site) serveReadiness(w http.ResponseWriter, _ *http.Request) {
	state := s.state()
	if state != stateReady {
		w.WriteHeader(http.StatusServiceUnavailable)
	}
	fmt.Fprintln(w, state)
}
