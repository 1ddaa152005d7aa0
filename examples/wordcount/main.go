// Wordcount counts the words in a directory's text files, by default those of
// Go's own source tree. The count is the same for any number of workers, and
// whoever dies:
//
//	go run ./cmd/rondo run -n 4 --kill 0@200ms ./examples/wordcount
package main

import (
	"context"
	"errors"
	"flag"
	"fmt"
	"io"
	"io/fs"
	"log"
	"os"
	"os/exec"
	"os/signal"
	"path/filepath"
	"strings"
	"syscall"

	"github.com/rondo-go/rondo"
)

// shards is also the most workers that get a share of the files.
const shards = 256

func main() {
	log.SetFlags(0)
	top := flag.Int("top", 3, "how many of the commonest words to list")
	flag.Usage = func() {
		log.Print("usage: wordcount [flags] [DIRECTORY]")
		flag.PrintDefaults()
	}
	flag.Parse()
	dir, err := directory(flag.Args())
	if err != nil {
		log.Fatal(err)
	}
	// On SIGTERM this worker leaves, and the others take over its shards.
	ctx, stop := signal.NotifyContext(context.Background(), syscall.SIGTERM, os.Interrupt)
	context.AfterFunc(ctx, stop) // A second signal ends the process at once.
	err = rondo.Run(ctx, func(ctx context.Context, g *rondo.Group) error {
		return run(ctx, g, os.DirFS(dir), *top, os.Stdout)
	}, rondo.WithLeaveOnCancel())
	if err != nil {
		log.Fatalf("%s: %v", dir, err)
	}
}

func directory(args []string) (string, error) {
	if len(args) > 1 {
		return "", errors.New("give one directory, after any flags")
	}
	if len(args) == 1 {
		return args[0], nil
	}
	root, err := exec.Command("go", "env", "GOROOT").Output()
	if err != nil {
		return "", fmt.Errorf("cannot find Go's source tree, so name a directory: %w", err)
	}
	return filepath.Join(strings.TrimSpace(string(root)), "src"), nil
}

// run needs every worker to see the same files.
func run(ctx context.Context, g *rondo.Group, dir fs.FS, top int, out io.Writer) error {
	files, err := list(dir)
	if err != nil {
		return err
	}
	if g.Rank() == 0 {
		fmt.Fprintf(out, "counting %d files\n", len(files))
	}
	total, _, err := rondo.MergeShards(ctx, g, shards, func(_ context.Context, shard int) (counts, error) {
		c := counts{}
		for i := shard; i < len(files); i += shards {
			if err := c.addFile(dir, files[i]); err != nil {
				return nil, err
			}
		}
		return c, nil
	}, merge, rondo.Named(fmt.Sprint(len(files), " files")))
	if err != nil {
		return err
	}
	_, err = fmt.Fprintln(out, total.summary(top))
	return err
}

// list returns the paths of the regular files, in lexical order.
func list(dir fs.FS) (files []string, err error) {
	err = fs.WalkDir(dir, ".", func(path string, entry fs.DirEntry, err error) error {
		if err == nil && entry.Type().IsRegular() {
			files = append(files, path)
		}
		return err
	})
	return files, err
}
