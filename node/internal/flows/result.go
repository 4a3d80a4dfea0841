package flows

import (
	"context"
	"crypto/sha256"
	"errors"
	"fmt"
	"log/slog"
	"strings"
	"time"

	"google.golang.org/protobuf/proto"

	"github.com/rove-agents/rove/agent/flow"
	"github.com/rove-agents/rove/internal/fault"
	"github.com/rove-agents/rove/internal/flowing"
	"github.com/rove-agents/rove/proto/flowpb"
)

// fate is what becomes of a job.
type fate uint8

const (
	finished fate = iota
	retried
	buried
	untried // given back, with no attempt counted
)

var (
	errLeaseLost = errors.New("its lease had ended, so nothing that it did counts")
	errDoubted   = errors.New("the database did not confirm a stage's commit; it takes effect once, but its hooks are skipped and its result is not known")
)

// result is what one attempt or one initiation has to commit.
type result struct {
	job  *job // nil for an initiation
	fate fate
	// Those of an attempt.
	began time.Time
	took  time.Duration
	err   error
	cause string
	delay time.Duration

	rows      []row
	parts     []*flowpb.Envelope // replies to scatters
	gathering *flowpb.Gathering  // that the job ends
	after     []flowing.Output   // those that are not stored
	bytes     int
	// doubted says that a commit of it has failed, and may have taken effect.
	doubted bool
	// whole refuses it if one of its keys is known.
	whole bool
	hooks []func()
	// done, for an initiation, is called with the engine's lock.
	done func(error)
}

// row is an output to store.
type row struct {
	flowing.Output
	stage, endpoint string
	body            []byte
	keyLife         time.Duration
}

func (r *result) needsDatabase() bool {
	return len(r.rows)+len(r.parts) > 0 || r.job != nil && r.job.isRow()
}

// sort divides outputs into those that commit with a result, and those that follow it.
func (e *Engine) sort(r *result, outputs []flowing.Output) error {
	for _, out := range outputs {
		to := out.Envelope.GetTo()
		r.bytes += out.Size
		switch {
		case out.Envelope.GetNonPersistent(), to.GetSort() == flowpb.Address_CALLER && to.GetName() == e.cfg.Node && out.Delay == 0:
			r.after = append(r.after, out)
			continue
		case to.GetSort() == flowpb.Address_PART && out.Delay == 0:
			r.parts = append(r.parts, out.Envelope)
			continue
		}
		added := row{Output: out, stage: tellQueue, endpoint: tellQueue, keyLife: keyLife}
		if to.GetSort() == flowpb.Address_STAGE {
			added.stage, added.endpoint = flowing.Describe(to), to.GetName()
		} else if to.GetSort() == flowpb.Address_QUESTION {
			added.stage, added.endpoint = askQueue, askQueue
		} else if out.Key != "" { // topics share the queue
			added.Key = fmt.Sprintf("%x %s", sha256.Sum256([]byte(to.GetName())), out.Key)
		}
		var err error
		if added.body, err = proto.Marshal(out.Envelope); err != nil {
			return err
		}
		r.rows = append(r.rows, added)
	}
	if len(r.rows)+len(r.parts) > 0 && !e.cfg.Database.Exists() {
		return e.errNoDatabase()
	}
	return nil
}

// submit has a result committed, with the next batch if it needs the database.
func (e *Engine) submit(r *result) {
	switch {
	case e.ctx.Err() != nil:
		e.fail(r, e.errClosed())
	case r.needsDatabase():
		e.desk.add(r)
	default:
		e.settle(r)
	}
}

// fail is for a result that will not be committed.
func (e *Engine) fail(r *result, err error) {
	if r.done != nil {
		r.done(err)
	} else if j := r.job; j != nil && e.ctx.Err() == nil {
		failed := e.failure(j, err)
		failed.began, failed.took = r.began, r.took
		e.submit(failed)
	}
}

// settle does all that follows a result's commit.
func (e *Engine) settle(r *result) {
	for _, out := range r.after {
		e.route(out)
	}
	j := r.job
	if j != nil {
		e.account(r)
	}
	if j != nil && !j.isRow() {
		e.settleVolatile(r)
	}
	if r.fate == buried {
		e.tellFailure(j.envelope, r.cause)
	}
	if r.done != nil {
		r.done(nil)
	}
}

// settleLate is for a result whose lease had ended.
func (e *Engine) settleLate(r *result) {
	if r.fate == untried {
		return
	}
	err := errLeaseLost
	if r.doubted {
		err = errDoubted
		for _, out := range r.after {
			e.tellFailure(out.Envelope, err.Error())
		}
	}
	e.account(&result{job: r.job, began: r.began, took: r.took, err: err})
}

// account counts, remembers and reports an attempt.
func (e *Engine) account(r *result) {
	j, s := r.job, r.job.stage
	if r.fate == untried {
		return
	}
	level, text := slog.LevelDebug, "a stage ran"
	switch {
	case errors.Is(r.err, errLeaseLost):
		level, text = slog.LevelWarn, "a stage ended too late"
	case errors.Is(r.err, errDoubted):
		level, text = slog.LevelWarn, "a stage's outcome is not known"
	case r.fate == finished:
		s.handled++
	case r.fate == retried:
		level, text, s.failed = slog.LevelWarn, "a stage failed, and will be tried again", s.failed+1
	default:
		level, text, s.failed, s.dead = slog.LevelError, "a stage failed, and its message is dead", s.failed+1, s.dead+1
	}
	attempt := flow.Attempt{TraceID: j.trace, Stage: s.name, Number: j.failures + 1, Took: r.took, Err: r.err, Dead: r.fate == buried}
	e.history.add(j.envelope.GetId(), r.began, attempt)
	logged := e.cfg.Logger.Enabled(context.Background(), level)
	if !logged && len(r.hooks) == 0 && len(e.cfg.Interceptors) == 0 {
		return
	}
	s.hooked++
	e.aside(func() {
		defer func() {
			e.mu.Lock()
			defer e.mu.Unlock()
			s.hooked--
			e.desk.relief.Broadcast()
		}()
		if logged {
			e.cfg.Logger.Log(context.Background(), level, text, "trace", attempt.TraceID, "stage", s.name, "attempt", attempt.Number, "took", r.took, "error", r.err)
		}
		e.runHooks(r.hooks, attempt, !s.endpoint.builtIn())
	})
}

// aside runs what may block, such as a log. A shutdown waits for it.
func (e *Engine) aside(f func()) {
	e.desk.aside++
	e.spawn(func() {
		defer func() {
			e.mu.Lock()
			defer e.mu.Unlock()
			e.desk.aside--
		}()
		f()
	})
}

func (e *Engine) runHooks(hooks []func(), a flow.Attempt, intercepted bool) {
	for _, i := range e.cfg.Interceptors {
		if i.Ended != nil && intercepted {
			hooks = append(hooks, func() { i.Ended(a) })
		}
	}
	for _, hook := range hooks {
		if err := fault.Guard(func() error { hook(); return nil }); err != nil {
			e.cfg.Logger.Error("a hook failed after its stage had ended", "trace", a.TraceID, "stage", a.Stage, "error", err)
		}
	}
}

// brief is an error's text for another node: its first line, up to a kilobyte.
func brief(text string) string {
	line, _, _ := strings.Cut(text, "\n")
	return strings.ToValidUTF8(line[:min(len(line), 1024)], "?")
}
