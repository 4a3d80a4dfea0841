package cli

import (
	"bytes"
	"cmp"
	"context"
	"fmt"
	"io"
	"os"
	"slices"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"github.com/rove-agents/rove/node/admin"
)

const (
	topEvery = time.Second
	// clearScreen puts the cursor at the top, and erases what is below it.
	clearScreen = "\x1b[H\x1b[J"
)

func (p *program) topCommand() *cobra.Command {
	var once, asJSON bool
	cmd := &cobra.Command{
		Use:   "top",
		Short: "Show each node's rates and queues, and the busiest and most backlogged agents",
		Long: `Show each node's rates and queues, and the busiest and most backlogged agents.

On a terminal it redraws each second, until Ctrl-C. Otherwise it measures for one
second and prints once. PENDING messages are sent and not yet acknowledged, and
MAILBOXES wait for a handler.`,
		Args: takes(0, 0),
	}
	cmd.Flags().BoolVar(&once, "once", false, "print once, even on a terminal")
	addJSONFlag(cmd, &asJSON)
	return p.client(cmd, listTime, func(ctx context.Context, r *remote, _ []string) error {
		before, err := r.Overview(ctx)
		if err != nil {
			return err
		}
		if !once && !asJSON && isTerminal(p.stdout) {
			return p.redrawTop(cmd.Context(), r, before)
		}
		now, err := nextOverview(ctx, r)
		switch {
		case err != nil:
			return err
		case asJSON:
			return printJSON(p.stdout, now)
		}
		return printTop(p.stdout, before, now)
	})
}

func isTerminal(w io.Writer) bool {
	file, ok := w.(*os.File)
	if !ok {
		return false
	}
	info, err := file.Stat()
	null, _ := os.Stat(os.DevNull)
	return err == nil && info.Mode()&os.ModeCharDevice != 0 && !os.SameFile(info, null)
}

func nextOverview(ctx context.Context, r *remote) (admin.Overview, error) {
	select {
	case <-time.After(topEvery):
	case <-ctx.Done():
	}
	ctx, cancel := context.WithTimeout(ctx, askTime)
	defer cancel()
	return r.Overview(ctx)
}

func (p *program) redrawTop(ctx context.Context, r *remote, now admin.Overview) error {
	ctx, _, release := watchSignals(ctx, false)
	defer release()
	for before := (admin.Overview{}); ; {
		screen := bytes.NewBufferString(clearScreen)
		err := printTop(screen, before, now)
		if err == nil {
			_, err = screen.WriteTo(p.stdout)
		}
		if before = now; err == nil {
			now, err = nextOverview(ctx, r)
		}
		if ctx.Err() != nil {
			return nil
		} else if err != nil {
			return err
		}
	}
}

func printTop(w io.Writer, before, now admin.Overview) error {
	err := printTable(w, "NODE STATUS AGENTS HANDLED/S SENT/S PENDING MAILBOXES BYTES DEAD-LETTERS MOVES NOTE", now.Nodes, func(n admin.NodeLoad) []any {
		if n.Silent != "" {
			return []any{n.Name, n.Status, n.Agents, "", "", "", "", "", "", "", n.Silent}
		}
		var handled, sent string
		for _, was := range before.Nodes {
			if seconds := n.Time.Sub(was.Time).Seconds(); was.Name == n.Name && was.Run == n.Run && seconds > 0 {
				handled, sent = perSecond(float64(n.Handled-was.Handled)/seconds), perSecond(float64(n.Sent-was.Sent)/seconds)
			}
		}
		return []any{n.Name, n.Status, n.Agents, handled, sent, n.Queues.Pending, n.Queues.Mailboxes, n.Outbound, n.DeadLetters, n.OpenMoves, topNote(n)}
	})
	agents := slices.Clone(now.Backlogged)
	for _, a := range now.Busiest {
		if !slices.Contains(agents, a) {
			agents = append(agents, a)
		}
	}
	if err != nil || len(agents) == 0 {
		return err
	}
	_, err = fmt.Fprintln(w)
	return cmp.Or(err, printTable(w, "AGENT KIND NODE HANDLED/S BACKLOG", agents, func(a admin.AgentLoad) []any {
		return []any{a.Name, a.Kind, a.Node, perSecond(a.Rate), a.Backlog}
	}))
}

func perSecond(rate float64) string { return fmt.Sprintf("%.0f", rate) }

func topNote(n admin.NodeLoad) string {
	var notes []string
	if n.Drain != nil {
		notes = append(notes, fmt.Sprintf("%d moved, %d left", n.Drain.Moved, n.Drain.Left))
	}
	if n.Database != "" {
		notes = append(notes, n.Database)
	}
	return strings.Join(notes, "; ")
}
