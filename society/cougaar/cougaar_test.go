package cougaar

import (
	"bytes"
	"flag"
	"fmt"
	"os"
	"path/filepath"
	"reflect"
	"slices"
	"strings"
	"testing"
	"time"

	"golang.org/x/text/encoding"
	"golang.org/x/text/encoding/charmap"
	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/encoding/unicode/utf32"

	"github.com/rove-agents/rove/society"
)

var update = flag.Bool("update", false, "rewrite the expected results in testdata")

// settings stands for the parameters of the stock kinds. The command's tests use the real ones.
type settings struct {
	Targets                         []string
	Delay, Timeout, Start, Patience time.Duration
	Count, Rounds                   uint64
	Size                            uint32
	GiveUp                          bool
	More                            []settings
}

func load(t testing.TB, yaml []byte) *society.Society {
	t.Helper()
	params := reflect.TypeFor[settings]()
	catalog := society.Catalog{
		Kinds: map[string]reflect.Type{"echo": nil, "ping": params, "mesh": params},
		Links: map[string]reflect.Type{}, Aspects: map[string]reflect.Type{},
	}
	for _, c := range counterparts {
		catalog.Links[c.link], catalog.Aspects[c.aspect] = nil, nil
	}
	catalog.Aspects["signing"], catalog.Aspects["protection"] = reflect.TypeFor[struct{ Required bool }](), reflect.TypeFor[struct{ Required bool }]()
	catalog.Aspects["delivery-verification"] = reflect.TypeFor[struct{ After time.Duration }]()
	s, err := society.Parse("imported.yaml", yaml, society.Options{Catalog: catalog, Env: []string{"ROVE_SECRET=a-secret-for-these-tests"}})
	if err != nil {
		t.Fatalf("%v\n%.2000s", err, yaml)
	}
	return s
}

func mustImport(t testing.TB, xml string) Result {
	t.Helper()
	result, err := Import("in.xml", strings.NewReader(xml))
	if err != nil {
		t.Fatal(err)
	}
	return result
}

// layout returns "node: agent, agent; node: agent".
func layout(s *society.Society) string {
	var nodes []string
	for _, n := range s.Nodes() {
		var agents []string
		for _, a := range n.Agents {
			agents = append(agents, a.Name)
		}
		nodes = append(nodes, n.Name+": "+strings.Join(agents, ", "))
	}
	return strings.Join(nodes, "; ")
}

func fixture(t testing.TB, name string) string {
	t.Helper()
	data, err := os.ReadFile(filepath.Join("testdata", name))
	if err != nil {
		t.Fatal(err)
	}
	return strings.ReplaceAll(string(data), "\r\n", "\n")
}

func TestFixtures(t *testing.T) {
	for _, name := range []string{"harbour", "awkward"} {
		result := mustImport(t, fixture(t, name+".xml"))
		load(t, result.YAML)
		got := fmt.Sprintf("%s\n%s\n", result.YAML, strings.Join(result.Summary, "\n"))
		if *update {
			if err := os.WriteFile(filepath.Join("testdata", name+".golden"), []byte(got), 0o644); err != nil {
				t.Fatal(err)
			}
		}
		if got != fixture(t, name+".golden") {
			t.Errorf("%s gives:\n%s", name, got)
		}
	}
}

func TestTextStaysText(t *testing.T) {
	s := load(t, mustImport(t, fixture(t, "awkward.xml")).YAML)
	const want = "node-1: no, null, 1e3, ${x}, a #b: [c], _boss, _boss-1, padded, agent-1, agent-2; two_words: lone, shy"
	if got := layout(s); got != want {
		t.Errorf("got  %s\nwant %s", got, want)
	}
	labels := map[string]string{"host": "${HOST}", "on": "no", "size": "1e3", "empty": "", "tag": "a,b"}
	if got := s.Nodes()[0].Labels; !reflect.DeepEqual(got, labels) {
		t.Errorf("the labels are %q", got)
	}
}

func TestShapes(t *testing.T) {
	long := strings.Repeat("é", 40)
	for _, c := range []struct{ xml, want string }{
		{`<node name="n"><agent name="a"/></node>`, "n: a"},
		{`<agent name="a"/>`, "node-1: a"},
		{`<society><host><agent name="a"/></host><host><node/></host></society>`, "node-1: a; node-2: "},
		{`<c:Society xmlns:c="urn:c"><c:NODE Name="n"/></c:Society>`, "n: "},
		{`<node name="same"><agent name="same" name="same"/></node>`, "same: same"},
		{`<host><node name="` + long + `1"/><node name="` + long + `2"/></host>`, long[:64] + ": ; " + long[:54] + "-1: "},
		{`<!DOCTYPE node SYSTEM "missing.dtd"><node name="n"/>`, "n: "},
		{`<!DOCTYPE node [<!ENTITY n "it's"> <!ENTITY a "<agent name='&n;'/>"> <!ENTITY x SYSTEM "x">]><node name='&n;'>&a;<!-- &x; --></node>`, "it's: it's"},
	} {
		if got := layout(load(t, mustImport(t, c.xml).YAML)); got != c.want {
			t.Errorf("%s gives %q, want %q", c.xml, got, c.want)
		}
	}
}

