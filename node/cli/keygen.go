package cli

import (
	"cmp"
	"crypto/rand"
	"errors"
	"fmt"
	"os"
	"slices"

	"github.com/spf13/cobra"

	"github.com/rove-agents/rove/internal/keyring"
	"github.com/rove-agents/rove/internal/pki"
)

// secret returns the text that holds the society's secrets, for a command that calls it.
func (p *program) secret() string { return cmp.Or(p.setup().Secret, os.Getenv("ROVE_SECRET")) }

func (p *program) keygenCommand() *cobra.Command {
	return &cobra.Command{
		Use:               "keygen",
		Short:             "Print a new secret",
		Example:           "  export ROVE_SECRET=$(" + p.name + " keygen)",
		Args:              takes(0, 0),
		ValidArgsFunction: cobra.NoFileCompletions,
		RunE: func(*cobra.Command, []string) error {
			// Letters and digits need no quotes in a shell, a file or a header.
			_, err := fmt.Fprintln(p.stdout, rand.Text()+rand.Text())
			return err
		},
	}
}

func (p *program) credentialsCommand() *cobra.Command {
	return &cobra.Command{
		Use:   "credentials ca|token|metrics-token",
		Short: "Print what curl or Prometheus needs for the admin API",
		Long: `Print what another program needs for the admin API. All come from ROVE_SECRET.

  ca             the certificate that verifies the server, as PEM; one for each secret
  token          a bearer token, which opens the admin API but not gossip or links
  metrics-token  one that opens only /metrics`,
		Args:      takes(1, 1),
		ValidArgs: []string{"ca", "token", "metrics-token"},
		RunE: func(cmd *cobra.Command, args []string) error {
			secrets := keyring.Split(p.secret())
			switch {
			case !slices.Contains(cmd.ValidArgs, args[0]):
				return fmt.Errorf("usage: %s", cmd.UseLine())
			case len(secrets) == 0:
				return errors.New("set ROVE_SECRET to the society's secret")
			case args[0] == "token":
				_, err := fmt.Fprintln(p.stdout, keyring.AdminToken(secrets[0]))
				return err
			case args[0] == "metrics-token":
				_, err := fmt.Fprintln(p.stdout, keyring.MetricsToken(secrets[0]))
				return err
			}
			for _, secret := range secrets {
				text, err := pki.AdminAuthority(secret)
				if err == nil {
					_, err = p.stdout.Write(text)
				}
				if err != nil {
					return err
				}
			}
			return nil
		},
	}
}
