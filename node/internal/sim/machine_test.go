package sim

import (
	"errors"
	"log/slog"
	"math/rand/v2"
	"slices"
	"time"

	"github.com/rove-agents/rove/agent"
	"github.com/rove-agents/rove/cluster"
	"github.com/rove-agents/rove/internal/clock"
	"github.com/rove-agents/rove/internal/stage"
	"github.com/rove-agents/rove/mts"
	"github.com/rove-agents/rove/mts/link/loopback"
	"github.com/rove-agents/rove/node/internal/host"
	"github.com/rove-agents/rove/node/internal/ledger"
	"github.com/rove-agents/rove/whitepages"
)

// limits are small, so that windows fill and senders are paused.
var limits = mts.Limits{Message: 4 << 10, Channel: 32 << 10, Node: 96 << 10, Grace: time.Second}

// machine is what outlives a node's runs.
type machine struct {
	name      string
	disk      *ledger.Disk
	life      *life // nil while it is down
	last      cluster.Member
	side      int // of a partition
	forgotten bool
}

// life is one run of a node. It is its host's clock, dispatcher, disk and
// membership, all of which end with it.
type life struct {
	w *world
	*machine
	self     cluster.Member
	host     *host.Host
	pages    *whitepages.Directory
	ledger   ledger.Ledger
	links    []*link
	values   []*worker
	stopping map[string]*worker // the durable ones whose stop is not yet stored
	members  []cluster.Member   // its beliefs, without itself

	started, drainAsked, leaving, over bool
	frozenUntil                        time.Time
}

func (w *world) boot(m *machine) {
	if m.life != nil {
		return
	}
	w.inject("start", m.name)
	book, stored, err := m.disk.Open(w.clock.Now())
	if err != nil {
		panic(err)
	}
	l := &life{w: w, machine: m, ledger: book, stopping: map[string]*worker{}}
	l.self = cluster.Member{Name: m.name, Run: stored.Run, Profile: cluster.Profile{
		Kinds: []string{"worker"}, Links: map[string]string{"fast": m.name, "slow": m.name},
	}}
	m.life, m.last, m.forgotten = l, l.self, false
	logger := slog.New(slog.DiscardHandler)
	if w.log != nil {
		logger = slog.New(slog.NewTextHandler(w.log, &slog.HandlerOptions{ReplaceAttr: withoutTime})).With("node", m.name)
	}
	var aspects []mts.Aspect
	if w.chance(30) {
		aspects = []mts.Aspect{{}} // one that may block, so every message takes every stage's mailbox
	}
	local, _ := loopback.Plugin().New(nil, mts.Env{Node: m.name})
	l.links = []*link{{life: l, index: 0}, {life: l, index: 1}}
	l.pages = whitepages.New(whitepages.Config{Node: m.name, Run: stored.Run, Network: l, Clock: l, Rand: w.fork(), Logger: logger})
	var ownRules []host.OnDemand
	if len(w.durables) > 0 {
		ownRules = rules
	}
	l.host = host.New(host.Config{
		Vault: connection{w.database.Connect(), l}, OpenVault: len(w.database.Rows()) > 0, OnDemand: ownRules,
		Node: m.name, Run: stored.Run, Kinds: l.kinds(), Declared: w.declared, MoveTimeout: 2 * time.Second,
		Transport: mts.Config{Limits: limits, SendQueues: 2, Links: []mts.NamedLink{
			{Type: "loopback", Link: local}, {Type: "fast", Link: l.links[0]}, {Type: "slow", Link: l.links[1]},
		}, Aspects: aspects},
		Types: workerTypes, Pages: l.pages, Cluster: l, Ledger: l, Stored: stored,
		Runtime: stage.NewRuntime(w.system, l), Clock: l, Rand: w.fork(), Logger: logger, Quit: l.quit,
	})
	for _, other := range w.machines { // as a join does
		if other != m && other.life != nil && other.side == m.side {
			l.learn(other.life.self)
			other.life.learn(l.self)
		}
	}
	l.host.Start(func() { l.started = true })
}

func (w *world) bootUnlessForgotten(m *machine) {
	if !m.forgotten {
		w.boot(m)
	}
}

func withoutTime(_ []string, a slog.Attr) slog.Attr {
	if a.Key == slog.TimeKey {
		return slog.Attr{}
	}
	return a
}

func (w *world) fork() *rand.Rand { return rand.New(rand.NewPCG(w.rand.Uint64(), 1)) }

func (l *life) end(crashed bool) {
	if l.over {
		return
	}
	l.over, l.life = true, nil
	l.last.Status = cluster.Left
	if crashed {
		l.last.Status = cluster.Failed
	}
	l.w.books.nodeEnded(l, crashed)
}

func (l *life) quit(cause error) {
	if cause != nil {
		l.w.failf("node %s quit: %v", l.name, cause)
	} else {
		l.shutDown()
	}
}

