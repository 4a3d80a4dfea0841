package vault

import (
	"bytes"
	"fmt"
	"path/filepath"
	"reflect"
	"sync"
	"sync/atomic"
	"testing"

	"go.uber.org/goleak"

	"github.com/rove-agents/rove/internal/clock"
	"github.com/rove-agents/rove/internal/sqldb"
	"github.com/rove-agents/rove/internal/sqldb/pgtest"
)

func TestMain(m *testing.M) { goleak.VerifyTestMain(m) }

var a, b, c = Owner{"a", 1}, Owner{"b", 1}, Owner{"c", 1<<63 + 1}

var commonDatabase struct {
	sync.Mutex
	url       string
	societies atomic.Int64
}

// postgresSource returns a new society in a database that all tests share.
func postgresSource(t testing.TB) sqldb.Source {
	commonDatabase.Lock()
	defer commonDatabase.Unlock()
	if commonDatabase.url == "" {
		commonDatabase.url = pgtest.URL(t)
	}
	return sqldb.Source{URL: commonDatabase.url, Society: fmt.Sprint("society", commonDatabase.societies.Add(1))}
}

func sqliteSource(t testing.TB) sqldb.Source {
	return sqldb.Source{File: filepath.Join(t.TempDir(), "society.db"), Society: "shop"}
}

// eachSource runs a test on a fresh database of each dialect.
func eachSource[T interface {
	testing.TB
	Run(string, func(T)) bool
}](t T, test func(T, sqldb.Source),
) {
	t.Run("sqlite", func(t T) { test(t, sqliteSource(t)) })
	t.Run("postgres", func(t T) { test(t, postgresSource(t)) })
}

// eachVault runs a test on every implementation. Its connections lead to one fresh database.
func eachVault(t *testing.T, test func(t *testing.T, connect func() Vault)) {
	t.Run("memory", func(t *testing.T) {
		m := NewMemory(clock.System{}, 7)
		test(t, func() Vault { return m.Connect() })
	})
	eachSource(t, func(t *testing.T, source sqldb.Source) { test(t, func() Vault { return NewSQL(source) }) })
}

// A probe is an open vault whose errors end the test.
type probe struct {
	Vault
	t testing.TB
}

func open(t testing.TB, v Vault) probe {
	t.Helper()
	t.Cleanup(func() { check(t, v.Close()) })
	_, err := v.Open()
	check(t, err)
	return probe{v, t}
}

func check(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func same[T any](t testing.TB, what string, got, want T) {
	t.Helper()
	if !reflect.DeepEqual(got, want) {
		t.Fatalf("%s:\n got %.1500s\nwant %.1500s", what, fmt.Sprintf("%+v", got), fmt.Sprintf("%+v", want))
	}
}

func (p probe) claim(by Owner, claims ...Claim) []Claimed {
	p.t.Helper()
	results, err := p.Claim(by, claims)
	check(p.t, err)
	return results
}

func (p probe) commit(writes ...Write) []bool {
	p.t.Helper()
	stored, err := p.Commit(writes)
	check(p.t, err)
	return stored
}

// store commits writes that must all be stored.
func (p probe) store(writes ...Write) {
	p.t.Helper()
	for i, stored := range p.commit(writes...) {
		if !stored {
			p.t.Fatalf("write %d to row %d is refused", writes[i].Number, writes[i].Incarnation)
		}
	}
}

func (p probe) survey(q Query) Survey {
	p.t.Helper()
	s, err := p.Survey(q)
	check(p.t, err)
	for i := range s.Owners {
		s.Owners[i].Silence = 0
	}
	return s
}

func (p probe) list(owner Owner) []Head {
	p.t.Helper()
	heads, err := p.List(owner)
	check(p.t, err)
	return heads
}

func (p probe) find(name string) *Row {
	p.t.Helper()
	r, err := p.Find(name)
	check(p.t, err)
	return r
}

// take claims a row at an epoch, which must succeed.
func (p probe) take(by Owner, incarnation, epoch uint64) Row {
	p.t.Helper()
	result := p.claim(by, Claim{Incarnation: incarnation, Epoch: epoch})[0]
	if !result.Granted {
		p.t.Fatalf("%v is refused %+v", by, result.Head)
	}
	return result.Row
}

// tamper runs a statement on the vault's database.
func (p probe) tamper(query string, args ...any) {
	p.t.Helper()
	check(p.t, p.sql().exec(query, args...))
}

func (p probe) count(query string) (n int) {
	p.t.Helper()
	check(p.t, p.sql().query(sqldb.Into(&n), query))
	return n
}

func (p probe) sql() *store { return p.Vault.(*sqlVault).open.Load() }

func seed(name string, incarnation uint64) Claim {
	return Claim{Name: name, Seed: &Row{Head: Head{Incarnation: incarnation, Kind: "kind", Epoch: 1}}}
}

// seeds are rows 1 to n.
func seeds(n int) []Claim {
	claims := make([]Claim, n)
	for i := range claims {
		claims[i] = seed(fmt.Sprint("agent-", i+1), uint64(i+1))
	}
	return claims
}

func text(s string) []byte { return []byte(s) }

func filled(n int, with byte) []byte { return bytes.Repeat([]byte{with}, n) }
