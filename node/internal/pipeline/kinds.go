package pipeline

import (
	"context"
	"errors"
	"time"

	"google.golang.org/protobuf/proto"

	"github.com/rove-agents/rove/agent"
	"github.com/rove-agents/rove/internal/fault"
	"github.com/rove-agents/rove/internal/hosting"
	"github.com/rove-agents/rove/proto/pipelinepb"
)

// The kinds of a pipeline's agents.
const (
	HeadKind  = "rove/pipeline"
	StageKind = "rove/stage"
)

const (
	reportVersion = 1
	// tickEvery is how often heads and stages look at the society, and perWork how
	// many letters they take before they let their node have a turn.
	tickEvery = time.Second
	perWork   = 256
)

// The messages of timers.
const (
	tick  = "tick"
	wake  = "wake"
	retry = "retry"
)

// Env is what a node gives its pipelines' agents. It is complete before any runs.
type Env struct {
	Catalog Catalog
	Find    Finder
	// Context ends when the node begins to close.
	Context context.Context
}

// Kinds returns those of heads and stages.
func (e *Env) Kinds() []agent.Kind {
	return []agent.Kind{
		hosting.MadeBy(agent.NewKind[head](HeadKind), func() any { return &head{env: e} }),
		hosting.MadeBy(agent.NewKind[stage](StageKind), func() any { return &stage{env: e} }),
	}
}

var signalType = string(proto.MessageName(new(pipelinepb.Signal)))

// mark is a place in what a source reads.
type mark struct {
	Position []byte
	Ended    bool
}

func signal(verb pipelinepb.Signal_Verb, at mark) *hosting.Letter {
	data, _ := proto.Marshal(&pipelinepb.Signal{Verb: verb, Position: at.Position, Ended: at.Ended}) // it has no field that can fail
	return &hosting.Letter{Type: signalType, Data: data}
}

// signalOf returns the verb UNSPECIFIED for an item.
func signalOf(l *hosting.Letter) (pipelinepb.Signal_Verb, mark) {
	if l.Type != signalType {
		return pipelinepb.Signal_UNSPECIFIED, mark{}
	}
	var s pipelinepb.Signal
	if proto.Unmarshal(l.Data, &s) != nil {
		s.Reset()
	}
	return s.GetVerb(), mark{s.GetPosition(), s.GetEnded()}
}

// vanished reports whether a letter failed for want of the stage, which its head will start again.
func vanished(err error) bool {
	return errors.Is(err, fault.Stopped) || errors.Is(err, fault.UnknownName) || errors.Is(err, fault.OutcomeUnknown)
}
