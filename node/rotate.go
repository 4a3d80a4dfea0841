package node

import (
	"context"
	"crypto/hpke"
	"errors"
	"fmt"
	"maps"
	"slices"
	"sync"
	"time"

	"google.golang.org/protobuf/proto"

	"github.com/rove-agents/rove/cluster"
	"github.com/rove-agents/rove/internal/fault"
	"github.com/rove-agents/rove/proto/configpb"
)

const (
	// stepTimeout is how long a node has for one step of a rotation.
	stepTimeout = 10 * time.Second
	// overlap lets what was sealed with the old secret arrive while that is still accepted.
	overlap = 2 * time.Second
	// rotationTries is how often a rotation begins again because a node has started.
	rotationTries = 3
)

// Rotation is what came of [Node.Rotate].
type Rotation struct {
	// Nodes now have the new secret, and accept no other.
	Nodes []string `json:"nodes"`
	// Missed were down or did not answer. They need the new secret to return.
	Missed []string `json:"missed"`
}

// Rotate replaces the society's secret on all of its nodes while they run: all
// accept the new one, then all use it, then all drop every other. A node with a
// data folder keeps the outcome there, sealed.
//
// Unless forced, it refuses while a member has failed, has left its agents behind,
// or does not answer. After any error the nodes still understand each other; call
// it again, on any of them, with the new secret to finish or the old to go back.
func (n *Node) Rotate(ctx context.Context, secret string, force bool) (Rotation, error) {
	if len(n.secrets.All()) == 0 {
		return Rotation{}, fault.Refused.New("the society has no secret to replace; start its nodes again with one")
	}
	if err := checkNewSecret(secret); err != nil {
		return Rotation{}, err
	}
	r := &rotation{n: n, secret: secret, force: force}
	if err := r.run(ctx); err != nil {
		if r.changed {
			return Rotation{}, fmt.Errorf("the rotation is unfinished, so repeat it: %w", err)
		}
		return Rotation{}, fmt.Errorf("the rotation has not begun: %w", err)
	}
	result := Rotation{Nodes: slices.Sorted(maps.Keys(r.keys)), Missed: []string{}}
	for _, m := range n.Members() {
		if r.keys[m.Name] == nil {
			result.Missed = append(result.Missed, m.Name)
		}
	}
	return result, nil
}

// rotation is one call of Rotate.
type rotation struct {
	n      *Node
	secret string
	force  bool

	runs    map[string]uint64
	keys    map[string]hpke.PublicKey // of the nodes that have taken every step so far
	changed bool
}

func (r *rotation) run(ctx context.Context) error {
	for range rotationTries {
		for _, step := range []configpb.Rotation_Step{configpb.Rotation_BEGIN, configpb.Rotation_ACCEPT, configpb.Rotation_USE} {
			if step != configpb.Rotation_BEGIN && r.outdated() {
				break
			}
			if err := r.everywhere(ctx, step); err != nil {
				return err
			}
		}
		if len(r.keys) > 1 {
			select {
			case <-time.After(overlap):
			case <-ctx.Done():
				return context.Cause(ctx)
			}
		}
		if !r.outdated() {
			return r.everywhere(ctx, configpb.Rotation_DROP)
		}
	}
	return fault.Interrupted.New("nodes keep starting")
}

// outdated reports whether a node has started since the rotation began. Once it
// has said so it always does, since a step may have been left out.
func (r *rotation) outdated() bool {
	if slices.ContainsFunc(r.n.Members(), func(m cluster.Member) bool {
		run, known := r.runs[m.Name]
		return m.Status.Live() && (!known || run != m.Run)
	}) {
		r.runs = nil
	}
	return r.runs == nil
}

// everywhere returns once all nodes have taken a step.
func (r *rotation) everywhere(ctx context.Context, step configpb.Rotation_Step) error {
	if step == configpb.Rotation_BEGIN {
		r.runs, r.keys = map[string]uint64{}, map[string]hpke.PublicKey{}
	}
	for _, m := range r.n.Members() {
		switch {
		case m.Status.Live() && step == configpb.Rotation_BEGIN:
			r.runs[m.Name], r.keys[m.Name] = m.Run, nil
		case m.Status.Live():
		case !r.force && (m.Status == cluster.Failed || r.n.Count(m.Name) > 0):
			return fault.Unreachable.New("node %s has %s, and would be shut out; start it, forget it, or force the rotation", m.Name, m.Status)
		default:
			delete(r.keys, m.Name)
		}
	}
	r.changed = r.changed || step != configpb.Rotation_BEGIN
	names := slices.Sorted(maps.Keys(r.keys))
	keys, errs := make([]hpke.PublicKey, len(names)), make([]error, len(names))
	var calls sync.WaitGroup
	for i, name := range names {
		calls.Go(func() { keys[i], errs[i] = r.ask(ctx, name, step) })
	}
	calls.Wait()
	for i, name := range names {
		_, answered := errors.AsType[*configError](errs[i])
		switch {
		case errs[i] == nil:
			r.keys[name] = keys[i]
		case r.force && !answered && name != r.n.Name() && ctx.Err() == nil:
			delete(r.keys, name)
		default:
			return fmt.Errorf("node %s: %w", name, errs[i])
		}
	}
	return nil
}

// ask has one node take a step, and returns that node's key for the next.
func (r *rotation) ask(ctx context.Context, node string, step configpb.Rotation_Step) (key hpke.PublicKey, err error) {
	ctx, cancel := context.WithTimeout(ctx, stepTimeout)
	defer cancel()
	order := &configpb.Rotation{Step: step}
	if key = r.keys[node]; key != nil {
		if order.Secret, err = hpke.Seal(key, hpke.HKDFSHA256(), hpke.AES256GCM(), []byte(step.String()), []byte(r.secret)); err != nil {
			return nil, err
		}
	}
	body, err := proto.Marshal(order)
	if err != nil {
		return nil, err
	}
	body = r.n.seal(body, []byte(node))
	answer, err := callConfig[[]byte](ctx, r.n.Configuration(node), &configpb.Request{Verb: configpb.Request_ROTATE, Body: body})
	if err != nil || key != nil {
		return key, err
	}
	if answer, err = r.n.unseal(answer, body); err != nil {
		return nil, err
	}
	return rotationKEM().NewPublicKey(answer)
}
