package cli

import (
	"context"
	"errors"
	"fmt"
	"strings"

	"github.com/spf13/cobra"

	"github.com/rove-agents/rove/agent/queue"
	"github.com/rove-agents/rove/node/admin"
)

// shownBody is how many characters of a message fit in a row.
const shownBody = 60

func (p *program) queuesCommand() *cobra.Command {
	var asJSON bool
	cmd := &cobra.Command{
		Use:   "queues [QUEUE]",
		Short: "List the queues, and browse, redrive or purge their work",
		Long: `List the queues, or show one with its consumers.

READY work waits for a consumer, and DELAYED for its delay or its next attempt.
OLDEST is the age of the first that is neither finished nor dead. DROPPED counts
what a full queue has dropped or returned.`,
		Example:           fmt.Sprintf("  %[1]s queues\n  %[1]s queues browse jobs --dead\n  %[1]s queues redrive jobs", p.name),
		Args:              takes(0, 1),
		ValidArgsFunction: p.completing(agentsOfKind(queue.Kind)),
	}
	addJSONFlag(cmd, &asJSON)
	cmd.AddCommand(p.browseQueueCommand(), p.redriveQueueCommand(), p.purgeQueueCommand())
	return p.client(cmd, listTime, func(ctx context.Context, r *remote, args []string) error {
		queues, err := r.Queues(ctx, strings.Join(args, ""))
		if err == nil {
			err = printList(p.stdout, asJSON, "NAME NODE DURABLE READY DELAYED IN-FLIGHT DEAD OLDEST DROPPED CONSUMERS PROBLEM", queues, queueRow)
		}
		if err != nil || asJSON || len(args) == 0 || len(queues) != 1 {
			return err
		}
		if _, err := fmt.Fprintln(p.stdout); err != nil {
			return err
		}
		return printTable(p.stdout, "CONSUMER CREDIT IN-FLIGHT STALLED", queues[0].Consumers, func(c admin.Consumer) []any {
			return []any{c.Name, c.Credit, c.InFlight, yesOrNo(c.Stalled)}
		})
	})
}

func queueRow(q admin.Queue) []any {
	if q.Problem != "" && !q.Durable { // it did not answer
		return []any{q.Name, q.Node, "", "", "", "", "", "", "", "", q.Problem}
	}
	return []any{q.Name, q.Node, yesOrNo(q.Durable), q.Ready, q.Delayed, q.InFlight, q.Dead, span(q.OldestSeconds), q.Dropped + q.Returned, len(q.Consumers), q.Problem}
}

// workCommand makes cmd one that acts on the work that its flags select.
func (p *program) workCommand(cmd *cobra.Command, s *admin.QueueSelection, act func(context.Context, *remote) error) *cobra.Command {
	cmd.Args, cmd.ValidArgsFunction = takes(1, 1), p.completing(queueAndStageNames)
	cmd.Long += "\n\nQUEUE may be a flow's stage, such as orders.stage1. Where a queue has the same name,\nwrite flow/orders.stage1."
	cmd.Flags().StringVar(&s.Trace, "trace", "", "only a stage's messages with this trace `id`")
	cmd.Flags().Int64Var(&s.ID, "id", 0, "only the message with this `id`")
	cmd.Flags().IntVar(&s.Limit, "limit", s.Limit, "at most `n` messages")
	return p.client(cmd, listTime, func(ctx context.Context, r *remote, args []string) error {
		for name, n := range map[string]int64{"id": s.ID, "limit": int64(s.Limit)} {
			if cmd.Flags().Changed(name) && n < 1 { // 0 would select all
				return fmt.Errorf("--%s is %d, and must be at least 1", name, n)
			}
		}
		if cmd.Flags().Changed("trace") && s.Trace == "" {
			return errors.New("--trace is empty")
		}
		if err := checkText([]string{s.Trace}); err != nil {
			return err
		}
		s.Queue = args[0]
		return act(ctx, r)
	})
}

func (p *program) browseQueueCommand() *cobra.Command {
	s, asJSON := admin.QueueSelection{Limit: 50}, false
	cmd := &cobra.Command{
		Use:   "browse QUEUE",
		Short: "Show a queue's waiting or dead work",
		Long:  "Show a queue's waiting or dead work, and leave it there. --json has the whole of each message.",
	}
	cmd.Flags().BoolVar(&s.Dead, "dead", false, "the dead work, and not that which waits")
	cmd.Flags().IntVar(&s.Skip, "skip", 0, "pass over the first `n`")
	addJSONFlag(cmd, &asJSON)
	return p.workCommand(cmd, &s, func(ctx context.Context, r *remote) error {
		page, err := r.BrowseQueue(ctx, s)
		if err != nil {
			return err
		}
		if page.More {
			defer p.note("there is more; go on with --skip %d", s.Skip+len(page.Messages))
		}
		if len(page.Messages) > 0 && page.Messages[0].Trace != "" {
			return printList(p.stdout, asJSON, "ID TRACE FROM NODE AGE DELAY FAILURES STACK MESSAGE STATE CAUSE", page.Messages, stageMessageRow)
		}
		return printList(p.stdout, asJSON, "ID FROM TYPE PRIORITY AGE DELAY FAILURES MESSAGE CAUSE", page.Messages, func(m admin.QueuedMessage) []any {
			return []any{m.ID, m.From, m.Type, m.Priority, span(m.AgeSeconds), span(m.DelaySeconds), m.Failures, abridged(string(m.Body), shownBody), m.Cause}
		})
	})
}

func stageMessageRow(m admin.QueuedMessage) []any {
	return []any{
		m.ID, m.Trace, m.From, m.Node, span(m.AgeSeconds), span(m.DelaySeconds), m.Failures, strings.Join(m.Stack, ","),
		abridged(string(m.Body), shownBody), abridged(string(m.State), shownBody), firstLine(m.Cause),
	}
}

func (p *program) redriveQueueCommand() *cobra.Command {
	var s admin.QueueSelection
	cmd := &cobra.Command{
		Use:   "redrive QUEUE",
		Short: "Make a queue's dead work ready again",
		Long:  "Make a queue's dead work ready again, with all its attempts and no time to live.",
	}
	return p.workCommand(cmd, &s, func(ctx context.Context, r *remote) error {
		count, err := r.RedriveQueue(ctx, s)
		if err == nil {
			_, err = fmt.Fprintf(p.stdout, "redrove %s\n", counted(count, "message"))
		}
		return err
	})
}

func (p *program) purgeQueueCommand() *cobra.Command {
	var s admin.QueueSelection
	cmd := &cobra.Command{
		Use:   "purge QUEUE",
		Short: "Delete a queue's waiting or dead work",
		Long:  "Delete a queue's waiting or dead work for good. What consumers have is left to them.",
	}
	cmd.Flags().BoolVar(&s.Dead, "dead", false, "the dead work, and not that which waits")
	return p.workCommand(cmd, &s, func(ctx context.Context, r *remote) error {
		count, err := r.PurgeQueue(ctx, s)
		if err == nil {
			_, err = fmt.Fprintf(p.stdout, "purged %s\n", counted(count, "message"))
		}
		return err
	})
}

func queueAndStageNames(ctx context.Context, r *remote) []string {
	names := agentsOfKind(queue.Kind)(ctx, r)
	all, _ := r.Flows(ctx)
	for _, s := range all.Stages {
		names = append(names, s.Name)
	}
	return names
}
