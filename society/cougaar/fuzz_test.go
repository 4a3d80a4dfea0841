package cougaar

import (
	"encoding/xml"
	"errors"
	"fmt"
	"strings"
	"testing"

	"github.com/rove-agents/rove/internal/names"
	"github.com/rove-agents/rove/society"
)

// importsThenLoads checks that whatever imports also loads, with every agent, and
// with those names unchanged that Rove allows.
func importsThenLoads(t *testing.T, text string) {
	result, err := Import("in.xml", strings.NewReader(text))
	if err != nil {
		if faults, _ := errors.AsType[society.Faults](err); len(faults) == 0 || faults[0].Source.Line == 0 {
			t.Fatalf("a fault without a line: %v", err)
		}
		return
	}
	loaded := map[string]bool{}
	for _, n := range load(t, result.YAML).Nodes() {
		for _, a := range n.Agents {
			loaded[a.Name] = true
		}
	}
	r, agents := newReport(""), 0
	for todo := []*element{r.read([]byte(text))}; len(todo) > 0; todo = append(todo[1:], todo[0].children...) {
		if todo[0].tag != "agent" {
			continue
		}
		agents++
		if name, _ := r.attr(todo[0], "name"); names.CheckAgent(name) == nil && !loaded[name] {
			t.Fatalf("%q is missing from:\n%s", name, result.YAML)
		}
	}
	if len(loaded) != agents {
		t.Fatalf("%d agents became %d", agents, len(loaded))
	}
}

func FuzzImport(f *testing.F) {
	f.Add(fixture(f, "harbour.xml"))
	f.Add(fixture(f, "awkward.xml"))
	f.Add(withPlugin("demo.mesh.MeshPlugin", "targets=a,$${b}[1..3]", "bloatSize=9"))
	f.Add(`<!DOCTYPE node [<!ENTITY a "<agent name='~'/>">]><node name="&#x2028;n&#xfeff;"><facet k="$"/>&a;</node>`)
	f.Add("\xff\xfe<\x00n\x00o\x00d\x00e\x00/\x00>\x00")
	f.Fuzz(importsThenLoads)
}

// FuzzTexts keeps the XML well-formed, which few changes to its bytes do.
func FuzzTexts(f *testing.F) {
	f.Add("no", "${x}", "a: b")
	f.Add("@a", "_a", "\u0085#\n- x")
	f.Add("", " $$ ", "\ufeff\U000e0001\\")
	f.Add(strings.Repeat("é", 300), "<<", "~")
	f.Fuzz(func(t *testing.T, a, b, c string) {
		escape := func(text string) string {
			var out strings.Builder
			_ = xml.EscapeText(&out, []byte(text))
			return out.String()
		}
		importsThenLoads(t, fmt.Sprintf(`<society name="%[1]s"><host name="%[3]s"/><host name="%[2]s"><facet k="%[3]s">%[1]s</facet>
			<node name="%[1]s"><agent name="%[1]s"><component class="%[3]s"/><facet k="%[2]s"/></agent></node>
			<node name="%[2]s"><agent name="%[2]s"><component class="org.cougaar.ping.PingAdderPlugin">
			<argument>target=%[1]s</argument><argument>target2=%[3]s</argument></component></agent></node></host></society>`,
			escape(a), escape(b), escape(c)))
	})
}
