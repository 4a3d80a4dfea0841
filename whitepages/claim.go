package whitepages

import (
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/rove-agents/rove/proto/pagespb"
)

// claimant holds this node's claims.
type claimant struct {
	// claims holds those that are undecided, or won and not yet bound.
	claims map[string]*claim
	// open holds the undecided claims in order, among decided ones that wait
	// to be swept out.
	open      []*claim
	undecided int
	// crowded says that claims has grown enough to be worth freeing.
	crowded bool
}

type claim struct {
	name    string
	id      uint64
	done    func(error)
	decided bool
	// asked holds the arbiters that were asked, in order; the first granted of
	// them have said yes.
	asked   []string
	granted int
	// doubter is an arbiter that sees a binding which this replica may lack.
	doubter string
	// checked holds the nodes synced with since the claim began.
	checked []string
	// awaiting is the node that it last asked or began to sync with.
	awaiting       string
	syncing        bool
	tries          int
	began, retryAt time.Time
}

var errReleased = errors.New("released before it was decided")

// Claim asks for the right to bind a name that is neither bound nor reserved.
// Given nil, the caller must [Directory.Bind] or [Directory.Release] it, and
// for thirty seconds no other claim wins unless the society splits or both of
// the name's arbiters are replaced. [ErrTaken] means that the name was held, or
// claimed first, at some moment after the call, or that its holder is not
// alive. After ten seconds the error is [ErrTimeout]. done may run inside the
// call.
func (d *Directory) Claim(name string, done func(error)) {
	d.mu.Lock()
	defer d.unlock()
	c := &claim{name: name, id: d.nextID(), done: done}
	switch {
	case d.closed:
		d.answer(done, c.failure(ErrClosed))
	case d.disowned:
		d.answer(done, c.failure(ErrForgotten))
	case d.claims[name] != nil:
		d.answer(done, &TakenError{name, d.node})
	default:
		put(&d.claims, name, c)
		d.undecided++
		d.crowded = d.crowded || len(d.claims) > 1024
		d.batching = d.undecided > eagerClaims
		if len(d.peers) > 0 {
			c.began = d.clock.Now()
			d.open = append(d.open, c)
			d.retryIn(retryStep)
		}
		d.advance(c)
	}
}

// Release gives up a claim without binding the name. One that is still
// undecided fails.
func (d *Directory) Release(name string) {
	d.mu.Lock()
	defer d.unlock()
	if c := d.claims[name]; c != nil {
		d.batching = true
		d.lose(c, c.failure(errReleased))
	}
}

// advance takes a claim as far as it can go now.
func (d *Directory) advance(c *claim) {
	if c.decided || c.syncing {
		return
	}
	if c.doubter != "" && d.alive(c.doubter) {
		d.check(c, c.doubter)
		return
	}
	if it := winner(d.names[c.name]); it != nil {
		d.contest(c, it)
		return
	}
	arbiters := d.arbiters(c.name)
	if len(c.asked) > len(arbiters) || !slices.Equal(c.asked, arbiters[:len(c.asked)]) {
		// Grants are only ever collected in the order of rank, so that two
		// claims cannot each hold one that the other waits for.
		d.returnGrants(c)
		c.id = d.nextID()
	}
	if c.granted == len(arbiters) {
		d.decide(c, nil)
		return
	}
	c.asked, c.awaiting = arbiters[:c.granted+1], arbiters[c.granted]
	c.retryAt = d.clock.Now().Add(d.backOff(c.tries))
	d.tell(c.awaiting, &pagespb.Note{Step: pagespb.Note_STEP_ASK, Name: c.name, Id: c.id, Version: d.version()})
}

