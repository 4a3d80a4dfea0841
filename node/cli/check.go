package cli

import (
	"fmt"

	"github.com/spf13/cobra"

	"github.com/rove-agents/rove/node"
	"github.com/rove-agents/rove/society"
)

func (p *program) checkCommand() *cobra.Command {
	var flags society.Flags
	var asJSON bool
	cmd := &cobra.Command{
		Use:   "check FILE",
		Short: "Validate a society file, and show where each setting comes from",
		Long: `Validate a society file with the variables and flags that run would take.

It lists every fault, or else each setting with its source. With --json it
prints the resolved society in the file's own shape.`,
		Args: takes(1, 1),
		RunE: func(_ *cobra.Command, args []string) error {
			config, err := node.Check(p.options(node.WithFile(args[0]), node.WithFlags(flags))...)
			if err != nil {
				return err
			}
			if asJSON {
				return printJSON(p.stdout, config)
			}
			return p.printSettings(args[0], config)
		},
	}
	addNodeFlags(cmd, &flags)
	addJSONFlag(cmd, &asJSON)
	return cmd
}

func (p *program) printSettings(file string, config *society.Society) error {
	var rows [][]any
	shared := map[society.Setting]bool{}
	for _, s := range config.Settings() {
		shared[s] = true
		rows = append(rows, []any{"", s.Key, s.Value, s.Source})
	}
	nodes, agents, kinds := config.Nodes(), 0, map[string]int{}
	for _, n := range nodes {
		for _, a := range n.Agents {
			kinds[a.Kind]++
		}
		agents += len(n.Agents)
		for _, s := range n.Settings {
			if !shared[s] { // a node repeats the limits that it inherits
				rows = append(rows, []any{n.Name, s.Key, s.Value, s.Source})
			}
		}
	}
	if err := printTable(p.stdout, "NODE SETTING VALUE FROM", rows, func(row []any) []any { return row }); err != nil {
		return err
	}
	var relays string
	for _, t := range namedTypes() {
		if count := kinds[t.Kind()]; count > 0 {
			agents, relays = agents-count, relays+", "+counted(count, string(t))
		}
	}
	totals := counted(len(nodes), "node") + ", " + counted(agents, "agent") + relays
	if rules := len(config.OnDemand()); rules > 0 {
		totals += ", " + counted(rules, "on-demand rule")
	}
	_, err := fmt.Fprintf(p.stdout, "\n%s is valid: %s\n", printable(file), totals)
	return err
}
