package main

import (
	"errors"
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/rondo-go/rondo"
	"github.com/rondo-go/rondo/cmd/rondo/internal/bench"
	"github.com/rondo-go/rondo/tensor"
)

// maxSizes is how many sizes -i may give.
const maxSizes = 1 << 16

// averages has the numbers of nccl-tests, and the words that its help gives for them.
var averages = map[string]bench.Average{
	"0": bench.RankZero, "rank0": bench.RankZero, "1": bench.Mean, "avg": bench.Mean, "mean": bench.Mean,
	"2": bench.Fastest, "min": bench.Fastest, "3": bench.Slowest, "max": bench.Slowest,
}

func tidy(text string) string { return strings.ToLower(strings.Trim(text, " \t\r\n\"'")) }

// sweep checks the flags, and says what they ask for.
func (f *benchFlags) sweep(collective string) (bench.Sweep, error) {
	s := bench.Sweep{Plan: bench.Plan{Iterations: f.iterations, Warmup: f.warmup, Check: f.check != 0}}
	// nccl-tests writes all_reduce and alltoall.
	bare := strings.NewReplacer("-", "", "_", "", " ", "").Replace
	i := slices.IndexFunc(bench.Collectives(), func(name string) bool { return strings.EqualFold(bare(name), bare(collective)) })
	average, known := averages[tidy(f.average)]
	switch {
	case i < 0:
		return s, fmt.Errorf("unknown collective %q: choose one of %s", collective, strings.Join(bench.Collectives(), ", "))
	case f.iterations < 1 || f.warmup < 0 || !f.adds && (f.factor < 2 || f.factor > 1<<30):
		return s, errors.New("give -n at least 1, -w at least 0, and -f from 2 to 2^30")
	case f.gpus != 1:
		return s, fmt.Errorf("-g %d: Rondo uses no GPU, so give -g 1; --replicas runs several ranks in one worker", f.gpus)
	case !known:
		return s, fmt.Errorf("-a %q: give 0 for the time of rank 0, 1 for the mean, 2 for the least or 3 for the most", f.average)
	}
	s.Collective = bench.Collectives()[i]
	s.Average = average
	var opErr, typeErr, rootErr, sizeErr error
	if s.AllOps = tidy(f.op) == "all"; !s.AllOps {
		s.Op, opErr = rondo.ParseOp(f.op)
	}
	if s.AllTypes = tidy(f.dtype) == "all"; !s.AllTypes {
		s.Type, typeErr = tensor.ParseDType(f.dtype)
	}
	if s.AllRoots = tidy(f.root) == "all"; !s.AllRoots {
		s.Root, rootErr = parseRoot(f.root)
	}
	s.Sizes, sizeErr = f.sizes()
	return s, errors.Join(opErr, typeErr, rootErr, sizeErr)
}

func parseRoot(text string) (int, error) {
	root, err := strconv.Atoi(tidy(text))
	if err != nil || root < 0 {
		return 0, fmt.Errorf("-r %q: give a rank, or all", text)
	}
	return root, nil
}

func (f *benchFlags) sizes() (sizes []int, err error) {
	smallest, firstErr := parseSize("-b", f.smallest)
	largest, lastErr := parseSize("-e", f.largest)
	if err := errors.Join(firstErr, lastErr); err != nil {
		return nil, err
	}
	if smallest > largest {
		return nil, fmt.Errorf("-b %s is more than -e %s", f.smallest, f.largest)
	}
	if f.adds {
		return f.steps(smallest, largest)
	}
	for size := smallest; ; size = max(size*f.factor, 1) {
		if sizes = append(sizes, size); size > largest/f.factor || largest == 0 {
			return sizes, nil
		}
	}
}

func (f *benchFlags) steps(smallest, largest int) (sizes []int, err error) {
	step, err := parseSize("-i", f.step)
	if err != nil {
		return nil, err
	}
	if step == 0 || (largest-smallest)/step >= maxSizes {
		return nil, fmt.Errorf("-i %s gives more than %d sizes: make it larger", f.step, maxSizes)
	}
	for size := smallest; size <= largest; size += step {
		sizes = append(sizes, size)
	}
	return sizes, nil
}
