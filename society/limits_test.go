package society_test

import (
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"strings"
	"testing"

	"github.com/rove-agents/rove/society"
)

func TestLimitsOnAFile(t *testing.T) {
	bomb := "a0: &a0 [x, x]\n"
	for i := 1; i < 40; i++ {
		bomb += fmt.Sprintf("a%d: &a%[1]d [*a%d, *a%[2]d]\n", i, i-1)
	}
	deep := strings.Repeat("[", 100) + strings.Repeat("]", 100)
	for _, c := range []struct{ name, text, want string }{
		{"s.yaml", strings.Repeat(" ", 64<<20+1), "larger than 64 MiB"},
		{"s.yaml", bomb, "beyond 256 MiB"},
		{"s.yaml", "a: " + deep, "nested more than 64 deep"},
		{"s.json", deep, "nested more than 64 deep"},
		{"s.toml", "a = " + deep, "nested more than 64 deep"},
		{"s.toml", strings.Repeat("a.", 100) + "a = 1", "nested more than 64 deep"},
		{"s.yaml", withAgents("{name: x, kind: echo}", "{name: y, kind: echo, count: 1000000}"), "more than 1000000 agents"},
		{"s.yaml", withAgents("{name: x, kind: counter, count: 1000000, params: {Title: " + strings.Repeat("x", 300) + "}}"), "beyond 256 MiB"},
		{"s.toml", strings.Repeat("[[nodes]]\n", 10_001), "more than 10000 nodes"},
	} {
		_, err := society.Parse(c.name, []byte(c.text), options())
		failsWith(t, err, c.want)
	}
}

var formats = map[string]struct{ head, agent, tail string }{
	"yaml": {withAgents(), "  - {name: w%d, kind: counter, params: {Total: 1}}\n", ""},
	"toml": {"society = 's'\n[[nodes]]\n", "[[nodes.agents]]\nname = 'w%d'\nkind = 'counter'\nparams.Total = 1\n", ""},
	"json": {`{"society": "s", "nodes": [{"agents": [`, `{"name": "w%d", "kind": "counter", "params": {"Total": 1}},` + "\n", `{"name": "z", "kind": "echo", "count": 0}]}]}`},
}

func manyAgents(format string, n int) []byte {
	text := []byte(formats[format].head)
	for i := range n {
		text = fmt.Appendf(text, formats[format].agent, i)
	}
	return append(text, formats[format].tail...)
}

// Bytes allocated stand in for work, since the clock of a busy machine is no measure.
func TestLoadingGrowsLinearly(t *testing.T) {
	const large = 20_000 // BenchmarkParse goes on to 100,000
	for format := range formats {
		perAgent := func(n int) uint64 {
			text := string(manyAgents(format, n))
			return allocated(func() { equal(t, "agents", len(self(t, parse(t, "s."+format, text, options())).Agents), n) }) / uint64(n)
		}
		if few, many := perAgent(1000), perAgent(large); many > 2*few {
			t.Errorf("%s: %d bytes an agent among 1000, but %d among %d", format, few, many, large)
		}
	}
}

func BenchmarkParse(b *testing.B) {
	for _, format := range []string{"yaml", "toml", "json"} {
		for _, n := range []int{10_000, 100_000} {
			b.Run(fmt.Sprintf("%s/%d", format, n), func(b *testing.B) {
				text := manyAgents(format, n)
				for b.Loop() {
					if _, err := society.Parse("s."+format, text, options()); err != nil {
						b.Fatal(err)
					}
				}
			})
		}
	}
}

// FuzzParse holds that any input is refused with faults that name the file, or
// gives a society whose JSON loads as the same JSON.
func FuzzParse(f *testing.F) {
	for i, path := range samples {
		data, err := os.ReadFile(path)
		if err != nil {
			f.Fatal(err)
		}
		f.Add(uint8(i), data)
	}
	f.Add(uint8(0), []byte(withAgents("&b {name: x, kind: counter, params: {Peers: [a, 1]}}", "{<<: [*b], name: y}")))
	f.Fuzz(func(t *testing.T, format uint8, data []byte) {
		name := samples[int(format)%len(samples)]
		s, err := society.Parse(name, data, options("ROVE_SECRET=hush-and-long-enough"))
		if err != nil {
			faults, _ := errors.AsType[society.Faults](err)
			if len(faults) == 0 || faults[0].Source.Name != name || faults[0].Source.Line < 1 {
				t.Fatalf("a fault has no place: %v", err)
			}
			return
		}
		first, err := json.Marshal(s)
		if err != nil {
			t.Fatal(err)
		}
		second, _ := json.Marshal(parse(t, "out.json", string(first), options()))
		equal(t, "JSON", string(second), string(first))
	})
}
