package main

import (
	"context"
	"fmt"
	"runtime"
	"slices"
	"strings"
	"sync/atomic"
	"time"

	"github.com/rove-agents/rove/bench/benchpb"
)

// system is one contestant, in one process.
type system interface {
	// serve starts the trial's receivers and an echo, and returns how to reach them.
	serve(t *tally) (address string)
	// connect reaches another process's.
	connect(address string)
	// stream starts the senders, and need not wait for them.
	stream(plans []*plan)
	// trips sends to the echo until the volley is over.
	trips(v *volley)
}

func newSystem(a assignment) system {
	switch a.Trial.System {
	case rove:
		return newRove(a)
	case floor:
		return &floorSystem{assignment: a}
	}
	return newProtoactor(a)
}

// Flat is the plain Go twin of [benchpb.Item].
type Flat struct {
	Sender uint32
	Seq    uint64
	Body   string
}

var body = strings.Repeat("x", 56)

func (f Flat) message(plain bool) any {
	if plain {
		return f
	}
	return f.item()
}

func (f Flat) item() *benchpb.Item { return &benchpb.Item{Sender: f.Sender, Seq: f.Seq, Body: f.Body} }

func asFlat(msg any) (Flat, bool) {
	if item, ok := msg.(*benchpb.Item); ok {
		return Flat{item.GetSender(), item.GetSeq(), item.GetBody()}, true
	}
	f, ok := msg.(Flat)
	return f, ok
}

func receiverName(i int) string { return fmt.Sprint("receiver-", i) }

// passes returns how often each sender sends to each receiver: a tenth as often
// to warm up, and then on the clock.
func (a assignment) passes() (warm, timed int) {
	timed = max(1, a.count()/max(1, a.Trial.Senders*a.Trial.Receivers))
	return max(1, timed/10), timed
}

// plan is what one sender has yet to send.
type plan struct {
	sender, receivers int
	sent, until       int
}

// chunk is how many messages a sender sends for each that it sends itself.
const chunk = 100

// next calls send for up to a chunk of messages, and reports whether more remain.
func (p *plan) next(send func(receiver int, f Flat)) bool {
	for end := min(p.sent+chunk, p.until); p.sent < end; p.sent++ {
		send(p.sent%p.receivers, Flat{uint32(p.sender + 1), uint64(p.sent/p.receivers + 1), body})
	}
	return p.sent < p.until
}

// tally checks every message at its receiver, and says when a stream is complete.
type tally struct {
	receivers []receiverTally
	warm, all int // messages for each receiver
	reached   atomic.Int64
	complete  func()
}

type receiverTally struct {
	last  []uint64 // by sender
	count int
	_     [32]byte // a cache line each
}

func newTally(a assignment, complete func()) *tally {
	warm, timed := a.passes()
	t := &tally{make([]receiverTally, a.Trial.Receivers), warm * a.Trial.Senders, (warm + timed) * a.Trial.Senders, atomic.Int64{}, complete}
	for i := range t.receivers {
		t.receivers[i].last = make([]uint64, a.Trial.Senders)
	}
	return t
}

func (t *tally) count(receiver int, f Flat) {
	r := &t.receivers[receiver]
	if r.last[f.Sender-1]++; f.Seq != r.last[f.Sender-1] || f.Body != body {
		fail(fmt.Errorf("receiver %d got %+v in place of number %d", receiver, f, r.last[f.Sender-1]))
	}
	if r.count++; (r.count == t.warm || r.count == t.all) && t.reached.Add(1)%int64(len(t.receivers)) == 0 {
		t.complete()
	}
}

// volley is a series of round trips, one at a time.
type volley struct {
	count int
	times []time.Duration // if each is timed
	seq   uint64
	began time.Time
	over  chan struct{}
}

// next takes the answer to the last trip, and returns the message for another.
func (v *volley) next(answer Flat) (Flat, bool) {
	if answer.Seq != v.seq {
		fail(fmt.Errorf("trip %d was answered by %+v", v.seq, answer))
	}
	if v.times != nil {
		now := time.Now()
		if v.seq > 0 {
			v.times = append(v.times, now.Sub(v.began))
		}
		v.began = now
	}
	if v.seq++; v.seq > uint64(v.count) {
		close(v.over)
		return Flat{}, false
	}
	return Flat{1, v.seq, body}, true
}

// drive runs a trial, with a peer process if it is remote.
func drive(a assignment) map[string]float64 {
	if work := growthWork[a.Trial.Work]; work != nil {
		return work(a)
	} else if work := messagingWork[a.Trial.Work]; work != nil {
		return work(a)
	} else if work := flowWork[a.Trial.Work]; work != nil {
		return work(a)
	} else if a.Trial.Database != "" {
		return durableWork[a.Trial.Work](a)
	}
	s, completed := newSystem(a), make(chan struct{}, 2)
	await := func() { <-completed }
	if a.Trial.Remote {
		peerRole := a
		peerRole.Peer = true
		peer := must(start(context.Background(), peerRole))
		defer func() { check(peer.stop()) }()
		var address string
		check(peer.read(&address))
		s.connect(address)
		await = func() { check(peer.read(new(bool))) }
	} else {
		s.serve(newTally(a, func() { completed <- struct{}{} }))
	}
	switch r, _ := s.(*roveSystem); a.Trial.Work {
	case "stream":
		return timeStream(a, s, await)
	case "trips":
		return timeTrips(a, s)
	case "pause":
		return r.timePauses()
	case "drain":
		return r.timeDrain()
	default:
		return r.timeJoin()
	}
}

func timeStream(a assignment, s system, await func()) map[string]float64 {
	warm, timed := a.passes()
	run := func(from, until int) time.Duration {
		plans := make([]*plan, a.Trial.Senders)
		for i := range plans {
			plans[i] = &plan{i, a.Trial.Receivers, from * a.Trial.Receivers, until * a.Trial.Receivers}
		}
		runtime.GC()
		began := time.Now()
		s.stream(plans)
		await()
		return time.Since(began)
	}
	run(0, warm)
	return map[string]float64{"rate": float64(timed*a.Trial.Senders*a.Trial.Receivers) / run(warm, warm+timed).Seconds()}
}

func timeTrips(a assignment, s system) map[string]float64 {
	var v *volley
	var took time.Duration
	for _, count := range []int{a.count() / 10, a.count()} {
		v = &volley{count: count, over: make(chan struct{})}
		if a.Trial.Remote {
			v.times = make([]time.Duration, 0, count)
		}
		began := time.Now()
		s.trips(v)
		<-v.over
		took = time.Since(began)
	}
	if v.times == nil {
		return map[string]float64{"rate": float64(v.count) / took.Seconds()}
	}
	return percentiles(v.times)
}

// percentiles are in microseconds.
func percentiles(times []time.Duration) map[string]float64 {
	slices.Sort(times)
	return map[string]float64{"p50": times[len(times)/2].Seconds() * 1e6, "p99": times[len(times)*99/100].Seconds() * 1e6}
}
