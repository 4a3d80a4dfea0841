package society_test

import (
	"errors"
	"fmt"
	"reflect"
	"strings"
	"testing"

	"github.com/rove-agents/rove/internal/relaying"
	"github.com/rove-agents/rove/society"
)

type queueSettings struct {
	Durable         bool
	Attempts, Bytes int
}

func (s queueSettings) Check() error {
	if s.Attempts < 0 {
		return errors.Join(errors.New("attempts: too few"), errors.New("bytes: so no room"))
	}
	return nil
}

type routeSettings struct{ Targets []string }

type pipelineSettings struct {
	Stages []struct{ Stage, Pipeline, Node string }
	To     string
}

// checkStages knows no stage "bad", and lets none that is "first" be nested.
func checkStages(s *pipelineSettings, at relaying.Place, nested bool) error {
	for i, step := range s.Stages {
		inner, _ := at.Like(step.Pipeline).(*pipelineSettings)
		if step.Stage == "bad" || step.Stage == "first" && nested || step.Pipeline != "" && (inner == nil || checkStages(inner, at, true) != nil) {
			return fmt.Errorf("stages.%d.stage: it does not fit", i)
		}
	}
	return nil
}

func relays() society.Relays {
	return society.Relays(relaying.NewTable(map[string]relaying.Relay{
		relaying.Queue: {Settings: reflect.TypeFor[queueSettings](), Check: func(s any, at relaying.Place) error {
			if int64(s.(*queueSettings).Bytes) > at.MaxMessage {
				return errors.New("bytes: it could not move")
			}
			return nil
		}},
		relaying.Route: {
			Settings: reflect.TypeFor[routeSettings](),
			Wire:     func(s any) relaying.Wiring { return relaying.Wiring{Sends: s.(*routeSettings).Targets} },
		},
		relaying.Pipeline: {
			Settings: reflect.TypeFor[pipelineSettings](),
			Check:    func(s any, at relaying.Place) error { return checkStages(s.(*pipelineSettings), at, false) },
			Wire: func(s any) relaying.Wiring {
				w := relaying.Wiring{Sends: []string{s.(*pipelineSettings).To}}
				for _, step := range s.(*pipelineSettings).Stages {
					if w.Nests = append(w.Nests, step.Pipeline); step.Node != "" {
						w.Nodes = append(w.Nodes, step.Node)
					}
				}
				return w
			},
		},
	}))
}

const wired = `society: shop
nodes:
- name: a
  labels: {zone: x}
  agents: [{name: w, kind: echo}]
  queues: [{name: jobs, durable: yes, attempts: "${N:-3}", requires: {zone: x}}, {name: plain, bytes: 2000}]
  routes: [{name: r, targets: [jobs, outer], restart: true}]
  pipelines: [{name: inner, stages: [{stage: s, node: b}]}]
- name: b
  pipelines: [{name: outer, stages: [{pipeline: inner}], to: w}]
`

func specs(n society.Node) string {
	var all []string
	for _, a := range n.Agents {
		all = append(all, fmt.Sprintf("%s %s %s %v", a.Name, a.Kind, relaying.Spec(a.Kind, a.Params), a.Restart))
	}
	return strings.Join(all, "\n")
}

func TestRelaysAreAgents(t *testing.T) {
	s := parse(t, "s.yaml", wired, options("ROVE_NAME=a"))
	equal(t, "agents", specs(self(t, s)), `w echo  false
jobs rove/queue {"durable":true,"attempts":"3"} true
plain rove/queue {"bytes":2000} false
r rove/route {"targets":["jobs","outer"]} true
inner rove/pipeline {"stages":[{"stage":"s","node":"b"}]} false`)
	jobs := self(t, s).Agents[1]
	equal(t, "a durable queue", []any{jobs.Durable, jobs.Requires}, []any{false, map[string]string{"zone": "x"}})

	text, err := s.MarshalJSON()
	check(t, err)
	equal(t, "its JSON", withoutSources(parse(t, "s.json", string(text), options("ROVE_NAME=a")).Nodes()), withoutSources(s.Nodes()))
}

func TestBadRelays(t *testing.T) {
	const head = "society: shop\nnodes:\n- name: a\n  "
	for text, want := range map[string][]string{
		"queues:\n  - name: q\n    atempts: 1":                       {`s.yaml:6: setting "atempts" of queue "q": no such field; did you mean "Attempts"?`},
		"queues:\n  - name: q\n    attempts: -1\n    bytes: 1":       {`s.yaml:6: queue "q": attempts: too few`, `s.yaml:7: queue "q": bytes: so no room`},
		"queues: [{durable: maybe}]":                                 {"s.yaml:4: durable: …neither", "s.yaml:4: the queue has no name"},
		"queues: [{name: q, durable: true, restart: false}]":         {"s.yaml:4: a durable queue always restarts"},
		"queues: [{name: q, requires: {zone: x}}]":                   {"s.yaml:4: the queue requires the label zone=x"},
		"limits: {message: 1KB}\n  queues: [{name: q, bytes: 1001}]": {`s.yaml:5: queue "q": bytes: it could not move`},
		"agents: [{name: x, kind: echo, count: 2}]\n- name: b\n  routes: [{name: x-1}]": {
			`s.yaml:6: the name "x-1" is that of both this route and the agent on line 4`,
		},
		"queues:\n  - name: q\n  - name: q":           {`s.yaml:6: the queue name "q" is already used on line 5`},
		"agents: [{name: x, kind: rove/queue}]":       {"s.yaml:4: …declare a queue under a node's queues"},
		"\nondemand: [{prefix: x, kind: rove/stage}]": {"s.yaml:5: kinds that begin with rove/ are built in"},
		"routes: [{name: r, targets: [r]}]":           {"s.yaml:4: …circle: route:r -> route:r;"},
		"routes:\n  - name: r\n    targets:\n    - x\n    - p\n- name: b\n  pipelines: [{name: p, stages: [{pipeline: q}]}, {name: q, to: r}]": {
			"s.yaml:8: …circle: route:r -> pipeline:p -> pipeline:q -> route:r;",
		},
		"pipelines:\n  - name: p\n    stages:\n    - stage: s\n    - stage: bad": {`s.yaml:8: pipeline "p": stages.1.stage: it does not fit`},
		"pipelines:\n  - name: p\n    stages:\n    - node: aa":                   {`s.yaml:7: pipeline "p": the society has no node "aa"`},
		"routes: [{name: r, targets: [" + strings.Repeat("x", 1<<17) + "]}]":     {"s.yaml:4: …the limit is 128"},
	} {
		_, err := society.Parse("s.yaml", []byte(head+text), options())
		refused(t, err, want...)
	}
}
