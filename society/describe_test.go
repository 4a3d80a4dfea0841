package society_test

import (
	"bytes"
	"encoding/json"
	"flag"
	"fmt"
	"os"
	"regexp"
	"strings"
	"testing"

	"github.com/santhosh-tekuri/jsonschema/v6"
	"go.yaml.in/yaml/v3"

	"github.com/rove-agents/rove/society"
)

var update = flag.Bool("update", false, "rewrite the tables in docs/society-file.md")

func table(d society.Description) string {
	rows := []string{"| Key | Type | Default | Live | Meaning |", "|---|---|---|---|---|"}
	yes := map[bool]string{true: "yes", false: "no"}
	for _, a := range d.Attributes {
		typ, fallback := a.Type, ""
		if a.Range != "" {
			typ += ": " + a.Range
		}
		if a.Secret {
			typ += ", secret"
		}
		if a.Refers != "" {
			typ = "name of a " + string(a.Refers)
		}
		if a.Required {
			fallback = "required"
		} else if a.Default != "" {
			fallback = "`" + a.Default + "`"
		}
		rows = append(rows, fmt.Sprintf("| `%s` | %s | %s | %s | %s |", a.Key, typ, fallback, yes[a.Live], a.Help))
	}
	for _, child := range society.Describe() {
		if child.Parent == d.Type {
			typ := fmt.Sprintf("[list](#%s)", strings.NewReplacer("rule", "on-demand-rule", "store", "-store").Replace(string(child.Type)))
			if child.NamedBy == "" {
				typ = "[map](#limits)"
			}
			rows = append(rows, fmt.Sprintf("| `%s` | %s |  | %s | %s |", child.Key, typ, yes[child.Type != society.TypeNode], child.Help))
		}
	}
	return strings.Join(rows, "\n")
}

func TestReferenceTablesAreCurrent(t *testing.T) {
	const path = "../docs/society-file.md"
	data, err := os.ReadFile(path)
	check(t, err)
	page := strings.ReplaceAll(string(data), "\r\n", "\n")
	want := page
	for _, d := range society.Describe() {
		marked := regexp.MustCompile(fmt.Sprintf(`<!-- table: %s -->\n(\|.*\n)*`, d.Type))
		if !marked.MatchString(want) && d.Type != society.TypeSocietyLimits {
			t.Errorf("%s has no place for the table of %s", path, d.Type)
		}
		want = marked.ReplaceAllLiteralString(want, fmt.Sprintf("<!-- table: %s -->\n%s\n", d.Type, table(d)))
	}
	if *update {
		check(t, os.WriteFile(path, []byte(want), 0o644))
	} else if want != page {
		t.Errorf("%s is stale; run go test ./society -run Tables -update", path)
	}
}

func TestSchemaAgreesWithParse(t *testing.T) {
	opts := withTLS("ROVE_SECRET=hush-and-long-enough", "N=1")
	program, err := society.Load("", opts)
	check(t, err)
	doc, err := jsonschema.UnmarshalJSON(bytes.NewReader(program.Schema()))
	check(t, err)
	compiler := jsonschema.NewCompiler()
	check(t, compiler.AddResource("society.json", doc))
	schema, err := compiler.Compile("society.json")
	check(t, err)
	validate := func(text string) error {
		var plain any
		check(t, yaml.Unmarshal([]byte(text), &plain))
		data, err := json.Marshal(plain)
		check(t, err)
		file, err := jsonschema.UnmarshalJSON(bytes.NewReader(data))
		check(t, err)
		return schema.Validate(file)
	}
	files := map[string]bool{
		labelled: true,
		wired:    true,

		withEndpoints("{name: orders, Workers: '${N}', stopped: yes}", "{name: mail}"): true,
		withEndpoints("{name: ordres}"):                false,
		withEndpoints("{name: orders, wrokers: 1}"):    false,
		withEndpoints("{name: orders, workers: many}"): false,

		labelled + "  queues: [{name: q, durable: yes, Attempts: '${N}', requires: {zone: x}}]":                                                             true,
		labelled + "  links: [{type: tls, frame: 64KiB, keystore: k}]\n  keystores: [{name: k, cert: c, key: k}]\n  truststores: [{name: t, certs: [a b]}]": true,
		labelled + "  insecure: false\nmts: full\nlimits: {blocking: 8}\nsecret: ['${ROVE_SECRET}']":                                                        true,
		withAgents("{name: 7, kind: counter, count: '${N}', restart: yes, params: {total: '${N}', Every: 1h 5m, Peers: [a, 1], Tags: ~}}"):                  true,
		labelled + "  aspects: [{type: audit, token: '${N}', peers: [{key: '${N}'}]}, {type: trace}]\n  limits:":                                            true,
		labelled + "  links: [{type: tcp, listen: '[::1]:0', timeout: 0}, {type: loopback}]\n  join: 'h:1, h:2'":                                            true,
		labelled + "store: sql\nondemand: [{prefix: p, kind: counter, durable: true, idle: 1s}]":                                                            true,
	}
	for _, path := range []string{"testdata/shop.yaml", "testdata/shop.json"} {
		data, err := os.ReadFile(path)
		check(t, err)
		files[string(data)] = true
	}
	for _, agent := range []string{
		"{name: x}", "{name: '@x', kind: echo}", "{name: x, kind: ecko}", "{name: x, kind: echo, cuont: 1}", "{name: x, kind: echo, count: -1}",
		"{name: x, kind: echo, restart: maybe}", "{name: x, kind: echo, params: {A: 1}}", "{name: x, kind: counter, params: {Totl: 1}}",
		"{name: x, kind: counter, params: {Total: 1.5}}", "{name: x, kind: counter, params: {Every: 5}}", "{name: x, kind: counter, params: {Peers: a}}",
	} {
		files[withAgents(agent)] = false
	}
	for _, tail := range []string{
		"  queues: [{attempts: 1}]", "  queues: [{name: q, atempts: 1}]", "  queues: [{name: q, durable: maybe}]", "  routes: [{name: r, targets: x}]",
		"  pipelines: [{name: p, stages: [{stag: s}]}]",
		"mts: half", "secret: short", "limits: {compute: 0}", "  links: [{type: tls, frame: 5}]", "  keystores: [{name: k}]",
		"store: disk", "limits: {grace: 30}", "limits: {node: 5}", "database: mysql://h", "ondemand: [{kind: echo}]", "  admin: 7103",
		"  links: [{type: udp}]", "  links: [{type: tcp, timeot: 1s}]", "  aspects: [{type: audit, token: clear}]", "  aspects: {type: trace}",
	} {
		files[labelled+tail] = false
	}
	for text, good := range files {
		_, err := society.Parse("s.yaml", []byte(text), opts)
		if invalid := validate(text); (err == nil) != good || (invalid == nil) != good {
			t.Errorf("%s\nshould be valid: %v\nParse: %v\nschema: %v", text, good, err, invalid)
		}
	}
}
