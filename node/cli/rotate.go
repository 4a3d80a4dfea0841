package cli

import (
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"strings"

	"github.com/spf13/cobra"

	"github.com/rove-agents/rove/internal/keyring"
)

// maxSecretInput is well over what a node accepts, so that it is the node that refuses.
const maxSecretInput = 4 << 10

func (p *program) rotateCommand() *cobra.Command {
	var force bool
	cmd := &cobra.Command{
		Use:   "rotate",
		Short: "Replace the society's secret while it runs",
		Long: `Replace the society's secret on every node, with no message lost.

The present secret comes from ROVE_SECRET, and the new one from ROVE_NEW_SECRET or
else standard input. If it fails or is interrupted, run it again with the same two.`,
		Example: fmt.Sprintf("  %[1]s keygen > new-secret\n  %[1]s rotate < new-secret", p.name),
		Args: func(_ *cobra.Command, args []string) error {
			if len(args) > 0 {
				return errors.New("other users can see a command's arguments; give the new secret in ROVE_NEW_SECRET or on standard input")
			}
			return nil
		},
	}
	cmd.Flags().BoolVar(&force, "force", false, "go on without the nodes that are down or do not answer, and shut them out")
	var secret string
	cmd.PreRunE = func(cmd *cobra.Command, _ []string) (err error) {
		if len(keyring.Split(p.secret())) == 0 {
			return errors.New("set ROVE_SECRET to the present secret; a society that has none must be started again with one")
		}
		secret, err = newSecret(cmd.InOrStdin())
		// After an interruption, the node that is asked may have only the new one.
		p.spareSecret = secret
		return err
	}
	return p.client(cmd, nodesTime, func(ctx context.Context, r *remote, _ []string) error {
		done, err := r.Rotate(ctx, secret, force)
		if err != nil {
			return err
		}
		p.note("the new secret is the only one on %s; put it in ROVE_SECRET, for commands and for the nodes' next start", strings.Join(done.Nodes, ", "))
		if len(done.Missed) > 0 {
			p.note("shut out until started with the new secret: %s", strings.Join(done.Missed, ", "))
		}
		return nil
	})
}

func newSecret(stdin io.Reader) (string, error) {
	secret := os.Getenv("ROVE_NEW_SECRET")
	if secret == "" && !isDevice(stdin) {
		text, err := io.ReadAll(io.LimitReader(stdin, maxSecretInput))
		if err != nil {
			return "", fmt.Errorf("read the new secret: %w", err)
		}
		secret = string(text)
	}
	switch secret = strings.TrimSpace(secret); {
	case secret == "":
		return "", errors.New("give the new secret in ROVE_NEW_SECRET, or on standard input from a file or a pipe")
	case strings.ContainsAny(secret, "\r\n"):
		return "", errors.New("the new secret must be one line")
	}
	return secret, nil
}

// isDevice tells a terminal, at which the command would seem to hang and the secret would show.
func isDevice(r io.Reader) bool {
	f, ok := r.(*os.File)
	if !ok {
		return false
	}
	info, err := f.Stat()
	return err == nil && info.Mode()&os.ModeCharDevice != 0
}
