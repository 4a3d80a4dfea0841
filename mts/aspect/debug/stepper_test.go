package debug_test

import (
	"encoding/json"
	"errors"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"github.com/rove-agents/rove/agent"
	"github.com/rove-agents/rove/mts/aspect/debug"
	"github.com/rove-agents/rove/node"
	"github.com/rove-agents/rove/node/nodetest"
	"github.com/rove-agents/rove/society"
)

func (w *world) call(method, route, body string) *httptest.ResponseRecorder {
	synctest.Wait()
	answer := httptest.NewRecorder()
	w.Node("a").AspectRoutes("stepper").ServeHTTP(answer, httptest.NewRequestWithContext(w.t.Context(), method, "/"+route, strings.NewReader(body)))
	return answer
}

func (w *world) order(verb, body string) (state debug.StepperState) {
	w.t.Helper()
	must(w.t, json.Unmarshal(w.call(http.MethodPost, verb, body).Body.Bytes(), &state))
	return state
}

// wantHeld reads the report, which does nothing to bring itself up to date.
func (w *world) wantHeld(count int) {
	w.t.Helper()
	time.Sleep(3 * time.Second)
	if state := report[debug.StepperState](w, "stepper"); state.Held != count {
		w.t.Fatalf("want %d held: %+v", count, state)
	}
}

func TestStepperHoldsStepsAndReleases(t *testing.T) {
	simulate(t, "{type: stepper, hold: [bob]}", func(t *testing.T, w *world) {
		for i := range 5 {
			w.ann.Send("bob", i)
		}
		w.ann.Send("ann", "free")
		w.ann.Expect("free")
		w.bob.ExpectNothing(time.Minute)
		if text := w.call(http.MethodGet, "held?to=bob", "").Body.String(); !strings.Contains(text, `"held":5`) || !strings.Contains(text, `"body":4}`) {
			t.Errorf("it shows %s", text)
		}
		w.order("step", `{"to": "bob"}`)
		w.bob.Expect(0)
		if state := w.order("step", `{"to": "bob", "count": 2}`); state.Passed != 2 || state.Held != 2 {
			t.Errorf("after a step of two: %+v", state)
		}
		w.bob.Expect(1, 2)
		w.bob.ExpectNothing(time.Minute)

		w.order("hold", `{"all": true}`)
		must(t, w.Node("a").Send(t.Context(), "ann", "held"))
		w.order("release", `{"to": "bob"}`)
		must(t, w.Node("a").Send(t.Context(), "bob", 5))
		w.bob.Expect(3, 4, 5)
		w.ann.ExpectNothing(time.Minute)
		w.edit("a", "remove", "stepper")
		w.ann.Expect("held")
	})
}

func TestStepperRefusesBadOrders(t *testing.T) {
	simulate(t, "{type: stepper}", func(t *testing.T, w *world) {
		for _, c := range [][2]string{
			{"hold", ``}, {"hold", `{"to": "x", "all": true}`}, {"hold", `{"to": "@@b"}`}, {"hold", `{"too": "x"}`},
			{"step", `{"all": true, "count": -1}`}, {"release", `{"all": true, "count": 1}`},
		} {
			if answer := w.call(http.MethodPost, c[0], c[1]); answer.Code != http.StatusBadRequest {
				t.Errorf("%s %s: %d %s", c[0], c[1], answer.Code, answer.Body)
			}
		}
	})
}

func TestHeldMessagesSurviveMoves(t *testing.T) {
	simulate(t, "{type: stepper, hold: [bob]}", func(_ *testing.T, w *world) {
		for i := range 3 {
			w.ann.Send("bob", i)
		}
		w.order("hold", `{"all": true}`) // and yet the nodes' own mail for the moves passes
		w.Move("bob", "a")
		w.wantHeld(3)
		w.order("step", `{"all": true}`)
		w.bob.Expect(0)
		w.bob.ExpectNothing(time.Minute)
		w.Move("ann", "b")
		w.bob.Expect(1, 2)
		w.wantHeld(0)
		w.order("release", `{"all": true}`)
		w.bob.ExpectNothing(time.Minute)
	})
}

func TestStepperHoldsNoMoreThanTheChannels(t *testing.T) {
	simulate(t, "{type: stepper, hold: [bob]}", func(t *testing.T, w *world) {
		sent := 0
		w.ann.Do(func(ctx *agent.Context) error {
			for ; !errors.Is(ctx.Send("bob", sent), agent.ErrFull); sent++ {
				if sent > 1000 {
					return errors.New("the channel has no limit")
				}
			}
			return nil
		})
		w.wantHeld(sent)
		w.ann.Do(func(ctx *agent.Context) error { ctx.Withdraw("bob"); return nil })
		w.wantHeld(0)

		w.ann.Send("bob", "patient")
		w.ann.Send("bob", "hasty", agent.Timeout(time.Second))
		if u := nodetest.Expect[agent.Undeliverable](w.ann); !errors.Is(u.Err, agent.ErrExpired) {
			t.Error(u.Err)
		}
		w.wantHeld(1)
		w.order("release", `{"all": true}`)
		w.bob.Expect("patient")
		w.bob.ExpectNothing(time.Minute)
	}, node.WithLimits(society.Limits{Channel: 8 << 10}))
}
