// Package api_test keeps the exported Go API from changing by accident.
package api_test

import (
	"flag"
	"go/ast"
	"go/parser"
	"go/token"
	"go/types"
	"io/fs"
	"os"
	"path"
	"slices"
	"strings"
	"testing"
)

var update = flag.Bool("update", false, "add new names to api.txt")

func TestTheAPIOnlyGrows(t *testing.T) {
	text, err := os.ReadFile("api.txt")
	if err != nil {
		t.Fatal(err)
	}
	promised := strings.FieldsFunc(string(text), func(r rune) bool { return r == '\n' || r == '\r' })
	present := exported(t, os.DirFS("../.."))
	for _, line := range promised {
		if _, found := slices.BinarySearch(present, line); !found {
			t.Errorf("users' programs may need this, which is gone or has changed: %s", line)
		}
	}
	if *update && !t.Failed() {
		if err := os.WriteFile("api.txt", []byte(strings.Join(present, "\n")+"\n"), 0o644); err != nil {
			t.Fatal(err)
		}
		return
	}
	for _, line := range present {
		if !slices.Contains(promised, line) {
			t.Errorf("this is new; unexport it, or promise it for good with -update: %s", line)
		}
	}
}

// exported returns a sorted line for each name in the packages that users import.
func exported(t *testing.T, root fs.FS) (lines []string) {
	for _, top := range []string{"agent", "cluster", "mts", "node", "society", "whitepages"} {
		err := fs.WalkDir(root, top, func(name string, entry fs.DirEntry, err error) error {
			switch {
			case err != nil:
				return err
			case entry.Name() == "internal" || entry.Name() == "testdata":
				return fs.SkipDir
			case path.Ext(name) != ".go" || strings.HasSuffix(name, "_test.go"):
				return nil
			}
			source, err := fs.ReadFile(root, name)
			if err != nil {
				return err
			}
			file, err := parser.ParseFile(token.NewFileSet(), name, source, parser.SkipObjectResolution)
			if err != nil {
				return err
			}
			for _, line := range declarations(file) {
				lines = append(lines, path.Dir(name)+": "+line)
			}
			return nil
		})
		if err != nil {
			t.Fatal(err)
		}
	}
	slices.Sort(lines)
	return slices.Compact(lines)
}

func declarations(file *ast.File) (lines []string) {
	ast.Inspect(file, dropParameterNames)
	for _, decl := range file.Decls {
		switch d := decl.(type) {
		case *ast.FuncDecl:
			name := d.Name.Name
			if d.Recv != nil {
				name = strings.TrimPrefix(types.ExprString(d.Recv.List[0].Type), "*") + "." + name
			}
			if d.Name.IsExported() && ast.IsExported(name) {
				lines = append(lines, "func "+name+strings.TrimPrefix(types.ExprString(d.Type), "func"))
			}
		case *ast.GenDecl:
			for _, spec := range d.Specs {
				lines = append(lines, specified(d.Tok, spec)...)
			}
		}
	}
	return lines
}

// specified gives each field of a struct a line, since one may be added, and an interface just one.
func specified(keyword token.Token, spec ast.Spec) (lines []string) {
	add := func(prefix string, names []*ast.Ident, suffix string) {
		for _, name := range names {
			if name.IsExported() {
				lines = append(lines, prefix+name.Name+suffix)
			}
		}
	}
	switch s := spec.(type) {
	case *ast.ValueSpec:
		add(keyword.String()+" ", s.Names, "")
	case *ast.TypeSpec:
		fields, isStruct := s.Type.(*ast.StructType)
		if !s.Name.IsExported() {
			return nil
		} else if !isStruct {
			return []string{"type " + s.Name.Name + " " + types.ExprString(s.Type)}
		}
		lines = append(lines, "type "+s.Name.Name+" struct")
		for _, field := range fields.Fields.List {
			kind := types.ExprString(field.Type)
			add("field "+s.Name.Name+".", field.Names, " "+kind)
			if field.Names == nil {
				add("field "+s.Name.Name+".", []*ast.Ident{{Name: kind[strings.LastIndexAny(kind, "*.")+1:]}}, " embedded")
			}
		}
	}
	return lines
}

func dropParameterNames(n ast.Node) bool {
	f, ok := n.(*ast.FuncType)
	if !ok {
		return true
	}
	for _, list := range []*ast.FieldList{f.Params, f.Results} {
		if list == nil {
			continue
		}
		var bare []*ast.Field
		for _, field := range list.List {
			bare = append(bare, slices.Repeat([]*ast.Field{{Type: field.Type}}, max(1, len(field.Names)))...)
		}
		list.List = bare
	}
	return true
}
