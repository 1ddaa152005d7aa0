// Kernelgen writes the vector kernels of package kernel: their assembly, their
// declarations, and the table that installs them.
//
// Each kernel is described once, as a format (how elements are loaded and
// stored) and an operation on registers, and is emitted for each [isa].
//
// Usage:
//
//	kernelgen -out FILE.s -stubs FILE.go -table FILE.go -pkg NAME
package main

import (
	"flag"
	"log"

	"github.com/mmcloughlin/avo/build"
)

const constraint = "amd64,!purego"

func main() {
	log.SetFlags(0)
	log.SetPrefix("kernelgen: ")
	tablePath := flag.String("table", "", "Go file for the table of kernels")
	flag.Parse()
	if *tablePath == "" {
		log.Fatal("-table is required")
	}

	build.ConstraintExpr(constraint)
	var t table
	for _, v := range []isa{avx2, avx512} {
		t.begin(v)
		for _, e := range elements(v) {
			emit(&t, v, e)
		}
		streamKernel("stream"+v.suffix, v)
		t.add("stream = checkedStream(stream%s)", v.suffix)
		installScaled(&t)
		t.end()
	}
	scaledKernels()
	build.Generate()
	if err := t.write(*tablePath); err != nil {
		log.Fatal(err)
	}
}

// An element is a type that has vector kernels.
type element struct {
	name   string // as in tensor's constants
	format format
	ops    arithmetic
	// wrapsAs names the type whose sum and product give the same bits.
	wrapsAs string
	// divides is set for the types that have Divide.
	divides *floats
	// saves is set for the types whose sum can save its destination in the same pass.
	saves bool
}

func elements(v isa) []element {
	f32, f64 := v.singles(), v.doubles()
	return []element{
		{name: "Int32", format: v.whole(4), ops: v.int32s()},
		{name: "Int64", format: v.whole(8), ops: v.int64s()},
		{name: "Uint32", format: v.whole(4), ops: v.uint32s(), wrapsAs: "Int32"},
		{name: "Uint64", format: v.whole(8), ops: v.uint64s(), wrapsAs: "Int64"},
		{name: "Float16", format: v.float16(), ops: f32.arithmetic()},
		{name: "BFloat16", format: v.bfloat16(), ops: f32.arithmetic()},
		{name: "Float32", format: v.whole(4), ops: f32.arithmetic(), divides: &f32, saves: true},
		{name: "Float64", format: v.whole(8), ops: f64.arithmetic(), divides: &f64, saves: true},
	}
}

// emit generates all the kernels of one element type.
func emit(t *table, v isa, e element) {
	emitBinaries(t, v, e)
	name := e.name + v.suffix
	if e.format.size == 2 {
		convertKernel("widen"+name, v.singles().format, e.format)
		convertKernel("narrow"+name, e.format, v.singles().format)
		t.add("widen[tensor.Type%s] = checkedWiden(widen%s)", e.name, name)
		t.add("narrow[tensor.Type%s] = checkedNarrow(narrow%s)", e.name, name)
	}
	if e.divides != nil {
		divideKernel("divide"+name, *e.divides)
		t.add("divide[tensor.Type%s] = checkedDivide(divide%s)", e.name, name)
	}
	if e.saves {
		savingKernel("savingSum"+name, e.format, e.ops.sum)
		t.add("savingSum[tensor.Type%s] = checkedSaving(savingSum%s)", e.name, name)
	}
}

func emitBinaries(t *table, v isa, e element) {
	for _, k := range []struct {
		op, prefix string
		emit       operation
	}{{"Sum", "sum", e.ops.sum}, {"Prod", "prod", e.ops.prod}, {"Min", "min", e.ops.min}, {"Max", "max", e.ops.max}} {
		name := k.prefix + e.wrapsAs + v.suffix
		if k.emit != nil {
			name = k.prefix + e.name + v.suffix
			binaryKernel(name, e.format, k.emit)
		}
		t.add("binary[tensor.Type%s][%s] = checkedBinary(%s)", e.name, k.op, name)
	}
}
