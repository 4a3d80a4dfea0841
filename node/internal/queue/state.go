package queue

import (
	"encoding/json"
	"fmt"
	"time"

	"google.golang.org/protobuf/proto"

	"github.com/rove-agents/rove/proto/queuepb"
)

// Snapshot implements [agent.Snapshotter].
func (q *Queue) Snapshot() ([]byte, error) {
	q.now = time.Now().UnixNano()
	q.configure()
	s := &queuepb.State{Version: version, Counters: q.counters}
	for _, c := range q.crew.all {
		if c.open > 0 {
			s.Consumers = append(s.Consumers, c.save(q.now))
		}
	}
	q.store.save(s)
	return proto.Marshal(s)
}

func (c *consumer) save(now int64) *queuepb.Consumer {
	saved := &queuepb.Consumer{Name: c.name, Incarnation: c.incarnation, Stalled: c.stalled}
	for i := range c.flights.Len() {
		switch f := c.flights.At(i); {
		case f.item != nil:
			saved.Flights = append(saved.Flights, &queuepb.Flight{Number: f.number, Item: f.item.save(queuepb.Stage_IN_FLIGHT, now)})
		case !f.ended:
			saved.Flights = append(saved.Flights, &queuepb.Flight{Number: f.number})
		}
	}
	return saved
}

// Restore implements [agent.Snapshotter].
func (q *Queue) Restore(state []byte) error {
	s := new(queuepb.State)
	if err := proto.Unmarshal(state, s); err != nil {
		return err
	}
	if s.GetVersion() > version {
		return fmt.Errorf("the queue's state has version %d, and this build reads up to %d", s.GetVersion(), version)
	}
	q.now = time.Now().UnixNano()
	q.configure()
	proto.Merge(q.counters, s.GetCounters())
	for _, saved := range s.GetConsumers() {
		c := q.crew.consumer(saved.GetName())
		c.incarnation, c.stalled, c.open = saved.GetIncarnation(), saved.GetStalled(), len(saved.GetFlights())
		q.crew.flying += c.open
		for _, f := range saved.GetFlights() {
			restored := flight{number: f.GetNumber()}
			if f.GetItem() != nil {
				restored.item = restoreItem(f.GetItem(), q.now)
			}
			c.flights.Push(restored)
		}
	}
	return q.store.restore(s)
}

// MarshalJSON is for those who inspect the agent. Its work is for browsing.
func (q *Queue) MarshalJSON() ([]byte, error) {
	return json.Marshal(map[string]string{"Spec": string(q.Spec)})
}

// each visits the work that is in flight.
func (w *crew) each(visit func(*item)) {
	for _, c := range w.all {
		for i := range c.flights.Len() {
			if it := c.flights.At(i).item; it != nil {
				visit(it)
			}
		}
	}
}
