package admin_test

import (
	"errors"
	"fmt"
	"net/http"
	"strings"
	"testing"

	"github.com/rove-agents/rove/agent"
	"github.com/rove-agents/rove/mts"
	"github.com/rove-agents/rove/node"
	"github.com/rove-agents/rove/node/admin"
	"github.com/rove-agents/rove/society"
)

const nodeB = "/api/v1/config/nodes/b"

func TestStatusesOfEditsThroughAnotherNode(t *testing.T) {
	a, _ := startTwo(t, "b")
	d := describedAt(t, a.server)
	must(t, a.Spawn(t.Context(), admin.Declaration{Name: "taken", Kind: "clerk"}))
	for _, c := range []struct {
		call, body string
		status     int
		text       string
	}{
		{"POST /agents?dry_run=true", `{"name": "x", "kind": "clerk"}`, 200, "agent:x"},
		{"POST /agents?dryrun=true", `{"name": "x", "kind": "clerk"}`, 400, `did you mean \"dry_run\"`},
		{"GET /agents/x", ``, 404, "not_found"},
		{"POST /agents", `{"name": "x", "kind": "clerk"}`, 201, `"created":true`},
		{"POST /agents", `{"name": "x", "kind": "clerk"}`, 409, "exists"},
		{"POST /agents", `{"name": "taken", "kind": "clerk"}`, 409, "taken"},
		{"POST /agents", `{"name": "y", "kind": "clark"}`, 422, "clerk"},
		{"POST /agents", `{"name": `, 422, "invalid_configuration"},
		{"POST /agents", `{"name": "` + strings.Repeat("x", 1<<20) + `"}`, 413, "too_big"},
		{"PUT /agents/y", `{"name": "y", "kind": "clerk"}`, 201, "agent:y"},
		{"PATCH /agents/x", `{"params": {"Every": 30}}`, 422, `"attribute":"params.Every"`},
		{"PATCH /agents/z", `{"restart": true}`, 404, "not_found"},
		{"DELETE /agents/z", ``, 404, "not_found"},
		{"GET /agents/%FF", ``, 400, "UTF-8"},
		{"DELETE /agents//x", ``, 404, "percent-encode"},
		{"DELETE /agents", ``, 405, "GET, POST"},
		{"POST /agents", `{"name": "w", "kind": "clerk", "count": 3}`, 201, "agent:w-2"},
		{"DELETE /agents/w?count=many", ``, 400, "count"},
		{"DELETE /agents/w?count=3", ``, 200, "agent:w-2"},
		{"PATCH /links/tcp", `{"listen": "` + a.server.Address() + `"}`, 409, a.server.Address()},
		{"DELETE /links/tcp", ``, 409, "its own admin address"},
		{"PATCH ", `{"labels": {"zone": "west"}}`, 200, "labels"},
		{"PATCH /agents/x", `{"requires": {"zone": "west"}}`, 200, "requires"},
		{"POST /rollback", `{"version": 999}`, 404, "999"},
		{"GET z", ``, 404, "unknown_node"},
	} {
		method, path, _ := strings.Cut(c.call, " ")
		d.want(method+" "+nodeB+path, c.body, c.status, c.text)
	}
}

func TestIfMatchKeepsAnEditFromUndoingAnother(t *testing.T) {
	a, _ := startTwo(t, "b")
	d := describedAt(t, a.server)
	const x = nodeB + "/agents/x"
	pace := func(seconds int) string {
		return fmt.Sprintf(`{"name": "x", "kind": "clerk", "params": {"Every": "%ds"}}`, seconds)
	}
	d.want("PUT "+x, pace(1), 412, "stale", "If-Match", "*")
	first := d.want("PUT "+x, pace(1), 201, "").header.Get("ETag")
	d.want("PUT "+nodeB+"/agents/other", `{"name": "other", "kind": "clerk"}`, 201, "")
	if got := d.want("GET "+x, "", 200, "1s").header.Get("ETag"); got != first {
		t.Errorf("another object's edit changed the tag from %s to %s", first, got)
	}
	second := d.want("PATCH "+x, pace(2), 200, "", "If-Match", first).header.Get("ETag")
	for _, stale := range []string{first, "W/" + second, `"0"`, `"x", "y"`} {
		for _, method := range []string{"PUT ", "PATCH ", "DELETE "} {
			d.want(method+x, pace(3), 412, "stale", "If-Match", stale)
		}
	}
	d.want("DELETE "+x, "", 400, "quotes", "If-Match", strings.Trim(second, `"`))
	d.want("POST /api/v1/ask", `{"to": "x", "type": "Pace"}`, 200, `"2s"`)
	d.want("PATCH "+x, pace(4), 200, "", "If-Match", first+", "+second)

	whole := d.want("GET "+nodeB+"/agents", "", 200, "").header.Get("ETag")
	d.want("DELETE "+x, "", 200, "", "If-Match", "*")
	d.want("POST "+nodeB+"/agents", pace(5), 412, "stale", "If-Match", whole)
}

