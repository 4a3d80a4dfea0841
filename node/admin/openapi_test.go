package admin_test

import (
	"errors"
	"fmt"
	"io"
	"maps"
	"net/http"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"testing"

	"github.com/santhosh-tekuri/jsonschema/v6"

	"github.com/rove-agents/rove/agent/flow"
	"github.com/rove-agents/rove/cluster"
	"github.com/rove-agents/rove/internal/pki/pkitest"
	"github.com/rove-agents/rove/node"
	"github.com/rove-agents/rove/node/admin"
)

// described makes requests by hand, and holds them and their answers to the node's own description.
type described struct {
	*testing.T
	server   *admin.Server
	document any
	compiler *jsonschema.Compiler
	// operations has "GET /path/{name}" for each, and whether it has succeeded.
	operations map[string]bool
}

type answer struct {
	status int
	header http.Header
	body   string
}

func describedAt(t *testing.T, server *admin.Server) *described {
	t.Helper()
	_, text := request(t, server, "GET /api/v1/openapi.json", "")
	d := &described{T: t, server: server, compiler: jsonschema.NewCompiler(), operations: map[string]bool{}}
	d.document = d.parse(text)
	must(t, d.compiler.AddResource("openapi.json", d.document))
	for path := range d.at("paths") {
		for method := range d.at("paths", path) {
			d.operations[strings.ToUpper(method)+" "+path] = false
		}
	}
	return d
}

func (d *described) parse(text string) any {
	d.Helper()
	value, err := jsonschema.UnmarshalJSON(strings.NewReader(text))
	must(d.T, err)
	return value
}

func (d *described) at(keys ...string) map[string]any {
	found, _ := d.document.(map[string]any)
	for _, key := range keys {
		found, _ = found[key].(map[string]any)
	}
	return found
}

func (d *described) validate(text string, keys ...string) {
	d.Helper()
	pointer := "openapi.json#"
	for _, key := range keys {
		pointer += "/" + strings.NewReplacer("/", "~1", "{", "%7B", "}", "%7D").Replace(key)
	}
	schema, err := d.compiler.Compile(pointer)
	must(d.T, err)
	must(d.T, schema.Validate(d.parse(text)))
}

// want makes a call such as "GET /readyz", whose answer must have a status and hold a text.
func (d *described) want(call, body string, status int, text string, headers ...string) answer {
	d.Helper()
	response := roundTrip(d.T, d.server, call, body, headers...)
	defer response.Body.Close()
	got, err := io.ReadAll(response.Body)
	must(d.T, err)
	a := answer{response.StatusCode, response.Header, string(got)}
	if a.status != status || !strings.Contains(a.body, text) {
		d.Fatalf("%s %.80s: %d %.400s, want %d and %q", call, body, a.status, a.body, status, text)
	}
	call, _, _ = strings.Cut(call, "?")
	for operation := range d.operations {
		if regexp.MustCompile("^" + strings.NewReplacer("{node}", "[^/]+", "{type}", "[^/]+", "{name}", ".+").Replace(operation) + "$").MatchString(call) {
			d.check(operation, body, a)
		}
	}
	return a
}

func (d *described) check(operation, body string, a answer) {
	d.Helper()
	method, path, _ := strings.Cut(operation, " ")
	op := []string{"paths", path, strings.ToLower(method)}
	response := slices.Concat(op, []string{"responses", strconv.Itoa(a.status)})
	if a.status >= 400 && d.at(response...) == nil {
		response[len(response)-1] = "default"
	}
	jsonSchema := []string{"content", "application/json", "schema"}
	if media, _, _ := strings.Cut(a.header.Get("Content-Type"), ";"); !strings.HasPrefix(media, "text/") || d.at(slices.Concat(response, []string{"content", media})...) == nil {
		d.validate(a.body, slices.Concat(response, jsonSchema)...)
	}
	for _, name := range []string{"ETag", "Location"} {
		if a.header.Get(name) != "" && d.at(slices.Concat(response, []string{"headers", name})...) == nil {
			d.Errorf("%s: the header %s of status %d is not described", operation, name, a.status)
		}
	}
	if in := slices.Concat(op, []string{"requestBody"}, jsonSchema); a.status < 300 && d.at(in...) != nil {
		d.validate(body, in...)
	}
	d.operations[operation] = d.operations[operation] || a.status < 300
}

