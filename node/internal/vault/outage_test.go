package vault

import (
	"fmt"
	"net"
	"net/url"
	"strings"
	"sync"
	"sync/atomic"
	"testing"

	"github.com/rove-agents/rove/internal/sqldb"
	"github.com/rove-agents/rove/internal/sqldb/pgtest"
)

func TestFullDisk(t *testing.T) {
	v := open(t, NewSQL(sqliteSource(t)))
	v.claim(a, seeds(2)...)
	v.tamper(`PRAGMA max_page_count = 30`)
	writes := []Write{{Incarnation: 1, Epoch: 1, Number: 1}, {Incarnation: 2, Epoch: 1, Number: 1, Data: filled(1<<20, 'x'), Append: true}}
	if _, err := v.Commit(writes); !strings.Contains(fmt.Sprint(err), "full") {
		t.Fatalf("the error is %v", err)
	}
	same(t, "commits", v.find("agent-1").Commits+v.find("agent-2").Commits, 0)
	v.tamper(`PRAGMA max_page_count = 1000000`)
	v.store(writes...)
	same(t, "changes", len(v.take(a, 2, 0).Changes), 1)
}

func TestServerRestartsMidWork(t *testing.T) {
	server := pgtest.Own(t)
	source := sqldb.Source{URL: server.URL(t), Society: "shop"}
	v := open(t, NewSQL(source))
	v.claim(a, seeds(1)...)
	w := Write{Incarnation: 1, Epoch: 1, Number: 1, Append: true}
	for _, end := range []func() error{server.Stop, server.Kill} {
		ended := make(chan error)
		go func() { ended <- end() }()
		for ; ; w.Number++ {
			if _, err := v.Commit([]Write{w}); err != nil {
				break
			}
		}
		check(t, <-ended)
		late := NewSQL(source)
		if _, err := late.Open(); err == nil {
			t.Error("Open works without a server")
		}
		check(t, server.Start())
		open(t, late)
		v.store(w)
		w.Number++
	}
	same(t, "changes", len(v.take(a, 1, 0).Changes), int(w.Number-1))
}

// A proxy stands between a vault and PostgreSQL.
type proxy struct {
	trips    atomic.Int64 // how often a client has spoken after the server
	answered atomic.Bool
	cut      atomic.Bool // the next answer, and its connection
}

func startProxy(t *testing.T, source *sqldb.Source) *proxy {
	u, err := url.Parse(source.URL)
	check(t, err)
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	check(t, err)
	p, target := new(proxy), u.Host
	u.Host = listener.Addr().String()
	source.URL = u.String()
	var wg sync.WaitGroup
	t.Cleanup(func() {
		_ = listener.Close()
		wg.Wait()
	})
	wg.Go(func() {
		for {
			client, err := listener.Accept()
			if err != nil {
				return
			}
			server, err := net.Dial("tcp", target)
			if err != nil {
				t.Error(err, client.Close())
				return
			}
			wg.Go(func() {
				relay(client, server, func() bool {
					if p.answered.Swap(false) {
						p.trips.Add(1)
					}
					return true
				})
			})
			wg.Go(func() {
				relay(server, client, func() bool {
					p.answered.Store(true)
					return !p.cut.Swap(false)
				})
			})
		}
	})
	return p
}

func relay(from, to net.Conn, pass func() bool) {
	buffer := make([]byte, 64<<10)
	for {
		n, err := from.Read(buffer)
		if err != nil || !pass() {
			break
		}
		_, _ = to.Write(buffer[:n])
	}
	_, _ = from.Close(), to.Close()
}

func TestAnswerIsCut(t *testing.T) {
	source := postgresSource(t)
	witness := open(t, NewSQL(source))
	p := startProxy(t, &source)
	v := open(t, NewSQL(source))
	v.claim(a, seeds(1)...)
	w := Write{Incarnation: 1, Epoch: 1, Number: 1, Append: true}
	v.store(w) // prepares the statement
	w.Number++
	p.cut.Store(true)
	if _, err := v.Commit([]Write{w}); err == nil {
		t.Fatal("a commit without an answer succeeded")
	}
	same(t, "commits", witness.find("agent-1").Commits, 2)
	v.store(w)
	same(t, "changes", len(v.take(a, 1, 0).Changes), 2)
}

func TestRoundTrips(t *testing.T) {
	source := postgresSource(t)
	p := startProxy(t, &source)
	v := open(t, NewSQL(source))
	trips := func(what string, want int64, f func()) {
		f() // prepares the statements
		before := p.trips.Load()
		f()
		same(t, "round trips of "+what, p.trips.Load()-before, want)
	}
	trips("a claim", 3, func() { v.claim(a, seeds(1000)...) })
	writes := make([]Write, 1000)
	for i := range writes {
		writes[i] = Write{Incarnation: uint64(i + 1), Epoch: 2, State: text("s")}
	}
	for _, batch := range [][]Write{writes[:1], writes} {
		trips(fmt.Sprint("a commit of ", len(batch)), 1, func() {
			for i := range batch {
				batch[i].Number++
			}
			v.store(batch...)
		})
	}
}
