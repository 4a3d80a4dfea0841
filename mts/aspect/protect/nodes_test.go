package protect_test

import (
	"fmt"
	"net"
	"slices"
	"strings"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"

	"github.com/rove-agents/rove/agent"
	"github.com/rove-agents/rove/mts"
	"github.com/rove-agents/rove/mts/aspect/protect"
	"github.com/rove-agents/rove/node"
	"github.com/rove-agents/rove/node/nodetest"
	"github.com/rove-agents/rove/society"
)

const secret = "secret: a-secret-for-these-tests\n"

// pair is two nodes, a and b, with a probe each.
type pair struct {
	*nodetest.Society
	t           *testing.T
	left, right *nodetest.Probe
	sent, seen  int
}

// start takes the top of the file, and each node's attributes.
func start(t *testing.T, head, a, b string, options ...node.Option) *pair {
	t.Helper()
	s := nodetest.FromFile(t, fmt.Sprintf("society: test\n%snodes:\n- {name: a, %s}\n- {name: b, %s}\n", head, a, b), options...)
	return &pair{Society: s, t: t, left: s.Probe("a", "left"), right: s.Probe("b", "right")}
}

func over(link string, aspects ...string) string {
	entries := make([]string, len(aspects))
	for i, a := range aspects {
		entries[i] = "{type: " + a + "}"
	}
	return fmt.Sprintf("links: [{type: %s}], aspects: [%s]", link, strings.Join(entries, ", "))
}

func message(number int) string {
	if number%100 == 99 {
		return strings.Repeat(fmt.Sprint("large ", number), 30_000)
	}
	return strings.Repeat(fmt.Sprint("small ", number), 10)
}

// send sends so many messages each way, and expect waits for all so far.
func (p *pair) send(n int) {
	for probe, to := range map[*nodetest.Probe]string{p.left: "right", p.right: "left"} {
		probe.Do(func(ctx *agent.Context) (err error) {
			for i := 0; i < n && err == nil; i++ {
				err = ctx.Send(to, message(p.sent+i))
			}
			return err
		})
	}
	p.sent += n
}

func (p *pair) expect() {
	p.t.Helper()
	for ; p.seen < p.sent; p.seen++ {
		p.left.Expect(message(p.seen))
		p.right.Expect(message(p.seen))
	}
}

func (p *pair) exchange(n int) { p.t.Helper(); p.send(n); p.expect() }

func (p *pair) edit(on string, op society.Op, aspect, body string) error {
	_, err := p.Node(on).Configuration(on).Edit(p.t.Context(), society.Edit{Op: op, Type: "aspect", Name: aspect, Body: []byte(body)})
	return err
}

func (p *pair) mustEdit(on string, op society.Op, aspect, body string) {
	p.t.Helper()
	if err := p.edit(on, op, aspect, body); err != nil {
		p.t.Fatal(err)
	}
}

// awaitWay waits until a's way to b is as wanted.
func (p *pair) awaitWay(good func(mts.Way) bool) {
	p.t.Helper()
	p.Await(func() error {
		ways := p.Node("a").Ways()
		if !slices.ContainsFunc(ways, func(w mts.Way) bool { return w.Node == "b" && w.Link != "loopback" && good(w) }) {
			return fmt.Errorf("the ways are %+v", ways)
		}
		return nil
	})
}

func (p *pair) awaitStreams(names ...string) {
	p.t.Helper()
	p.awaitWay(func(w mts.Way) bool {
		agreed := slices.DeleteFunc(slices.Clone(w.Streams), func(s string) bool { return s == "socket-control" })
		return w.Cost != mts.Unusable && slices.Equal(slices.Sorted(slices.Values(agreed)), names)
	})
}

func report[R any](p *pair, on, aspect string) R {
	p.t.Helper()
	status, err := p.Node(on).Status(p.t.Context())
	if err != nil {
		p.t.Fatal(err)
	}
	return status.Aspects[aspect].(R)
}

// meddler is a stream that stands for a bad network.
type meddler struct {
	net.Conn
	write func(p []byte) []byte
}

func (m meddler) Write(p []byte) (int, error) {
	_, err := m.Conn.Write(m.write(p))
	return len(p), err
}

func meddling(write func(p []byte) []byte) node.Option {
	return node.WithAspectTypes(mts.NewPlugin("meddle", func(struct{}, mts.Env) (mts.Aspect, error) {
		return mts.Aspect{Stream: &mts.Stream{Name: "meddle", Wrap: func(next net.Conn, _ mts.Connection) (net.Conn, error) {
			return meddler{next, write}, nil
		}}}, nil
	}))
}

