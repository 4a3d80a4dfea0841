package database

import (
	"bytes"
	"errors"
	"io"
	"log/slog"
	"net"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"go.uber.org/goleak"

	"github.com/rove-agents/rove/internal/sqldb"
	"github.com/rove-agents/rove/internal/sqlqueue"
)

func TestMain(m *testing.M) { goleak.VerifyTestMain(m) }

// idlePump runs only the rounds that a test asks for.
func idlePump(t *testing.T, file string) *pump {
	p := &pump{exchange: newExchange(sqldb.Source{File: file, Society: "shop"}, slog.New(slog.DiscardHandler))}
	close(p.tried)
	t.Cleanup(p.leave)
	turn(t, p)
	return p
}

// turn runs rounds until there is nothing to do.
func turn(t *testing.T, pumps ...*pump) {
	t.Helper()
	for _, p := range pumps {
		for busy := true; busy; {
			var err error
			busy, err = p.round(t.Context())
			check(t, err)
		}
	}
}

func call(t *testing.T, from, to *pump) (net.Conn, error) {
	from.moved("b", to.self)
	return from.dial(t.Context(), "b", to.self.String())
}

// connected returns two pumps and a connection between them.
func connected(t *testing.T) (a, b *pump, near, far net.Conn) {
	file := filepath.Join(t.TempDir(), "society.db")
	a, b = idlePump(t, file), idlePump(t, file)
	near, err := call(t, a, b)
	check(t, err)
	say(t, near, "hello")
	turn(t, a, b)
	far, err = b.Accept()
	check(t, err)
	hear(t, far, "hello")
	return a, b, near, far
}

func say(t *testing.T, c net.Conn, text string) {
	t.Helper()
	_, err := io.WriteString(c, text)
	check(t, err)
}

func hear(t *testing.T, c net.Conn, want string) {
	t.Helper()
	check(t, c.SetReadDeadline(time.Now().Add(time.Minute)))
	got := make([]byte, len(want))
	if _, err := io.ReadFull(c, got); err != nil || string(got) != want {
		t.Fatalf("read %.40q and %v, want %.40q", got, err, want)
	}
}

func ends(t *testing.T, c net.Conn, want error) {
	t.Helper()
	check(t, c.SetReadDeadline(time.Now().Add(time.Minute)))
	if n, err := c.Read(make([]byte, 1)); n != 0 || !errors.Is(err, want) {
		t.Fatalf("read %d bytes and %v, want %v", n, err, want)
	}
}

func rows(t *testing.T, p *pump, prefix string) (n int64) {
	t.Helper()
	depths, err := p.queues.Depths(t.Context(), prefix)
	check(t, err)
	for _, d := range depths {
		n += d.Messages
	}
	return n
}

// age makes all rows older.
func age(t *testing.T, p *pump, d time.Duration) {
	t.Helper()
	_, err := p.db.Exec(t.Context(), `UPDATE rove_messages SET created = created - $1,
		due = iif(due, due - $1, 0), expires = iif(expires, expires - $1, 0)`, d.Milliseconds())
	check(t, err)
}

