package cli

import (
	"fmt"
	"runtime"
	"runtime/debug"

	"github.com/spf13/cobra"

	"github.com/rove-agents/rove/node/internal/built"
)

// build is what the Go linker recorded about the program.
type build struct {
	Version  string `json:"version"`
	Rove     string `json:"rove"`
	Go       string `json:"go"`
	Platform string `json:"platform"`
}

func buildOf() build {
	b := build{Version: "(devel)", Rove: built.Version(), Go: runtime.Version(), Platform: runtime.GOOS + "/" + runtime.GOARCH}
	info, ok := debug.ReadBuildInfo()
	if !ok {
		return b
	}
	if info.Main.Version != "" {
		b.Version = info.Main.Version
	}
	if info.Main.Path == module {
		b.Version = b.Rove
	}
	return b
}

func (p *program) versionCommand() *cobra.Command {
	var asJSON bool
	cmd := &cobra.Command{
		Use:               "version",
		Short:             "Print the versions of this program, Rove and Go",
		Args:              takes(0, 0),
		ValidArgsFunction: cobra.NoFileCompletions,
		RunE: func(*cobra.Command, []string) error {
			b := buildOf()
			if asJSON {
				return printJSON(p.stdout, b)
			}
			_, err := fmt.Fprintf(p.stdout, "%s %s, Rove %s, %s, %s\n", p.name, b.Version, b.Rove, b.Go, b.Platform)
			return err
		},
	}
	addJSONFlag(cmd, &asJSON)
	return cmd
}
