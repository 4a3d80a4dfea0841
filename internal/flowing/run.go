package flowing

import (
	"context"
	"database/sql"
	"errors"
	"fmt"
	"log/slog"
	"time"

	"google.golang.org/protobuf/proto"

	"github.com/rove-agents/rove/internal/fault"
	"github.com/rove-agents/rove/proto/flowpb"
)

// Handle underlies flow.Context.
type Handle struct{ run *Run }

// NewHandle wraps a run.
func NewHandle(r *Run) *Handle { return &Handle{r} }

// RunOf is the inverse of [NewHandle].
func RunOf(h *Handle) *Run { return h.run }

// Run is one attempt at one envelope. It is for one goroutine.
type Run struct {
	Context context.Context
	Site    *Site
	// In is never changed. After a direct hop it is replaced.
	In *flowpb.Envelope
	// Stages is how many the endpoint has. Steps are those, unless this is a stash.
	Stages  int
	Steps   []Step
	Attempt int
	Began   time.Time
	// Lend returns the stage's transaction.
	Lend func() (*sql.Tx, error)
	// State encodes the endpoint's as it now is. The step sets it.
	State func() (*flowpb.Value, error)

	// What it has come to.
	Outputs Outputs
	Hooks   []func()

	properties map[string]string // all of them, once the stage has set one
	sideloads  map[string][]byte // for the next message
	did        verb              // its first move
	direct     *flowpb.Envelope
	err        error // the first of its moves
	over       bool
}

// Stage returns the name of the stage that is running.
func (r *Run) Stage() string { return StageName(r.In.GetTo().GetName(), r.In.GetTo().GetStage()) }

// Logger has the trace id and the stage bound.
func (r *Run) Logger() *slog.Logger {
	return r.Site.Logger.With("trace", r.In.GetTrace(), "stage", r.Stage())
}

// Do runs a step, and those that it passes on to directly. A move that failed fails
// it even if the step went on, since the flow would otherwise just end.
func (r *Run) Do(step Step) error {
	for {
		if err := step(r); err != nil && (r.err == nil || errors.Is(err, r.err)) {
			return err
		} else if r.err != nil {
			return errors.Join(r.err, err)
		}
		if r.direct == nil {
			return nil
		}
		r.In, r.direct, r.did, r.properties = r.direct, nil, "", nil
		step = r.Steps[r.In.GetTo().GetStage()]
	}
}

// End refuses what a goroutine that has kept the context does later.
func (r *Run) End() { r.over = true }

// Check returns an error once the stage has ended.
func (r *Run) Check() error {
	if r.over {
		return fault.Invalid.New("stage %s has ended", r.Stage())
	}
	return nil
}

func (r *Run) fail(what verb, err error) error {
	if err == nil {
		return nil
	}
	if err = fmt.Errorf("stage %s cannot %s: %w", r.Stage(), what, err); r.err == nil {
		r.err = err
	}
	return err
}

// state is the one that came, for an interceptor that acts before the step.
func (r *Run) state() (*flowpb.Value, error) {
	if r.State == nil {
		return r.In.GetTo().GetState(), nil
	}
	return r.State()
}

// Properties returns the flow's, which must not be changed.
func (r *Run) Properties() map[string]string {
	if r.properties != nil {
		return r.properties
	}
	return r.In.GetProperties()
}

// SetProperty holds for the messages that the stage sends from now on.
func (r *Run) SetProperty(name, value string) {
	r.properties = with(r.Properties(), map[string]string{name: value})
}

// Attach keeps data for the next message.
func (r *Run) Attach(name string, data []byte) {
	if r.sideloads == nil {
		r.sideloads = map[string][]byte{}
	}
	r.sideloads[name] = data
}

// Starter begins flows that commit with the stage.
func (r *Run) Starter() Starter {
	return Starter{
		Site: r.Site, From: r.Stage(), Parent: r.In,
		Put: func(_ context.Context, out Output) error {
			if err := r.Check(); err != nil {
				return err
			}
			return r.Outputs.Add(out)
		},
		Failed: func(err error) error { return r.fail(initiate, err) },
	}
}

// Stash returns the envelope, with the present state and properties.
func (r *Run) Stash() (_ []byte, err error) {
	stash := proto.CloneOf(r.In)
	stash.Stages, stash.Properties, stash.Deadline = uint32(r.Stages), r.Properties(), 0
	if stash.To.State, err = r.state(); err != nil {
		return nil, r.fail("stash", err)
	}
	data, err := proto.Marshal(stash)
	return data, r.fail("stash", err)
}
