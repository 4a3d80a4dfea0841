package cli

import (
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"strings"

	"github.com/spf13/cobra"

	"github.com/rove-agents/rove/node/admin"
)

func (p *program) sendFlowCommand() *cobra.Command {
	return p.startFlowCommand("send", "Begin a flow, and wait until its message is stored", func(ctx context.Context, r *remote, s admin.FlowStart) error {
		served, err := r.SendFlow(ctx, s)
		if err == nil && !served {
			p.note("no node serves %s now; the message waits for one", s.Endpoint)
		}
		return err
	})
}

func (p *program) callFlowCommand() *cobra.Command {
	return p.startFlowCommand("call", "Begin a flow, and print its reply as JSON", func(ctx context.Context, r *remote, s admin.FlowStart) error {
		reply, err := r.CallFlow(ctx, s)
		if err != nil {
			return err
		}
		return printJSONText(p.stdout, reply)
	})
}

func (p *program) startFlowCommand(name, short string, start func(context.Context, *remote, admin.FlowStart) error) *cobra.Command {
	var s admin.FlowStart
	var delay duration
	cmd := &cobra.Command{
		Use:   name + " ENDPOINT [JSON]",
		Short: short,
		Long: short + `.

Without JSON the message is the zero value of the endpoint's type. For JSON, - reads
standard input. The flow goes on after a time-out.`,
		Example:           fmt.Sprintf(`  %s flows %s orders '{"Item": "kettle"}' --trace order-17`, p.name, name),
		Args:              takes(1, 2),
		ValidArgsFunction: p.completing(endpointNames),
		// Standard input is read before the time-out begins.
		PreRunE: func(cmd *cobra.Command, args []string) error {
			if cmd.Flags().Changed("key") && s.Key == "" { // a script would repeat its flow
				return errors.New("--key is empty")
			}
			if err := checkText([]string{s.Trace, s.Key}); err != nil {
				return err
			}
			m, err := messageOf(append([]string{args[0], ""}, args[1:]...))
			if s.Endpoint, s.Body = m.To, m.Body; delay > 0 {
				s.Delay = delay.String()
			}
			return err
		},
	}
	flags := cmd.Flags()
	flags.StringVar(&s.Trace, "trace", "", "the flow's trace `id` (default a random one, which is printed on standard error)")
	flags.StringVar(&s.Key, "key", "", "begin no flow if one with this `key` has begun at the endpoint within a day")
	flags.BoolVar(&s.Interactive, "interactive", false, "let it pass ordinary flows")
	flags.BoolVar(&s.NonPersistent, "non-persistent", false, "skip the database; the flow is lost with a node that crashes")
	flags.Var(&delay, "delay", "how long the message waits before its first stage")
	return p.client(cmd, askTime, func(ctx context.Context, r *remote, _ []string) error {
		if s.Trace == "" {
			s.Trace = strings.ToLower(rand.Text()[:12])
			p.note("trace id %s", s.Trace)
		}
		return start(ctx, r, s)
	})
}
