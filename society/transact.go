package society

import (
	"cmp"
	"context"
	"errors"
	"slices"
	"time"
)

// saveTimeout bounds a save. Its caller cannot cut it short, which would leave the outcome open.
const saveTimeout = 2 * time.Minute

// plan is what an edit would make of the tree.
type plan struct {
	tree   part
	cause  string
	result Result
	whole  bool     // it is not a single edit
	from   *Society // the file that it comes from, if any
	// unchecked is set where the planner has checked all that applies.
	unchecked bool
	subject   *object // what the result is to show

	// These are set when the node's own file is merged.
	file     part
	taken    []string
	defaults []string
	homes    map[string]string
}

// planner makes a plan from the current state, under the store's lock.
type planner func(cur *state) (*plan, error)

// transact makes an edit that the node follows.
func (st *Store) transact(ctx context.Context, req Request, makePlan planner) (Result, error) {
	if err := st.editing.take(ctx); err != nil {
		return Result{}, err
	}
	defer st.editing.release()
	var follower Follower
	if f := st.follower.Load(); f != nil {
		follower = *f
	}
	before := st.current.Load()
	result, prepared, err := st.write(ctx, req, makePlan, follower)
	if prepared != nil {
		if err := prepared.Commit(); err != nil {
			return result, st.wrap(ErrNotFollowed, err, before.tree, st.current.Load().tree)
		}
	}
	return result, err
}

// write checks, prepares and stores an edit, and returns what is left to commit.
func (st *Store) write(ctx context.Context, req Request, makePlan planner, follower Follower) (Result, Prepared, error) {
	if err := st.writing.take(ctx); err != nil {
		return Result{}, nil, err
	}
	defer st.writing.release()
	if st.backend == nil {
		return Result{}, nil, errors.New("the configuration store is closed")
	}
	cur := st.current.Load()
	p, err := makePlan(cur)
	if err != nil {
		return Result{}, nil, err
	}
	p.cause = cmp.Or(req.Cause, p.cause)
	next, rev := st.advance(cur, p)
	if !p.unchecked {
		if err := st.verify(cur.tree, next.tree, rev, p.whole); err != nil {
			return Result{}, nil, err
		}
		if err := st.verifyRelays(ctx, cur.tree, next.tree, rev.steps, p); err != nil {
			return Result{}, nil, err
		}
	}
	if err := st.checkNoLeak(rev.steps); err != nil && p.file == nil {
		return Result{}, nil, err
	}
	result := st.result(p, next, rev)
	var prepared Prepared
	// A file may move agents between other nodes, which this one has to hear of.
	if follower != nil && (next.version > cur.version || p.from != nil) {
		if prepared, err = follower.Prepare(ctx, st.change(cur.tree, next.tree, p)); err != nil {
			return Result{}, nil, st.wrap(ErrRefused, err, cur.tree, next.tree)
		}
	}
	if req.DryRun {
		result.Version = cur.version
	} else if err = st.save(ctx, cur, next, p); err == nil {
		return result, prepared, nil
	}
	if prepared != nil {
		prepared.Abort()
	}
	if err != nil {
		return Result{}, nil, err
	}
	return result, nil, nil
}

func (st *Store) save(ctx context.Context, cur, next *state, p *plan) error {
	if next.version == cur.version && p.file == nil {
		return nil
	}
	if err := ctx.Err(); err != nil {
		return err
	}
	ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), saveTimeout)
	defer cancel()
	if err := st.backend.save(ctx, next); err != nil {
		return err
	}
	if st.current.Store(next); p.homes != nil {
		st.homes, st.file, st.listed = p.homes, p.from.resolved, !p.from.unlisted
	}
	return nil
}

// advance returns the state that p leads to, and its revision. If p changes
// nothing, the version and the history stay.
func (st *Store) advance(cur *state, p *plan) (*state, *revision) {
	next := *cur
	rev := &revision{version: cur.version + 1, time: st.now().UTC(), cause: shorten(p.cause)}
	next.tree, rev.steps = cur.tree.advance(p.tree, rev.version)
	if before, after := cur.tree.names(aspectType), next.tree.names(aspectType); !slices.Equal(before, after) {
		rev.aspectsBefore, rev.aspectsAfter = before, after
	}
	if p.file != nil {
		next.file, next.taken, next.defaults = p.file, p.taken, p.defaults
	} else {
		next.taken = st.takenAfter(cur.taken, rev.steps)
	}
	if len(rev.steps) > 0 || rev.aspectsBefore != nil {
		if cur.version == 0 { // there is nothing before it to go back to
			rev.steps, rev.aspectsBefore, rev.aspectsAfter = nil, nil, nil
		}
		next.version, next.history = rev.version, remember(cur.history, rev)
	}
	return &next, rev
}

func (st *Store) takenAfter(taken []string, steps []step) []string {
	var added []string
	touched := map[string]bool{}
	for _, s := range steps {
		if o := s.object(); o.typ.isAgent() && (s.old == nil || s.next == nil) {
			if touched[o.name] = true; s.old == nil && st.homes[o.name] != "" {
				added = append(added, o.name)
			}
		}
	}
	return append(slices.DeleteFunc(slices.Clone(taken), func(name string) bool { return touched[name] }), added...)
}

func (st *Store) result(p *plan, next *state, rev *revision) Result {
	result := p.result
	result.Version = next.version
	result.Differences = append(result.Differences, st.explain(rev)...)
	if o := p.subject; o != nil {
		view := st.viewer(next).object(next.tree.find(o.identity()))
		result.Object = &view
	}
	return result
}

func (st *Store) change(old, next part, p *plan) Change {
	running := st.running(next)
	c := Change{Old: viewNode(st.running(old).child(nodeType, st.society.self)), OnDemand: viewRules(running), Whole: p.whole}
	c.Next = viewNode(running.child(nodeType, st.society.self))
	if p.from != nil {
		for node := range p.from.resolved.each(nodeType) {
			if node.name == c.Next.Name {
				c.Nodes = append(c.Nodes, c.Next)
			} else {
				c.Nodes = append(c.Nodes, viewNode(node))
			}
		}
	}
	return c
}