// contest refuses a claim to a name that looks taken, but only once the nodes
// that would know have been heard.
func (d *Directory) contest(c *claim, it *item) {
	holder := it.binding().Node
	for _, node := range []string{it.set.node, holder} {
		if d.alive(node) && !slices.Contains(c.checked, node) {
			d.check(c, node)
			return
		}
	}
	// The agent may have arrived and stopped before the source could settle.
	moving := it.handOff != nil && (it.set == d.own || d.alive(it.set.node)) && (holder == d.node || d.alive(holder))
	if moving && len(d.peers) > 0 && d.clock.Now().Sub(c.began) < movePatience {
		c.checked, c.retryAt = nil, d.clock.Now().Add(retryStep)
		return
	}
	d.lose(c, &TakenError{c.name, holder})
}

func (d *Directory) check(c *claim, node string) {
	c.syncing, c.awaiting = true, node
	granted := c.granted
	d.sync(node, func(err error) {
		if c.syncing = false; err != nil {
			return // The next retry takes it up.
		}
		c.checked = append(c.checked, node)
		// A sync that began before the grant says nothing about its doubt.
		if c.doubter == node && c.granted == granted {
			c.doubter = ""
		}
		d.advance(c)
	})
}

func (d *Directory) onVerdict(from string, n *pagespb.Note) {
	c := d.claims[n.GetName()]
	if c == nil || c.decided || c.id != n.GetId() || c.granted == len(c.asked) || c.asked[c.granted] != from {
		return
	}
	if n.GetStep() == pagespb.Note_STEP_REFUSE {
		d.lose(c, &TakenError{c.name, n.GetHolder()})
		return
	}
	if n.GetStep() == pagespb.Note_STEP_GRANT_IN_DOUBT {
		c.doubter = from
	}
	c.granted, c.tries = c.granted+1, 0
	d.advance(c)
}

func (d *Directory) onQuery(from string, n *pagespb.Note) {
	switch c := d.claims[n.GetName()]; {
	case c != nil && c.decided:
		d.tell(from, &pagespb.Note{Step: pagespb.Note_STEP_HOLD, Name: c.name, Id: n.GetId()})
	case c == nil || c.id != n.GetId():
		d.tell(from, &pagespb.Note{Step: pagespb.Note_STEP_END, Name: n.GetName(), Id: n.GetId(), Version: d.version()})
	}
}

func (d *Directory) decide(c *claim, err error) {
	if !c.decided {
		d.answer(c.done, err)
		c.decided, c.done = true, nil
		d.undecided--
	}
}

func (d *Directory) lose(c *claim, err error) {
	d.decide(c, err)
	d.returnGrants(c)
	d.dropClaim(c)
}

// endClaimOnBind sends nothing: the arbiters end their grants on seeing the binding.
func (d *Directory) endClaimOnBind(name string) {
	if c := d.claims[name]; c != nil {
		if !c.decided {
			d.decide(c, &TakenError{name, d.node})
		}
		d.dropClaim(c)
	}
}

func (d *Directory) dropClaim(c *claim) {
	if delete(d.claims, c.name); d.crowded && len(d.claims) == 0 {
		d.claims, d.crowded = nil, false
	}
}

func (d *Directory) returnGrants(c *claim) {
	for _, arbiter := range c.asked {
		d.tell(arbiter, &pagespb.Note{Step: pagespb.Note_STEP_END, Name: c.name, Id: c.id})
	}
	c.asked, c.granted = nil, 0
}

func (d *Directory) retryClaims(now time.Time) {
	for _, c := range d.open {
		switch {
		case c.decided:
		case now.Sub(c.began) >= claimTimeout:
			d.lose(c, c.failure(fmt.Errorf("%w from %s", ErrTimeout, c.awaiting)))
		case !now.Before(c.retryAt):
			c.tries++
			d.advance(c)
		}
	}
	if d.open = slices.DeleteFunc(d.open, func(c *claim) bool { return c.decided }); len(d.open) == 0 {
		d.open = nil
	}
}

func (d *Directory) failClaims(err error) {
	for _, c := range d.open {
		if !c.decided {
			d.lose(c, c.failure(err))
		}
	}
}

func (c *claim) failure(err error) error { return fmt.Errorf("claim %q: %w", c.name, err) }
