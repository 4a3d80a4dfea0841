package society_test

import (
	"strings"
	"testing"

	"github.com/rove-agents/rove/society"
)

func TestEveryFaultAtOnce(t *testing.T) {
	_, err := society.Parse("s.yaml", []byte(`society: shop
secret: ${ROVE_SECRT}
limits: {grace: 30, message: 64, node: lots, move: -1s}
nodes:
  - name: a
    gosip: 127.0.0.1:7101
    admin: 127.0.0.1:7103
    advertise: 0.0.0.0:7101
    links:
      - {type: tpc}
      - {type: tcp, listen: "localhost:7103", timeout: 5}
    aspects: [{type: statistics, every: 1s}]
    agents:
      - {name: w, kind: ecko, count: 3}
      - name: c
        kind: counter
        params:
          Totl: 5
          Peers:
            - x
            - [y]
          Total: ${UNSET}
        requires: {gpu: yes}
      - {nane: x, kind: echo, restart: maybe}
  - name: a
    join: [nowhere, "10.0.0.256:1", "a:70000"]
    kind: echo
    agents:
      - {name: w, kind: echo, count: 2}
      - {name: "@x", Kind: echo, kind: echo}
      - {name: y}
`), options("ROVE_SECRET=x-and-long-enough"))
	refused(t, err,
		"s.yaml:2: the variable ROVE_SECRT is not set; did you mean ROVE_SECRET?",
		"s.yaml:3: grace: the duration 30 has no unit; write 30s for seconds or 30ms for milliseconds",
		"s.yaml:3: message: the size 64 has no unit; write 64MiB",
		`s.yaml:3: node: "lots" is not a size`,
		"s.yaml:3: move: the duration must be above zero",
		`s.yaml:6: unknown key "gosip" in node; did you mean "gossip"?`,
		"s.yaml:8: advertise: other nodes cannot dial 0.0.0.0:7101",
		`s.yaml:10: unknown link type "tpc"; did you mean "tcp"?`,
		`s.yaml:11: localhost:7103 is already taken by the admin API of node "a" (s.yaml:7)`,
		`s.yaml:11: setting "timeout" of link "tcp": the duration 5 has no unit`,
		`s.yaml:12: aspect "statistics" takes no settings; remove "every"`,
		`s.yaml:14: unknown kind "ecko"; did you mean "echo"?`,
		`s.yaml:18: parameter "Totl" of kind "counter": no such field; did you mean "Total"?`,
		`s.yaml:21: parameter "Peers.1"…found a list`,
		"s.yaml:22: the variable UNSET is not set",
		`s.yaml:23: the agent requires the label gpu=yes, which its node "a" lacks`,
		`s.yaml:24: unknown key "nane" in agent; did you mean "name"?`,
		`s.yaml:24: restart: "maybe" is neither true nor false`,
		`s.yaml:25: the node name "a" is already used on line 5`,
		"s.yaml:26: join: …such as nowhere:7101",
		"s.yaml:26: join: …no valid host",
		"s.yaml:26: join: …no valid port",
		`s.yaml:27: unknown key "kind" in node; move it under agents`,
		`s.yaml:29: the agent name "w-0" is already used on line 14`,
		`s.yaml:30: name: …begins with "@"`,
		`s.yaml:30: the key "kind" is already given on line 30`,
		"s.yaml:31: the agent has no kind")
}

