package memnet_test

import (
	"bytes"
	"context"
	"errors"
	"io"
	"math/rand/v2"
	"net"
	"os"
	"syscall"
	"testing"
	"testing/synctest"
	"time"

	"go.uber.org/goleak"

	"github.com/rove-agents/rove/internal/memnet"
	"github.com/rove-agents/rove/internal/netx"
)

var _ netx.Network = (*memnet.Host)(nil)

func TestMain(m *testing.M) { goleak.VerifyTestMain(m) }

const server = "127.0.0.1:80"

func must[T any](v T, err error) T {
	if err != nil {
		panic(err)
	}
	return v
}

// withStream runs a test on a stream from host a to a listener of host b.
func withStream(t *testing.T, test func(t *testing.T, n *memnet.Net, a, b net.Conn)) {
	synctest.Test(t, func(t *testing.T) {
		n := memnet.New(1)
		l := must(n.Host("b").Listen(server))
		a := must(n.Host("a").Dial(t.Context(), server))
		test(t, n, a, must(l.Accept()))
	})
}

// expectRead reads for up to a minute, and checks what came and how it ended.
func expectRead(t *testing.T, c net.Conn, want string, end error) {
	t.Helper()
	_ = c.SetReadDeadline(time.Now().Add(time.Minute))
	if got, err := io.ReadAll(c); string(got) != want || !errors.Is(err, end) {
		t.Errorf("read %q and then %v, want %q and then %v", got, err, want, end)
	}
}

func expectError(t *testing.T, want error) func(any, error) {
	return func(_ any, err error) {
		t.Helper()
		if !errors.Is(err, want) {
			t.Errorf("got error %v, want %v", err, want)
		}
	}
}

func TestJitterDelaysAStreamButKeepsItsOrder(t *testing.T) {
	withStream(t, func(t *testing.T, n *memnet.Net, a, b net.Conn) {
		n.SetLink("b", "a", memnet.Faults{Delay: time.Second, Jitter: time.Second, Duplicate: 1})
		want := make([]byte, 1<<20)
		must(rand.NewChaCha8([32]byte{}).Read(want))
		go func() {
			must(io.CopyBuffer(a, io.LimitReader(bytes.NewReader(want), 1<<20), make([]byte, 1000)))
			_ = a.Close()
		}()
		began := time.Now()
		if got := must(io.ReadAll(b)); !bytes.Equal(got, want) {
			t.Errorf("read %d other bytes", len(got))
		}
		if took := time.Since(began); took < 4*time.Second {
			t.Errorf("four windows took only %v", took)
		}
	})
}

func TestAWriterWaitsForItsReaderUntilTheDeadline(t *testing.T) {
	withStream(t, func(t *testing.T, _ *memnet.Net, a, b net.Conn) {
		time.AfterFunc(time.Hour, func() { _ = a.SetDeadline(time.Now()) })
		written, err := a.Write(make([]byte, 1<<20))
		if timeout, ok := errors.AsType[net.Error](err); written != 256<<10 || !ok || !timeout.Timeout() {
			t.Errorf("wrote %d bytes, then %v", written, err)
		}
		_ = a.SetDeadline(time.Time{})
		time.AfterFunc(time.Hour, func() { _ = b.Close() })
		expectError(t, syscall.EPIPE)(a.Write([]byte("more")))
	})
}

func TestAPartitionStallsStreamsAndDials(t *testing.T) {
	withStream(t, func(t *testing.T, n *memnet.Net, a, b net.Conn) {
		must(a.Write([]byte("arrived ")))
		n.SetLink("a", "b", memnet.Faults{Delay: time.Second})
		must(a.Write([]byte("in flight ")))
		n.Partition([]string{"a"}, []string{"b"})
		must(a.Write([]byte("late")))
		_ = a.Close()
		expectRead(t, b, "arrived ", os.ErrDeadlineExceeded)
		must(b.Write([]byte("the close has not been heard of")))

		ctx, cancel := context.WithTimeout(t.Context(), time.Second)
		defer cancel()
		expectError(t, context.DeadlineExceeded)(n.Host("a").Dial(ctx, server))
		expectError(t, os.ErrDeadlineExceeded)(n.Host("a").Dial(t.Context(), server))
		must(n.Host("c").Dial(t.Context(), server))

		time.AfterFunc(5*time.Second, n.Heal)
		must(n.Host("a").Dial(t.Context(), server))
		expectRead(t, b, "in flight late", nil)
	})
}

func TestResetLosesWhatIsUnread(t *testing.T) {
	withStream(t, func(t *testing.T, n *memnet.Net, a, b net.Conn) {
		other := must(n.Host("c").Dial(t.Context(), server))
		must(a.Write([]byte("lost")))
		n.Reset("b", "a")
		expectRead(t, b, "", syscall.ECONNRESET)
		expectError(t, syscall.ECONNRESET)(a.Write([]byte("x")))
		must(other.Write([]byte("spared")))
	})
}

func TestLossCutsStreamsInProportion(t *testing.T) {
	withStream(t, func(t *testing.T, n *memnet.Net, a, _ net.Conn) {
		n.SetLink("a", "b", memnet.Faults{Loss: 0.2})
		cuts := 0
		for range 10_000 {
			if _, err := a.Write([]byte{1}); err != nil {
				cuts++
				a = must(n.Host("a").Dial(t.Context(), server))
			}
		}
		if cuts < 150 || cuts > 250 {
			t.Errorf("%d cuts, want about 200", cuts)
		}
	})
}

func TestKillEndsALife(t *testing.T) {
	withStream(t, func(t *testing.T, n *memnet.Net, a, b net.Conn) {
		old := n.Host("b")
		socket := must(old.ListenPacket(server))
		must(b.Write([]byte("arrived")))
		n.SetLink("a", "b", memnet.Faults{Delay: time.Second})
		must(b.Write([]byte("in flight")))
		n.Partition([]string{"a"}, []string{"b"})
		n.Kill("b")
		expectRead(t, a, "arrived", os.ErrDeadlineExceeded)
		n.Heal()
		expectRead(t, a, "", syscall.ECONNRESET)

		expectError(t, net.ErrClosed)(b.Write([]byte("x")))
		expectError(t, net.ErrClosed)(socket.WriteTo(nil, socket.LocalAddr()))
		expectError(t, syscall.ENETDOWN)(old.Listen(server))
		expectError(t, syscall.ENETDOWN)(old.Dial(t.Context(), server))
		expectError(t, syscall.ECONNREFUSED)(n.Host("a").Dial(t.Context(), server))

		must(n.Host("b").Listen(server))
		must(n.Host("b").ListenPacket(server))
		_ = socket.Close() // must not free the new life's port
		expectError(t, syscall.EADDRINUSE)(n.Host("c").ListenPacket(server))
		expectError(t, syscall.EADDRINUSE)(n.Host("c").Listen(server))
	})
}

func TestClosingAListenerResetsItsBacklog(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		n := memnet.New(1)
		l := must(n.Host("b").Listen("localhost:0"))
		a := must(n.Host("a").Dial(t.Context(), l.Addr().String()))
		_ = l.Close()
		expectRead(t, a, "", syscall.ECONNRESET)
		expectError(t, net.ErrClosed)(l.Accept())
	})
}
