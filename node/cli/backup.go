package cli

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"

	"github.com/spf13/cobra"

	"github.com/rove-agents/rove/internal/sqldb"
	"github.com/rove-agents/rove/society"
)

const databaseHelp = `

It works on the society that is up on this machine or has its data in .rove.
If there are several, or the data is elsewhere, give --society and --data.`

func (p *program) backupCommand() *cobra.Command {
	return p.databaseCommand("backup", "Copy the society's SQLite database to a new file, even while nodes run", p.backup)
}

func (p *program) restoreCommand() *cobra.Command {
	return p.databaseCommand("restore", "Replace the society's SQLite database by a backup, while its nodes are stopped", p.restore)
}

func (p *program) databaseCommand(name, short string, act func(ctx context.Context, s site, file string) error) *cobra.Command {
	var flags society.Flags
	cmd := &cobra.Command{
		Use: name + " FILE", Short: short, Long: short + "." + databaseHelp, Args: takes(1, 1),
		RunE: func(cmd *cobra.Command, args []string) error {
			// A copy that is cut short clears up after itself.
			ctx, _, release := watchSignals(cmd.Context(), false)
			defer release()
			s, err := p.locate(ctx, flags)
			if err != nil {
				return err
			}
			return act(ctx, s, args[0])
		},
	}
	addFolderFlags(cmd, &flags)
	return cmd
}

func (p *program) backup(ctx context.Context, s site, file string) error {
	if _, err := os.Stat(s.database()); errors.Is(err, fs.ErrNotExist) {
		return fmt.Errorf("there is no %s: society %s has had no durable agent here, or else %w", s.database(), s.society, errPostgres)
	}
	err := sqldb.Backup(ctx, s.database(), file)
	if errors.Is(err, fs.ErrExist) {
		return fmt.Errorf("%w; a backup overwrites nothing", err)
	}
	if err == nil {
		p.note("backed up %s to %s", s.database(), file)
	}
	return err
}

func (p *program) restore(ctx context.Context, s site, file string) error {
	if s.up {
		return fmt.Errorf("society %s is up; stop its nodes first", s.society)
	}
	_, absent := os.Stat(s.database())
	if err := sqldb.Restore(ctx, file, sqldb.Source{File: s.database(), Society: s.society}); err != nil {
		return err
	}
	if p.note("restored %s from %s", s.database(), file); absent == nil {
		p.note("what it replaced is kept as %s.replaced-*", s.database())
	}
	return nil
}
