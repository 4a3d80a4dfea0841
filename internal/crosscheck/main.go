// Crosscheck type-checks the module for other operating systems:
//
//	go run ./internal/crosscheck darwin windows
//
// It finds what a cross-compilation would, short of linking, in a twentieth of the
// time, since of the dependencies it reads only the declarations.
package main

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"go/ast"
	"go/parser"
	"go/token"
	"go/types"
	"log"
	"os"
	"os/exec"
	"path/filepath"
)

func main() {
	log.SetFlags(0)
	if len(os.Args) < 2 {
		log.Fatal("usage: crosscheck GOOS...")
	}
	for _, system := range os.Args[1:] {
		if err := check(system); err != nil {
			log.Fatalf("%s: %v", system, err)
		}
	}
}

// listed is a package as go list describes it.
type listed struct {
	ImportPath, Dir string
	GoFiles         []string
	ImportMap       map[string]string
	DepOnly         bool
}

type importer func(path string) *types.Package

func (f importer) Import(path string) (*types.Package, error) {
	if p := f(path); p != nil {
		return p, nil
	}
	return nil, errors.New("go list did not give it")
}

func check(system string) error {
	list := exec.Command("go", "list", "-deps", "-json=ImportPath,Dir,GoFiles,ImportMap,DepOnly", "./...")
	list.Env, list.Stderr = append(os.Environ(), "GOOS="+system, "CGO_ENABLED=0"), os.Stderr
	text, err := list.Output()
	if err != nil {
		return fmt.Errorf("go list: %w", err)
	}
	checked := map[string]*types.Package{"unsafe": types.Unsafe}
	positions := token.NewFileSet()
	for packages := json.NewDecoder(bytes.NewReader(text)); packages.More(); { // each comes after those that it imports
		var p listed
		if err := packages.Decode(&p); err != nil {
			return err
		}
		if checked[p.ImportPath] != nil {
			continue
		}
		files := make([]*ast.File, len(p.GoFiles))
		for i, name := range p.GoFiles {
			if files[i], err = parser.ParseFile(positions, filepath.Join(p.Dir, name), nil, parser.SkipObjectResolution); err != nil {
				return err
			}
		}
		config := types.Config{IgnoreFuncBodies: p.DepOnly, Importer: importer(func(path string) *types.Package {
			if vendored, ok := p.ImportMap[path]; ok {
				path = vendored
			}
			return checked[path]
		})}
		if checked[p.ImportPath], err = config.Check(p.ImportPath, positions, files, nil); err != nil {
			return err
		}
	}
	return nil
}
