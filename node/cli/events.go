package cli

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"os/signal"
	"sync"
	"syscall"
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
		signal.Ignore(syscall.SIGPIPE)
		signalled, _, release := watchSignals(cmd.Context(), false)
		var watchers sync.WaitGroup
		defer watchers.Wait()
		ctx, end := context.WithCancel(signalled)
		defer end()
		watchers.Go(func() {
			awaitHangUp(ctx)
			end()
			release() // a second signal kills it, should it be stuck in a write
		})
		if lasts > 0 {
			defer time.AfterFunc(time.Duration(lasts), end).Stop()
		}
		err := r.Events(ctx, recent, func(e admin.Event) error { return p.printEvent(e, asJSON) })
		if ctx.Err() != nil || errors.Is(err, errBrokenPipe) {
			return nil
		}
		return err
	})
}

func (p *program) printEvent(e admin.Event, asJSON bool) error {
	if !asJSON {
		_, err := fmt.Fprintf(p.stdout, "%s  %s\n", e.Time.Local().Format("15:04:05.000"), printable(e.Text))
		return err
	}
	text, err := json.Marshal(e)
	if err != nil {
		return err
	}
	return printJSONText(p.stdout, text)
}