func TestDescriptionHasExactlyTheRoutes(t *testing.T) {
	d := describedAt(t, start(t, listen(t, ""), "a").server)
	if got, want := slices.Sorted(maps.Keys(d.operations)), slices.Sorted(slices.Values(admin.Patterns())); !slices.Equal(got, want) {
		t.Errorf("the description has %q, and the server %q", got, want)
	}
	ids := map[any]bool{}
	for path := range d.at("paths") {
		var methods []string
		for method := range d.at("paths", path) {
			methods = append(methods, strings.ToUpper(method))
			if id := d.at("paths", path, method)["operationId"]; ids[id] {
				t.Errorf("two operations are named %s", id)
			} else {
				ids[id] = true
			}
		}
		response := roundTrip(t, d.server, "TRACE "+strings.NewReplacer("{node}", "a", "{type}", "x", "{name}", "x/y").Replace(path), "")
		must(t, response.Body.Close())
		allowed := slices.DeleteFunc(strings.Split(response.Header.Get("Allow"), ", "), func(m string) bool { return m == "HEAD" })
		if !slices.Equal(slices.Sorted(slices.Values(allowed)), slices.Sorted(slices.Values(methods))) {
			t.Errorf("%s: the server allows %v, and the description %v", path, allowed, methods)
		}
	}
}

