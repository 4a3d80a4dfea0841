package cli

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"net/url"
	"slices"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"github.com/rove-agents/rove/mts/aspect/debug"
	"github.com/rove-agents/rove/society"
)

// steppers are those of the nodes that a command is for, and its receiver.
type steppers struct {
	p     *program
	r     *remote
	nodes []string
	to    string // "" for all
}

func (p *program) stepperCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "stepper",
		Short: "Hold the messages for an agent, and let them go one by one",
		Long: `Hold the messages for an agent, and let them go one by one.

Messages are held on their sender's node, which needs the aspect "stepper". Each
command is for all nodes that have it, unless --node names one.`,
		Example: fmt.Sprintf("  %[1]s config add aspect stepper --node a\n  %[1]s stepper hold counter\n  %[1]s stepper list\n  %[1]s stepper step counter -n 2\n  %[1]s stepper release counter", p.name),
		Args:    cobra.NoArgs,
		RunE:    func(cmd *cobra.Command, _ []string) error { return cmd.Help() },
	}
	var count int
	var asJSON bool
	step := p.stepperOrder("step", "Let the oldest held messages go, and list them", true, func(ctx context.Context, s steppers) error { return s.step(ctx, count) })
	step.Flags().IntVarP(&count, "count", "n", 1, "how many messages")
	list := p.stepperOrder("list", "Show what is held", false, func(ctx context.Context, s steppers) error { return s.list(ctx, asJSON) })
	addJSONFlag(list, &asJSON)
	cmd.AddCommand(
		p.stepperOrder("hold", "Hold the messages that are sent from now on", true, func(ctx context.Context, s steppers) error {
			_, err := s.order(ctx, "hold", 0)
			return err
		}),
		step, p.stepperOrder("release", "Let all held messages go, and hold no more", true, release), list)
	return cmd
}

func (p *program) stepperOrder(name, short string, needsTarget bool, act func(context.Context, steppers) error) *cobra.Command {
	var all bool
	var node string
	cmd := &cobra.Command{Use: name + " [AGENT]", Short: short, Args: takes(0, 1), ValidArgsFunction: p.completing(agentNames)}
	if needsTarget {
		cmd.Use = name + " {AGENT | --all}"
		cmd.Flags().BoolVar(&all, "all", false, "for every receiver")
		cmd.Args = func(cmd *cobra.Command, args []string) error {
			if all {
				return takes(0, 0)(cmd, args)
			}
			return takes(1, 1)(cmd, args)
		}
	}
	p.addNodeFlag(cmd, &node, "only what is sent from this `node`")
	return p.client(cmd, listTime, func(ctx context.Context, r *remote, args []string) error {
		if slices.Contains(args, "") {
			return errors.New("the agent's name is empty")
		}
		err := act(ctx, steppers{p, r, onlyOr(node), strings.Join(args, "")})
		if errors.Is(err, society.ErrNotFound) {
			err = fmt.Errorf("%w; add it with: %s config add aspect stepper --node NODE", err, p.name)
		}
		return err
	})
}

// order returns how many messages it let go.
func (s steppers) order(ctx context.Context, verb string, count int) (passed int, err error) {
	states, err := fromAspect[debug.StepperState](ctx, s.p, s.r, s.nodes, "stepper", verb, debug.StepperOrder{To: s.to, All: s.to == "", Count: count})
	for _, state := range states {
		passed += state.Passed
	}
	return passed, err
}

// held returns the nodes' states by name.
func (s steppers) held(ctx context.Context) ([]debug.StepperState, error) {
	states, err := fromAspect[debug.StepperState](ctx, s.p, s.r, s.nodes, "stepper", "held?"+url.Values{"to": {s.to}}.Encode(), nil)
	return slices.SortedFunc(maps.Values(states), func(a, b debug.StepperState) int { return cmp.Compare(a.Node, b.Node) }), err
}

func release(ctx context.Context, s steppers) error {
	passed, err := s.order(ctx, "release", 0)
	if err == nil || passed > 0 {
		fmt.Fprintf(s.p.stdout, "released %s\n", counted(passed, "message"))
	}
	return err
}

// step takes the oldest of all nodes' messages each time, so that count is for the whole society.
func (s steppers) step(ctx context.Context, count int) (err error) {
	if count < 1 {
		return errors.New("--count must be at least 1")
	}
	var gone []heldAt
	for err == nil && len(gone) < count {
		var states []debug.StepperState
		states, err = s.held(ctx)
		next := oldestFirst(states)
		if err != nil || len(next) == 0 {
			break
		}
		run := 1 // of one node's messages, which one call lets go
		for run < min(len(next), count-len(gone)) && next[run].node == next[0].node {
			run++
		}
		var passed int
		passed, err = steppers{s.p, s.r, []string{next[0].node}, s.to}.order(ctx, "step", run)
		gone = append(gone, next[:min(passed, run)]...)
	}
	if len(gone) == 0 {
		return cmp.Or(err, errors.New("no message is held"))
	}
	return cmp.Or(printTable(s.p.stdout, heldHeader, gone, heldAt.row), err)
}

func (s steppers) list(ctx context.Context, asJSON bool) error {
	states, failed := s.held(ctx)
	if len(states) == 0 {
		return failed
	}
	err := printList(s.p.stdout, asJSON, "NODE HELD HOLDING", states, func(state debug.StepperState) []any {
		holding := strings.Join(state.Holding, ",")
		if state.All {
			holding = strings.TrimSuffix("all but "+strings.Join(state.Except, ","), " but ")
		}
		return []any{state.Node, state.Held, holding}
	})
	if err == nil && !asJSON {
		var rows [][]any
		for _, h := range oldestFirst(states) {
			rows = append(rows, h.row())
		}
		err = s.p.printSection(heldHeader, rows)
	}
	return cmp.Or(err, failed)
}

const heldHeader = "NODE AGE FROM TO SEQ TYPE BYTES BODY"

type heldAt struct {
	debug.HeldMessage
	node string
}

func (h heldAt) row() []any {
	return []any{h.node, time.Since(h.Since).Round(time.Millisecond), h.From, h.To, h.Seq, h.Type, h.Bytes, abridged(string(h.Body), 80)}
}

func oldestFirst(states []debug.StepperState) (all []heldAt) {
	for _, state := range states {
		for _, m := range state.Messages {
			all = append(all, heldAt{m, state.Node})
		}
	}
	slices.SortStableFunc(all, func(a, b heldAt) int { return a.Since.Compare(b.Since) })
	return all
}
