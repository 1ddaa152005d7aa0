package main

import (
	"fmt"

	"github.com/mmcloughlin/avo/build"
)

// In every kernel, size is the number of bytes in dst.

func binaryKernel(name string, f format, op operation) {
	declare(name, "dst, a, b *byte, size int")
	dst, a, b := newStream("dst", f), newStream("a", f), newStream("b", f)
	combine := op()
	loop(func(in []value) value { return combine(in[0], in[1]) }, dst, a, b)
}

func convertKernel(name string, to, from format) {
	declare(name, "dst, src *byte, size int")
	dst, src := newStream("dst", to), newStream("src", from)
	loop(func(in []value) value { return in[0] }, dst, src)
}

func divideKernel(name string, f floats) {
	declare(name, "dst, src *byte, size int, by "+f.goType)
	dst, src := newStream("dst", f.format), newStream("src", f.format)
	by := f.do(f.broadcast, build.Load(build.Param("by"), build.XMM()))
	loop(func(in []value) value { return f.do(f.div, in[0], by) }, dst, src)
}

// streamKernel copies whole cache lines past the cache. dst starts on one.
func streamKernel(name string, v isa) {
	declare(name, "dst, src *byte, size int")
	f := v.whole(8)
	dst, src := newStream("dst", f), newStream("src", f)
	p := pass{label: "lines", steps: 64 / v.bytes, unit: vectors{}}
	p.repeat(build.Load(build.Param("size"), build.GP64()), []stream{dst, src}, func(i int) {
		build.VMOVNTPS(p.load(src, i), at(p, dst, i))
	})
	build.SFENCE()
	build.VZEROUPPER()
	build.RET()
}

// savingKernel is a binary kernel on whole cache lines that also copies what dst
// held to old, past the cache. old starts on a line. The format must load
// elements unchanged.
func savingKernel(name string, f format, op operation) {
	declare(name, "dst, a, b, old *byte, size int")
	dst := newStream("dst", f)
	a := newStream("a", f)
	b := newStream("b", f)
	old := newStream("old", f)
	combine := op()
	store := dst.storer()
	p := pass{label: "lines", steps: 64 / f.bytes, unit: vectors{}}
	p.repeat(build.Load(build.Param("size"), build.GP64()), []stream{dst, a, b, old}, func(i int) {
		// Loads come first: one would wait for an earlier store at the same offset in another page.
		result := combine(p.load(a, i), p.load(b, i))
		build.VMOVNTPS(p.load(dst, i), at(p, old, i))
		p.store(dst, i, store, result)
	})
	build.SFENCE()
	build.VZEROUPPER()
	build.RET()
}

func declare(name, params string) {
	build.TEXT(name, build.NOSPLIT, fmt.Sprintf("func(%s)", params))
	build.Pragma("noescape")
}
