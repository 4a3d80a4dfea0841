// Package queue is the agent behind a queue.
//
// [Queue] takes the mail, and its crew hands the work to consumers and decides what
// becomes of it. Both are the same for every queue. Where the work waits is up to a
// store: memory.go, or durable.go.
package queue

import (
	"errors"
	"math"
	"time"

	"github.com/rove-agents/rove/agent"
	"github.com/rove-agents/rove/agent/queue"
	"github.com/rove-agents/rove/internal/hosting"
	"github.com/rove-agents/rove/internal/params"
	"github.com/rove-agents/rove/proto/queuepb"
)

const (
	// stride is how many letters one call of Work takes, hands out or expires.
	stride = 512
	never  = math.MaxInt64
)

// store is where a queue's work waits.
type store interface {
	// prepare brings it up to the present, and reports whether it has more to do.
	prepare() (again bool)
	// proceed follows the handing out of work, and returns when it next needs a call.
	proceed() (wake int64)

	// open reports whether it can consider another letter, or why it never will.
	open() (bool, error)
	// held is the unfinished work.
	held() load
	// add takes the oldest letter of the mailbox, which it is.
	add(it *item)

	// ready has the work that can be handed out, and deep reports whether there is more.
	ready() *heap
	deep() bool
	// take removes an item from there, until one of the next four calls.
	take(it *item)
	finish(it *item)
	giveBack(it *item)
	retry(it *item, cause string)
	bury(it *item, cause string)

	command(r *queuepb.Request, answer func(*queuepb.Answer, error))
	save(s *queuepb.State)
	restore(s *queuepb.State) error
	// stop is for a queue that ends, and release for any that leaves the node.
	stop()
	release()
}

// Queue is a [hosting.Relay].
type Queue struct {
	Spec spec

	env      *Env
	post     hosting.Post
	now      int64
	settings queue.Settings
	applied  spec  // what those come from,
	limit    int64 // and the node's limit on a message at the time
	store    store
	crew     crew
	counters *queuepb.Counters
	alarm    *time.Timer
	alarmAt  int64
}

// spec is settings as JSON. It refuses bad ones, and so fails their spawn or edit.
type spec string

func (s spec) settings() (settings queue.Settings, err error) {
	if err := params.Apply([]byte(s), &settings); err != nil {
		return settings, err
	}
	return settings, settings.Check()
}

func (s *spec) UnmarshalText(text []byte) error {
	next, err := spec(text).settings()
	if err != nil {
		return err
	}
	if old, _ := s.settings(); *s != "" && old.Durable != next.Durable {
		return errors.New("durable: it cannot change while the queue runs; remove the queue, and add it again")
	}
	*s = spec(text)
	return nil
}

// NewKind returns the kind of the queues of one node.
func NewKind(env *Env) agent.Kind {
	return hosting.MadeBy(agent.NewKind[Queue](queue.Kind), func() any { return &Queue{env: env, counters: new(queuepb.Counters)} })
}

// configure notices a change of the settings, and makes the store.
func (q *Queue) configure() {
	limit := q.env.MessageLimit()
	if q.store != nil && q.Spec == q.applied && limit == q.limit {
		return
	}
	settings, _ := q.Spec.settings() // checked when it was set
	var err error
	if q.settings, err = settings.Resolve(queue.Size(limit)); err != nil {
		q.env.Logger.Warn("a queue keeps to the default limits in bytes", "error", err)
	}
	if q.applied, q.limit = q.Spec, limit; q.store == nil {
		if q.crew.q = q; settings.Durable {
			q.store = newDurable(q)
		} else {
			q.store = newMemory(q)
		}
	}
}

// enter begins every call from the node.
func (q *Queue) enter(p hosting.Post) {
	q.post, q.now = p, p.Now().UnixNano()
	q.configure()
}

// Receive implements [agent.Agent].
func (q *Queue) Receive(ctx *agent.Context, msg any) error {
	if _, ok := msg.(agent.Stopping); ok {
		if p, ok := hosting.HostOf((*hosting.Context)(ctx)).(hosting.Post); ok {
			q.enter(p)
			q.store.stop()
		}
	}
	return nil
}

// Work implements [hosting.Relay].
func (q *Queue) Work(p hosting.Post) (again bool) {
	q.enter(p)
	again = q.store.prepare()
	q.crew.review()
	again = q.takeMail() || again
	again = q.crew.dispatch() || again
	q.wakeAt(min(q.store.proceed(), q.crew.nextReview()))
	if again {
		p.Acknowledge()
	}
	return again
}

// Outcome implements [hosting.Relay].
func (q *Queue) Outcome(p hosting.Post, to string, number uint64, err error) {
	if err != nil || q.post == nil { // a success needs no clock
		q.enter(p)
	}
	q.crew.outcome(to, number, err)
}

func (q *Queue) wakeAt(t int64) {
	if t == never || q.alarmAt > q.now && q.alarmAt <= t {
		return
	}
	// An alarm that rings early by this clock must not pass for one that is still set.
	d := time.Duration(t-q.now) + time.Millisecond
	if q.alarmAt = t; q.alarm == nil {
		q.alarm = time.AfterFunc(d, q.post.Wake)
	} else {
		q.alarm.Reset(d)
	}
}

// Release implements [agent.Releaser].
func (q *Queue) Release() {
	if q.alarm != nil {
		q.alarm.Stop()
	}
	if q.store != nil {
		q.store.release()
	}
}
