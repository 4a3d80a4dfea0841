package node

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"strings"
	"time"

	"google.golang.org/protobuf/proto"

	"github.com/rove-agents/rove/internal/fault"
	"github.com/rove-agents/rove/node/internal/inside"
	"github.com/rove-agents/rove/proto/configpb"
	"github.com/rove-agents/rove/society"
)

// configVersion is that of the requests that this build makes and understands.
const configVersion = 1

// serveConfig answers a request of any node. A failure goes inside the answer,
// where its text is not cut short.
func (n *Node) serveConfig(request []byte, deadline time.Time) ([]byte, error) {
	ctx, cancel := context.WithDeadline(n.ending, deadline)
	defer cancel()
	var r configpb.Request
	if err := proto.Unmarshal(request, &r); err != nil {
		return nil, fault.Invalid.New("node %s cannot read the request: %v", n.Name(), err)
	}
	if r.GetVersion() > configVersion {
		return nil, fault.Refused.New("the request has version %d, and node %s reads up to %d; upgrade it", r.GetVersion(), n.Name(), configVersion)
	}
	result, err := n.answerConfig(ctx, &r)
	var text bytes.Buffer
	if err == nil || errors.Is(err, society.ErrNotFollowed) {
		enc := json.NewEncoder(&text)
		enc.SetEscapeHTML(false) // users' values stay as they were written
		if err := enc.Encode(result); err != nil {
			return nil, err
		}
	}
	return proto.Marshal(&configpb.Answer{Result: text.Bytes(), Failure: encodeFailure(err)})
}

func (n *Node) answerConfig(ctx context.Context, r *configpb.Request) (any, error) {
	t := society.Type(r.GetType())
	var change func(society.Request) (society.Result, error)
	switch r.GetVerb() {
	case configpb.Request_GET:
		return n.store.Get(t, r.GetName())
	case configpb.Request_LIST:
		objects, version, err := n.store.List(t)
		return listing{objects, version}, err
	case configpb.Request_HISTORY:
		return n.store.History(), nil
	case configpb.Request_EXPORT:
		return json.RawMessage(n.store.Export()), nil
	case configpb.Request_ROTATE:
		return n.takeStep(r.GetBody())
	case configpb.Request_WATCH:
		return inside.Of(n).Observer.Answer(ctx, r.GetName(), r.GetBody())
	case configpb.Request_EDIT:
		change = func(req society.Request) (society.Result, error) {
			return n.store.Edit(ctx, society.Edit{
				Request: req, Op: society.Op(r.GetOp()), Type: t, Name: r.GetName(), Count: int(r.GetCount()), Body: r.GetBody(),
			})
		}
	case configpb.Request_APPLY:
		change = func(req society.Request) (society.Result, error) {
			return n.store.Apply(ctx, r.GetName(), r.GetBody(), req)
		}
	case configpb.Request_ROLLBACK:
		change = func(req society.Request) (society.Result, error) { return n.store.Rollback(ctx, r.GetToVersion(), req) }
	default:
		return nil, fault.Refused.New("node %s does not know request %d; upgrade it", n.Name(), r.GetVerb())
	}

	req := society.Request{Cause: r.GetCause(), IfVersion: r.GetIfVersion(), DryRun: r.GetDryRun()}
	if r.GetFrom() != n.Name() && (r.GetVerb() != configpb.Request_EDIT || t == society.TypeLink) {
		trial, err := change(society.Request{IfVersion: req.IfVersion, DryRun: true})
		if err == nil {
			err = n.checkStaysLinked(trial.Differences)
		}
		if err != nil || req.DryRun {
			return trial, err
		}
	}
	return change(req)
}

// checkStaysLinked refuses a change after which no answer could leave the node.
func (n *Node) checkStaysLinked(differences []society.Difference) error {
	links, _, err := n.store.List(society.TypeLink)
	if err != nil {
		return err
	}
	left := len(links)
	for _, d := range differences {
		switch {
		case d.Attribute != "" || !strings.HasPrefix(d.Object, string(society.TypeLink)+":"):
		case d.New == nil:
			left--
		case d.Old == nil:
			left++
		}
	}
	if left > 1 || left >= len(links) { // loopback is always one
		return nil
	}
	where := "its own admin address"
	if address := n.cluster.Self().Admin; address != "" {
		where += ", " + address
	}
	return &configError{
		fmt.Sprintf("that would leave node %s with no link but loopback, so it could not answer; give the change to %s", n.Name(), where),
		[]error{society.ErrRefused},
	}
}
