package strategy_test

import (
	"context"
	"encoding/binary"
	"fmt"
	"hash/crc32"
	"os"
	"path/filepath"
	"strings"
	"syscall"
	"testing"

	"github.com/rondo-go/rondo"
	"github.com/rondo-go/rondo/rondotest"
	"github.com/rondo-go/rondo/strategy"
)

func TestStrategySaveFollowsSymbolicLinks(t *testing.T) {
	t.Chdir(t.TempDir())
	noError(os.MkdirAll("disk/run", 0o700))
	noError(os.WriteFile("disk/old", []byte("an old checkpoint"), 0o600))
	for link, target := range map[string]string{
		"relative":      "disk/old",
		"absolute":      must(filepath.Abs("disk/old")),
		"chain":         "relative",
		"dangling":      "disk/new/model",
		"directory":     "disk/run",
		"disk/run/back": "../old",
		"loop":          "loop",
	} {
		noError(os.Symlink(target, link))
	}
	noError(syscall.Mkfifo("pipe", 0o600))
	rondotest.Run(t, 1, program(func(ctx context.Context, s *strategy.Strategy) {
		v := must(strategy.NewVariable[int](ctx, s, "v", nil, nil))
		set := func(n int) { noError(each(ctx, s, func(r *strategy.Replica) { v.On(r)[0] = n })) }
		for i, c := range []struct{ path, target string }{
			{"relative", "disk/old"}, {"absolute", "disk/old"}, {"chain", "disk/old"}, {"dangling", "disk/new/model"},
			{"directory/back", "disk/old"}, {"directory/../other/model", "disk/other/model"},
		} {
			set(i)
			noError(s.Save(ctx, c.path))
			set(-1)
			expect(c.path+" is restored", must(s.Restore(ctx, c.target)), true)
			expect(c.path, must(v.Read(ctx)), []int{i})
		}
		expect("the link", must(os.Readlink("relative")), "disk/old")
		fails(s.Save(ctx, "loop"), "form a loop")
		fails(s.Save(ctx, "pipe"), "not a regular file", "path of a file")
		fails(errOf(s.Restore(ctx, "pipe")), "not a regular file", "path of a file")
	}))
}

func TestStrategyRestoreIgnoresUnusedTensorsOfAnyType(t *testing.T) {
	const tensors = `"c":{"dtype":"C64","shape":[1],"data_offsets":[0,8]},"f":{"dtype":"F8_E4M3","shape":[2],"data_offsets":[8,10]},` +
		`"v":{"dtype":"U8","shape":[],"data_offsets":[10,11]}`
	const data = "complex!f8*"
	checksum := crc32.Checksum([]byte("1\n1\n{}\nc\nC64\n[1]\ncomplex!f\nF8_E4M3\n[2]\nf8v\nU8\n[]\n*"), crc32.MakeTable(crc32.Castagnoli))
	metadata := fmt.Sprintf(`,"__metadata__":{"rondo.version":"1","rondo.saves":"1","rondo.inputs":"{}","rondo.crc32c":"%08x"}`, checksum)
	write := func(fields, data string) string {
		path := filepath.Join(t.TempDir(), "model")
		header := "{" + fields + "}"
		noError(os.WriteFile(path, append(binary.LittleEndian.AppendUint64(nil, uint64(len(header))), header+data...), 0o600))
		return path
	}
	damaged := write(tensors+metadata, strings.ToUpper(data))
	for _, path := range []string{write(tensors, data), write(tensors+metadata, data)} {
		rondotest.Run(t, 2, program(func(ctx context.Context, s *strategy.Strategy) {
			v := must(strategy.NewVariable[uint8](ctx, s, "v", nil, nil))
			expect("restored", must(s.Restore(ctx, path)), true)
			expect("value", must(v.Read(ctx)), []uint8{'*'})
			fails(errOf(s.Restore(ctx, damaged)), "checksum")
			must(strategy.NewVariable[uint8](ctx, s, "f", []int{2}, nil))
			fails(errOf(s.Restore(ctx, path)), `variable "f"`, "F8_E4M3")
		}), patience)
	}
}

// The first Save meets the death, and the second begins below the minimum.
func TestStrategySavesBelowTheMinimum(t *testing.T) {
	dir := t.TempDir()
	path := filepath.Join(dir, "model")
	counter := func(ctx context.Context, s *strategy.Strategy) *strategy.Variable[int] {
		return must(strategy.NewVariable(ctx, s, "v", nil, func(_ *strategy.Replica, v []int) { v[0] = 1 }, strategy.SyncOnRead(rondo.Sum)))
	}
	ready := make(chan struct{})
	rondotest.Run(t, 3, program(func(ctx context.Context, s *strategy.Strategy) {
		counter(ctx, s)
		if taskOf(s) == 0 {
			<-ready
			<-ready
			rondotest.From(ctx).Kill(0)
			return
		}
		ready <- struct{}{}
		noError(s.Save(ctx, path))
		noError(s.Save(ctx, path))
		fails(s.Save(ctx, dir), "path of a file")
		fails(each(ctx, s, func(*strategy.Replica) {}), rondo.ErrResized.Error())
	}), rondo.WithReplicas(2), rondo.WithMinReplicas(6), patience)
	rondotest.Run(t, 1, program(func(ctx context.Context, s *strategy.Strategy) {
		v := counter(ctx, s)
		expect("restored", must(s.Restore(ctx, path)), true)
		expect("the survivors' sum", must(v.Read(ctx)), []int{4})
	}))
}
