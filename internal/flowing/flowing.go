// Package flowing makes the envelopes of flows: what an initiation or a stage may
// send, and what then travels with it. It moves and stores nothing. It also joins
// package flow, which users see, to the node that runs their endpoints.
package flowing

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"time"

	"google.golang.org/protobuf/proto"

	"github.com/rove-agents/rove/internal/codec"
	"github.com/rove-agents/rove/internal/fault"
	"github.com/rove-agents/rove/internal/names"
	"github.com/rove-agents/rove/proto/flowpb"
)

// Version is that of an envelope, and of what nodes tell each other about flows.
const Version = 1

// The limits of a flow.
const (
	maxDepth = 35
	maxCalls = 200
	// MaxName is the most bytes in the name of an endpoint, a topic, a sender, a part, a
	// sideload or a property, in a key, and in a trace id as it is given.
	MaxName = 256
	// MaxStages is for one endpoint, and maxParts for one scatter.
	MaxStages = 100
	maxParts  = 1000
	// maxOutputs and MaxOutputBytes bound what one stage or one transaction sends.
	maxOutputs     = 10_000
	MaxOutputBytes = 128 << 20
	maxProperties  = 64 << 10
	// MaxTime bounds a delay, a time to live and a time-out.
	MaxTime = 10 * 365 * 24 * time.Hour
)

// ErrReplied marks the failure of a call whose flow has run to its end.
var ErrReplied = errors.New("the flow has replied")

// Step runs one stage.
type Step func(*Run) error

// Definition is all that a node knows of an endpoint, whose settings are an S.
type Definition[S any] struct {
	Name string
	// Topic says that it is a subscription terminator.
	Topic    bool
	Steps    []Step
	Settings S
	// Err is why no node can take it.
	Err error
}

// Endpoint underlies flow.Endpoint.
type Endpoint[S any] struct{ definition Definition[S] }

// NewEndpoint wraps a definition.
func NewEndpoint[S any](d Definition[S]) Endpoint[S] { return Endpoint[S]{d} }

// DefinitionOf is the inverse of [NewEndpoint].
func DefinitionOf[S any](e Endpoint[S]) Definition[S] { return e.definition }

// Site is the node on which envelopes are made.
type Site struct {
	Node string
	// Port is the agent through which the node's flows send and receive.
	Port   string
	Logger *slog.Logger
	Types  *codec.Registry
	// MessageLimit returns the most bytes that an envelope may have.
	MessageLimit func() int64
	// Sending, if set, may refuse an envelope or change its properties, which are its own.
	Sending func(ctx context.Context, e *flowpb.Envelope, msg any) error
}

// Output is an envelope that is to be sent.
type Output struct {
	Envelope *flowpb.Envelope
	Size     int
	Delay    time.Duration
	// Key, if set, makes it count only if it is the first with that key to its endpoint.
	Key string
}

var stageSuffix = regexp.MustCompile(`\.stage[0-9]+$`)

// StageName is also the name of the stage's queue.
func StageName(endpoint string, stage uint32) string {
	if stage == 0 {
		return endpoint
	}
	return endpoint + ".stage" + strconv.Itoa(int(stage))
}

// EndpointOf is the inverse of [StageName].
func EndpointOf(stage string) string { return stageSuffix.ReplaceAllString(stage, "") }

// CheckEndpoint says why name cannot name an endpoint or a topic, or returns nil.
func CheckEndpoint(name string) error {
	if err := CheckName("endpoint", name); err != nil {
		return err
	}
	if last := name[len(name)-1]; '0' <= last && last <= '9' && stageSuffix.MatchString(name) {
		return fault.Invalid.New("endpoint %q is named like a stage of %q", name, EndpointOf(name))
	}
	return nil
}

// CheckName says why a text cannot be a name of that sort, or returns nil.
func CheckName(sort, name string) error {
	err := names.CheckAgent(name)
	if len(name) > MaxName {
		err = fmt.Errorf("%.20q… is %d bytes long; the limit is %d", name, len(name), MaxName)
	}
	if err != nil {
		return fault.Invalid.New("%s: %v", sort, err)
	}
	return nil
}

// Describe says in a few words where an address leads.
func Describe(a *flowpb.Address) string {
	switch a.GetSort() {
	case flowpb.Address_STAGE, flowpb.Address_PART:
		return StageName(a.GetName(), a.GetStage())
	case flowpb.Address_TOPIC:
		return "topic " + a.GetName()
	case flowpb.Address_CALLER:
		return "a caller on node " + a.GetName()
	default:
		return "agent " + a.GetName()
	}
}

// Parse reads an envelope that was stored or sent.
func Parse(data []byte) (*flowpb.Envelope, error) {
	e := new(flowpb.Envelope)
	if err := proto.Unmarshal(data, e); err != nil {
		return nil, fault.Invalid.New("it is no flow's envelope: %v", err)
	}
	return e, Check(e)
}

// Check refuses an envelope that this build cannot run.
func Check(e *flowpb.Envelope) error {
	switch {
	case e.GetVersion() > Version:
		return fault.Refused.New("its envelope has version %d, and this build reads up to %d; upgrade this node", e.GetVersion(), Version)
	case e.GetVersion() == 0 || !storable(e.GetTrace(), maxTrace) || unsound(e.GetTo()) || slices.ContainsFunc(e.GetStack(), unsound):
		return fault.Invalid.New("it is no flow's envelope")
	}
	return nil
}

// unsound finds what the database would refuse, and with it a commit that others share.
func unsound(a *flowpb.Address) bool {
	if sort := a.GetSort(); sort == flowpb.Address_STAGE || sort == flowpb.Address_PART {
		return !storable(a.GetName(), MaxName) || a.GetStage() >= MaxStages || a.GetPart() >= maxParts
	}
	return a.GetName() == ""
}

func storable(text string, limit int) bool {
	return text != "" && len(text) <= limit && !strings.Contains(text, "\x00")
}
