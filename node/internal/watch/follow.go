package watch

import (
	"context"
	"slices"
	"sync"
	"time"
)

// MaxRecent is how many past events a follower can ask for.
const MaxRecent = 1000

// bookmark says which of a node's events are wanted.
type bookmark struct {
	// Run and After are those of the last page. Of another run, all events are wanted.
	Run   uint64 `json:"run"`
	After uint64 `json:"after"`
	// Without a last page, those that are younger than Age are wanted, and Recent more.
	Age    time.Duration `json:"age"`
	Recent int           `json:"recent"`
	// From is the node that asks, which has its own events about members.
	From string `json:"from"`
}

type page struct {
	Run    uint64  `json:"run"`
	After  uint64  `json:"after"`
	Events []Event `json:"events"`
}

func (o *Observer) events(_ context.Context, b bookmark) (page, error) {
	if b.Run != o.cfg.Run {
		b.After = 0
	}
	events, count, lost := o.cfg.Journal.since(b.After)
	if b.From != o.cfg.Node {
		events = slices.DeleteFunc(events, Event.aboutMember)
	}
	if b.Run == 0 {
		old := len(events)
		for old > 0 && time.Since(events[old-1].Time) < b.Age {
			old--
		}
		events = events[old-min(old, max(0, b.Recent)):]
	} else if lost > 0 {
		e := Event{Time: time.Now(), Node: o.cfg.Node, Kind: missed, Count: lost}
		e.Text = e.sentence()
		events = slices.Insert(events, 0, e)
	}
	return page{o.cfg.Run, count, events}, nil
}

// Follow passes f the society's recent events, oldest first, and then new ones until f
// fails or ctx ends. Those of one node are in order, and none comes twice. A node that
// was silent is caught up with; what it had not told when it ended is lost. The first
// call has the recent ones, a node that was silent then adds its own later, and any call
// may have none.
func (o *Observer) Follow(ctx context.Context, recent int, f func([]Event) error) error {
	fo := follower{o: o, began: time.Now(), recent: recent, marks: map[string]bookmark{}, asked: map[string]bool{}, answers: make(chan answer[page])}
	var past []Event
	for _, a := range askEvents.putToAll(ctx, o, bookmark{Recent: recent, From: o.cfg.Node}) {
		past = append(past, fo.take(a)...)
	}
	slices.SortStableFunc(past, func(a, b Event) int { return a.Time.Compare(b.Time) })
	if err := f(past[max(0, len(past)-recent):]); err != nil {
		return err
	}
	return fo.run(ctx, f)
}

type follower struct {
	o       *Observer
	began   time.Time
	recent  int
	marks   map[string]bookmark
	asked   map[string]bool // the nodes whose answer is to come
	answers chan answer[page]
	asking  sync.WaitGroup
}

func (fo *follower) run(ctx context.Context, f func([]Event) error) (err error) {
	ctx, cancel := context.WithCancel(ctx)
	defer fo.asking.Wait()
	defer cancel()
	ticker := time.NewTicker(tickEvery)
	defer ticker.Stop()
	for err == nil {
		select {
		case <-ctx.Done():
			err = ctx.Err()
		case a := <-fo.answers:
			err = f(fo.take(a))
		case <-ticker.C:
			fo.ask(ctx)
		}
	}
	return err
}

// ask leaves out the nodes that have yet to answer, so that they hold up no other.
func (fo *follower) ask(ctx context.Context) {
	for _, m := range fo.o.cfg.Members() {
		if !m.Status.Live() || fo.asked[m.Name] {
			continue
		}
		fo.asked[m.Name] = true
		b := fo.marks[m.Name]
		b.Age, b.Recent, b.From = time.Since(fo.began)+tickEvery, fo.recent, fo.o.cfg.Node
		fo.asking.Go(func() {
			p, err := askEvents.put(ctx, fo.o, m.Name, b, 4*patience)
			select {
			case fo.answers <- answer[page]{m, p, err}:
			case <-ctx.Done():
			}
		})
	}
}

func (fo *follower) take(a answer[page]) []Event {
	if delete(fo.asked, a.Name); a.err == nil {
		fo.marks[a.Name] = bookmark{Run: a.out.Run, After: a.out.After}
	}
	return a.out.Events
}
