package docs_test

import (
	"errors"
	"fmt"
	"go/ast"
	"go/importer"
	"go/parser"
	"go/token"
	"go/types"
	"io"
	"os"
	"os/exec"
	"regexp"
	"strings"
	"testing"

	"github.com/rondo-go/rondo/tests/internal/manual"
)

const scopePath = "testdata/scope.go"

// unused matches the errors that a part of a program may have, since the rest of the program is not shown.
var unused = regexp.MustCompile(`declared and not used|imported (as \S+ )?and not used`)

// A checker type-checks snippets as the compiler would, against one build of the packages that they import.
type checker struct {
	files    *token.FileSet
	importer types.Importer
	scope    *ast.File
	// header is the scope's package clause and imports.
	header string
}

func newChecker(t *testing.T) *checker {
	t.Helper()
	files := token.NewFileSet()
	text := manual.Read(t, scopePath)
	scope, err := parser.ParseFile(files, scopePath, text, 0)
	if err != nil {
		t.Fatal(err)
	}
	args := []string{"list", "-export", "-deps", "-f", "{{.ImportPath}} {{.Export}}"}
	for _, spec := range scope.Imports {
		args = append(args, strings.Trim(spec.Path.Value, `"`))
	}
	list := exec.Command("go", args...)
	list.Stderr = os.Stderr
	listing, err := list.Output()
	if err != nil {
		t.Fatal(err)
	}
	built := map[string]string{}
	for line := range strings.Lines(string(listing)) {
		path, file, _ := strings.Cut(strings.TrimSpace(line), " ")
		built[path] = file
	}
	open := func(path string) (io.ReadCloser, error) {
		if built[path] == "" {
			return nil, fmt.Errorf("add it to the imports of %s", scopePath)
		}
		return os.Open(built[path])
	}
	return &checker{
		files:    files,
		importer: importer.ForCompiler(files, "gc", open),
		scope:    scope,
		header:   text[:files.Position(scope.Decls[0].End()).Offset],
	}
}

// check returns what is wrong with a block, which may be a whole file, declarations or statements.
func (c *checker) check(page string, block manual.Block) error {
	// This directive makes errors name the line of the page.
	text := fmt.Sprintf("\n//line %s:%d\n%s", page, block.Line, block.Text)
	parse := func(source string) (*ast.File, error) { return parser.ParseFile(c.files, "snippet.go", source, 0) }
	if file, err := parse(text); err == nil {
		_, err := (&types.Config{Importer: c.importer}).Check("program", c.files, []*ast.File{file}, nil)
		return err
	}
	if file, err := parse(c.header + text); err == nil {
		return c.checkPart(file)
	}
	file, err := parse(c.header + "\nfunc _() error {" + text + "return nil\n}")
	if err != nil {
		return err
	}
	return c.checkPart(file, c.scope)
}

func (c *checker) checkPart(files ...*ast.File) error {
	var problems []error
	config := types.Config{Importer: c.importer, Error: func(err error) {
		if !unused.MatchString(err.Error()) {
			problems = append(problems, err)
		}
	}}
	_, _ = config.Check("snippet", c.files, files, nil) // It has passed every error to the function above.
	return errors.Join(problems...)
}

func TestTheGoSnippetsCompile(t *testing.T) {
	c := newChecker(t)
	checked := 0
	for _, page := range pages(t) {
		for _, block := range manual.Blocks(t, page) {
			if block.Language != "go" {
				continue
			}
			checked++
			if err := c.check(page, block); err != nil {
				t.Error(err)
			}
		}
	}
	if checked == 0 {
		t.Error("the pages have no Go snippets")
	}

	for problem, text := range map[string]string{
		"not enough arguments": "_, err := rondo.AllReduce(ctx, g, x, rondo.Sum)\n",
		"rondo.Gone":           "func main() { rondo.Gone() }\n",
		"not used":             "package main\nimport \"fmt\"\nfunc main() {}\n",
		"missing condition":    "if {\n",
	} {
		if err := c.check("bad.md", manual.Block{Line: 1, Text: text}); err == nil || !strings.Contains(err.Error(), problem) {
			t.Errorf("checking %q gave %v, want an error with %q", text, err, problem)
		}
	}
}
