package admin

import (
	"bytes"
	"cmp"
	"fmt"
	"io"
	"net/http"
	"runtime"
	"runtime/pprof"
	"runtime/trace"
	"time"

	"github.com/rove-agents/rove/internal/fault"
)

// These routes are those of net/http/pprof. Importing that would also put them on
// http.DefaultServeMux, which the user's program may serve to anyone.

const (
	pprofPath = "/debug/pprof/"
	// maxRecording is the most seconds of a CPU profile or an execution trace.
	maxRecording = 300
	textMedia    = "text/plain; charset=utf-8"
)

func (s *Server) pprof(w http.ResponseWriter, r *http.Request) {
	var err error
	switch name := r.PathValue("name"); name {
	case "":
		index := []byte("profile?seconds=30\ntrace?seconds=1\n")
		for _, p := range pprof.Profiles() {
			index = fmt.Appendln(index, p.Name())
		}
		respondWith(w, http.StatusOK, textMedia, index)
	case "profile":
		err = s.record(w, r, 30, pprof.StartCPUProfile, pprof.StopCPUProfile)
	case "trace":
		err = s.record(w, r, 1, trace.Start, trace.Stop)
	default:
		if p := pprof.Lookup(name); p != nil {
			err = snapshot(w, r, p)
		} else {
			failWith(w, http.StatusNotFound, fault.Invalid.New("there is no profile %.60q; %s lists them", name, pprofPath))
		}
	}
	if err != nil {
		fail(w, err)
	}
}

func snapshot(w http.ResponseWriter, r *http.Request, p *pprof.Profile) error {
	if r.URL.Query().Has("seconds") {
		return fault.Invalid.New("only profile and trace take seconds; for a difference, give pprof an earlier profile as -base")
	}
	debug, err := numberIn(r.URL.Query(), "debug", 0, 0, 2)
	gc, gcErr := numberIn(r.URL.Query(), "gc", 0, 0, 1)
	if err = cmp.Or(err, gcErr); err != nil {
		return err
	}
	if gc == 1 {
		runtime.GC()
	}
	var profile bytes.Buffer
	if err := p.WriteTo(&profile, debug); err != nil {
		return err
	}
	media := fileMedia
	if debug > 0 {
		media = textMedia
	}
	respondWith(w, http.StatusOK, media, profile.Bytes())
	return nil
}

// record ends early, with what it has, if the server closes.
func (s *Server) record(w http.ResponseWriter, r *http.Request, usual int, start func(io.Writer) error, stop func()) error {
	seconds, err := numberIn(r.URL.Query(), "seconds", usual, 1, maxRecording)
	if err != nil {
		return err
	}
	length := time.Duration(seconds) * time.Second
	_ = http.NewResponseController(w).SetWriteDeadline(time.Now().Add(length + transferTimeout)) // the caller has gone
	w.Header().Set("Content-Type", fileMedia)
	if err := start(w); err != nil {
		return fault.Refused.New("cannot record: %v", err)
	}
	defer stop()
	select {
	case <-time.After(length):
	case <-r.Context().Done():
	case <-s.streams.closing.Done():
	}
	return nil
}
