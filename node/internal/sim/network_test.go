package sim

import (
	"time"

	"github.com/rove-agents/rove/internal/linking"
	"github.com/rove-agents/rove/mts"
	"github.com/rove-agents/rove/mts/link/wire"
)

// weather is how badly the network and the disks behave. Its rates are percentages.
type weather struct {
	loss, repeats, stragglers int
	diskFaults                int
	fastDown                  bool // so that traffic takes the other link
}

func (w *world) changeWeather() {
	was := w.weather.fastDown
	w.weather = weather{}
	if w.chance(60) {
		w.weather = weather{loss: w.rand.IntN(25), repeats: w.rand.IntN(20), stragglers: w.rand.IntN(15), fastDown: w.chance(25)}
	}
	if w.chance(10) {
		w.weather.diskFaults = 20
	}
	w.inject("weather", w.weather)
	for _, m := range w.machines {
		for _, peer := range w.machines {
			if was && m.life != nil && peer != m {
				m.life.links[0].in.Connected(peer.name)
			}
		}
	}
}

// carry takes something to whichever run of a node is up when it arrives.
func (l *life) carry(node string, arrive func(*life)) {
	w, to := l.w, l.w.named(node)
	if l.over || to == nil || to.side != l.side || w.chance(w.weather.loss) {
		return
	}
	for again := true; again; again = w.chance(w.weather.repeats) {
		delay := 100*time.Microsecond + w.upTo(time.Millisecond)
		if w.chance(w.weather.stragglers) {
			delay = w.upTo(1500 * time.Millisecond)
		}
		w.clock.AfterFunc(delay, func() {
			if receiver := to.life; receiver != nil && receiver.Now().Before(receiver.frozenUntil) {
				receiver.AfterFunc(0, func() { arrive(receiver) })
			} else if receiver != nil {
				arrive(receiver)
			}
		})
	}
}

// Send carries the white pages.
func (l *life) Send(node string, msg []byte) {
	l.carry(node, func(to *life) {
		if err := to.pages.Receive(l.name, msg); err != nil {
			l.w.failf("%s cannot read the white pages of %s: %v", node, l.name, err)
		}
	})
}

// link sends each frame by itself, in the real format.
type link struct {
	life  *life
	index int
	in    mts.Inlet
}

func (k *link) Start(in mts.Inlet)              { k.in = in }
func (k *link) Peer(node string) mts.Peer       { return peer{k, node} }
func (*link) Address() string                   { return "" }
func (*link) SetAddress(string, uint64, string) {}
func (*link) Borrows()                          {}
func (*link) Close() error                      { return nil }

type peer struct {
	*link
	node string
}

func (p peer) Cost() int {
	if p.node == p.life.name || p.index == 0 && p.life.w.weather.fastDown {
		return mts.Unusable
	}
	return 1 + p.index
}

func (p peer) Forward(f *mts.Frame) { p.transmit(wire.EncodeFrame(f)) }

func (p peer) Acknowledge(a mts.Ack) { p.transmit(wire.EncodeAck(a)) }

func (p peer) transmit(batch []byte) {
	w := p.life.w
	p.life.carry(p.node, func(to *life) {
		if err := wire.Decode(mts.Env{Joint: linking.New(workerTypes, nil)}, p.life.name, batch, to.links[p.index].in); err != nil {
			w.failf("%s cannot read a batch of %s: %v", p.node, p.life.name, err)
		}
	})
}
