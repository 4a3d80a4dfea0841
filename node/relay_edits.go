package node

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"

	"google.golang.org/protobuf/proto"

	"github.com/rove-agents/rove/agent"
	"github.com/rove-agents/rove/internal/fault"
	"github.com/rove-agents/rove/internal/params"
	"github.com/rove-agents/rove/internal/relaying"
	"github.com/rove-agents/rove/proto/agentpb"
	"github.com/rove-agents/rove/society"
	"github.com/rove-agents/rove/whitepages"
)

// relayEditTries bounds how often an edit starts again because another came first.
const relayEditTries = 32

// declareRelay adds a queue, a route or a pipeline, here unless [agent.On] says
// otherwise. Of one that is declared it replaces the settings, and keeps the home,
// and restart and requires unless they are given.
func (n *Node) declareRelay(ctx context.Context, t society.Type, name string, settings any, options ...agent.SpawnOption) error {
	o := spawnOptions(options)
	if o.Durable || o.Params != nil {
		return fault.Invalid.New("%s %s: it takes neither agent.Durable nor agent.Params; all is in its settings", t, name)
	}
	attributes, err := attributesOf(settings)
	if err != nil {
		return fault.Invalid.New("%s %s: %v", t, name, err)
	}
	if err := n.Sync(ctx); err != nil {
		return err
	}
	home := cmp.Or(o.Node, n.Name())
	if e, ok := n.pages.Lookup(name); ok && e.Kind == t.Kind() {
		if was := specOf(e); was.GetHome() != "" {
			if home, o.Restart = was.GetHome(), o.Restart || was.GetRestart() && attributes["durable"] == nil; o.Requires == nil {
				o.Requires = was.GetRequires()
			}
		}
	}
	if o.Restart {
		attributes["restart"] = true
	}
	if len(o.Requires) > 0 {
		if attributes["requires"], err = attributesOf(o.Requires); err != nil {
			return fault.Invalid.New("%s %s: requires: %v", t, name, err)
		}
	}
	return n.editAt(ctx, home, society.Edit{Op: society.Replace, Type: t, Name: name}, attributes)
}

// editRelay has change alter the settings of a declared queue, route or pipeline,
// and may call it several times. The keys that it leaves alone stay as they were written.
func editRelay[S any](ctx context.Context, n *Node, t society.Type, name string, change func(*S) error) (err error) {
	for range relayEditTries {
		if err = tryEditRelay(ctx, n, t, name, change); !errors.Is(err, society.ErrStale) {
			break
		}
	}
	return err
}

func tryEditRelay[S any](ctx context.Context, n *Node, t society.Type, name string, change func(*S) error) error {
	if err := n.Sync(ctx); err != nil {
		return err
	}
	e, err := n.relayEntry(t, name)
	if err != nil {
		return err
	}
	home, edit := specOf(e).GetHome(), society.Edit{Op: society.Patch, Type: t, Name: name}
	if home == "" {
		return fault.Refused.New("%s %s was spawned, not declared, so it cannot be changed", t, name)
	}
	// An edit of nothing waits for those under way, so the settings are at least as new as its version.
	present, err := n.Configuration(home).Edit(ctx, edit)
	if err == nil {
		err = n.Sync(ctx)
	}
	if err != nil {
		return err
	}
	settings, err := relaySettings[S](n, t, name)
	if err != nil {
		return err
	}
	old, err := attributesOf(settings)
	if err = cmp.Or(err, change(&settings)); err != nil {
		return err
	}
	next, err := attributesOf(settings)
	if err != nil {
		return fault.Invalid.New("%s %s: %v", t, name, err)
	}
	edit.IfVersion = present.Object.Version
	return n.editAt(ctx, home, edit, patchBetween(old, next))
}

// editAt makes an edit whose text is taken as it is, with no variables.
func (n *Node) editAt(ctx context.Context, home string, e society.Edit, attributes map[string]any) (err error) {
	if e.Body, err = json.Marshal(escaped(attributes)); err != nil {
		return err
	}
	if _, err = n.Configuration(home).Edit(ctx, e); err != nil {
		return err
	}
	return n.Sync(ctx)
}

// relaySettings returns those with which a queue, a route or a pipeline runs.
func relaySettings[S any](n *Node, t society.Type, name string) (settings S, err error) {
	e, err := n.relayEntry(t, name)
	if err != nil {
		return settings, err
	}
	if err := params.Apply(relaying.Spec(e.Kind, specOf(e).GetParams()), &settings); err != nil {
		return settings, fault.Invalid.New("cannot read the settings of %s %s: %v", t, name, err)
	}
	return settings, nil
}

func (n *Node) relayEntry(t society.Type, name string) (whitepages.Entry, error) {
	switch e, ok := n.pages.Lookup(name); {
	case !ok:
		return e, fault.UnknownName.New("there is no %s %q", t, name)
	case e.Kind != t.Kind():
		return e, fault.Invalid.New("%q is not a %s, but an agent of kind %s", name, t, e.Kind)
	default:
		return e, nil
	}
}

// specOf returns nil for one that cannot be read.
func specOf(e whitepages.Entry) *agentpb.Spec {
	var s agentpb.Spec
	if proto.Unmarshal([]byte(e.Spec), &s) != nil {
		return nil
	}
	return &s
}
