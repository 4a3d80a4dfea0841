package cli

import (
	"context"
	"fmt"
	"time"

	"github.com/spf13/cobra"

	"github.com/rove-agents/rove/node/admin"
)

func (p *program) eventsCommand() *cobra.Command {
	var recent int
	var lasts duration
	var asJSON bool
	cmd := &cobra.Command{
		Use:   "events",
		Short: "Print what happens in the society",
		Long: `Print what happens in the society, until Ctrl-C: nodes that come and go, agents that
start, stop and move, dead letters, changes of configuration, and trouble with the
database. Beyond twenty of a kind in a second, a node's events are summed up.`,
		Args: takes(0, 0),
	}
	cmd.Flags().IntVar(&recent, "recent", 20, "begin with this `number` of past events, up to 1000")
	cmd.Flags().Var(&lasts, "for", "end after so long")
	cmd.Flags().BoolVar(&asJSON, "json", false, "print each as a line of JSON")
	return p.client(cmd, listTime, func(_ context.Context, r *remote, _ []string) error {
		return untilEnough(cmd.Context(), func(ctx context.Context, end context.CancelCauseFunc) error {
			if lasts > 0 {
				defer time.AfterFunc(time.Duration(lasts), func() { end(errEnough) }).Stop()
			}
			return r.Events(ctx, recent, func(e admin.Event) error { return p.printEvent(e, asJSON) })
		})
	})
}

func (p *program) printEvent(e admin.Event, asJSON bool) error {
	if asJSON {
		return printJSONLine(p.stdout, e)
	}
	_, err := fmt.Fprintf(p.stdout, "%s  %s\n", e.Time.Local().Format("15:04:05.000"), printable(e.Text))
	return err
}