func TestOneFault(t *testing.T) {
	const toml = "society = 's'\n[[nodes]]\nname = 'a'\n"
	for _, c := range []struct{ text, want string }{
		{"", "s.yaml:1: the file holds nothing"},
		{"# later\n", "s.yaml:1: the file holds nothing"},
		{"society: s", "s.yaml:1: the file has no nodes"},
		{"nodes: [{name: a}]", "s.yaml:1: the society has no name"},
		{"society: s\nnodes:\n  a: {}", "s.yaml:3: nodes holds a map; write a list"},
		{"society: s\nnodes:\n- a", `s.yaml:3: nodes holds "a"; write a map`},
		{"society: s\nnodes:\n- name: a\n- gossip: localhost:1", "s.yaml:4: the node has no name"},
		{"society: s\nnodes:\n- gossip: ':1'\n  admin: 127.0.0.1:1\ninsecure: true", "s.yaml:4: 127.0.0.1:1 is already taken"},
		{"society: s\nnodes:\n- {name: a, gossip: 'h:1'}\n- {name: b, advertise: 'H:1'}\ninsecure: true", "s.yaml:4: h:1 is already taken"},
		{"society: s\nnodes:\n- links:\n  - type: tcp\n  - type: tcp", `s.yaml:5: the node already has the link "tcp"`},
		{"society: s\nnodes:\n- links: [{type: loopback, listen: ':1'}]", `s.yaml:3: link "loopback" takes no settings`},
		{"society: s\nnodes:\n- labels: {a: [b]}", "s.yaml:3: labels.a holds a list"},
		{withAgents() + "data: x", "s.yaml:5: …give it with --data or ROVE_DATA"},
		{withAgents("{name: x, kind: echo, count: -1}"), `s.yaml:5: count: "-1" is not a count`},
		{withAgents("{name: x, kind: echo, params: 5}"), `s.yaml:5: params holds "5"`},
		{withAgents("{name: '${', kind: echo}"), "s.yaml:5: ${ does not begin a variable"},
		{withAgents("{name: " + strings.Repeat("x", 511) + ", kind: echo, count: 1}"), "s.yaml:5: …leave room"},
		{withAgents("{name: x, kind: echo}", "{name: ${X}, kind: echo}"), `s.yaml:6: not valid YAML…put quotes around "${VARIABLE}"`},
		{withAgents("name: x\n    kind: echo\n   count: 2", "name: y"), "s.yaml:7: not valid YAML"},
		{withAgents("*missing"), "s.yaml:5: not valid YAML…define the anchor"},
		{withAgents("&x [*x]"), "s.yaml:5: the alias *x is inside its own anchor"},
		{withAgents("!include x"), "s.yaml:5: the tag !include"},
		{withAgents() + "---\nsociety: t", "s.yaml:6: a second document"},
		{"society: s\nnodes:\n\t- name: a", "s.yaml:3: …not tabs"},
		{"society: s\n# caf\xe9\n", "s.yaml:2: this line is not UTF-8"},

		{toml + "join = [\n  'a:1',\n  'b',\n]", `s.toml:6: join: "b" is not an address`},
		{toml + "[[nodes.agents]]\nname = 'x'\nkind = 'counter'\n[nodes.agents.params]\n\nEvery = 30", "s.toml:9: …has no unit"},
		{toml + "name = 'b'", `s.toml:4: the key "name" is already given on line 3`},
		{toml + "[nodes]", `s.toml:4: the table "nodes" already began on line 2`},
		{toml + "\nadmin = localhost\n", "s.toml:5: not valid TOML"},
		{toml + "admin = ", "s.toml:4: not valid TOML"},

		{"{\"society\": \"s\",\n\"nodes\": [{\n\"admn\":\n1}]}", `s.json:3: unknown key "admn"`},
		{"{\"society\": \"s\",\n\"nodes\": [{}],\n\"society\": \"t\"}", `s.json:3: the key "society" is already given on line 1`},
		{"{\"society\": \"s\",\n\n}", "s.json:3: not valid JSON…remove the comma"},
		{"{\n// note\n}", "s.json:2: not valid JSON…remove the comment"},
		{"{\n\"society\":", "s.json:2: not valid JSON"},
	} {
		name, _, _ := strings.Cut(c.want, ":")
		_, err := society.Parse(name, []byte(c.text), options())
		refused(t, err, c.want)
	}
}

func TestNoBreakSpaceIsNamed(t *testing.T) {
	_, err := society.Parse("s.yaml", []byte("society:\u00A0s\nnodes: []\n"), options())
	refused(t, err, "s.yaml:1: this line holds a no-break space", "s.yaml:2: not valid YAML")
}