func (l *life) shutDown() {
	if l.leaving {
		return
	}
	l.leaving = true
	l.host.Shutdown(3*time.Second, func(err error) {
		l.w.tracef("%s has shut down: %v", l.name, err)
		// A shutdown that reports having left mail, or agents that had no time to stop, is a crash to them.
		l.end(len(l.host.Transport().Orphans()) > 0 || errors.Is(err, agent.ErrTimeout))
		l.last.Status = cluster.Left
		for _, other := range l.w.machines {
			if other.life != nil && other.side == l.side {
				other.life.learn(l.last)
			}
		}
	})
}

func (l *life) Now() time.Time { return l.w.clock.Now() }

// timer can be put off while its node is frozen.
type timer struct{ clock.Timer }

func (l *life) AfterFunc(d time.Duration, f func()) clock.Timer {
	t := new(timer)
	var fire func()
	fire = func() {
		if wait := l.frozenUntil.Sub(l.Now()); wait > 0 {
			t.Timer = l.w.clock.AfterFunc(wait+l.w.upTo(time.Millisecond), fire)
		} else if !l.over {
			f()
		}
	}
	t.Timer = l.w.clock.AfterFunc(d, fire)
	return t
}

// Schedule makes actors take their turns in any order, and some very late.
func (l *life) Schedule(fn func()) {
	delay := l.w.upTo(100 * time.Microsecond)
	if !l.w.calm && l.w.chance(3) {
		delay = l.w.upTo(20 * time.Millisecond)
	}
	l.AfterFunc(delay, fn)
}

func (*life) Throughput() int { return 1 }

func (l *life) Apply(changes []ledger.Change) error {
	if l.w.chance(l.w.weather.diskFaults) {
		l.w.inject("disk error", l.name)
		return errors.New("the disk is full")
	}
	return l.ledger.Apply(changes)
}

func (*life) Close() error { return nil }

func (l *life) Members() []cluster.Member { return append(slices.Clone(l.members), l.self) }

func (l *life) SetDraining(draining bool) {
	if l.self.Status = cluster.Alive; draining {
		l.self.Status = cluster.Draining
	}
}

func (l *life) Forget(name string) {
	l.members = slices.DeleteFunc(l.members, func(m cluster.Member) bool { return m.Name == name && !m.Status.Live() })
}

func (l *life) belief(name string) (cluster.Member, int) {
	i := slices.IndexFunc(l.members, func(m cluster.Member) bool { return m.Name == name })
	if i < 0 {
		return cluster.Member{}, i
	}
	return l.members[i], i
}

func (l *life) learn(m cluster.Member) {
	l.w.tracef("%s sees %s %s", l.name, m.Name, m.Status)
	if _, i := l.belief(m.Name); i < 0 {
		l.members = append(l.members, m)
	} else {
		l.members[i] = m
	}
	l.host.MembersChanged()
}

// news returns what gossip would by now tell l about a machine, if anything.
func (l *life) news(m *machine) (cluster.Member, bool) {
	believed, i := l.belief(m.name)
	truth := believed
	switch {
	case m == l.machine:
		return truth, false
	case m.life != nil && m.side == l.side && !l.Now().Before(m.life.frozenUntil):
		truth = m.life.self
	case i < 0 || believed.Status == cluster.Left:
		return truth, false
	case m.life == nil && m.side == l.side && m.last.Run == believed.Run:
		truth.Status = m.last.Status
	default:
		truth.Status = cluster.Failed
	}
	return truth, i < 0 || truth.Run != believed.Run || truth.Status != believed.Status
}

// gossip stands in for memberlist: each node comes to its verdicts at its own time.
func (w *world) gossip() {
	for _, observer := range w.machines {
		for _, m := range w.machines {
			if l := observer.life; l != nil {
				if truth, changed := l.news(m); changed && w.chance(30) {
					l.learn(truth)
				}
			}
		}
	}
	w.clock.AfterFunc(100*time.Millisecond, w.gossip)
}

// agreed reports whether every node has started, and believes what is true.
func (w *world) agreed() bool {
	for _, observer := range w.machines {
		for _, m := range w.machines {
			if l := observer.life; l != nil {
				if _, changed := l.news(m); changed || !l.started || l.leaving || m.side != l.side || l.Now().Before(l.frozenUntil) {
					return false
				}
			}
		}
	}
	return true
}

// checkMemory allows for the channels that moves bring, which were admitted elsewhere.
func (l *life) checkMemory() {
	out, in := l.host.Transport().Held()
	if most := int64(2 * limits.Node * len(l.w.machines)); out < 0 || in < 0 || out > most || in > most {
		l.w.failf("node %s holds %d bytes outbound and %d inbound", l.name, out, in)
	}
}
