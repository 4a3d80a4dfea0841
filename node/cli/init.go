package cli

import (
	"bytes"
	"embed"
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	"github.com/spf13/cobra"
)

// starter is a package of this module, so that it is built and tested with the rest.
//
//go:embed internal/starter/*.go internal/starter/society.yaml internal/starter/README.md
var starter embed.FS

func (p *program) initCommand() *cobra.Command {
	var source string
	cmd := &cobra.Command{
		Use:   "init DIR",
		Short: "Write a new module with an agent, its test and a society file",
		Long: `Write a new Go module with an agent that moves, its test and a society file.
It overwrites nothing.

The module uses the Rove that this program was made from: the same version if
it was installed at one, and otherwise the folder with its source.`,
		Example:           "  " + p.name + " init hello",
		Args:              takes(1, 1),
		ValidArgsFunction: cobra.FixedCompletions(nil, cobra.ShellCompDirectiveFilterDirs),
		RunE: func(_ *cobra.Command, args []string) error {
			if args[0] == "" {
				return errors.New("init needs the name of a folder")
			}
			from, err := findRove(source, ownOrigin())
			if err != nil {
				return err
			}
			return p.initModule(args[0], from)
		},
	}
	cmd.Flags().StringVar(&source, "rove", "", "the `folder` with Rove's source, for the module to use")
	return cmd
}

func (p *program) initModule(dir string, from dependency) error {
	absolute, err := filepath.Abs(dir)
	if err != nil {
		return err
	}
	files, err := starterFiles(projectName(filepath.Base(absolute)), from)
	if err != nil {
		return err
	}
	if err := writeNew(dir, files); err != nil {
		return fmt.Errorf("init %s: %w", dir, err)
	}
	steps := []string{"go test", "go run . up society.yaml"}
	if files["go.sum"] == nil {
		steps = slices.Insert(steps, 0, "go mod tidy")
	}
	if filepath.Clean(dir) != "." {
		steps = slices.Insert(steps, 0, "cd "+printable(shellPath(dir)))
	}
	_, err = fmt.Fprintf(p.stdout, "Wrote a module that uses Rove %s. Next:\n\n  %s\n\nAnd from a second terminal there:\n\n  go run . ask traveller Get\n",
		printable(from.String()), strings.Join(steps, "\n  "))
	return err
}

func starterFiles(name string, from dependency) (map[string][]byte, error) {
	files := from.moduleFiles("example.com/" + name)
	files[".gitignore"] = fmt.Appendf(nil, "/%s\n.rove/\n", name)
	return files, fs.WalkDir(starter, ".", func(path string, entry fs.DirEntry, err error) error {
		if err != nil || entry.IsDir() {
			return err
		}
		text, err := starter.ReadFile(path)
		files[entry.Name()] = bytes.ReplaceAll(text, []byte("starter"), []byte(name))
		return err
	})
}

// projectName makes of a folder's name one that suits a module, a program and a society.
func projectName(folder string) string {
	name := regexp.MustCompile(`[^a-z0-9]+`).ReplaceAllString(strings.ToLower(folder), "-")
	name = strings.Trim(name[:min(len(name), 64)], "-")
	// These mean something else to Go, to YAML or to Windows.
	if regexp.MustCompile(`^(|v\d+|vendor|null|con|prn|aux|nul|com\d|lpt\d)$`).MatchString(name) {
		return "hello"
	}
	return name
}

// shellPath writes a path as an argument for a shell.
func shellPath(path string) string {
	if strings.HasPrefix(path, "-") {
		path = "./" + path
	}
	if regexp.MustCompile(`^[\pL\pN_./:-]+$`).MatchString(filepath.ToSlash(path)) {
		return path
	}
	return "'" + strings.ReplaceAll(path, "'", `'\''`) + "'"
}

// writeNew writes all of the files or none, and none over anything that exists.
func writeNew(dir string, files map[string][]byte) error {
	if err := os.MkdirAll(dir, 0o777); err != nil {
		return err
	}
	root, err := os.OpenRoot(dir)
	if err != nil {
		return err
	}
	defer func() { _ = root.Close() }()
	names := slices.Sorted(maps.Keys(files))
	taken := slices.DeleteFunc(slices.Clone(names), func(name string) bool {
		_, err := root.Lstat(name)
		return err != nil
	})
	if len(taken) > 0 {
		return fmt.Errorf("it has %s already, so nothing was written; choose another folder", strings.Join(taken, ", "))
	}
	var created []string
	for _, name := range names {
		f, err := root.OpenFile(name, os.O_WRONLY|os.O_CREATE|os.O_EXCL, 0o666)
		if err == nil {
			created = append(created, name)
			_, err = f.Write(files[name])
			err = errors.Join(err, f.Close())
		}
		if err != nil {
			for _, name := range created {
				err = errors.Join(err, root.Remove(name))
			}
			return err
		}
	}
	return nil
}
