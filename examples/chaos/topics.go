package main

import (
	"fmt"
	"time"

	"github.com/rove-agents/rove/agent"
)

// News is the N-th publication of one life of a sender. At is when it was published
// and Before when the one before it was, in nanoseconds of the machine's clock.
type News struct {
	Life, N    uint64
	At, Before int64
}

// Announce is a subscriber's timer.
type Announce struct{}

func (s *Sender) publish(ctx *agent.Context) error {
	s.News = News{Life: s.Diary.Life, N: s.News.N + 1, At: time.Now().UnixNano(), Before: s.News.At}
	return ctx.Publish("news."+ctx.Name(), s.News)
}

// Reader is what one life of a receiver knows of the topics. It is owed all that is
// published once every node knows its subscription. Nothing may come twice or late.
type Reader struct {
	Since int64             // when it learnt that, or 0
	Heard map[uint64]uint64 // the last number from each life of a sender
	Count uint64            // of those that it was owed
	Whole bool              // every node was live when it last announced
}

// subscribe has patterns that overlap, which must not double anything.
func (r *Reader) subscribe(ctx *agent.Context) error {
	r.Heard = map[uint64]uint64{}
	for _, pattern := range []string{"news.*", "news.>"} {
		if err := ctx.Subscribe(pattern); err != nil {
			return err
		}
	}
	return r.announce(ctx)
}

func (r *Reader) announce(ctx *agent.Context) error {
	r.Whole = len(ctx.Nodes()) == len(nodeNames)
	_, err := ctx.Announce()
	return err
}

// announced tries again if a node may have been passed over as failed.
func (r *Reader) announced(ctx *agent.Context, err error) {
	if err == nil && r.Whole && len(ctx.Nodes()) == len(nodeNames) {
		r.Since = time.Now().UnixNano()
	} else {
		ctx.After(100*time.Millisecond, Announce{})
	}
}

// read returns the promise that a publication shows to be broken, if any.
func (r *Reader) read(n News) error {
	last := r.Heard[n.Life]
	if n.N <= last {
		return fmt.Errorf("had publication %d after %d", n.N, last)
	}
	err := r.lacks(News{Life: n.Life, N: n.N - 1, At: n.Before})
	if r.Heard[n.Life] = n.N; r.isOwed(n) {
		r.Count++
	}
	return err
}

func (r *Reader) isOwed(n News) bool { return r.Since != 0 && n.At > r.Since }

// lacks returns an error if the reader is owed a publication that it has not had.
func (r *Reader) lacks(n News) error {
	if last := r.Heard[n.Life]; last < n.N && r.isOwed(n) {
		return fmt.Errorf("missed publications %d to %d, the last made %v after it had subscribed", last+1, n.N, time.Duration(n.At-r.Since))
	}
	return nil
}

// judgeTails takes the last states of the senders and the receivers, once all has been handled.
func (l *ledger) judgeTails(senders map[string]Sender, receivers map[string]Receiver) {
	l.mu.Lock()
	defer l.mu.Unlock()
	for to, r := range receivers {
		l.counts.news += r.Reader.Count
		for from, s := range senders {
			if err := r.Reader.lacks(s.News); err != nil {
				l.breach("every subscriber, once and in order: from %s, %s %v", from, to, err)
			}
		}
	}
}
