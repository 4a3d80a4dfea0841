package society_test

import (
	"errors"
	"strings"
	"testing"

	"github.com/rove-agents/rove/society"
)

type endpointSettings struct {
	Stopped *bool `json:"stopped,omitempty"`
	Workers int   `json:"workers,omitempty"`
}

func (s endpointSettings) Check() error {
	if s.Workers < 0 {
		return errors.New("workers: too few")
	}
	return nil
}

func withEndpoints(entries ...string) string {
	return strings.Replace(withAgents(entries...), "agents", "endpoints", 1)
}

func entries(st *society.Store) (all string) {
	for _, e := range st.Node().Endpoints {
		all += e.Name + string(e.Settings)
	}
	return all
}

func TestBadEndpointsAreRefusedAtTheirLine(t *testing.T) {
	_, err := society.Parse("s.yaml", []byte(withEndpoints(
		"{name: ordres}", "{name: orders, wrokers: 2}", "{name: orders}", "{name: mail, workers: -1, stopped: maybe}", "{workers: 1}",
	)), options())
	refused(t, err,
		`s.yaml:5: the program has no endpoint "ordres"; did you mean "orders"?`,
		`s.yaml:6: setting "wrokers" of endpoint "orders": no such field; did you mean "workers"?`,
		`s.yaml:7: the node already has the endpoint "orders", on line 6`,
		`s.yaml:8: stopped…maybe`,
		`s.yaml:8: endpoint "mail": workers: too few`,
		`s.yaml:9: the endpoint has no name`)
}

func TestAnEndpointNeedsNoEntry(t *testing.T) {
	for _, store := range []string{"file", "sql"} {
		t.Run(store, func(t *testing.T) {
			dir := t.TempDir()
			env := []string{"ROVE_STORE=" + store, "ROVE_DATA=" + dir}
			st, _ := start(t, dir, withEndpoints(), env...)
			change := func(op society.Op, body string) society.Result {
				t.Helper()
				result, err := st.Edit(t.Context(), society.Edit{Op: op, Type: society.TypeEndpoint, Name: "orders", Body: []byte(body)})
				check(t, err)
				return result
			}
			list, _, err := st.List(society.TypeEndpoint)
			check(t, err)
			equal(t, "the program's", list, []society.Object{
				{ID: "endpoint:mail", Type: society.TypeEndpoint, Name: "mail", Attributes: []byte(`{"name":"mail"}`)},
				{
					ID: "endpoint:orders", Type: society.TypeEndpoint, Name: "orders", Attributes: []byte(`{"name":"orders"}`),
					InForce: map[string]society.InForce{"workers": {Value: "4", Source: "the program"}},
				},
			})
			equal(t, "the version after removing no entry", change(society.Remove, "").Version, 1)
			change(society.Patch, "{stopped: yes, workers: null}")
			equal(t, "patched", entries(st), `orders{"stopped":true}`)

			st, merged := start(t, dir, withEndpoints("{name: orders, workers: 16}"), env...)
			equal(t, "with a file that resizes it", entries(st), `orders{"stopped":true,"workers":16}`)
			equal(t, "conflicts", merged.Conflicts, nil)
			equal(t, "in force", change(society.Patch, "{stopped: false}").Object.InForce, nil)
			change(society.Remove, "")
			equal(t, "removed", entries(st), "")
			_, err = st.Rollback(t.Context(), 2, society.Request{})
			check(t, err)
			equal(t, "rolled back", entries(st), `orders{"stopped":true}`)
		})
	}
}
