package cli

import (
	"cmp"
	"context"
	"fmt"
	"strconv"
	"strings"

	"github.com/spf13/cobra"

	"github.com/rove-agents/rove/node/admin"
)

// maxNamed is how many agents a cell of a table names.
const maxNamed = 3

func (p *program) topicsCommand() *cobra.Command {
	var asJSON bool
	cmd := &cobra.Command{
		Use:               "topics [PATTERN]",
		Short:             "List the topics and patterns, with their publishers, subscribers and rates",
		Example:           fmt.Sprintf("  %s topics 'orders.>'", p.name),
		Args:              takes(0, 1),
		ValidArgsFunction: p.completing(patternNames),
	}
	addJSONFlag(cmd, &asJSON)
	return p.client(cmd, listTime, func(ctx context.Context, r *remote, args []string) error {
		topics, err := r.Topics(ctx, append(args, ">")[0])
		if topics == nil {
			return err
		}
		return cmp.Or(printList(p.stdout, asJSON, "TOPIC PUBLISHERS SUBSCRIBERS PUBLISHED UNHEARD DROPPED RATE", topics, func(t admin.Topic) []any {
			if isPattern(t.Name) {
				return []any{t.Name, "", someOf(t.Subscribers, maxNamed), "", "", "", ""}
			}
			rate := strconv.FormatFloat(t.Rate, 'f', 1, 64) + "/s"
			return []any{t.Name, someOf(t.Publishers, maxNamed), someOf(t.Subscribers, maxNamed), t.Published, t.Unheard, t.Dropped, rate}
		}), err)
	})
}

func isPattern(name string) bool { return strings.ContainsAny(name, "*>") }

func patternNames(ctx context.Context, r *remote) (names []string) {
	topics, _ := r.Topics(ctx, ">") // a shell has no place for an error
	for _, t := range topics {
		names = append(names, t.Name)
	}
	return names
}

func topicNames(ctx context.Context, r *remote) (names []string) {
	for _, name := range patternNames(ctx, r) {
		if !isPattern(name) {
			names = append(names, name)
		}
	}
	return names
}

func (p *program) surveyCommand() *cobra.Command {
	var s admin.Survey
	var asJSON bool
	cmd := &cobra.Command{
		Use:   "survey TOPIC TYPE [JSON]",
		Short: "Ask the subscribers to a topic, and print their answers",
		Long: `Ask the subscribers to a topic, and print their answers. It waits for all of them,
or for --want answers, until the time-out. It fails with no answer, or with fewer
than are wanted.` + messageHelp,
		Example:           fmt.Sprintf(`  %s survey stock.find Find '{"Item": "rope"}' --want 1`, p.name),
		Args:              takes(2, 3),
		ValidArgsFunction: p.completing(topicNames),
		PreRunE: func(_ *cobra.Command, args []string) error {
			m, err := messageOf(args)
			s.Topic, s.Type, s.Body = m.To, m.Type, m.Body
			return err
		},
	}
	cmd.Flags().IntVar(&s.Want, "want", 0, "return at this `number` of answers (default all)")
	addEncryptedFlag(cmd, &s.Encrypted)
	addJSONFlag(cmd, &asJSON)
	return p.client(cmd, askTime, func(ctx context.Context, r *remote, _ []string) error {
		g, err := r.Survey(ctx, s)
		if g.Subscribers == 0 {
			return err
		} else if asJSON {
			return cmp.Or(printJSON(p.stdout, g), err)
		}
		for _, a := range g.Answers {
			if err := printJSONText(p.stdout, fmt.Appendf(nil, "%s\t%s", printable(a.From), a.Body)); err != nil {
				return err
			}
		}
		for _, f := range g.Failed {
			p.note("no answer from %s: %s", f.Agent, f.Error)
		}
		if s.Want == 0 || err != nil {
			for _, name := range g.Silent {
				p.note("no answer from %s in time", name)
			}
		}
		return err
	})
}
