package cli

import (
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"github.com/rove-agents/rove/node/admin"
	"github.com/rove-agents/rove/node/internal/filewatch"
)

const diffName = "diff"

// errDiffers is the failure of a diff that went well.
var errDiffers = fmt.Errorf("the file differs: %w", errReported)

func (p *program) diffCommand() *cobra.Command {
	var asJSON bool
	cmd := &cobra.Command{
		Use:   diffName + " FILE",
		Short: "Show what apply would change",
		Long: `Show what apply would change. It exits 0 if that is nothing, 1 if there are
differences, and 2 if the file is not valid, or a node refuses it or cannot be asked.`,
		Args:              takes(1, 1),
		ValidArgsFunction: societyFiles,
	}
	addJSONFlag(cmd, &asJSON)
	return p.configClient(cmd, nodesTime, func(ctx context.Context, r *remote, args []string) error {
		name, text, err := readFile(args[0])
		if err != nil {
			return err
		}
		outcomes, err := r.Diff(ctx, name, text)
		if err != nil {
			return err
		}
		differs := func(o admin.Outcome) bool { return len(o.Differences) > 0 }
		if !asJSON {
			outcomes = slices.DeleteFunc(outcomes, func(o admin.Outcome) bool { return !differs(o) && o.Error == "" })
		}
		if err = p.printOutcomes(outcomes, asJSON, true); err == nil && slices.ContainsFunc(outcomes, differs) {
			return errDiffers
		}
		return err
	})
}

func (p *program) applyCommand() *cobra.Command {
	var asJSON bool
	var cause string
	cmd := &cobra.Command{
		Use:   "apply FILE",
		Short: "Make the running society what a file says",
		Long: `Make each node's configuration equal to its part of a file, or with - of standard input.
That undoes edits which the file lacks; diff shows them first.

All nodes try the file before any changes. Nothing changes if one refuses it, or if a
node of the file is not running. Each node expands ${NAME} from its own environment.`,
		Args:              takes(1, 1),
		ValidArgsFunction: societyFiles,
	}
	addJSONFlag(cmd, &asJSON)
	addCauseFlag(cmd, &cause)
	return p.configClient(cmd, nodesTime, func(ctx context.Context, r *remote, args []string) error {
		name, text, err := readFile(args[0])
		if err != nil {
			return err
		}
		outcomes, err := r.Apply(ctx, name, text, cause)
		if err != nil {
			return err
		}
		return p.printOutcomes(outcomes, asJSON, false)
	})
}

// readFile takes - for standard input.
func readFile(path string) (name string, text []byte, err error) {
	if name = path; path == "-" {
		name = "stdin"
		text, err = io.ReadAll(io.LimitReader(os.Stdin, filewatch.MaxRead))
	} else {
		text, err = filewatch.Read(path)
	}
	if err != nil {
		err = fmt.Errorf("read the society file: %w", err)
	}
	return name, text, err
}

// printOutcomes shows what each node did, or would do, and fails if one did.
func (p *program) printOutcomes(outcomes []admin.Outcome, asJSON, dryRun bool) (err error) {
	var text strings.Builder
	var failures []error
	for _, o := range outcomes {
		for line := range strings.Lines(o.Error) {
			failures = append(failures, fmt.Errorf("node %s: %s", o.Node, strings.TrimSpace(line)))
		}
		if o.Error != "" && len(o.Differences) == 0 {
			continue
		}
		text.WriteString(printable("node "+o.Node+": "+headline(o, dryRun)) + "\n")
		for _, d := range o.Differences {
			text.WriteString("  " + printable(d.String()) + "\n")
		}
	}
	if asJSON {
		err = printJSON(p.stdout, outcomes)
	} else {
		_, err = fmt.Fprint(p.stdout, text.String())
	}
	return errors.Join(append(failures, err)...)
}

func headline(o admin.Outcome, dryRun bool) (text string) {
	switch {
	case len(o.Differences) == 0:
		text = "unchanged"
	case dryRun:
		text = "would change"
	default:
		text = fmt.Sprintf("version %d", o.Version)
	}
	if o.Unlisted {
		text += " (the file does not list it)"
	}
	return text
}
