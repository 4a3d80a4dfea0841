package society_test

import (
	"encoding/json"
	"os"
	"regexp"
	"strings"
	"testing"
	"time"

	"golang.org/x/text/encoding/unicode"

	"github.com/rove-agents/rove/internal/params"
	"github.com/rove-agents/rove/society"
)

var samples = []string{"testdata/shop.yaml", "testdata/shop.toml", "testdata/shop.json"}

func shopNodes() []society.Node {
	limits := society.Limits{Message: 64 << 20, Channel: 32 << 20, Node: 48 << 20, Grace: 2 * time.Second, Move: 30 * time.Second, Drain: time.Minute}
	small := limits
	small.Message = 1 << 20
	return []society.Node{{
		Name: "a", Gossip: "127.0.0.1:7101", Admin: "127.0.0.1:7103", Limits: limits,
		Labels:  map[string]string{"Zone.Name": "Zürich", "rack": "007"},
		Links:   []society.Link{{Type: "loopback"}, {Type: "tcp", Settings: []byte(`{"listen":"127.0.0.1:7102"}`)}},
		Aspects: []society.Aspect{{Type: "statistics"}},
		Agents: []society.Agent{
			{
				Name: "Till.1", Kind: "counter", Requires: map[string]string{"rack": "007"},
				Params: []byte(`{"Total":5,"Every":"5ms","Tags":{"Mixed.Case":"$5"}}`),
			},
			{Name: "worker-0", Kind: "echo", Restart: true},
			{Name: "worker-1", Kind: "echo", Restart: true},
		},
	}, {
		Name: "b", Gossip: "0.0.0.0:7201", Advertise: "b.example.org:7201", Join: []string{"10.0.0.9:7101"}, Limits: small,
		Links: []society.Link{{Type: "loopback"}, {Type: "tcp"}},
	}}
}

func TestFormatsAgree(t *testing.T) {
	for _, path := range samples {
		s, err := society.Load(path, options("ROVE_SECRET=hush-and-long-enough"))
		if err != nil {
			t.Fatal(err)
		}
		equal(t, path, withoutSources(s.Nodes()), shopNodes())
		equal(t, path, []string{s.Name(), s.Secret(), s.Data()}, []string{"shop", "hush-and-long-enough", ".rove"})
		equal(t, path, s.Seeds(), []string{"127.0.0.1:7101", "b.example.org:7201"})
	}
}

func TestHowAFileWasSavedMakesNoDifference(t *testing.T) {
	utf16 := func(order unicode.Endianness, bom unicode.BOMPolicy) func(string) string {
		return func(s string) string {
			encoded, _ := unicode.UTF16(order, bom).NewEncoder().String(s)
			return encoded
		}
	}
	ownKeys := regexp.MustCompile(`\b(society|limits|grace|nodes|name|links|type|listen|agents|kind|params|count)\b`)
	changes := map[string]func(string) string{
		"BOM":              func(s string) string { return "\uFEFF" + s },
		"CRLF":             func(s string) string { return strings.ReplaceAll(s, "\n", "\r\n") },
		"UTF-16LE":         utf16(unicode.LittleEndian, unicode.UseBOM),
		"UTF-16BE":         utf16(unicode.BigEndian, unicode.UseBOM),
		"UTF-16 unmarked":  utf16(unicode.LittleEndian, unicode.IgnoreBOM),
		"upper-case keys":  func(s string) string { return ownKeys.ReplaceAllStringFunc(s, strings.ToUpper) },
		"mixed-case table": func(s string) string { return strings.ReplaceAll(s, "[[nodes]]", "[[Nodes]]") },
	}
	for _, path := range samples {
		data, err := os.ReadFile(path)
		if err != nil {
			t.Fatal(err)
		}
		for change, apply := range changes {
			for _, name := range []string{path, "/dev/stdin"} {
				s := parse(t, name, apply(string(data)), options("ROVE_SECRET=hush-and-long-enough"))
				equal(t, path+" with "+change, withoutSources(s.Nodes()), shopNodes())
			}
		}
	}
}

