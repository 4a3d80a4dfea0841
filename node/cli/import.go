package cli

import (
	"fmt"
	"os"

	"github.com/spf13/cobra"

	"github.com/rove-agents/rove/society/cougaar"
)

func (p *program) importCommand() *cobra.Command {
	return &cobra.Command{
		Use:   "import FILE.xml",
		Short: "Turn a Cougaar society into a society file",
		Long: `Print a Cougaar society as a society file in YAML. FILE - is standard input.

Every node and agent is kept. What has no counterpart is named in comments, and
summed up on standard error.`,
		Example: fmt.Sprintf("  %[1]s import PingSociety.xml > ping.yaml\n  %[1]s up ping.yaml", p.name),
		Args:    takes(1, 1),
		RunE: func(cmd *cobra.Command, args []string) error {
			name, in := "", cmd.InOrStdin()
			if args[0] != "-" {
				f, err := os.Open(args[0])
				if err != nil {
					return fmt.Errorf("read the Cougaar society: %w", err)
				}
				defer func() { _ = f.Close() }()
				name, in = args[0], f
			}
			result, err := cougaar.Import(name, in)
			if err != nil {
				return err
			}
			if _, err := p.stdout.Write(result.YAML); err != nil {
				return err
			}
			for _, line := range result.Summary {
				p.note("%s", line)
			}
			return nil
		},
	}
}
