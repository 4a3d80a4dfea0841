package cli

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"sync"

	"github.com/rove-agents/rove/internal/suggest"
	"github.com/rove-agents/rove/society"
)

// selector is the objects that a command's arguments name.
type selector struct {
	typ  society.Type // empty for a name alone
	name string
	all  bool // every object of the type
}

// namedTypes are those of which a node, or the society, has several.
func namedTypes() (types []society.Type) {
	for _, d := range society.Describe() {
		if d.NamedBy != "" && d.Type != society.TypeSociety {
			types = append(types, d.Type)
		}
	}
	return types
}

// parseSelector takes an id, a type and a name, a type's plural, or a name, and returns the other arguments.
func parseSelector(args []string) (s selector, rest []string) {
	word, rest := args[0], args[1:]
	for _, d := range society.Describe() {
		named := slices.Contains(namedTypes(), d.Type)
		switch name, isID := strings.CutPrefix(word, string(d.Type)+":"); {
		case isID && named:
			return selector{typ: d.Type, name: name}, rest
		case word == string(d.Type)+"s" && named:
			return selector{typ: d.Type, all: true}, rest
		case word != string(d.Type):
		case named && len(rest) > 0 && !isAttributes(rest[0]):
			return selector{typ: d.Type, name: rest[0]}, rest[1:]
		default:
			return selector{typ: d.Type}, rest
		}
	}
	return selector{name: word}, rest
}

// placed is an object, and the node that has it.
type placed struct {
	Node string `json:"node"`
	society.Object
}

// find asks one node, or else all live ones, for what s names. It returns what it
// found even with an error, which names the nodes that did not answer.
func (r *remote) find(ctx context.Context, s selector, only string) ([]placed, error) {
	ctx, cancel := context.WithTimeout(ctx, listTime)
	defer cancel()
	nodes := r.liveNodes()
	if s.typ == society.TypeNode && s.name != "" {
		if only != "" && only != s.name {
			return nil, fmt.Errorf("node %s and --node %s are not the same node", s.name, only)
		}
		only = s.name
	}
	if only != "" {
		nodes = []string{only}
	}
	lists, errs := make([][]placed, len(nodes)), make([]error, len(nodes))
	var calls sync.WaitGroup
	for i, node := range nodes {
		calls.Go(func() {
			objects, err := r.findOn(ctx, s, node)
			for _, o := range objects {
				lists[i] = append(lists[i], placed{node, o})
			}
			errs[i] = ofNode(node, len(nodes), err)
		})
	}
	calls.Wait()
	found, err := slices.Concat(lists...), errors.Join(errs...)
	if len(found) == 0 && !s.all && (err == nil || len(nodes) > 1) {
		err = errors.Join(r.notFound(ctx, s, only), err)
	}
	if i := slices.IndexFunc(found, func(o placed) bool { return o.Type != found[0].Type }); i >= 0 {
		return nil, fmt.Errorf("%q names more than one thing; write %s:%[1]s or %[3]s:%[1]s", s.name, found[0].Type, found[i].Type)
	}
	return found, err
}

func (r *remote) findOn(ctx context.Context, s selector, node string) (found []society.Object, err error) {
	types := []society.Type{s.typ}
	if s.typ == "" {
		types = slices.DeleteFunc(namedTypes(), func(t society.Type) bool { return t == society.TypeNode && s.name != node })
	} else if s.all && s.typ != society.TypeNode {
		return r.Objects(ctx, node, s.typ)
	}
	for _, t := range types {
		o, err := r.Object(ctx, node, t, s.name)
		if err == nil {
			found = append(found, o)
		} else if !errors.Is(err, society.ErrNotFound) {
			return nil, err
		}
	}
	return found, nil
}

func (r *remote) notFound(ctx context.Context, s selector, only string) error {
	who, what := "no running node has", "anything"
	if only != "" {
		who = "node " + only + " does not have"
	}
	if s.typ != "" {
		what = "any " + string(s.typ)
	}
	text := fmt.Sprintf("%s %s named %q in its configuration", who, what, s.name)
	if s.typ == society.TypeEndpoint {
		return fmt.Errorf("%s any endpoint named %q; %s", who, s.name, suggest.Hint(s.name, r.endpointNames(ctx, only)))
	}
	if s.typ != "" && s.typ != society.TypeAgent {
		return errors.New(text)
	}
	names := agentNames(ctx, r)
	if slices.Contains(names, s.name) {
		return fmt.Errorf("%s; an agent of that name runs, but is not declared there", text)
	}
	if near, ok := suggest.Closest(s.name, names); ok {
		return fmt.Errorf("%s; did you mean %q?", text, near)
	}
	return errors.New(text)
}

// endpointNames is for a hint, and so does without the nodes that do not answer.
func (r *remote) endpointNames(ctx context.Context, only string) (names []string) {
	found, _ := r.find(ctx, selector{typ: society.TypeEndpoint, all: true}, only)
	for _, o := range found {
		names = append(names, o.Name)
	}
	slices.Sort(names)
	return slices.Compact(names)
}

// ofNode says whose error it is, if several nodes were asked.
func ofNode(node string, asked int, err error) error {
	if err == nil || asked == 1 {
		return err
	}
	return fmt.Errorf("node %s: %w", node, err)
}
