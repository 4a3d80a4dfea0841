package society_test

import (
	"slices"
	"testing"
	"time"

	"github.com/rove-agents/rove/society"
)

const twoNodes = `society: shop
limits: {move: 10s, drain: 10s}
nodes:
- name: a
  gossip: 127.0.0.1:7101
  admin: 127.0.0.1:7103
  labels: {Zone: east, rack: r1}
  limits: {drain: 20s, grace: 1s}
- name: b
  gossip: 127.0.0.1:7201
`

func lines(settings []society.Setting) []string {
	var out []string
	for _, s := range settings {
		out = append(out, s.Key+"="+s.Value+" "+s.Source.String())
	}
	return out
}

func TestEachSettingKnowsItsSource(t *testing.T) {
	opts := options("ROVE_NAME=a", "ROVE_SECRET=hush-and-long-enough", "ROVE_ADMIN=127.0.0.1:1", "ROVE_JOIN=x:1, y:2", "ROVE_GOSSIP=",
		"ROVE_LIMITS_GRACE=5ms", "ROVE_LISTEN=127.0.0.1:3", "ROVE_DATA=/var/env")
	opts.Flags = society.Flags{Admin: "127.0.0.1:2", LinkAdvertise: "far:4", Data: "/var/flag", Labels: []string{"Zone=west=1"}}
	s := parse(t, "s.yaml", twoNodes, opts)
	n := self(t, s)
	equal(t, "society", lines(s.Settings())[:3], []string{"society=shop s.yaml:1", "secret=******** ROVE_SECRET", "data=/var/flag --data"})
	equal(t, "node", lines(n.Settings), []string{
		"name=a ROVE_NAME",
		"gossip=127.0.0.1:7101 s.yaml:5",
		"admin=127.0.0.1:2 --admin",
		"join=x:1,y:2 ROVE_JOIN",
		"labels.rack=r1 s.yaml:7",
		"labels.Zone=west=1 --label",
		"limits.message=64MiB default",
		"limits.channel=32MiB default",
		"limits.node=48MiB default",
		"limits.grace=5ms ROVE_LIMITS_GRACE",
		"limits.move=10s s.yaml:2",
		"limits.drain=20s s.yaml:8",
		"links.tcp.listen=127.0.0.1:3 ROVE_LISTEN",
		"links.tcp.advertise=far:4 --link-advertise",
	})
	equal(t, "tcp settings", string(n.Links[1].Settings), `{"listen":"127.0.0.1:3","advertise":"far:4"}`)
	other := s.Nodes()[1]
	equal(t, "the other node", []any{other.Admin, other.Links[1].Settings == nil, other.Limits.Grace}, []any{"", true, 5 * time.Millisecond})
}

func TestNoFile(t *testing.T) {
	opts := options("ROVE_LIMITS_MESSAGE=1.5 kib")
	opts.Flags = society.Flags{Name: "d", Join: []string{"a:1", "b:2,c:3"}}
	s, err := society.Load("", opts)
	if err != nil {
		t.Fatal(err)
	}
	n := self(t, s)
	equal(t, "node", []any{s.Name(), n.Name, n.Join, n.Limits.Message}, []any{"", "d", []string{"a:1", "b:2", "c:3"}, int64(1536)})
	equal(t, "links", n.Links, []society.Link{{Type: "loopback"}, {Type: "tcp"}})

	if s, err = society.Load("", options()); err == nil {
		_, err = s.Self()
	}
	failsWith(t, err, "give --name")
}

func TestChoosingTheNode(t *testing.T) {
	const unnamed = "society: s\nnodes:\n- agents: []"
	for _, c := range []struct {
		file, want string
		env        []string
	}{
		{withAgents(), "a", nil},
		{unnamed, "main", nil},
		{unnamed, "x", []string{"ROVE_NAME=x"}},
		{"society: s", "x", []string{"ROVE_NAME=x"}},
		{twoNodes, "b", []string{"ROVE_NAME=b"}},
		{twoNodes, "new", []string{"ROVE_NAME=new", "ROVE_JOIN=a:1"}},
	} {
		equal(t, c.file, self(t, parse(t, "s.yaml", c.file, options(c.env...))).Name, c.want)
	}
	_, err := parse(t, "s.yaml", twoNodes, options()).Self()
	failsWith(t, err, "give --name and choose from a, b")
}

func TestBadOverrides(t *testing.T) {
	opts := options("ROVE_LIMITS_GRACE=30", "ROVE_LIMITS_DRIAN=1s", "ROVE_MINE=fine")
	opts.Flags = society.Flags{Name: "B", Gossip: "7101", Labels: []string{"gpu"}}
	_, err := society.Parse("s.yaml", []byte(twoNodes), opts)
	refused(t, err,
		"ROVE_LIMITS_GRACE: grace: the duration 30 has no unit; write 30s",
		`ROVE_LIMITS_DRIAN: no such limit; did you mean "ROVE_LIMITS_DRAIN"?`,
		"--gossip: …such as 127.0.0.1:7101",
		"--label: …write key=value",
		`--name: s.yaml has no node "B"…did you mean "b"?`)

	_, err = society.Parse("s.yaml", []byte("society: s\nnodes:\n- links: []"), options("ROVE_LISTEN=:1"))
	refused(t, err, `ROVE_LISTEN: node "main" has no tcp link`)
}

func TestLabelFlagSatisfiesRequires(t *testing.T) {
	opts := options()
	opts.Flags.Labels = []string{"gpu=yes"}
	n := self(t, parse(t, "s.yaml", withAgents("{name: x, kind: echo, requires: {gpu: yes}}"), opts))
	equal(t, "labels", n.Labels, n.Agents[0].Requires)
}

func TestSeedsAreDialable(t *testing.T) {
	s := parse(t, "s.yaml", `society: s
insecure: true
nodes:
- {name: a, gossip: "127.0.0.1:0"}
- {name: b, gossip: ":7101", advertise: "10.0.0.2:0", admin: "127.0.0.1:7103"}
- {name: c, gossip: ":7101", advertise: "10.0.0.3:9", admin: "127.0.0.1:7103"}
- {name: d, gossip: ":7101"}
- {name: e, gossip: "[::1]:7102", advertise: "[::1]:7102"}
- {name: f}
`, options())
	if want := []string{"10.0.0.2:7101", "10.0.0.3:9", "[::1]:7102"}; !slices.Equal(s.Seeds(), want) {
		t.Errorf("seeds %v, want %v", s.Seeds(), want)
	}
}