func TestAnyNameIsAResource(t *testing.T) {
	const home = "b/.. ü?"
	a, _ := startTwo(t, home)
	d := describedAt(t, a.server)
	for _, name := range []string{".", "..", "/", "a//b", "a/b", "a/../b", "a/", "%2F", "a b?c#d&e+f", "<ü>\u202e", "link:tcp", "007", "null"} {
		_, err := a.Edit(t.Context(), home, society.Edit{Op: society.Add, Type: society.TypeAgent, Name: name, Body: []byte("kind: clerk")})
		must(t, err)
		o, err := a.Object(t.Context(), home, society.TypeAgent, name)
		if must(t, err); o.Name != name {
			t.Errorf("got %q for %q", o.Name, name)
		}
		_, err = a.Edit(t.Context(), home, society.Edit{Op: society.Remove, Type: society.TypeAgent, Name: name})
		must(t, err)
		location := d.want("POST /api/v1/config/nodes/a/agents", string(o.Attributes), http.StatusCreated, "").header.Get("Location")
		d.want("GET "+location, "", http.StatusOK, strings.TrimSpace(string(o.Attributes)))
	}
}

func TestSecretsAreNeverShown(t *testing.T) {
	type settings struct {
		Token string `json:"token" rove:"secret"`
	}
	audit := mts.NewPlugin("audit", func(settings, mts.Env) (mts.Aspect, error) { return mts.Aspect{}, nil })
	const file = "society: shop\nsecret: hush-1-and-long-enough\nnodes: [{name: a, aspects: [{type: audit, token: '${TOKEN}'}]}]"
	a := start(t, listen(t, ""), "a", node.WithFileText("shop.yaml", []byte(file)), node.WithEnv([]string{"TOKEN=hush-2"}), node.WithAspectTypes(audit))
	for _, c := range [][2]string{
		{"GET /nodes/a/society"}, {"GET /nodes/a/aspects"}, {"GET /export"},
		{"POST /diff", strings.Replace(file, "hush-1", "hush-3", 1)},
		{"PATCH /nodes/a/aspects/audit", `{"token": "hush-4"}`},
		{"DELETE /nodes/a/aspects/audit"}, {"GET /nodes/a/history"},
	} {
		if status, text := request(t, a.server, strings.Replace(c[0], " ", " /api/v1/config", 1), c[1]); strings.Contains(text, "hush") || status == 404 {
			t.Errorf("%s: %d %s", c[0], status, text)
		}
	}
}

func TestClientKeepsTheIdentityAndWholeTextOfErrors(t *testing.T) {
	a, _ := startTwo(t, "b")
	var params []string
	for i := range 100 {
		params = append(params, fmt.Sprintf("Unknown%d: 1", i))
	}
	body := "{kind: clerk, " + strings.Join(params, ", ") + "}"
	_, err := a.Edit(t.Context(), "b", society.Edit{Op: society.Add, Type: society.TypeAgent, Name: "x", Body: []byte(body)})
	if !errors.Is(err, society.ErrInvalid) || !strings.Contains(err.Error(), "Unknown99") {
		t.Errorf("a bad edit: %.200v", err)
	}
	if _, err := a.Object(t.Context(), "b", society.TypeAgent, "x"); !errors.Is(err, society.ErrNotFound) {
		t.Errorf("a missing agent: %v", err)
	}
	if _, err := a.History(t.Context(), "c"); !errors.Is(err, agent.ErrUnknownNode) {
		t.Errorf("a missing node: %v", err)
	}
}
