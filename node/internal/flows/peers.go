package flows

import (
	"maps"
	"slices"
	"strings"
	"time"

	"google.golang.org/protobuf/proto"

	"github.com/rove-agents/rove/cluster"
	"github.com/rove-agents/rove/internal/fault"
	"github.com/rove-agents/rove/internal/flowing"
	"github.com/rove-agents/rove/proto/flowpb"
)

const (
	// maxOffer bounds the names of a node's endpoints, which travel in its profile.
	maxOffer = 48 << 10
	// patience is how long mail waits for a node that has failed.
	patience = 30 * time.Second
)

// peer is one run of another node that takes part in flows.
type peer struct {
	name, port   string
	run          uint64
	live, failed bool
	hearsay      bool // it has sent a signal, and its run is not known
	encoded      string
	offer        *flowpb.Offer
	congested    []string
	stranger     bool // it has another database
	giveUp       *time.Timer
	givenUp      bool // no mail waits for it any more
}

// peers is under the engine's lock.
type peers struct {
	all map[string]*peer
	// The live ones, by endpoint and by topic.
	serving, subscribing map[string][]*peer
	turn                 int
	strangers            bool // there have been some
}

// Offer returns [cluster.Profile.Flows].
func (e *Engine) Offer() string {
	e.mu.Lock()
	defer e.mu.Unlock()
	if !e.opened && len(e.cfg.Endpoints) == 0 {
		return ""
	}
	o := &flowpb.Offer{Version: flowing.Version, Database: e.desk.database}
	for _, name := range slices.Sorted(maps.Keys(e.endpoints)) {
		switch ep := e.endpoints[name]; {
		case !e.serves(ep), ep.builtIn() && !e.desk.inUse:
		case ep.Topic:
			o.Topics = append(o.Topics, name)
		default:
			o.Endpoints = append(o.Endpoints, name)
		}
	}
	encoded, _ := proto.Marshal(o) // the names are valid text
	return string(encoded)
}

// adopt tells the other nodes which database this one has.
func (e *Engine) adopt(database uint64) {
	e.mu.Lock()
	e.desk.database, e.desk.inUse = database, true
	e.desk.wake()
	e.spawn(e.cfg.Advertise)
	e.mu.Unlock()
	e.MembersChanged()
}

// MembersChanged has the engine look at the society's nodes again.
func (e *Engine) MembersChanged() {
	e.refreshing.Lock()
	defer e.refreshing.Unlock()
	e.mu.Lock()
	idle := !e.opened || e.ctx.Err() != nil
	if e.mu.Unlock(); idle {
		return
	}
	members := e.cfg.Members()
	e.mu.Lock()
	defer e.mu.Unlock()
	ps, changed := &e.peers, false
	listed := make(map[string]*peer, len(members))
	for _, m := range members {
		if m.Name != e.cfg.Node && (m.Flows != "" || ps.all[m.Name] != nil) {
			p, differs := e.meet(m)
			listed[m.Name], changed = p, changed || differs
			if differs && p.live && e.desk.inUse && len(p.offer.GetEndpoints()) > 0 {
				// It may have looked before this node stored a row for it, and told nobody.
				e.port.wake(p.port, wake{stage: tellQueue, delayed: true}, 1)
			}
		}
	}
	for name, p := range ps.all {
		if listed[name] == nil {
			e.part(p, 0)
			changed = true
		}
	}
	if ps.all = listed; changed {
		ps.index()
		e.unpark()
		e.admitWaiting()
	}
}

// meet returns a member as a peer, and whether that has changed.
func (e *Engine) meet(m cluster.Member) (p *peer, changed bool) {
	if p = e.peers.all[m.Name]; p != nil && p.hearsay {
		p.run, p.hearsay = m.Run, false
	} else if p == nil || p.run != m.Run {
		if p != nil {
			e.part(p, -1) // its mail goes to the new run
		}
		if p, changed = (&peer{name: m.Name, port: PortName(m.Name), run: m.Run, live: true}), true; m.Status.Live() {
			e.greet(p)
		}
	}
	if p.encoded != m.Flows {
		p.encoded, p.offer, changed = m.Flows, new(flowpb.Offer), true
		if proto.Unmarshal([]byte(m.Flows), p.offer) != nil {
			p.offer.Reset()
		}
	}
	if theirs := p.offer.GetDatabase(); theirs != 0 && e.desk.database != 0 && theirs != e.desk.database && !p.stranger {
		p.stranger, e.peers.strangers = true, true
		e.aside(func() {
			e.cfg.Logger.Error("a node has another database, and cannot take part in this one's persistent flows", "peer", m.Name, "database", e.cfg.Database.Source)
		})
	}
	p.failed = m.Status == cluster.Failed
	switch live := m.Status.Live(); {
	case live == p.live:
		return p, changed
	case live:
		p.live, p.givenUp = true, false
		p.giveUp.Stop()
		e.greet(p)
	case m.Status == cluster.Left:
		e.part(p, 0)
	default:
		e.part(p, patience)
	}
	return p, true
}

// heard returns the peer that has sent a signal, which may be ahead of gossip, or nil.
func (e *Engine) heard(port string) *peer {
	name, ok := strings.CutPrefix(port, PortName(""))
	p := e.peers.all[name]
	if ok && p == nil {
		p = &peer{name: name, port: port, live: true, hearsay: true}
		e.peers.all[name] = p
		e.greet(p)
	}
	return p
}

// part ends a peer's leases and, after a time unless that is negative, the mail that waits for it.
func (e *Engine) part(p *peer, wait time.Duration) {
	if p.live && e.desk.inUse {
		e.desk.gone = append(e.desk.gone, ownerOf(p.name, p.run))
		e.desk.wake()
	}
	if p.live, p.congested = false, nil; p.giveUp != nil {
		p.giveUp.Stop()
	}
	if wait >= 0 {
		p.giveUp = e.later(wait, func() {
			if p.givenUp = !p.live; p.givenUp {
				e.port.giveUp(p.port)
			}
		})
	}
}

func (ps *peers) index() {
	ps.serving, ps.subscribing = map[string][]*peer{}, map[string][]*peer{}
	for _, name := range slices.Sorted(maps.Keys(ps.all)) {
		if p := ps.all[name]; p.live {
			for _, endpoint := range p.offer.GetEndpoints() {
				ps.serving[endpoint] = append(ps.serving[endpoint], p)
			}
			for _, topic := range p.offer.GetTopics() {
				ps.subscribing[topic] = append(ps.subscribing[topic], p)
			}
		}
	}
}

// checkServers refuses to store a message where none of its endpoint's nodes would look.
// It is called once the database is open.
func (e *Engine) checkServers(r *result) error {
	for i := 0; e.peers.strangers && i < len(r.rows); i++ {
		endpoint := r.rows[i].endpoint
		servers := e.peers.serving[endpoint]
		if e.endpoints[endpoint] == nil && len(servers) > 0 && !slices.ContainsFunc(servers, func(p *peer) bool { return !p.stranger }) {
			return fault.Refused.New("node %s serves %s, and has another database than %s", servers[0].name, endpoint, e.cfg.Database.Source)
		}
	}
	return nil
}
