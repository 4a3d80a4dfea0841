package admin

import (
	"errors"
	"io"
	"net/http"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"github.com/rove-agents/rove/internal/fault"
)

func TestTheRateHasABurstOfOneSecond(t *testing.T) {
	m, now := meter{Limits: Limits{Rate: 10}.withDefaults()}, time.Now()
	for _, step := range []struct {
		after time.Duration
		want  int
	}{{0, 10}, {250 * time.Millisecond, 2}, {time.Hour, 10}} {
		got := 0
		for now = now.Add(step.after); m.enter(now) == nil; {
			got++
		}
		if got != step.want {
			t.Errorf("after %v it let %d in, not %d", step.after, got, step.want)
		}
	}
}

func TestBodiesAreBoundedAsTheyCome(t *testing.T) {
	for want, others := range map[fault.Class]int64{fault.TooBig: 0, fault.Full: maxBodies} {
		m := &meter{bodies: others}
		body := &meteredBody{Reader: strings.NewReader(strings.Repeat("x", 5000)), meter: m, limit: 4096}
		_, err := io.ReadAll(body)
		if m.leave(body); !errors.Is(err, want) || m.bodies != others {
			t.Errorf("got %v and left %d bytes, want %v", err, m.bodies-others, want)
		}
	}
}

func TestKeysAreBoundedInCountBytesAndTime(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		table := keyTable{limit: 3}
		use := func(key byte, size int, wantFirst bool, want error) {
			t.Helper()
			m, first, err := table.claim(digest{key}, digest{})
			if first {
				table.settle(m, written{http.StatusOK, make([]byte, size)})
			} else if err == nil {
				_, err = table.await(t.Context(), m)
			}
			if first != wantFirst || !errors.Is(err, want) {
				t.Fatalf("key %d: first is %v, with %v", key, first, err)
			}
		}
		use(1, 100, true, nil)
		use(2, 1, true, nil)
		table.bytes += maxAnswers - 150 // as if for others
		use(3, 100, true, nil)
		use(1, 0, false, errAnswerGone)
		use(2, 0, false, nil)
		use(3, 0, false, nil)
		table.bytes -= maxAnswers - 150
		use(4, 1, false, fault.Full)
		time.Sleep(leastKeyTime)
		use(4, 1, true, nil)
		use(2, 0, false, nil)
		time.Sleep(keyTime)
		if use(3, 1, true, nil); len(table.all) != 1 || table.bytes != 0 {
			t.Errorf("it still has %d keys and %d bytes", len(table.all), table.bytes)
		}
	})
}
