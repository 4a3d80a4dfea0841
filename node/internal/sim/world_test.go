package sim

import (
	"fmt"
	"hash"
	"hash/fnv"
	"io"
	"log/slog"
	"math/rand/v2"
	"time"

	"github.com/asynkron/protoactor-go/actor"

	"github.com/rove-agents/rove/internal/clock"
	"github.com/rove-agents/rove/internal/stage"
	"github.com/rove-agents/rove/node/internal/host"
	"github.com/rove-agents/rove/node/internal/ledger"
	"github.com/rove-agents/rove/node/internal/vault"
)

// world is one run of the simulation.
type world struct {
	rand     *rand.Rand
	clock    *clock.Virtual
	began    time.Time
	system   *actor.ActorSystem
	machines []*machine
	declared []host.Declaration
	durables []string // every durable name; none in half of the worlds
	database *vault.Memory
	weather  weather
	books    books

	calm       bool // the faults are over, and the agents fall silent
	forgetting bool

	failure string
	digest  hash.Hash64 // of all that the agents saw
	log     io.Writer   // nil unless one seed is replayed
	counts  map[string]int
}

func newWorld(seed uint64, log io.Writer) *world {
	w := &world{
		rand: rand.New(rand.NewPCG(seed, 0x726f7665)), clock: clock.NewVirtual(), system: stage.NewSystem(slog.New(slog.DiscardHandler)),
		digest: fnv.New64a(), log: log, counts: map[string]int{}, books: newBooks(),
	}
	w.began = w.clock.Now()
	for i := range 3 + w.rand.IntN(2) {
		w.machines = append(w.machines, &machine{name: string(rune('a' + i)), disk: ledger.NewDisk(uint64(i + 1))})
	}
	for i := range 4 + w.rand.IntN(3) {
		d := host.Declaration{Name: fmt.Sprint("x", i), Kind: "worker", Home: w.machine().name, Restart: i == 0 && w.chance(50)}
		w.declared = append(w.declared, d)
		w.books.name(d.Name).mayOverlap = d.Restart
	}
	if w.database = vault.NewMemory(w.clock, 1); w.chance(50) {
		w.durables = append([]string{durableGuest}, onDemand...)
		for i := range 1 + w.rand.IntN(3) {
			d := host.Declaration{Name: fmt.Sprint("dx", i), Kind: "worker", Home: w.machine().name, Durable: true}
			w.declared, w.durables = append(w.declared, d), append(w.durables, d.Name)
		}
	}
	return w
}

func (w *world) chance(percent int) bool { return w.rand.IntN(100) < percent }

func (w *world) upTo(d time.Duration) time.Duration {
	return time.Duration(w.rand.Int64N(int64(d) + 1))
}

func (w *world) machine() *machine { return w.machines[w.rand.IntN(len(w.machines))] }

func (w *world) named(name string) *machine {
	if len(name) != 1 || int(name[0]-'a') >= len(w.machines) {
		return nil
	}
	return w.machines[name[0]-'a']
}

// guests are the names that are spawned and stopped at run time. The second fails over.
var guests = []string{"g0", "g1"}

func (w *world) agent() string {
	if len(w.durables) > 0 && w.chance(40) {
		return w.durables[w.rand.IntN(len(w.durables))]
	}
	if i := w.rand.IntN(len(w.declared) + 1); i < len(w.declared) {
		return w.declared[i].Name
	}
	return guests[w.rand.IntN(len(guests))]
}

func (w *world) tracef(format string, args ...any) {
	if w.log != nil {
		fmt.Fprintf(w.log, "%10.6f %s\n", w.clock.Now().Sub(w.began).Seconds(), fmt.Sprintf(format, args...))
	}
}

// inject counts and traces a fault or an operation.
func (w *world) inject(what string, args ...any) {
	w.counts[what]++
	w.tracef("== %s %v", what, args)
}

func (w *world) failf(format string, args ...any) {
	if w.failure == "" {
		w.failure = fmt.Sprintf("at %v: %s", w.clock.Now().Sub(w.began), fmt.Sprintf(format, args...))
		w.tracef("!! %s", w.failure)
	}
}

// advance runs the world for a time, checking the limits after every step. The
// agents check the other promises whenever they handle a message.
func (w *world) advance(d time.Duration) {
	for limit := w.clock.Now().Add(d); w.failure == "" && w.clock.Step(limit); {
		if w.counts["steps"]++; w.counts["steps"] > maxSteps {
			w.failf("the society never comes to rest")
		}
		for _, m := range w.machines {
			if m.life != nil {
				m.life.checkMemory()
			}
		}
	}
}

const (
	stormTime  = 5 * time.Second
	settleTime = 2 * time.Minute
	maxSteps   = 2_000_000
)

// run returns "" if every promise held.
func (w *world) run() string {
	for _, m := range w.machines {
		w.clock.AfterFunc(w.upTo(100*time.Millisecond), func() { w.bootUnlessForgotten(m) })
	}
	w.gossip()
	w.changeWeather()
	for w.clock.Now().Sub(w.began) < stormTime && w.failure == "" {
		w.advance(w.upTo(250 * time.Millisecond))
		w.disturb()
	}

	w.tracef("== calm")
	w.calm, w.weather = true, weather{}
	for _, m := range w.machines {
		if m.side = 0; m.life != nil {
			w.counts["repeal"] += len(m.life.pages.Repeals(guests[1]))
		}
	}
	unsettled := "not looked at"
	for quiet, end := 0, w.clock.Now().Add(settleTime); quiet < 2 && w.failure == ""; {
		if w.clock.Now().After(end) {
			w.failf("the society does not settle: %s", unsettled)
		}
		for _, m := range w.machines {
			if m.life == nil && (!m.forgotten || w.othersUp(m) && w.agreed() && !w.forgetting) {
				w.boot(m)
			}
		}
		w.advance(500 * time.Millisecond)
		if quiet++; w.failure == "" {
			if why := w.unsettled(); why != "" {
				quiet, unsettled = 0, why
			}
		}
	}
	if w.auditMessages(); w.chance(3) {
		w.auditTables()
	}
	return w.failure
}
