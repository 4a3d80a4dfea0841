package rpc

import (
	"bytes"
	"context"
	"errors"
	"io"
	"math/rand/v2"
	"net"
	"os"
	"slices"
	"sync"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"
)

type clientFunc func(ctx context.Context, request []byte) ([]byte, error)

func (f clientFunc) Exchange(ctx context.Context, request []byte) ([]byte, error) {
	return f(ctx, request)
}
func (clientFunc) Close() error { return nil }

// carrier is what becomes of a request on its way to a handler.
type carrier func(ctx context.Context, request []byte, answer Handler) ([]byte, error)

func perfect(ctx context.Context, request []byte, answer Handler) ([]byte, error) {
	return answer(ctx, Caller{}, request), ctx.Err()
}

func testEndpoint(t *testing.T, client Client) *endpoint {
	e := newEndpoint(Config{
		Serve:   func(ctx context.Context, _ Handler) { <-ctx.Done() },
		Connect: func(_, _ string) (Client, error) { return client, nil },
	})
	t.Cleanup(func() { _ = e.Close() })
	return e
}

// connect returns both ends of a session.
func connect(t *testing.T, carry carrier) (dialled, accepted net.Conn) {
	server := testEndpoint(t, nil)
	client := testEndpoint(t, clientFunc(func(ctx context.Context, request []byte) ([]byte, error) {
		return carry(ctx, request, server.answer)
	}))
	var group sync.WaitGroup
	group.Go(func() { accepted, _ = server.Accept() })
	dialled, err := client.dial(t.Context(), "b", "there")
	if err != nil {
		t.Fatal(err)
	}
	group.Wait()
	return dialled, accepted
}

func noise(seed byte, size int) []byte {
	data := make([]byte, size)
	_, _ = rand.NewChaCha8([32]byte{seed}).Read(data)
	return data
}

func TestBytesSurviveLostRepeatedAndLateRequests(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		var late sync.WaitGroup
		defer late.Wait()
		var calls atomic.Int64
		// One request fails too few times in a row to end the session.
		var failures sync.Map
		a, b := connect(t, func(ctx context.Context, request []byte, answer Handler) ([]byte, error) {
			if calls.Add(1) == 1 {
				return answer(ctx, Caller{}, request), nil
			}
			fails := func() bool {
				count, _ := failures.LoadOrStore(&request[0], new(atomic.Int64))
				return count.(*atomic.Int64).Add(1) < attempts
			}
			time.Sleep(rand.N(time.Millisecond))
			switch fate := rand.N(6); {
			case fate == 0 && fails():
				return nil, errors.New("the request was lost")
			case fate == 1:
				late.Go(func() { time.Sleep(rand.N(20 * time.Millisecond)); answer(ctx, Caller{}, request) })
			case fate == 2:
				answer(ctx, Caller{}, request)
			case fate == 3 && fails():
				answer(ctx, Caller{}, request)
				return nil, errors.New("the response was lost")
			}
			return perfect(ctx, request, answer)
		})
		var group sync.WaitGroup
		for i, ends := range [][2]net.Conn{{a, b}, {b, a}} {
			sent := noise(byte(i), 3<<20)
			group.Go(func() {
				for part := range slices.Chunk(sent, 50_000) {
					if _, err := ends[0].Write(part); err != nil {
						t.Error(err)
					}
					time.Sleep(rand.N(time.Millisecond))
				}
			})
			group.Go(func() {
				got := make([]byte, len(sent))
				if n, err := io.ReadFull(ends[1], got); err != nil || !bytes.Equal(got, sent) {
					t.Errorf("direction %d: other bytes came, %d of them: %v", i, n, err)
				}
			})
		}
		group.Wait()
	})
}

func bothWays(t *testing.T, test func(t *testing.T, from, to net.Conn)) {
	for _, name := range []string{"push", "pull"} {
		t.Run(name, func(t *testing.T) {
			synctest.Test(t, func(t *testing.T) {
				from, to := connect(t, perfect)
				if name == "pull" {
					from, to = to, from
				}
				test(t, from, to)
			})
		})
	}
}

func TestWhatWasWrittenBeforeCloseArrives(t *testing.T) {
	bothWays(t, func(t *testing.T, from, to net.Conn) {
		time.Sleep(3 * hold) // an idle session lasts
		sent := noise(0, window)
		_, _ = from.Write(sent)
		_ = from.Close()
		_, _ = to.Write([]byte("too late"))
		if got, err := io.ReadAll(to); err != nil || !bytes.Equal(got, sent) {
			t.Errorf("got %d of %d bytes: %v", len(got), len(sent), err)
		}
		if _, err := from.Read(make([]byte, 1)); !errors.Is(err, net.ErrClosed) {
			t.Errorf("a read after Close gave %v", err)
		}
	})
}

func TestAWriterWaitsForItsReader(t *testing.T) {
	bothWays(t, func(t *testing.T, from, to net.Conn) {
		sent := noise(0, 4*window)
		_ = from.SetWriteDeadline(time.Now().Add(3 * hold))
		n, err := from.Write(sent)
		if !errors.Is(err, os.ErrDeadlineExceeded) || n > 2*(window+maxData) {
			t.Fatalf("%d bytes were taken: %v", n, err)
		}
		got := make([]byte, n+1)
		_ = to.SetReadDeadline(time.Now().Add(time.Minute))
		if m, err := io.ReadFull(to, got); !errors.Is(err, os.ErrDeadlineExceeded) || !bytes.Equal(got[:m], sent[:n]) {
			t.Errorf("%d of %d bytes came: %v", m, n, err)
		}
	})
}

func TestASessionEndsSoonAfterItsProtocolFails(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		down := errors.New("down")
		var calls atomic.Int64
		a, _ := connect(t, func(ctx context.Context, request []byte, answer Handler) ([]byte, error) {
			if calls.Add(1) > 1 {
				return nil, down
			}
			return perfect(ctx, request, answer)
		})
		_ = a.SetDeadline(time.Now().Add(time.Second))
		if _, err := a.Read(make([]byte, 1)); !errors.Is(err, down) {
			t.Errorf("the read gave %v", err)
		}
	})
}
