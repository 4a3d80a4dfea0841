package admin

import (
	"context"
	"net/url"
	"strings"
	"time"

	"github.com/rove-agents/rove/node"
)

// Flows is the result of [node.Node.Flows]. Problems names what did not answer.
type Flows struct {
	Stages   []FlowStage `json:"stages"`
	Problems []string    `json:"problems,omitempty"`
}

// FlowStage is a [node.FlowStage].
type FlowStage struct {
	Name          string   `json:"name"`
	Endpoint      string   `json:"endpoint"`
	Topic         bool     `json:"topic"`
	Nodes         []string `json:"nodes"`
	Stopped       []string `json:"stopped"`
	Workers       int      `json:"workers"`
	Running       int      `json:"running"`
	Ready         int      `json:"ready"`
	Delayed       int      `json:"delayed"`
	InFlight      int      `json:"inFlight"`
	Dead          int      `json:"dead"`
	Waiting       int      `json:"waiting"`
	OldestSeconds float64  `json:"oldestSeconds"`
	Handled       uint64   `json:"handled"`
	Failed        uint64   `json:"failed"`
	PaceSeconds   float64  `json:"paceSeconds"`
}

// FlowTrace is a [node.FlowTrace]. Problems names what did not answer.
type FlowTrace struct {
	Status   node.FlowStatus `json:"status"`
	Hops     []FlowHop       `json:"hops"`
	Messages []FlowMessage   `json:"messages"`
	More     bool            `json:"more"`
	Problems []string        `json:"problems,omitempty"`
}

// FlowHop is a [node.FlowHop].
type FlowHop struct {
	Trace       string    `json:"trace,omitempty"`
	Stage       string    `json:"stage,omitempty"`
	Node        string    `json:"node"`
	Began       time.Time `json:"began"`
	TookSeconds float64   `json:"tookSeconds"`
	Failure     string    `json:"failure,omitempty"`
}

// FlowMessage is a [node.FlowMessage].
type FlowMessage struct {
	Stage  string          `json:"stage"`
	Status node.FlowStatus `json:"status"`
	QueuedMessage
}

func flowRoutes() []route {
	return []route{
		query("flows", "The stages of the society's endpoints, with their nodes and depths", flowStages),
		query("flow-trace", "Where a flow has been, and where it is", traceFlow, parameter{name: "trace", typ: "string", help: "Its trace id.", required: true}),
		order("flow-send", "Begin a flow that has no reply", sendFlow).as(keyed),
		order("flow-call", "Begin a flow, and return its reply", callFlow).as(keyed),
	}
}

func flowStages(ctx context.Context, n *node.Node, _ url.Values) (Flows, error) {
	ctx, cancel := bounded(ctx)
	defer cancel()
	stages, err := n.Flows(ctx)
	out := Flows{[]FlowStage{}, problemsOf(err)}
	for _, s := range stages {
		out.Stages = append(out.Stages, FlowStage{
			Name: s.Name, Endpoint: s.Endpoint, Topic: s.Topic, Nodes: append([]string{}, s.Nodes...), Stopped: append([]string{}, s.Stopped...),
			Workers: s.Workers, Running: s.Running, Ready: s.Ready, Delayed: s.Delayed, InFlight: s.InFlight, Dead: s.Dead, Waiting: s.Waiting,
			OldestSeconds: s.Oldest.Seconds(), Handled: s.Handled, Failed: s.Failed, PaceSeconds: s.Pace.Seconds(),
		})
	}
	return out, nil
}

func problemsOf(err error) []string {
	if err == nil {
		return nil
	}
	return strings.Split(err.Error(), "\n")
}

func traceFlow(ctx context.Context, n *node.Node, q url.Values) (FlowTrace, error) {
	ctx, cancel := bounded(ctx)
	defer cancel()
	t, err := n.TraceFlow(ctx, q.Get("trace"))
	if t.Status == "" { // the id was refused
		return FlowTrace{}, err
	}
	out := FlowTrace{t.Status, []FlowHop{}, []FlowMessage{}, t.More, problemsOf(err)}
	for _, h := range t.Hops {
		out.Hops = append(out.Hops, FlowHop{h.Trace, h.Stage, h.Node, h.Began, h.Took.Seconds(), h.Failure})
	}
	for _, m := range t.Messages {
		out.Messages = append(out.Messages, FlowMessage{m.Stage, m.Status, queuedOf(m.QueuedMessage)})
	}
	return out, nil
}

// Flows is [node.Node.Flows].
func (c *Client) Flows(ctx context.Context) (Flows, error) {
	return get[Flows](ctx, c, "flows", url.Values{})
}

// TraceFlow is [node.Node.TraceFlow].
func (c *Client) TraceFlow(ctx context.Context, traceID string) (FlowTrace, error) {
	return get[FlowTrace](ctx, c, "flow-trace", url.Values{"trace": {traceID}})
}
