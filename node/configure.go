package node

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"time"

	"google.golang.org/protobuf/proto"

	"github.com/rove-agents/rove/internal/fault"
	"github.com/rove-agents/rove/node/internal/setup"
	"github.com/rove-agents/rove/proto/configpb"
	"github.com/rove-agents/rove/society"
)

// configTimeout bounds a request whose context has no deadline. It is above the
// time that a change's agents get to follow.
const configTimeout = 2 * orderTimeout

// Configuration is the tree of one node, which alone stores and changes it. The
// methods are those of [society.Store], and give its errors through any node.
//
// After a time-out, or if the node fails before it answers, a change may have been
// made. One that comes through another node must leave a link other than loopback.
type Configuration struct {
	from *Node
	node string
}

// Configuration returns that of any node, this one included.
func (n *Node) Configuration(node string) Configuration { return Configuration{n, node} }

// Get returns an object with its children. The name is empty for a type of which there is just one.
func (c Configuration) Get(ctx context.Context, t society.Type, name string) (society.Object, error) {
	return callConfig[society.Object](ctx, c, &configpb.Request{Verb: configpb.Request_GET, Type: string(t), Name: name})
}

type listing struct {
	Objects []society.Object `json:"objects"`
	Version uint64           `json:"version"`
}

// List returns the objects of a type without their children, and the node's version.
func (c Configuration) List(ctx context.Context, t society.Type) ([]society.Object, uint64, error) {
	l, err := callConfig[listing](ctx, c, &configpb.Request{Verb: configpb.Request_LIST, Type: string(t)})
	return l.Objects, l.Version, err
}

// Edit makes one edit. After nil it is stored, and the running node has followed.
func (c Configuration) Edit(ctx context.Context, e society.Edit) (society.Result, error) {
	return c.change(ctx, e.Request, &configpb.Request{
		Verb: configpb.Request_EDIT, Op: string(e.Op), Type: string(e.Type), Name: e.Name, Count: int64(e.Count), Body: e.Body,
	})
}

// Rollback makes the tree what it was at a version, as a new version.
func (c Configuration) Rollback(ctx context.Context, version uint64, req society.Request) (society.Result, error) {
	return c.change(ctx, req, &configpb.Request{Verb: configpb.Request_ROLLBACK, ToVersion: version})
}

// History returns the latest versions, oldest first.
func (c Configuration) History(ctx context.Context) ([]society.Revision, error) {
	return callConfig[[]society.Revision](ctx, c, &configpb.Request{Verb: configpb.Request_HISTORY})
}

// Reload takes text for the new content of this node's own file, and merges it as
// a start does: edits made at run time stand, unless the file changes the same thing.
func (n *Node) Reload(ctx context.Context, text []byte) (society.Result, error) {
	return n.store.Reload(ctx, text, society.Request{})
}

// Schema returns a JSON Schema of the society files that this node's program can run.
func (n *Node) Schema() ([]byte, error) {
	bare := *n.program
	bare.Options = setup.Options{}
	config, err := bare.load()
	if err != nil {
		return nil, err
	}
	return config.Schema(), nil
}

func (c Configuration) change(ctx context.Context, req society.Request, r *configpb.Request) (society.Result, error) {
	r.Cause, r.IfVersion, r.DryRun = req.Cause, req.IfVersion, req.DryRun
	result, err := callConfig[society.Result](ctx, c, r)
	if _, answered := errors.AsType[*configError](err); !answered && !req.DryRun && errors.Is(err, fault.Timeout) {
		err = fmt.Errorf("%w; the change may have been made", err)
	}
	return result, err
}

func callConfig[T any](ctx context.Context, c Configuration, r *configpb.Request) (result T, err error) {
	n := c.from
	r.Version, r.From = configVersion, n.Name()
	request, err := proto.Marshal(r)
	if err != nil {
		return result, fault.Invalid.New("a name or the cause is not UTF-8")
	}
	found := make(chan []byte, 1)
	err = n.order(ctx, "ask node "+c.node, configTimeout, func(d time.Duration, done func(error)) {
		n.host.Call(c.node, request, d, func(answer []byte, err error) { found <- answer; done(err) })
	})
	if errors.Is(err, fault.Elsewhere) {
		return result, fault.OutcomeUnknown.New("%v", err)
	} else if err != nil {
		return result, err
	}
	var answer configpb.Answer
	if err = proto.Unmarshal(<-found, &answer); err == nil && len(answer.GetResult()) > 0 {
		err = json.Unmarshal(answer.GetResult(), &result)
	}
	if err != nil {
		return result, fault.OutcomeUnknown.New("cannot read the answer of node %s: %v", c.node, err)
	}
	return result, decodeFailure(answer.GetFailure())
}