func TestEveryOperationAnswersAsDescribed(t *testing.T) {
	a, _ := startTwo(t, "b")
	d := describedAt(t, a.server)
	ok := func(call, body string) {
		t.Helper()
		method, path, _ := strings.Cut(call, " ")
		d.want(method+" /api/v1/"+path, body, http.StatusOK, "")
	}
	d.want("GET /readyz", "", http.StatusOK, "ready")
	d.want("GET /healthz", "", http.StatusOK, "alive")
	d.want("GET /metrics", "", http.StatusOK, "rove_lane_limit")
	ok("POST spawn", `{"name": "x", "kind": "clerk", "params": {"Every": "1s"}}`)
	d.want("POST /api/v1/send", `{"to": "x", "type": "Fail"}`, 422, "out of ink")
	for _, order := range []string{
		`send {"to": "x", "type": "Ignore"}`, `ask {"to": "x", "type": "Name"}`, `move {"agent": "x", "node": "b"}`,
		`multicast {"kind": "clerk", "type": "Ignore"}`, `restart {"agent": "x"}`, `rebalance {}`, `resend {"ids": [99]}`,
	} {
		name, body, _ := strings.Cut(order, " ")
		ok("POST "+name, body)
	}
	for path := range strings.FieldsSeq(`node members agents inspect?agent=x status links aspects dead-letters openapi.json
		overview search?text=x details?agent=x why?agent=x status?node=b dead-letters?node=b&limit=1 events?timeout=1ms
		config/types config/schema config/export config/nodes/a/society config/nodes/a/history`) {
		ok("GET "+path, "")
	}

	d.want("GET /api/v1/subscribe?pattern=t&timeout=1ms", "", http.StatusOK, "event: end\ndata: ")
	ok("POST ask", `{"to": "x", "type": "string", "body": "t"}`)
	until(t, "x subscribes", func() bool {
		topics, err := a.Topics(t.Context(), "t")
		return err == nil && len(topics) == 1 && slices.Equal(topics[0].Subscribers, []string{"x"})
	})
	d.want("POST /api/v1/publish", `{"topic": "t", "type": "Fail", "bodies": [{}, {}]}`, http.StatusOK, `"index":1,"agent":"x"`)
	d.want("POST /api/v1/survey", `{"topic": "t", "type": "Name"}`, http.StatusOK, `{"from":"x","body":"x"}`)
	d.want("GET /api/v1/topics?pattern=t", "", http.StatusOK, `"subscribers":["x"],"published":3`)

	must(t, a.node.Spawn(t.Context(), "jobs", "rove/queue"))
	ok("POST send", `{"to": "jobs", "type": "int", "body": 7}`)
	d.want("GET /api/v1/queues", "", http.StatusOK, `"ready":1`)
	d.want("GET /api/v1/queue-browse?queue=jobs", "", http.StatusOK, `"body":7`)
	d.want("GET /api/v1/queue-browse?queue=jobs&skip=x", "", http.StatusBadRequest, "skip: ")
	d.want("POST /api/v1/queue-redrive", `{"queue": "jobs"}`, http.StatusOK, `"messages":0`)
	d.want("POST /api/v1/queue-purge", `{"queue": "jobs"}`, http.StatusOK, `"messages":1`)
	for _, verb := range []string{"ack", "fail", "extend"} {
		ok("POST send", `{"to": "jobs", "type": "int", "body": 7}`)
		ok("POST queue-"+verb, `{"receipt": "`+receiptIn(t, d.want("POST /api/v1/queue-take", `{"queue": "jobs", "wait": "1m"}`, http.StatusOK, `"body":7`).body)+`"}`)
	}

	pair, folder := pkitest.Authority("a"), t.TempDir()
	cert, key := filepath.Join(folder, "a.crt"), filepath.Join(folder, "a.key")
	must(t, errors.Join(os.WriteFile(cert, pair.Cert, 0o600), os.WriteFile(key, pair.Key, 0o600)))
	const at = "config/nodes/a"
	for _, c := range []struct{ path, name, body string }{
		{"/agents", "/y/z", `{"name": "y/z", "kind": "clerk"}`},
		{"/queues", "/q/1", `{"name": "q/1", "attempts": 2, "bytes": "1MiB"}`},
		{"/routes", "/r/1", `{"name": "r/1", "policy": "broadcast", "targets": ["x"], "audit": true, "restart": true}`},
		{"/pipelines", "/p/1", `{"name": "p/1", "stages": [{"stage": "batch", "within": "1s"}]}`},
		{"/aspects", "/statistics", `{"type": "statistics"}`},
		{"/rules", "/cart/", `{"prefix": "cart/", "kind": "clerk"}`},
		{"/links", "/tcp", `{"type": "tcp", "listen": "127.0.0.1:0"}`},
		{"/keystores", "/own", fmt.Sprintf(`{"name": "own", "cert": %q, "key": %q}`, cert, key)},
		{"/truststores", "/ca", fmt.Sprintf(`{"name": "ca", "certs": [%q]}`, cert)},
		{"/limits", "", `{"grace": "2s"}`},
		{"/society-limits", "", `{"move": "20s"}`},
		{"", "", `{"name": "a", "labels": {"zone": "west"}}`},
	} {
		if c.path == "/links" {
			ok("DELETE "+at+c.path+c.name, "")
		}
		if c.name != "" {
			d.want("POST /api/v1/"+at+c.path, c.body, http.StatusCreated, "")
			ok("GET "+at+c.path, "")
		}
		for _, method := range []string{"PUT ", "PATCH ", "GET "} {
			ok(method+at+c.path+c.name, c.body)
		}
		if c.path == "/routes" {
			ok("POST send", `{"to": "r/1", "type": "int", "body": 7}`)
			d.want("GET /api/v1/routes", "", http.StatusOK, `"handled":1`)
			d.want("GET /api/v1/route-audit?route=r/1", "", http.StatusOK, `"outcome":"handled"`)
		}
		if c.path == "/pipelines" {
			ok("POST send", `{"to": "p/1", "type": "string", "body": "x"}`)
			d.want("GET /api/v1/pipelines", "", http.StatusOK, `"name":"batch"`)
		}
		if c.path == "/aspects" {
			ok("GET aspects", "")
			ok("GET aspects/statistics", "")
		}
		if c.path != "" && c.path != "/links" {
			ok("DELETE "+at+c.path+c.name, "")
		}
	}
	ok("POST stop", `{"agent": "x"}`)
	ok("POST "+at+"/rollback", `{"version": 1}`)
	const file = "society: rove\nnodes: [{name: a, agents: [{name: w, kind: clerk}]}]"
	ok("POST config/diff", file)
	ok("POST config/apply", file)
	ok("POST drain", `{"node": "b"}`)
	c := start(t, listen(t, ""), "c", node.WithJoin(a.node.GossipAddress()), node.WithData(t.TempDir()))
	must(t, c.Spawn(t.Context(), admin.Declaration{Name: "stays", Kind: "clerk"}))
	until(t, "a knows the agent of c", func() bool { return a.node.Count("c") == 1 })
	must(t, c.node.Shutdown(t.Context()))
	until(t, "a knows that c has left", func() bool {
		return slices.ContainsFunc(a.node.Members(), func(m cluster.Member) bool { return m.Name == "c" && !m.Status.Live() })
	})
	ok("POST forget", `{"node": "c"}`)
	double := flow.Single("double", func(_ *flow.Context, n int) (int, error) { return 2 * n, nil })
	d.server = start(t, listen(t, ""), "d", node.WithSecret("a secret that is old"), node.WithData(t.TempDir()), node.WithEndpoints(double)).server
	d.want("POST /api/v1/flow-call", `{"endpoint": "double", "trace": "t", "body": 21, "nonPersistent": true}`, http.StatusOK, "42")
	d.want("POST /api/v1/flow-send", `{"endpoint": "double", "trace": "t", "delay": "soon"}`, http.StatusBadRequest, "delay: ")
	d.want("POST /api/v1/flow-send", `{"endpoint": "double", "trace": "t", "delay": "1h"}`, http.StatusOK, `"served":true`)
	d.want("GET /api/v1/flows", "", http.StatusOK, `"delayed":1`)
	d.want("GET /api/v1/flow-trace?trace=t", "", http.StatusOK, `"status":"delayed"`)
	d.want("GET /api/v1/flow-trace?trace=", "", http.StatusBadRequest, "empty")
	d.want("GET /metrics", "", http.StatusOK, `rove_flow_handled_total{stage="double"} 1`)
	d.want("POST /api/v1/config/nodes/d/endpoints", `{"name": "double", "workers": 2}`, http.StatusCreated, "")
	for _, method := range []string{"PUT ", "PATCH ", "GET "} {
		ok(method+"config/nodes/d/endpoints/double", `{"name": "double", "stopped": true}`)
	}
	ok("GET config/nodes/d/endpoints", "")
	ok("DELETE config/nodes/d/endpoints/double", "")
	ok("POST rotate", `{"secret": "a secret that is old", "newSecret": "a secret that is new"}`)

	for operation, succeeded := range d.operations {
		if !succeeded {
			t.Error("this test never called", operation)
		}
	}
}
