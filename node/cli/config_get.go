package cli

import (
	"bytes"
	"cmp"
	"context"
	"encoding/json"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"github.com/rove-agents/rove/internal/suggest"
	"github.com/rove-agents/rove/society"
)

func (p *program) getCommand() *cobra.Command {
	var asJSON bool
	var node string
	cmd := &cobra.Command{
		Use:   "get [OBJECT [KEY]]",
		Short: "Show every object, those of a type, one object, or one attribute",
		Example: fmt.Sprintf("  %[1]s config get\n  %[1]s config get links\n  %[1]s config get tally\n  %[1]s config get tally params.Total",
			p.name),
		Args:              takes(0, 3),
		ValidArgsFunction: p.completing(agentNames),
	}
	addJSONFlag(cmd, &asJSON)
	p.addNodeFlag(cmd, &node, "ask only this `node`")
	return p.configClient(cmd, listTime, func(ctx context.Context, r *remote, args []string) error {
		s, keys := selector{typ: society.TypeSociety}, args
		if len(args) > 0 {
			s, keys = parseSelector(args)
		}
		if s.name == "" && slices.Contains(namedTypes(), s.typ) {
			s.all = true
		}
		if len(keys) > 1 {
			return fmt.Errorf("usage: %s", cmd.UseLine())
		}
		found, failed := r.find(ctx, s, node)
		switch {
		case len(found) == 0 && failed != nil:
			return failed
		case len(keys) == 1:
			return cmp.Or(p.printAttribute(found, keys[0], asJSON), failed)
		case asJSON:
			return cmp.Or(printJSON(p.stdout, append([]placed{}, found...)), failed)
		case len(args) == 0:
			return cmp.Or(p.printObjects(withChildren(found)), failed)
		case s.all:
			return cmp.Or(p.printObjects(found), failed)
		}
		return cmp.Or(p.printAttributes(found), failed)
	})
}

func withChildren(objects []placed) (all []placed) {
	for _, o := range objects {
		all = append(all, o)
		for _, child := range o.Children {
			all = append(all, withChildren([]placed{{o.Node, child}})...)
		}
	}
	return all
}

func (p *program) printObjects(objects []placed) error {
	return printTable(p.stdout, "NODE OBJECT VERSION ATTRIBUTES", objects, func(o placed) []any {
		var list []string
		values := leaves(o.Attributes)
		for _, key := range slices.Sorted(maps.Keys(values)) {
			if text := plain(values[key]); key == namingAttribute(o.Type) {
				continue // the id has it
			} else if strings.ContainsAny(text, " \t") {
				list = append(list, key+"="+string(values[key]))
			} else {
				list = append(list, key+"="+text)
			}
		}
		return []any{o.Node, o.ID, o.Version, strings.Join(list, " ")}
	})
}

func namingAttribute(t society.Type) string {
	for _, d := range society.Describe() {
		if d.Type == t && t != society.TypeSociety {
			return d.NamedBy
		}
	}
	return ""
}

func (p *program) printAttributes(objects []placed) error {
	var rows [][]any
	for _, o := range objects {
		values := leaves(o.Attributes)
		keys := slices.AppendSeq(slices.Collect(maps.Keys(values)), maps.Keys(o.InForce))
		slices.Sort(keys)
		for _, key := range slices.Compact(keys) {
			inForce := ""
			if v, ok := o.InForce[key]; ok {
				inForce = v.Value + " (" + v.Source + ")"
			}
			rows = append(rows, []any{o.Node, o.ID, key, plain(values[key]), inForce})
		}
	}
	return printTable(p.stdout, "NODE OBJECT ATTRIBUTE DECLARED IN-FORCE", rows, func(row []any) []any { return row })
}

// printAttribute prints a line for each object: the value in force, or else the declared one.
func (p *program) printAttribute(objects []placed, key string, asJSON bool) error {
	for _, o := range objects {
		values := leaves(o.Attributes)
		var whole map[string]json.RawMessage
		_ = json.Unmarshal(o.Attributes, &whole) // the node wrote it
		maps.Copy(values, whole)
		for path, v := range o.InForce {
			values[path] = quoted(v.Value)
		}
		value, ok := values[key]
		if !ok {
			return fmt.Errorf("%s on node %s has no %q; %s", o.ID, o.Node, key, suggest.Hint(key, slices.Sorted(maps.Keys(values))))
		}
		var err error
		if asJSON {
			err = printJSONText(p.stdout, value)
		} else {
			_, err = fmt.Fprintln(p.stdout, printable(plain(value)))
		}
		if err != nil {
			return err
		}
	}
	return nil
}

// leaves returns, by dotted path, the members of a JSON object that have none of their own.
func leaves(object json.RawMessage) map[string]json.RawMessage {
	var members map[string]json.RawMessage
	_ = json.Unmarshal(object, &members) // what is not an object has none
	found := map[string]json.RawMessage{}
	for key, value := range members {
		inner := leaves(value)
		if len(inner) == 0 {
			found[key] = value
		}
		for path, leaf := range inner {
			found[key+"."+path] = leaf
		}
	}
	return found
}

// plain returns a JSON value as it is, but text without its quotes.
func plain(value json.RawMessage) string {
	var text string
	if bytes.HasPrefix(value, []byte(`"`)) && json.Unmarshal(value, &text) == nil {
		return text
	}
	return string(value)
}

func quoted(text string) json.RawMessage {
	value, _ := json.Marshal(text) // a string always has a form
	return value
}
