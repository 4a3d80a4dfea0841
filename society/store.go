package society

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"sync/atomic"
	"time"
)

// Store holds the running node's part of the tree: what the file declared, with
// the edits made at run time and their history. It is safe for concurrent use,
// and reads never wait for an edit.
//
// It stores neither the secret, nor the database's URL, nor anything that a
// variable or a flag gave: ${NAME} is stored as written, and expanded again at
// each start.
type Store struct {
	society *Society // as the node was started
	name    string   // the society's
	started *object  // the node as it was declared then
	now     func() time.Time
	secrets func() []string

	current  atomic.Pointer[state]
	follower atomic.Pointer[Follower]

	editing lock // held for the whole of an edit that the node follows
	writing lock // held from validation until it is stored; guards the rest
	backend backend
	homes   map[string]string // of the agents that the node's file declares on other nodes
	file    *object           // that file, resolved
	listed  bool              // whether that file has this node
}

// StoreOptions says where a store is kept.
type StoreOptions struct {
	// Folder is the node's [NodeFolder]. With none, the store is in memory.
	Folder string
	// Society is the society's name, which a node with no file learns from a peer.
	Society string
	// Memory, if set, is used whatever the configuration says.
	Memory *Memory
	// Now dates the history. It is time.Now if nil.
	Now func() time.Time
	// Secrets returns those in force, if a rotation can change them.
	Secrets func() []string
}

// Open opens the store that s chooses, and creates it if need be. It fails if
// another process has it open. What has changed in the society file since it was
// last merged is applied over the stored tree, stored, and described in the
// result. With no file the stored tree stands, but for a default link that has changed.
func Open(ctx context.Context, s *Society, o StoreOptions) (*Store, Result, error) {
	if err := s.runnable(); err != nil {
		return nil, Result{}, err
	}
	if o.Society = cmp.Or(o.Society, s.Name()); o.Now == nil {
		o.Now = time.Now
	}
	if o.Secrets == nil {
		o.Secrets = s.Secrets
	}
	b, err := openBackend(ctx, s, o)
	if err != nil {
		return nil, Result{}, err
	}
	st := &Store{society: s, name: o.Society, now: o.Now, secrets: o.Secrets, editing: make(lock, 1), writing: make(lock, 1), backend: b, homes: s.otherHomes(), file: s.resolved, listed: !s.unlisted}
	result, err := st.start(ctx)
	if err != nil {
		return nil, Result{}, errors.Join(err, b.close())
	}
	return st, result, nil
}

func (st *Store) start(ctx context.Context) (Result, error) {
	s := st.society
	last, err := st.backend.load(ctx)
	if err != nil {
		return Result{}, err
	}
	p := &plan{tree: s.part(), file: s.part(), defaults: s.defaulted(), cause: "first start"}
	if last != nil {
		if node := last.tree.only(nodeType); node.name != s.self {
			return Result{}, fmt.Errorf("%s belongs to node %q, not %q; give each node a folder of its own", node.at.Name, node.name, s.self)
		}
		if s.hasFile {
			p = mergeFile(last, s.part(), st.homes)
			p.defaults, p.cause = s.defaulted(), "start with a changed "+s.File()
		} else {
			p = s.planWithoutFile(last)
		}
	}
	own := *s // the stored tree may have other links than the file
	own.in.link = s.addressedLink(p.tree.names(linkType))
	st.society = &own
	r := new(report)
	if p.tree = st.revive(p.tree, r); len(r.faults) == 0 {
		checkReferences(p.tree, r)
		resolved := st.resolve(p.tree, r)
		checkOwnCircles(resolved.child(nodeType, s.self), s.in.catalog, r)
		checkTransport(resolved, s.in.catalog, r)
	}
	if err := r.err(); err != nil {
		return Result{}, err
	}
	next, rev := st.advance(cmp.Or(last, new(state)), p)
	if err := st.backend.save(ctx, next); err != nil {
		return Result{}, err
	}
	st.started = next.tree.only(nodeType)
	st.current.Store(next)
	return Result{Version: next.version, Differences: rev.differences(), Conflicts: p.result.Conflicts}, nil
}

// Follow has f follow all later edits.
func (st *Store) Follow(f Follower) { st.follower.Store(&f) }

// Close waits for the edit that is being stored, and releases the store. Later
// edits fail, and reads go on.
func (st *Store) Close() error {
	_ = st.writing.take(context.Background()) // which cannot fail
	defer st.writing.release()
	b := st.backend
	if st.backend = nil; b == nil {
		return nil
	}
	return b.close()
}

// lock is a mutex that a caller can give up waiting for.
type lock chan struct{}

func (l lock) take(ctx context.Context) error {
	select {
	case l <- struct{}{}:
		return nil
	case <-ctx.Done():
		return fmt.Errorf("wait for another edit: %w", ctx.Err())
	}
}

func (l lock) release() { <-l }

func (s *Society) part() part { return partOf(s.declared, s.declared.child(nodeType, s.self)) }

// otherHomes maps each agent that the file declares on another node to that node.
func (s *Society) otherHomes() map[string]string {
	homes := map[string]string{}
	for node := range s.declared.each(nodeType) {
		if node.name != s.self {
			for agent := range node.agents() {
				homes[agent.name] = node.name
			}
		}
	}
	return homes
}
