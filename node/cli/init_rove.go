package cli

import (
	"crypto/sha256"
	"encoding/base64"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"runtime"
	"runtime/debug"
	"strings"
)

const module = "github.com/rove-agents/rove"

// origin is what a program knows of the Rove that it was made from.
type origin struct {
	// version and sum are set if Go fetched Rove as a module. A build in a
	// checkout may have a version too, but one that nobody could fetch.
	version, sum string
	// compiledIn is where the source was, unless the build left paths out.
	compiledIn string
	// beside is the program's folder, where a release archive has the source.
	beside string
}

func ownOrigin() (o origin) {
	if info, ok := debug.ReadBuildInfo(); ok {
		for _, m := range append(info.Deps, &info.Main) {
			if m.Path == module && m.Sum != "" && m.Replace == nil {
				o.version, o.sum = m.Version, m.Sum
			}
		}
	}
	if _, file, _, ok := runtime.Caller(0); ok && filepath.IsAbs(file) {
		o.compiledIn = filepath.Join(file, "..", "..", "..")
	}
	if path, err := os.Executable(); err == nil {
		if path, err = filepath.EvalSymlinks(path); err == nil {
			o.beside = filepath.Dir(path)
		}
	}
	return o
}

// dependency is Rove as a new module gets it: at a version, or else from a folder.
type dependency struct {
	version, sum string
	folder       string
	// goMod and goSum are Rove's own, and empty if its source is not at hand.
	goMod, goSum string
}

func (d dependency) String() string {
	if d.version != "" {
		return d.version
	}
	return "from " + d.folder
}

func findRove(given string, o origin) (dependency, error) {
	if given != "" {
		d, err := readSource(given)
		if err != nil {
			return d, fmt.Errorf("--rove %s is not Rove's source: %w", given, err)
		}
		return d, nil
	}
	if o.version != "" {
		d, _ := readSource(o.compiledIn) // without it, the user runs go mod tidy
		d.version, d.sum = o.version, o.sum
		return d, nil
	}
	for _, folder := range []string{o.beside, o.compiledIn} {
		if d, err := readSource(folder); err == nil {
			return d, nil
		}
	}
	return dependency{}, errors.New("the new module needs Rove's source, which is neither beside this program nor where it was built; " +
		"name a checkout or an unpacked archive with --rove FOLDER")
}

func readSource(folder string) (dependency, error) {
	if folder == "" {
		return dependency{}, os.ErrNotExist
	}
	folder, err := filepath.Abs(folder)
	if err != nil {
		return dependency{}, err
	}
	goMod, err := os.ReadFile(filepath.Join(folder, "go.mod"))
	if err != nil {
		return dependency{}, err
	}
	if !regexp.MustCompile(`(?m)^module ` + regexp.QuoteMeta(module) + `\s*$`).Match(goMod) {
		return dependency{}, errors.New("its go.mod is not that of " + module)
	}
	goSum, err := os.ReadFile(filepath.Join(folder, "go.sum"))
	if err != nil {
		return dependency{}, err
	}
	return dependency{folder: folder, goMod: string(goMod), goSum: string(goSum)}, nil
}

// moduleFiles returns a go.mod and, if it can, a go.sum. They take over all of
// Rove's requirements, so that no go command has to complete them.
func (d dependency) moduleFiles(path string) map[string][]byte {
	language := "go 1.26.0"
	var indirect []byte
	for line := range strings.Lines(d.goMod) {
		switch words := strings.Fields(strings.TrimPrefix(line, "require ")); {
		case len(words) < 2:
		case words[0] == "go":
			language = "go " + words[1]
		case strings.Contains(words[0], ".") && strings.HasPrefix(words[1], "v") && !strings.Contains(line, "=>"):
			indirect = fmt.Appendf(indirect, "\t%s %s // indirect\n", words[0], words[1])
		}
	}
	goMod, goSum := fmt.Appendf(nil, "module %s\n\n%s\n\n", path, language), []byte(d.goSum)
	if d.version == "" {
		goMod = fmt.Appendf(goMod, "require %[1]s v0.0.0\n\nreplace %[1]s => %[2]q\n", module, filepath.ToSlash(d.folder))
	} else {
		goMod = fmt.Appendf(goMod, "require %s %s\n", module, d.version)
		goSum = fmt.Appendf(goSum, "%[1]s %[2]s %[3]s\n%[1]s %[2]s/go.mod %[4]s\n", module, d.version, d.sum, goModSum(d.goMod))
	}
	if d.goMod == "" {
		return map[string][]byte{"go.mod": goMod}
	}
	return map[string][]byte{"go.mod": fmt.Appendf(goMod, "\nrequire (\n%s)\n", indirect), "go.sum": goSum}
}

// goModSum is the hash that go.sum has for a go.mod.
func goModSum(text string) string {
	sum := sha256.Sum256(fmt.Appendf(nil, "%x  go.mod\n", sha256.Sum256([]byte(text))))
	return "h1:" + base64.StdEncoding.EncodeToString(sum[:])
}