func TestTextStaysAsTyped(t *testing.T) {
	for _, text := range []string{"007", "no", "1.10", "True", "1e3", "0x1F", "2024-01-02", "12:30", "Ünï/コード.x"} {
		n := self(t, parse(t, "s.yaml", withAgents("{name: "+text+", kind: counter, params: {Title: "+text+"}}"), options()))
		var c counter
		if err := params.Apply(n.Agents[0].Params, &c); err != nil {
			t.Fatal(err)
		}
		equal(t, "name and title", []string{n.Agents[0].Name, c.Title}, []string{text, text})
	}
	n := self(t, parse(t, "s.yaml", withAgents("{name: null, kind: echo}"), options()))
	equal(t, "name", n.Agents[0].Name, "null")
}

func TestVariablesAreExpandedAfterParsing(t *testing.T) {
	file := withAgents(`{name: "${WHO}", kind: counter, count: "${N:-1}", params: {Total: "${TOTAL}", Title: "${ODD}|${EMPTY:-x}|${EMPTY}|$${WHO}|$5", Tags: {"${WHO}": v}}}`)
	n := self(t, parse(t, "s.yaml", file, options("WHO=w", "TOTAL=7", "EMPTY=", "ODD=\"}, a: ${WHO}\n")))
	var c counter
	if err := params.Apply(n.Agents[0].Params, &c); err != nil {
		t.Fatal(err)
	}
	equal(t, "name", n.Agents[0].Name, "w-0")
	equal(t, "params", c, counter{Total: 7, Title: "\"}, a: ${WHO}\n|x||${WHO}|$5", Tags: map[string]string{"${WHO}": "v"}})
}

func TestAnchorsAndMerges(t *testing.T) {
	n := self(t, parse(t, "s.yaml", withAgents("&base {name: x, kind: counter, params: {Title: $$}}", "{<<: *base, name: y}"), options()))
	equal(t, "merged agent", n.Agents[1], society.Agent{Name: "y", Kind: "counter", Params: []byte(`{"Title":"$"}`)})
}

func TestListedLinksReplaceTCP(t *testing.T) {
	n := self(t, parse(t, "s.yaml", "society: s\nnodes:\n- links: []", options()))
	equal(t, "links", n.Links, []society.Link{{Type: "loopback"}})
}

func TestViewsAreCopies(t *testing.T) {
	s, err := society.Load(samples[0], options("ROVE_SECRET=hush-and-long-enough"))
	if err != nil {
		t.Fatal(err)
	}
	n := s.Nodes()[0]
	n.Labels["rack"], n.Agents[0].Params[0], n.Links[0].Type = "changed", '!', "changed"
	equal(t, "nodes", withoutSources(s.Nodes()), shopNodes())
}

func TestJSONOutputLoadsAgain(t *testing.T) {
	opts := options("ROVE_SECRET=hush-and-long-enough")
	s, err := society.Load(samples[0], opts)
	if err != nil {
		t.Fatal(err)
	}
	out, err := json.MarshalIndent(s, "", "  ")
	if err != nil || strings.Contains(string(out), "hush") || strings.Contains(string(out), `"count"`) {
		t.Fatalf("output %s, error %v", out, err)
	}
	again := parse(t, "out.json", string(out), options("ROVE_NAME=a"))
	equal(t, "nodes", withoutSources(again.Nodes()), shopNodes())
	_, err = again.Self()
	failsWith(t, err, "out.json:3: the secret is masked")
	equal(t, "secret", parse(t, "out.json", string(out), opts).Secret(), "hush-and-long-enough")

	s = parse(t, "s.yaml", withAgents(`{name: "$${X}", kind: counter, params: {Title: "$$$$"}}`), options())
	out, _ = json.Marshal(s)
	equal(t, "dollars", self(t, parse(t, "out.json", string(out), options())).Agents, self(t, s).Agents)
}

func TestACodeFenceIsNamed(t *testing.T) {
	for _, name := range samples {
		_, err := society.Parse(name, []byte("```\n{}\n```\n"), options())
		failsWith(t, err, ":1: this line is a Markdown code fence")
	}
}
