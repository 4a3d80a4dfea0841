package stream

import (
	"bytes"
	"errors"
	"net"
	"slices"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"github.com/rove-agents/rove/mts"
	"github.com/rove-agents/rove/mts/link/internal/wire"
)

// marking notes when it is put over a connection.
func marking(name string, order *[]string) *mts.Stream {
	return &mts.Stream{Name: name, Wrap: func(next net.Conn, _ mts.Connection) (net.Conn, error) {
		*order = append(*order, name)
		return next, nil
	}}
}

func TestStreamsAreThoseOfBothInTheDiallersOrder(t *testing.T) {
	inWorld(t, func(w *world) {
		a, b := w.open("a"), w.open("b")
		var atA, atB []string
		alone := marking("alone", &atB)
		alone.Alone, alone.Required = true, true
		own := []*mts.Stream{marking("x", &atA), marking("only-a", &atA), marking("y", &atA), marking("x", &atA)}
		a.SetStreams(own)
		b.SetStreams([]*mts.Stream{marking("y", &atB), alone, marking("only-b", &atB), marking("x", &atB)})
		a.connect(b)
		<-b.connected
		reported := slices.Concat(a.peer("b").Report().Streams, b.peer("a").Report().Streams)
		if got := slices.Concat(atA, atB); strings.Join(got, " ") != "x y x alone y" || !slices.Equal(got, reported) {
			w.Errorf("wrapped %v and %v, and reported %v", atA, atB, reported)
		}
		if a.SetStreams(slices.Clone(own)); a.Peer("b").Cost() == mts.Unusable {
			w.Error("the same streams ended the connection")
		}
		if a.SetStreams(own[:1]); a.peer("b").conn.Load() != nil {
			w.Error("the connection outlived a change")
		}
	})
}

func TestARequiredStreamIsRefusedClearlyAtBothEnds(t *testing.T) {
	for _, has := range []string{"a", "b"} {
		inWorld(t, func(w *world) {
			ends := map[string]*end{"a": w.open("a", "one"), "b": w.open("b", "one")}
			stream := marking("seal", new([]string))
			stream.Required = true
			ends[has].SetStreams([]*mts.Stream{stream})
			problem, lacks := ends["a"].want(ends["b"], 50*time.Second), map[string]string{"a": "b", "b": "a"}[has]
			want := "node " + has + ` requires the stream aspect "seal", which node ` + lacks + " lacks"
			if !strings.HasPrefix(problem, want) || ends["b"].peer("a").Report().Problem != problem {
				w.Errorf("the dialler has %q, and the listener %+v", problem, ends["b"].peer("a").Report())
			}
			if w.warnings("a", "seal") != 2 || w.warnings("b", "seal") != 2 || len(ends["a"].connected)+len(ends["b"].connected) > 0 {
				w.Errorf("50 s are to give two warnings at each end, and no connection:\n%s", &w.log)
			}
			if ends[has].SetStreams(nil); ends["a"].want(ends["b"], 3*time.Second) != "" || ends["b"].peer("a").Report().Problem != "" {
				w.Error("the problem outlasted its cause")
			}
		})
	}
}

func TestAnEditedHelloChangesTheSession(t *testing.T) {
	inWorld(t, func(w *world) {
		a := open(w.T, w.env("a"), editing(func(p []byte) []byte { return bytes.ReplaceAll(p, []byte("wanted"), []byte("unread")) }))
		b, sessions := w.open("b"), make(chan mts.Connection, 2)
		streams := []*mts.Stream{marking("wanted", new([]string)), {Name: "check", Wrap: func(next net.Conn, c mts.Connection) (net.Conn, error) {
			sessions <- c
			return next, nil
		}}}
		a.SetStreams(streams)
		b.SetStreams(streams)
		a.connect(b)
		if x, y := <-sessions, <-sessions; bytes.Equal(x.Session, y.Session) || x.Key != nil || x.Link != "test" {
			w.Errorf("the ends have %v and %v", x, y)
		}
	})
}

type panicking struct {
	net.Conn
	closed chan struct{}
}

func (panicking) Read([]byte) (int, error) { panic("in Read") }

func (p panicking) Close() error {
	p.closed <- struct{}{}
	panic("in Close")
}

func TestAFaultyStreamEndsOnlyItsConnection(t *testing.T) {
	for cause, fault := range map[string]func(next net.Conn, closed chan struct{}) (net.Conn, error){
		"faulty: no key":           func(net.Conn, chan struct{}) (net.Conn, error) { return nil, errors.New("no key") },
		"returned no connection":   func(net.Conn, chan struct{}) (net.Conn, error) { return nil, nil },
		"faulty panicked: in Wrap": func(net.Conn, chan struct{}) (net.Conn, error) { panic("in Wrap") },
		"faulty panicked: in Read": func(next net.Conn, closed chan struct{}) (net.Conn, error) { return panicking{next, closed}, nil }, //nolint:unparam // the table's type
	} {
		inWorld(t, func(w *world) {
			a, b, c := w.open("a"), w.open("b"), w.open("c")
			a.connected, b.connected = make(chan string, 10_000), make(chan string, 10_000)
			tries, closed := make(chan struct{}, 10_000), make(chan struct{}, 10_000)
			b.SetStreams([]*mts.Stream{{Name: "faulty", Alone: true, Wrap: func(next net.Conn, c mts.Connection) (net.Conn, error) {
				if c.Peer == "c" {
					return next, nil
				}
				tries <- struct{}{}
				return fault(next, closed)
			}}})
			c.connect(b)
			a.want(b, 3*time.Second)
			if w.warnings("b", cause) != 1 || len(tries) > 70 || strings.HasSuffix(cause, "Read") && len(closed) != len(tries) {
				w.Errorf("%s: %d tries, %d closed, and:\n%s", cause, len(tries), len(closed), &w.log)
			}
			c.send(&mts.Channel{From: "x", To: "y"}, 1, 1)
			<-b.arrived
		})
	}
}

// batchSizes passes on the length of each record that is written.
type batchSizes struct {
	net.Conn
	largest *int
}

func (c batchSizes) Write(p []byte) (int, error) {
	for rest := p; len(rest) > 0; {
		size := int(rest[1])<<16 | int(rest[2])<<8 | int(rest[3])
		*c.largest, rest = max(*c.largest, size), rest[wire.PrefixSize+size:]
	}
	return c.Conn.Write(p)
}

func TestFrameBoundsBatchesAndChunksAndEveryByteIsCounted(t *testing.T) {
	inWorld(t, func(w *world) {
		a, b := open(w.T, w.env("a"), func(c *Config) { c.Frame = 2000 }), w.open("b")
		var largest int
		a.SetStreams([]*mts.Stream{{Name: "sizes", Alone: true, Wrap: func(next net.Conn, _ mts.Connection) (net.Conn, error) {
			return batchSizes{next, &largest}, nil
		}}})
		a.connect(b)
		ch := &mts.Channel{From: "x", To: "y"}
		for seq := range uint64(90) {
			a.send(ch, seq+1, make([]byte, 100))
		}
		a.send(ch, 91, make([]byte, 2*wire.Large))
		synctest.Wait()
		ab, ba := a.peer("b").Report(), b.peer("a").Report()
		if len(b.arrived) != 91 || largest < 2000 || largest > 2200 {
			w.Errorf("%d messages arrived, in batches of up to %d bytes", len(b.arrived), largest)
		}
		if ab.Written < 2*wire.Large || ab.Written != ba.Read || ab.Read != ba.Written {
			w.Errorf("the ends report %+v and %+v", ab, ba)
		}
	})
}
