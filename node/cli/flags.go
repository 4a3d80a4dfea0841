package cli

import (
	"errors"
	"fmt"
	"math"
	"time"
	"unicode/utf8"

	"github.com/spf13/cobra"

	"github.com/rove-agents/rove/internal/params"
	"github.com/rove-agents/rove/society"
)

// many is no limit on a command's arguments.
const many = math.MaxInt

// takes checks a command's arguments, and shows its usage if their number is wrong.
func takes(least, most int) cobra.PositionalArgs {
	return func(cmd *cobra.Command, args []string) error {
		if len(args) < least || len(args) > most {
			return fmt.Errorf("usage: %s", cmd.UseLine())
		}
		return nil
	}
}

// checkText refuses what JSON would silently alter.
func checkText(args []string) error {
	for _, arg := range args {
		if !utf8.ValidString(arg) {
			return fmt.Errorf("%.60q is not UTF-8", arg)
		}
	}
	return nil
}

// duration is a flag that reads as a society file's durations do.
type duration time.Duration

func (*duration) Type() string { return "duration" }

func (d *duration) String() string {
	if *d == 0 {
		return "0"
	}
	return time.Duration(*d).String()
}

func (d *duration) Set(text string) error {
	parsed, err := params.Duration(text)
	if err == nil && parsed < 0 {
		err = errors.New("it cannot be negative")
	}
	*d = duration(parsed)
	return err
}

func addFolderFlags(cmd *cobra.Command, f *society.Flags) {
	cmd.Flags().StringVar(&f.Society, "society", "", "the society's `name`")
	cmd.Flags().StringVar(&f.Data, "data", "", "the data `folder` (default .rove)")
}

func addSocietyFlags(cmd *cobra.Command, f *society.Flags) {
	addFolderFlags(cmd, f)
	cmd.Flags().StringVar(&f.Database, "database", "", "a PostgreSQL `URL`; one with a password is safer in $ROVE_DATABASE (default SQLite in the data folder)")
	cmd.Flags().StringVar(&f.Store, "store", "", "`where` a node keeps its configuration: file, sql or memory (default file)")
	cmd.Flags().StringVar(&f.MTS, "mts", "", "the `transport`: full, or singlenode for one node with no gossip and no link sockets (default full)")
	cmd.Flags().BoolVar(&f.Insecure, "insecure", false, "allow listening beyond loopback with no secret")
	cmd.ValidArgsFunction = societyFiles
}

var societyFiles = cobra.FixedCompletions([]string{"yaml", "yml", "toml", "json"}, cobra.ShellCompDirectiveFilterFileExt)

func addNodeFlags(cmd *cobra.Command, f *society.Flags) {
	addSocietyFlags(cmd, f)
	flags := cmd.Flags()
	flags.StringVar(&f.Name, "name", "", "the `node`, unless the file has only one")
	flags.StringSliceVar(&f.Join, "join", nil, "gossip `addresses` of other nodes")
	flags.StringVar(&f.Gossip, "gossip", "", "the `address` to gossip on (default a free port on loopback)")
	flags.StringVar(&f.Advertise, "advertise", "", "the gossip `address` that other nodes dial")
	flags.StringVar(&f.Admin, "admin", "", "the `address` of the admin API (default a free port on loopback)")
	flags.StringVar(&f.Listen, "listen", "", "the `address` of the tcp or tls link (default a free port on loopback)")
	flags.StringVar(&f.LinkAdvertise, "link-advertise", "", "that link's `address` as other nodes dial it")
	flags.StringArrayVar(&f.Labels, "label", nil, "a label of the node, as `key=value`; repeat for more")
}

func addJSONFlag(cmd *cobra.Command, asJSON *bool) {
	cmd.Flags().BoolVar(asJSON, "json", false, "print JSON")
}

func addEncryptedFlag(cmd *cobra.Command, encrypted *bool) {
	cmd.Flags().BoolVar(encrypted, "encrypted", false, "keep the message off links that do not encrypt")
}
