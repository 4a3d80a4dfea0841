package society

import (
	"errors"
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"

	"github.com/rove-agents/rove/internal/atomicfile"
)

// Store holds the subtree of the node being run: what the file declared, with
// the edits made at run time. It is safe for concurrent use, but a folder takes
// one Store at a time, and its caller holds the lock that ensures it.
//
// It stores neither the secret, nor the database's URL, nor anything that a
// variable or a flag gave: ${NAME} is stored as written, and expanded again at
// each start.
type Store struct {
	society *Society
	path    string // empty if it is in memory

	mu   sync.Mutex
	kept stored
}

// OpenStore opens config.json in dir, which is normally a [Folder], creating
// both if need be. What has changed in the society file since the last start is
// applied over the stored tree, stored, and described in the [Merge]. With no
// file, the stored tree stands as it is.
func OpenStore(dir string, s *Society) (*Store, Merge, error) {
	st, err := NewMemoryStore(s)
	if err != nil {
		return nil, Merge{}, err
	}
	st.path = filepath.Join(dir, "config.json")
	last, err := readStored(st.path, s.self)
	var merge Merge
	switch {
	case errors.Is(err, os.ErrNotExist):
		err = os.MkdirAll(dir, 0o700)
	case err == nil && s.hasFile:
		st.kept, merge = mergeFile(last, st.kept.file, s.otherHomes())
	case err == nil:
		st.kept = last
	}
	if err == nil {
		err = st.revive()
	}
	if err == nil {
		err = st.save(st.kept)
	}
	if err != nil {
		return nil, Merge{}, err
	}
	return st, merge, nil
}

// NewMemoryStore returns a store whose edits end with the process.
func NewMemoryStore(s *Society) (*Store, error) {
	if err := s.runnable(); err != nil {
		return nil, err
	}
	node := s.declared.child(nodeType, s.self)
	return &Store{society: s, kept: stored{file: node, tree: node}}, nil
}

// revive expands and checks the values that came from disk and not from the file.
func (st *Store) revive() error {
	r := new(report)
	x := expander{env: st.society.in.env, report: r}
	for _, o := range append([]*object{st.kept.tree}, st.kept.tree.children...) {
		for _, key := range slices.Sorted(maps.Keys(o.attrs)) {
			v := o.attrs[key]
			if v.expanded {
				continue
			}
			if err := x.walk(v, maxDepth); err != nil {
				return err
			}
			if a := o.typ.attribute(key); a != nil && a.accept(v, r) == nil {
				delete(o.attrs, key)
			}
		}
	}
	st.resolved(st.kept.tree, r)
	return r.err()
}

func (st *Store) resolved(tree *object, r *report) *object {
	s := st.society
	return s.in.layerNode(tree, s.resolved.child(limitsType, ""), true, r)
}

// Node returns the stored node, with defaults, variables and flags layered over
// it. An agent that an earlier build declared may be of a kind that is now unknown.
func (st *Store) Node() Node {
	st.mu.Lock()
	tree := st.kept.tree
	st.mu.Unlock()
	return viewNode(st.resolved(tree, new(report)))
}

// Declare makes this node the home of a, in place of any agent of that name
// here. A nil error means that it is stored; after any other nothing has changed.
func (st *Store) Declare(a Agent) error {
	st.mu.Lock()
	defer st.mu.Unlock()
	next := st.kept
	agent, err := st.admit(a)
	if err != nil {
		return fmt.Errorf("declare agent %q: %w", a.Name, err)
	}
	children := slices.Clone(next.tree.children)
	if i := slices.Index(children, next.tree.child(agentType, a.Name)); i >= 0 {
		children[i] = agent
	} else {
		children = append(children, agent)
	}
	next.tree = next.tree.with(children)
	if st.society.homeElsewhere(a.Name) && !slices.Contains(next.taken, a.Name) {
		next.taken = append(slices.Clip(next.taken), a.Name)
	}
	return st.save(next)
}

// admit puts a through the checks that an agent in a file gets.
func (st *Store) admit(a Agent) (*object, error) {
	doc, err := agentDocument(a)
	if err != nil {
		return nil, err
	}
	r := new(report)
	b := builder{report: r}
	agent := b.object(agentType, doc)
	node := st.resolved(st.kept.tree, r)
	checkAgent(agent, st.society.in.catalog, r)
	checkHome(agent, node, textsOf(node.attrs["labels"]), r)
	if len(r.faults) == 0 {
		return agent, nil
	}
	causes := make([]string, len(r.faults))
	for i, f := range r.faults {
		causes[i] = f.Message
	}
	return nil, errors.New(strings.Join(causes, "\n"))
}

// Remove ends the declaration of an agent, which may be one member of a count,
// and reports whether this node was its home. A nil error means that it is stored.
func (st *Store) Remove(name string) (bool, error) {
	st.mu.Lock()
	defer st.mu.Unlock()
	next := st.kept
	i := slices.Index(next.tree.children, next.tree.child(agentType, name))
	if i < 0 {
		return false, nil
	}
	next.tree = next.tree.with(slices.Concat(next.tree.children[:i], next.tree.children[i+1:]))
	next.taken = slices.DeleteFunc(slices.Clone(next.taken), func(taken string) bool { return taken == name })
	err := st.save(next)
	return err == nil, err
}

// save makes next the store's content, on disk first.
func (st *Store) save(next stored) error {
	if st.path != "" {
		if err := atomicfile.Write(st.path, next.encode(), 0o600); err != nil {
			return err
		}
	}
	st.kept = next
	return nil
}

// otherHomes maps each agent that the file declares on another node to that node.
func (s *Society) otherHomes() map[string]string {
	homes := map[string]string{}
	for node := range s.declared.each(nodeType) {
		if node.name != s.self {
			for agent := range node.each(agentType) {
				homes[agent.name] = node.name
			}
		}
	}
	return homes
}

func (s *Society) homeElsewhere(agent string) bool {
	for node := range s.declared.each(nodeType) {
		if node.name != s.self && node.child(agentType, agent) != nil {
			return true
		}
	}
	return false
}