func TestADamagedBlockIsRefusedAndSentAgain(t *testing.T) {
	for _, aspect := range []string{"checksum", "protection", "signing"} {
		synctest.Test(t, func(t *testing.T) {
			var at atomic.Pointer[int]
			flip := meddling(func(p []byte) []byte {
				if len(p) < 120 { // a heartbeat, or an acknowledgement
					return p
				}
				if i := at.Swap(nil); i != nil {
					p = slices.Clone(p)
					p[(len(p)+*i)%len(p)] ^= 1
				}
				return p
			})
			p := start(t, secret, over("tcp", "meddle", aspect), over("tcp", "meddle", aspect), flip)
			for n, place := range []int{0, 1, 3, 7, 20, -1} { // the version, the size, its check, the body, the trailer
				p.settle()
				at.Store(&place)
				p.exchange(20)
				p.settle()
				a, b := report[protect.Report](p, "a", aspect), report[protect.Report](p, "b", aspect)
				if a.Refused+b.Refused != uint64(n+1) || a.LastRefusal+b.LastRefusal == "" {
					t.Fatalf("%s, after damage at %d, has %+v and %+v", aspect, place, a, b)
				}
			}
			p.right.ExpectNothing(3 * time.Second)
			p.left.ExpectNothing(0)
		})
	}
}

func TestCompressionShrinksWhatCrosses(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		p := start(t, "", over("tcp", "compression"), over("tcp", "compression, level: 2"))
		p.exchange(100)
		r := report[protect.CompressionReport](p, "a", "compression")
		if r.Ratio < 10 || r.Written.Bytes < 240_000 || r.Read.Bytes < 240_000 {
			t.Errorf("%+v", r)
		}
		p.awaitWay(func(w mts.Way) bool { return w.Written > 0 && w.Written < r.Written.Bytes/5 })
	})
}

func TestNodesUseWhatBothHave(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		p := start(t, secret,
			over("tcp", "checksum", "socket-control", "protection", "signing, required: false"),
			over("tcp", "compression", "protection", "checksum"))
		p.exchange(5)
		p.awaitStreams("checksum", "protection")
	})
}

func TestAPeerWithoutARequiredAspectIsRefusedUntilItHasIt(t *testing.T) {
	for aspect, settings := range map[string]string{"signing": "", "protection": "", "checksum": ", required: true"} {
		synctest.Test(t, func(t *testing.T) {
			p := start(t, secret, over("tcp"), over("tcp"))
			p.mustEdit("b", society.Add, "", "{type: "+aspect+settings+"}")
			time.Sleep(16 * time.Second) // until it is required
			p.send(3)
			p.awaitWay(func(w mts.Way) bool { return w.Cost == mts.Unusable && strings.Contains(w.Problem, aspect) })
			p.right.ExpectNothing(3 * time.Second)
			p.left.ExpectNothing(0)
			p.mustEdit("a", society.Add, "", "{type: "+aspect+"}")
			p.expect()
		})
	}
}

func TestAllFiveComeAndGoUnderTraffic(t *testing.T) {
	aspects := []string{"socket-control", "checksum", "protection", "signing", "compression"}
	for _, link := range []string{"tcp", "tls"} {
		synctest.Test(t, func(t *testing.T) {
			p := start(t, secret, over(link), over(link))
			p.SetLink("a", "b", nodetest.Link{Delay: time.Millisecond})
			each := func(op society.Op, body string) {
				for _, aspect := range aspects {
					for _, on := range []string{"a", "b"} {
						p.send(10)
						time.Sleep(time.Millisecond / 2) // so that they are in transit
						if aspect == "socket-control" {
							p.mustEdit(on, op, aspect, "{}")
						} else {
							p.mustEdit(on, op, aspect, body)
						}
						p.expect()
					}
				}
			}
			each(society.Add, "{required: false}")
			each(society.Replace, "{required: true}")
			p.exchange(100)
			p.awaitStreams("checksum", "compression", "protection", "signing")
			if r := report[protect.Report](p, "b", "signing"); r.Read.Blocks == 0 || r.Refused != 0 {
				t.Errorf("over %s, signing has %+v", link, r)
			}
			each(society.Replace, "{required: false}")
			each(society.Remove, "")
			p.awaitStreams()
			p.right.ExpectNothing(3 * time.Second)
		})
	}
}

func TestNodesMayPreferDifferentSecrets(t *testing.T) {
	const old, next = "the-secret-that-is-going", "the-secret-that-is-coming"
	synctest.Test(t, func(t *testing.T) {
		both := over("tcp", "protection", "signing")
		p := start(t, "", both, both, node.WithSecret(old+","+next))
		p.Shutdown("b")
		p.Restart("b", node.WithSecret(next+","+old))
		p.AwaitAgent("right", "b")
		p.exchange(5)
		p.awaitStreams("protection", "signing")
	})
}

func TestBadSettingsAreRefused(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		p := start(t, "", over("tcp"), over("tcp"))
		for body, want := range map[string]string{
			"{type: signing}":                     "secret",
			"{type: protection}":                  "secret",
			"{type: compression, level: 5}":       "level is 5; write a number from 1",
			"{type: socket-control, read: 500ms}": "read is 500ms; write at least 2s",
			"{type: socket-control, idle: -1s}":   "idle is -1s",
		} {
			if err := p.edit("a", society.Add, "", body); err == nil || !strings.Contains(err.Error(), want) {
				t.Errorf("%s gives %v, want %q", body, err, want)
			}
		}
	})
}
