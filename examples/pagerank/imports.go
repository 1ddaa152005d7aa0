package main

import (
	"errors"
	"fmt"
	"go/parser"
	"go/token"
	"io/fs"
	"os"
	"os/exec"
	"path"
	"path/filepath"
	"strings"
)

// goSource returns the tree of Go's standard library and commands.
func goSource() (fs.FS, error) {
	root, err := exec.Command("go", "env", "GOROOT").Output()
	if err != nil {
		return nil, fmt.Errorf("cannot find Go's source tree, so name a file of edges: %w", err)
	}
	return os.DirFS(filepath.Join(strings.TrimSpace(string(root)), "src")), nil
}

// readImports returns a graph with an edge from each package of a tree to each that it imports, leaving out tests.
func readImports(tree fs.FS) (graph, error) {
	all := links{}
	err := fs.WalkDir(tree, ".", func(name string, entry fs.DirEntry, err error) error {
		switch {
		case err != nil:
			return err
		case entry.IsDir() && entry.Name() == "testdata":
			return fs.SkipDir
		case entry.IsDir() || path.Ext(name) != ".go" || strings.HasSuffix(name, "_test.go"):
			return nil
		}
		return all.addImports(tree, name)
	})
	if err == nil && len(all) == 0 {
		err = errors.New("the source tree has no imports, so name a file of edges")
	}
	return all.graph(), err
}

func (l links) addImports(tree fs.FS, name string) error {
	text, err := fs.ReadFile(tree, name)
	if err != nil {
		return err
	}
	file, err := parser.ParseFile(token.NewFileSet(), name, text, parser.ImportsOnly)
	if err != nil {
		return err
	}
	for _, spec := range file.Imports {
		l.add(path.Dir(name), strings.Trim(spec.Path.Value, "\"`"))
	}
	return nil
}
