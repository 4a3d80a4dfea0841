package whitepages

import (
	"log/slog"
	"math/rand/v2"
	"sync"
	"sync/atomic"
	"time"

	"github.com/rove-agents/rove/internal/clock"
	"github.com/rove-agents/rove/proto/pagespb"
)

// Directory is one node's replica of the white pages. It is safe for concurrent use.
type Directory struct {
	node  string
	run   uint64
	net   Network
	clock clock.Clock
	log   *slog.Logger

	together atomic.Int32 // calls of Together that are running

	mu     sync.RWMutex
	rand   *rand.Rand
	closed bool
	// serial numbers requests. It starts at random, so that an answer meant
	// for an earlier run matches nothing.
	serial uint64
	// pageBytes is a field so that tests can page small sets.
	pageBytes int

	index
	writer
	roster
	forgotten, departed ledger
	watches
	pusher
	puller
	snapshots    map[string]*snapshot
	publications []*publication
	claimant
	arbiter
	postbox

	tickAlarm, retryAlarm alarm
	// steps run before the lock is released; sends and calls run after.
	steps []func()
	sends []outgoing
	calls []func()
}

type outgoing struct {
	to  []string
	msg *pagespb.Message
}

// New returns an empty replica that knows no peer and has not opened its set.
func New(c Config) *Directory {
	if c.Clock == nil {
		c.Clock = clock.System{}
	}
	if c.Rand == nil {
		c.Rand = rand.New(rand.NewPCG(hashText(c.Node), c.Run))
	}
	if c.Logger == nil {
		c.Logger = slog.New(slog.DiscardHandler)
	}
	return &Directory{
		node: c.Node, run: c.Run, net: c.Network, clock: c.Clock, log: c.Logger, rand: c.Rand,
		serial:    mix(c.Run^c.Rand.Uint64()) >> 16,
		pageBytes: pageBytes,
	}
}

// Close stops all timers and traffic, and fails what is waiting with
// [ErrClosed]. Reads go on answering from the last state.
func (d *Directory) Close() {
	d.mu.Lock()
	defer d.unlock()
	d.closed = true
	for _, a := range []*alarm{&d.tickAlarm, &d.retryAlarm, &d.pushAlarm, &d.postAlarm} {
		a.stop()
	}
	d.failClaims(ErrClosed)
	for len(d.pulls) > 0 {
		d.abandon(d.pulls[0], ErrClosed)
	}
	for _, p := range d.publications {
		d.finishPublication(p, ErrClosed)
	}
	d.publications, d.snapshots, d.held = nil, nil, nil
}

// unlock ends every change of state: it finishes the steps that were put off,
// releases the lock, and then makes the effects known.
func (d *Directory) unlock() {
	for i := 0; i < len(d.steps); i++ { //nolint:intrange // a step may add steps
		d.steps[i]()
	}
	d.steps = nil
	d.postUnlessBatching()
	sends, calls, notices := d.sends, d.calls, d.takeNotices()
	d.sends, d.calls = nil, nil
	d.mu.Unlock()

	// Whoever has an acknowledgement may count on this node to act on the change, so
	// that follows the watchers.
	transmit := func(acks bool) {
		for _, s := range sends {
			if (s.msg.GetAck() != nil) != acks {
				continue
			}
			msg := encode(s.msg)
			for _, node := range s.to {
				d.net.Send(node, msg)
			}
		}
	}
	transmit(false)
	for _, n := range notices {
		n.deliver()
	}
	transmit(true)
	for _, call := range calls {
		call()
	}
}

// Together calls writes, and tells the watchers of its binds, hand-offs and
// settlements once, when it returns.
func (d *Directory) Together(writes func()) {
	d.together.Add(1)
	defer func() {
		d.together.Add(-1)
		d.mu.Lock()
		d.unlock()
	}()
	writes()
}

// unlockAfterWrite leaves the effects of a write to [Directory.Together], if that is running.
func (d *Directory) unlockAfterWrite() {
	if d.together.Load() > 0 && len(d.steps) == 0 {
		d.mu.Unlock()
		return
	}
	d.unlock()
}

// soon runs step under the lock, once the present change is complete.
func (d *Directory) soon(step func()) { d.steps = append(d.steps, step) }

// answer calls a user's done after the lock is released.
func (d *Directory) answer(done func(error), err error) {
	if done != nil {
		d.calls = append(d.calls, func() { done(err) })
	}
}

func (d *Directory) send(msg *pagespb.Message, to ...string) {
	if !d.closed {
		msg.Run = d.run
		d.sends = append(d.sends, outgoing{to, msg})
	}
}

func (d *Directory) nextID() uint64 {
	d.serial++
	return d.serial
}

// millis is the time as the wire gives it.
func (d *Directory) millis() uint64 { return uint64(max(d.clock.Now().UnixMilli(), 1)) }

// backOff is how long to wait for an answer to a request already sent tries times.
func (d *Directory) backOff(tries int) time.Duration {
	return firstRetry + time.Duration(tries)*retryStep + time.Duration(d.rand.Int64N(int64(retryStep)))
}

// put sets a key in a map that is made on first use, which keeps New cheap.
func put[K comparable, V any](m *map[K]V, key K, value V) {
	if *m == nil {
		*m = make(map[K]V)
	}
	(*m)[key] = value
}