func TestACommunityIsThoseWhoJoinIt(t *testing.T) {
	member := func(name, class, communities string) string {
		return fmt.Sprintf("<agent name='%s'><component class='%s'/><component class='%s'><argument>community=%s</argument></component></agent>",
			name, class, joinClass, communities)
	}
	const sender = "org.cougaar.demo.community.PingSender(community-name=crew)"
	result := mustImport(t, "<node name='n'>"+member("s", sender, "crew")+member("in", communityReceiver, "cooks, crew, crew")+
		member("out", communityReceiver, "cooks")+member("deaf", "com.example.Other", "crew")+"</node>")
	if !bytes.Contains(result.YAML, []byte("{Targets: [in],")) {
		t.Errorf("%s", result.YAML)
	}
}

func TestWaysOfSaving(t *testing.T) {
	plain := fixture(t, "harbour.xml")
	want := mustImport(t, plain)
	save := func(enc encoding.Encoding, declared string) string {
		text, err := enc.NewEncoder().String(strings.Replace(plain, "UTF-8", declared, 1))
		if err != nil {
			t.Fatal(err)
		}
		return text
	}
	for name, text := range map[string]string{
		"CRLF":            strings.ReplaceAll(plain, "\n", "\r\n"),
		"CR":              strings.ReplaceAll(plain, "\n", "\r"),
		"mark":            "\ufeff" + plain,
		"blank lines":     "\n \n" + plain,
		"version 1.1":     strings.Replace(plain, `"1.0"`, `"1.1"`, 1),
		"end of DOS file": plain + "\x1a",
		"Latin-1":         save(charmap.ISO8859_1, "ISO-8859-1"),
		"Java's Latin-1":  save(charmap.ISO8859_1, "ISO8859_1"),
		"UTF-16":          save(unicode.UTF16(unicode.LittleEndian, unicode.UseBOM), "UTF-16"),
		"unmarked UTF-16": save(unicode.UTF16(unicode.BigEndian, unicode.IgnoreBOM), "UTF-8"),
		"UTF-32":          save(utf32.UTF32(utf32.LittleEndian, utf32.UseBOM), "UTF-32"),
	} {
		if got := mustImport(t, text); !bytes.Equal(got.YAML, want.YAML) {
			t.Errorf("%s gives:\n%s", name, got.YAML)
		}
	}
	for note, text := range map[string]string{
		"read as Windows-1252": save(charmap.ISO8859_1, "UTF-8"),
		"read as UTF-8":        save(unicode.UTF8, "ISO-8859-1"),
	} {
		got := mustImport(t, text)
		if !strings.Contains(got.Summary[1], note) || layout(load(t, got.YAML)) != layout(load(t, want.YAML)) {
			t.Errorf("want %q:\n%s", note, got.YAML)
		}
	}
}

func TestALargeFile(t *testing.T) {
	var b strings.Builder
	for i := range 20_000 {
		fmt.Fprintf(&b, `<agent name="@%d"><facet rank="%[1]d"/><component class="com.example.Plugin"><argument>%[1]d</argument></component></agent>`, i)
	}
	b.WriteString(strings.Repeat(`<facet big="`+strings.Repeat("x", 40<<10)+`"/>`, 50))
	result := mustImport(t, `<node name="n">`+b.String()+`</node>`)
	if n := load(t, result.YAML).Nodes()[0]; len(n.Agents) != 20_000 || len(n.Labels) != 0 {
		t.Errorf("%d agents and %d labels", len(n.Agents), len(n.Labels))
	}
	for _, line := range []string{"in.xml: and 19950 more like these, all in comments", " 20000  com.example.Plugin", "    50  facets too large for a label"} {
		if !slices.Contains(result.Summary, line) {
			t.Errorf("the summary lacks %q", line)
		}
	}
}

func TestTheManualHasEveryClass(t *testing.T) {
	manual := fixture(t, "../../../docs/cougaar.md")
	for class := range counterparts {
		if !strings.Contains(manual, "`"+strings.TrimPrefix(class, "org.cougaar.")+"`") {
			t.Errorf("the manual lacks %s", class)
		}
	}
}