func check(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func TestWhatWasStoredArrivesAfterItsSenderHasClosed(t *testing.T) {
	a, b, near, far := connected(t)
	say(t, near, "stored")
	check(t, near.Close())
	turn(t, a, b)
	hear(t, far, "stored")
	ends(t, far, io.EOF)
	if n := rows(t, a, queuePrefix); n != 2 || len(a.conns)+len(b.conns) != 0 {
		t.Errorf("%d rows and %d connections are left, want only the two signs", n, len(a.conns)+len(b.conns))
	}
}

func TestAReceiverThatDoesNotReadBoundsTheRows(t *testing.T) {
	for size, limit := range map[int]int{1: 1024, maxData: 16} {
		synctest.Test(t, func(t *testing.T) {
			near, far := newConn(mailbox{}, connKey{}, opens, func() {}), newConn(mailbox{}, connKey{}, 0, func() {})
			carry := func(from, to *conn) bool {
				s, ok := from.take()
				if ok {
					to.give(s)
				}
				return ok
			}
			block, stored := strings.Repeat("x", size), 0
			for say(t, near, block); stored <= limit && carry(near, far); say(t, near, block) {
				stored++
			}
			if stored != limit {
				t.Fatalf("%d rows of %d bytes are on their way, want %d", stored, size, limit)
			}
			check(t, near.SetWriteDeadline(time.Now().Add(time.Second)))
			if n, err := near.Write(make([]byte, maxData)); n != maxData-size || !errors.Is(err, os.ErrDeadlineExceeded) {
				t.Fatalf("a write past the window took %d bytes, with error %v", n, err)
			}
			hear(t, far, strings.Repeat(block, stored))
			if !carry(far, near) || !carry(near, far) {
				t.Error("reading made no room")
			}
		})
	}
}

func TestRowsStoredTwiceAreReadOnce(t *testing.T) {
	a, b, near, far := connected(t)
	say(t, near, "once")
	a.gather()
	check(t, a.db.Write(t.Context(), a.put)) // a commit whose answer was lost
	say(t, near, " only")
	turn(t, a, b)
	hear(t, far, "once only")
}

func TestOldDataIsNeverRead(t *testing.T) {
	long := time.Now().Add(-maxAge - time.Second)
	t.Run("at the sender", func(t *testing.T) {
		a, b, near, far := connected(t)
		say(t, near, "old")
		near.(*conn).outSince = long
		turn(t, a, b)
		ends(t, far, io.EOF)
	})
	t.Run("in the database", func(t *testing.T) {
		a, b, near, far := connected(t)
		say(t, near, "old")
		turn(t, a)
		age(t, a, maxAge)
		say(t, near, "new")
		turn(t, a, b, a)
		ends(t, far, errGap)
		ends(t, near, io.EOF)
	})
	t.Run("at the receiver", func(t *testing.T) {
		a, b, near, far := connected(t)
		say(t, near, "old")
		turn(t, a, b)
		far.(*conn).in[0].expires = long
		ends(t, far, errStale)
	})
}

func TestTheRowsOfADeadLinkAreDeleted(t *testing.T) {
	a, b, near, _ := connected(t)
	say(t, near, "unread")
	turn(t, a)
	age(t, a, abandoned+time.Second)
	check(t, a.tidy(t.Context()))
	if all, own := rows(t, a, queuePrefix), rows(t, a, a.self.sign()); all != 1 || own != 1 {
		t.Errorf("%d rows are left, of which %d are the living link's sign", all, own)
	}
	a.moved("b", newMailbox())
	ends(t, near, errMoved)
	if _, err := call(t, a, b); err == nil {
		t.Error("a dead link was dialled")
	}
}

func TestNodesWithDifferentDatabasesSaySo(t *testing.T) {
	_, err := call(t, idlePump(t, filepath.Join(t.TempDir(), "a.db")), idlePump(t, filepath.Join(t.TempDir(), "b.db")))
	if err == nil || !strings.Contains(err.Error(), "different databases") {
		t.Errorf("the error is %v", err)
	}
}

func TestNewerFormatsAreRefused(t *testing.T) {
	if _, err := parseAddress("2-anything"); err == nil || !strings.Contains(err.Error(), "upgrade") {
		t.Errorf("the address's error is %v", err)
	}
	if err := new(exchange).deliver(sqlqueue.Message{Body: []byte{2}}, time.Now()); err == nil || !strings.Contains(err.Error(), "version 2") {
		t.Errorf("the row's error is %v", err)
	}
}

func FuzzWhatParsesIsWrittenTheSame(f *testing.F) {
	f.Add((&segment{flags: opens, conn: 1, offset: 2, read: 3, data: []byte("data")}).encode())
	f.Add([]byte(mailbox{1}.String()))
	f.Fuzz(func(t *testing.T, input []byte) {
		if s, err := decodeSegment(input); err == nil && !bytes.Equal(s.encode(), input) {
			t.Errorf("it became %x", s.encode())
		}
		if m, err := parseAddress(string(input)); err == nil && m.String() != string(input) {
			t.Errorf("it became %s", m)
		}
	})
}
