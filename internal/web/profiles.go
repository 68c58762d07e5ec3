package web

import (
	"net/http"
	"net/http/pprof"
	"runtime"

	"github.com/slotcast/slotcast/internal/config"
)

// One in this many waits for a mutex is recorded.
const mutexSampling = 100

// profilesHandler leaves out pprof's cmdline, which may hold passwords.
func (s *Site) profilesHandler() http.Handler {
	mux := http.NewServeMux()
	mux.HandleFunc("/debug/pprof/", pprof.Index)
	mux.HandleFunc("/debug/pprof/profile", pprof.Profile)
	mux.HandleFunc("/debug/pprof/trace", pprof.Trace)
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if !s.Settings.Current().HTTPProfiling {
			http.Error(w, "Profiles are off: set http-profiling to yes.", http.StatusNotFound)
			return
		}
		mux.ServeHTTP(w, r)
	})
}

// sampleContention feeds the mutex profile while, and only while, profiling is on.
func sampleContention(settings *config.Store) {
	follow := func(next *config.Settings) {
		if next.HTTPProfiling {
			runtime.SetMutexProfileFraction(mutexSampling)
		} else {
			runtime.SetMutexProfileFraction(0)
		}
	}
	settings.OnChange(func(_, next *config.Settings) error {
		follow(next)
		return nil
	})
	follow(settings.Current())
}
