// Package cli makes a program the command line of a society: it runs nodes that
// have the program's kinds, and manages those that are running.
package cli

import (
	"context"
	"errors"
	"fmt"
	"io"
	"log/slog"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"github.com/rove-agents/rove/node"
	"github.com/rove-agents/rove/node/internal/setup"
	"github.com/rove-agents/rove/node/internal/stock"
	"github.com/rove-agents/rove/society"
)

// Main runs the command in the program's arguments, and exits: with 0 if it
// succeeded, and with 1 if not. Only "diff" has the statuses of diff(1).
//
// The options apply to every node that it runs; a command's flags override
// them. The stock kinds are always there, but give way to a kind of the same
// name. The command "up" starts the program again for each node, so whatever
// comes before Main happens in each of those processes too.
func Main(options ...node.Option) {
	p := &program{
		name:  strings.TrimSuffix(filepath.Base(os.Args[0]), ".exe"),
		given: options, stock: stock.Kinds(),
		stdout: os.Stdout, stderr: os.Stderr,
	}
	cmd, err := p.command().ExecuteContextC(context.Background())
	if err == nil {
		os.Exit(0)
	}
	if !errors.Is(err, errReported) {
		p.complain(err)
	}
	if cmd.Name() == diffName && !errors.Is(err, errDiffers) {
		os.Exit(2)
	}
	os.Exit(1)
}

// errReported fails a command that has said why already.
var errReported = errors.New("failed")

// program is what all commands share.
type program struct {
	name           string
	given          []node.Option
	stock          []stock.Kind
	stdout, stderr io.Writer
	// spareSecret is one that a command calls with beside the society's.
	spareSecret string
	// notes is set while the log is JSON, and then takes what would be plain lines.
	notes *slog.Logger
}

func (p *program) command() *cobra.Command {
	root := &cobra.Command{
		Use:           p.name,
		Short:         "Run and manage a society of agents",
		Example:       fmt.Sprintf("  %[1]s up society.yaml\n  %[1]s agents\n  %[1]s move counter b", p.name),
		Version:       buildOf().Version,
		SilenceErrors: true,
		SilenceUsage:  true,
	}
	root.SetOut(p.stdout)
	root.SetErr(p.stderr)
	root.SetFlagErrorFunc(func(cmd *cobra.Command, err error) error {
		return fmt.Errorf("%w; see %s --help", err, cmd.CommandPath())
	})
	group := func(title string, commands ...*cobra.Command) {
		root.AddGroup(&cobra.Group{ID: title, Title: title})
		for _, c := range commands {
			c.GroupID = title
			root.AddCommand(c)
		}
	}
	group("Run nodes:", p.initCommand(), p.upCommand(), p.runCommand(), p.checkCommand(), p.importCommand())
	group("Look at a society:", p.membersCommand(), p.agentsCommand(), p.inspectCommand(), p.statusCommand(), p.deadLettersCommand(),
		p.whyCommand(), p.topCommand(), p.eventsCommand())
	group("Look into the transport:", p.linksCommand(), p.aspectsCommand(), p.stepperCommand())
	group("Manage agents:", p.sendCommand(), p.askCommand(), p.multicastCommand(), p.spawnCommand(), p.stopCommand(), p.restartCommand(), p.moveCommand())
	group("Topics, queues, routes, pipelines and flows:", p.topicsCommand(), p.publishCommand(), p.subscribeCommand(), p.surveyCommand(),
		p.queuesCommand(), p.routesCommand(), p.pipelinesCommand(), p.flowsCommand())
	group("Manage nodes:", p.drainCommand(), p.rebalanceCommand(), p.forgetCommand())
	group("Change the configuration:", p.configCommand(), p.diffCommand(), p.applyCommand())
	group("Manage the database:", p.backupCommand(), p.restoreCommand())
	group("Manage the secret:", p.keygenCommand(), p.rotateCommand(), p.credentialsCommand())
	root.AddCommand(p.versionCommand())
	return root
}

// options returns those of a node: the defaults, the program's, and then the command's.
func (p *program) options(ofCommand ...node.Option) []node.Option {
	defaults := []node.Option{node.WithEnv(os.Environ()), node.WithStages(stock.Stages()...)}
	for _, kind := range p.stock {
		defaults = append(defaults, node.WithKinds(kind.Kind))
	}
	return slices.Concat(defaults, p.given, ofCommand)
}

// setup returns what the program's options come to.
func (p *program) setup() (o setup.Options) {
	for _, option := range p.options() {
		option(&o)
	}
	return o
}

// complain writes an error for people. A file's faults begin with their own place.
func (p *program) complain(err error) {
	if p.notes != nil {
		p.notes.Error("failed", "error", err)
		return
	}
	if faults, ok := errors.AsType[society.Faults](err); ok {
		for _, f := range faults {
			p.note("%s", f.Error())
		}
		return
	}
	for line := range strings.SplitSeq(strings.TrimSpace(err.Error()), "\n") {
		if line != "" {
			p.note("%s: %s", p.name, strings.TrimLeft(line, "\t"))
		}
	}
}

// note writes one line to standard error.
func (p *program) note(format string, args ...any) {
	if p.notes != nil {
		p.notes.Info(fmt.Sprintf(format, args...))
		return
	}
	_, _ = fmt.Fprintln(p.stderr, printable(fmt.Sprintf(format, args...))) // there is nowhere else to say so
}
