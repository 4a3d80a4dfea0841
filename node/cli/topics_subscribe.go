package cli

import (
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/spf13/cobra"

	"github.com/rove-agents/rove/node/admin"
)

type subscriber struct {
	*program
	admin.Subscription
	count, seen uint
	lasts       duration
	asJSON      bool
}

func (p *program) subscribeCommand() *cobra.Command {
	s := subscriber{program: p}
	cmd := &cobra.Command{
		Use:   "subscribe PATTERN",
		Short: "Print what is published on the topics that match a pattern",
		Long: `Print what is published on the topics that match a pattern, as a line of JSON each,
until Ctrl-C. In a pattern, * stands for one word and a last > for one or more.

It says on standard error when the subscription holds on every node. Reading slowly
slows the publishers, unless --latest is given, and not reading for 10 s ends it.`,
		Example:           fmt.Sprintf("  %s subscribe 'orders.*.paid' --count 10", p.name),
		Args:              takes(1, 1),
		ValidArgsFunction: p.completing(patternNames),
	}
	cmd.Flags().UintVar(&s.count, "count", 0, "end after this `number` of messages")
	cmd.Flags().Var(&s.lasts, "for", "end so long after the subscription holds")
	cmd.Flags().IntVar(&s.Latest, "latest", 0, "never slow a publisher: drop all but this `number` of its waiting messages")
	cmd.Flags().BoolVar(&s.asJSON, "json", false, "print each message's topic, sender and type as well")
	return p.client(cmd, listTime, func(starting context.Context, r *remote, args []string) error {
		s.Pattern = args[0]
		return untilEnough(cmd.Context(), func(ctx context.Context, end context.CancelCauseFunc) error { return s.run(ctx, starting, end, r) })
	})
}

// run fails if the subscription does not hold by the end of starting.
func (s *subscriber) run(ctx, starting context.Context, end context.CancelCauseFunc, r *remote) error {
	started := context.AfterFunc(starting, func() { end(errors.New("the subscription did not reach every node in time")) })
	defer started()
	s.OnSubscribed = func() {
		started()
		s.note("subscribed to %s on every node", s.Pattern)
		if s.lasts > 0 {
			time.AfterFunc(time.Duration(s.lasts), func() { end(errEnough) })
		}
	}
	return r.Subscribe(ctx, s.Subscription, s.print)
}

func (s *subscriber) print(m admin.Received) (err error) {
	if m.Dropped > 0 && !s.asJSON {
		s.note("dropped %s from %s", counted(m.Dropped, "message"), m.Sender)
	}
	switch {
	case s.asJSON:
		err = printJSONLine(s.stdout, m)
	case m.Error != "":
		s.note("cannot show a %s from %s on %s: %s", m.Type, m.Sender, m.Topic, m.Error)
	default:
		err = printJSONText(s.stdout, m.Body)
	}
	if s.seen++; err == nil && s.seen == s.count {
		return errEnough
	}
	return err
}
