//go:build cgo

package main

import (
	"bytes"
	"encoding/binary"
	"fmt"
	"slices"
	"strings"
	"testing"
	"unsafe"

	"github.com/rondo-go/rondo/internal/collective"
	"github.com/rondo-go/rondo/tensor"
)

// A test cannot import "C", so it calls the Go half of each entry point, with the names that cgo gives C's types.
type (
	cBuffer = _Ctype_rondo_buffer
	cCall   = _Ctype_rondo_call
	cInt    = _Ctype_int32_t
	cResult = _Ctype_rondo_result
	cStatus = _Ctype_rondo_status
)

const (
	statusOK         = 0
	statusPending    = 1
	statusWantsState = 2
	statusInvalid    = -1
	statusOther      = -11

	block = -1

	kindAllReduce = 1
	kindBarrier   = 6
	kindRecvAny   = 15
)

// A caller is a C program in a job of one, whose arguments come from the fuzzer's input.
type caller struct {
	t       *testing.T
	input   []byte
	scratch *_Ctype_scratch
	world   _Ctype_rondo_group
	// memory is all that its buffers point into, and lent says which of those bytes some buffer has covered.
	memory []byte
	lent   []bool
}

// joinAlone returns a function that makes a caller for each input. They share a worker, since one is slow to start.
func joinAlone(f *testing.F) func(*testing.T, []byte) *caller {
	scratch := new(_Ctype_scratch)
	var result cResult
	if status := rondoGoJoin(scratch, 1, nil, nil, block, &result); status != statusOK {
		f.Fatalf("joining gives %d", status)
	}
	f.Cleanup(func() { rondoGoLeave(scratch, result.group) })
	return func(t *testing.T, input []byte) *caller {
		memory := unsafe.Slice((*byte)(unsafe.Pointer(new([512]uint64))), 4096)
		for i := range memory {
			memory[i] = 1 // This is a valid value of every type, bool included.
		}
		return &caller{t: t, input: input, scratch: scratch, world: result.group, memory: memory, lent: make([]bool, len(memory))}
	}
}

// number is mostly small, since small numbers are the likeliest to mean something. The byte 0x80 begins one of full width.
func (c *caller) number() int64 {
	if len(c.input) == 0 {
		return 0
	}
	first := c.input[0]
	c.input = c.input[1:]
	if first != 0x80 || len(c.input) < 8 {
		return int64(int8(first))
	}
	wide := binary.LittleEndian.Uint64(c.input)
	c.input = c.input[8:]
	return int64(wide)
}

// buffer may be NULL, misaligned, too large or on top of another. But it never claims memory that is not there and could be.
func (c *caller) buffer(elementSize int) cBuffer {
	place, count := c.number(), c.number()
	if place < 0 {
		return cBuffer{count: _Ctype_size_t(count)}
	}
	offset := int(place%128)*16 + int(place%128)/120
	if count >= 0 {
		count %= 128
		for i := range int(count) * elementSize {
			c.lent[offset+i] = true
		}
	}
	return cBuffer{data: unsafe.Pointer(&c.memory[offset]), count: _Ctype_size_t(count)}
}

func (c *caller) buffers(elementSize int) (*cBuffer, _Ctype_size_t) {
	count := c.number()
	if count < 0 || count > 3 {
		return nil, _Ctype_size_t(count)
	}
	var list []cBuffer
	for range count {
		list = append(list, c.buffer(elementSize))
	}
	return unsafe.SliceData(list), _Ctype_size_t(count)
}

func (c *caller) name() *_Ctype_char {
	length := c.number()
	if length <= 0 {
		return nil
	}
	return cString(strings.Repeat("\xffn", int(length%(2*maxName))))
}

func cString(text string) *_Ctype_char {
	return (*_Ctype_char)(unsafe.Pointer(unsafe.SliceData([]byte(text + "\x00"))))
}

// check holds every entry point to its status being a known one, and to a text that goes with each error and no other.
func (c *caller) check(status cStatus) cStatus {
	c.t.Helper()
	text, _ := nameOf(c.scratch.error)
	explained := c.scratch.error != nil
	// A panic inside an entry point becomes RONDO_ERR_OTHER, which a job of one has no other reason to give.
	if status <= statusOther || status > statusWantsState || explained != (status < 0) {
		c.t.Fatalf("the status is %d, with the error %q", status, text)
	}
	return status
}

// finish waits for a call that may still be open.
func (c *caller) finish(status cStatus, result *cResult) cStatus {
	c.t.Helper()
	if c.check(status) != statusPending {
		return status
	}
	handle := result.handle
	if c.number()%2 != 0 {
		c.check(rondoGoCancel(c.scratch, handle))
	}
	status = c.check(rondoGoWait(c.scratch, handle, 10_000, result))
	if status > 0 || c.check(rondoGoWait(c.scratch, handle, 0, new(cResult))) != statusInvalid {
		c.t.Fatalf("the call did not end, or its handle was not spent: the status is %d", status)
	}
	return status
}

func (c *caller) checkUnharmed() {
	c.t.Helper()
	for i, value := range c.memory {
		if value != 1 && !c.lent[i] {
			c.t.Fatalf("byte %d was written, which is in no buffer", i)
		}
	}
	if status := c.check(rondoGoRun(c.scratch, c.world, &cCall{kind: kindBarrier}, block, nil)); status != statusOK {
		c.t.Fatalf("the next call gives %d", status)
	}
}

func (c *caller) call() *cCall {
	call := &cCall{kind: cInt(c.number()), _type: cInt(c.number()), op: cInt(c.number())}
	size := 1
	if call._type >= 1 && call._type <= cInt(tensor.TypeFloat64) {
		size = tensor.DType(call._type).Size()
	}
	call.dst = c.buffer(size)
	call.src = c.buffer(size)
	call.dsts, call.dst_count = c.buffers(size)
	call.srcs, call.src_count = c.buffers(size)
	for _, field := range []*cInt{&call.root, &call.peer, &call.tag, &call.compress, &call.size} {
		*field = cInt(c.number())
	}
	call.flags = _Ctype_uint32_t(c.number())
	call.timeout_ms = _Ctype_int64_t(c.number())
	call.name = c.name()
	return call
}

// Whatever a rondo_call holds, the call ends with a status, writes only to its buffers, and leaves the group working.
func FuzzRun(f *testing.F) {
	for kind := range byte(kindRecvAny + 2) {
		f.Add([]byte{kind, byte(tensor.TypeFloat32), 1, 0, 4, 8, 4, 1, 16, 4, 1, 24, 4}, int64(block))
		f.Add([]byte{kind, byte(tensor.TypeInt64), 4, 121, 4, 0xff, 4, 0xff, 2, 0, 0xff, 1, 1, 1, 0, 0, 0, 0, 7, 9, 3}, int64(0))
	}
	newCaller := joinAlone(f)
	f.Fuzz(func(t *testing.T, input []byte, waitMS int64) {
		c := newCaller(t, input)
		call := c.call()
		clear(c.memory[:8]) // A call that should copy a buffer has to be seen to do so.
		copy(c.lent, slices.Repeat([]bool{true}, 8))
		before := slices.Clone(c.memory)
		var result cResult
		status := c.finish(rondoGoRun(c.scratch, c.world, call, _Ctype_int64_t(waitMS), &result), &result)
		if status == statusInvalid && !bytes.Equal(c.memory, before) {
			t.Fatalf("%+v was refused, and yet changed its buffers", *call)
		}
		if status == statusOK && call.kind == kindAllReduce && call.compress == 0 && call.src.count > 0 {
			size := int(call.src.count) * tensor.DType(call._type).Size()
			src := before[uintptr(call.src.data)-uintptr(unsafe.Pointer(&c.memory[0])):][:size]
			if dst := unsafe.Slice((*byte)(call.dst.data), size); !bytes.Equal(dst, src) {
				t.Fatalf("an all-reduce among one makes %v of %v", dst, src)
			}
		}
		c.checkUnharmed()
	})
}

// The other entry points take any numbers for groups and handles, in any order.
func FuzzGroupsAndHandles(f *testing.F) {
	const entryPoints = 8
	for entry := range byte(entryPoints) {
		f.Add([]byte{entry, 0, 0xff, 1, 1, 0, entry, 0, 0, 0xff, 0xff, 0, entry, 9, 1, 2, 3})
	}
	newCaller := joinAlone(f)
	f.Fuzz(func(t *testing.T, input []byte) {
		c := newCaller(t, input[:min(len(input), 200)])
		for len(c.input) > 0 {
			entry := uint64(c.number()) % entryPoints
			group := c.world + _Ctype_rondo_group(c.number())
			var result cResult
			status := c.finish(c.enter(entry, group, _Ctype_int64_t(c.number()), &result), &result)
			if made := result.group; made != 0 && (status != statusOK || c.check(rondoGoLeave(c.scratch, made)) != statusOK) {
				t.Fatalf("entry point %d gives the status %d with a group, or one that cannot be left", entry, status)
			}
		}
		c.checkUnharmed()
	})
}

func (c *caller) enter(entry uint64, group _Ctype_rondo_group, waitMS _Ctype_int64_t, result *cResult) cStatus {
	handle := group // Both are plain numbers.
	switch entry {
	case 0:
		return rondoGoSplit(c.scratch, group, cInt(c.number()), cInt(c.number()), waitMS, result)
	case 1:
		count := c.number()
		ids := []cInt{cInt(c.number()), cInt(c.number())}
		members := _Ctype_rondo_ids{count: _Ctype_size_t(count)}
		if count <= int64(len(ids)) {
			members.ids = &ids[0]
		}
		return rondoGoNewGroup(c.scratch, group, c.name(), members, waitMS, result)
	case 2:
		state := c.buffer(1)
		return rondoGoSync(c.scratch, group, &state, waitMS, result)
	case 3:
		return rondoGoMembers(c.scratch, group, new(cInt), new(_Ctype_rondo_ids))
	case 4:
		return rondoGoWait(c.scratch, handle, waitMS, result)
	case 5:
		return rondoGoCancel(c.scratch, handle)
	case 6:
		return rondoGoGiveState(c.scratch, handle, c.buffer(1))
	}
	if group == c.world {
		group = 0 // Later inputs need the world.
	}
	return rondoGoLeave(c.scratch, group)
}

// The settings of rondo_join win over the environment, and an error does not repeat one, which may be a secret.
// This stops short of joining, since the settings could name any address. Package rondo has the targets for their values.
func FuzzJoinSettings(f *testing.F) {
	f.Add("RONDO_JOB=a", " rondo_job =b=c")
	f.Add("no name", "hunter2")
	f.Fuzz(func(t *testing.T, inherited, setting string) {
		setting, _, _ = strings.Cut(setting, "\x00")
		list := []*_Ctype_char{cString(setting), nil}
		variables, err := variablesOf([]string{inherited}, stringsOf(&list[0]))
		name, value, valid := strings.Cut(setting, "=")
		refusal := collective.Invalid(fmt.Errorf("rondo: settings[%d] has no '=': write it as NAME=value", 0))
		switch {
		case !valid && (err == nil || err.Error() != refusal.Error()):
			t.Fatalf("%q gives %v", setting, err)
		case valid && (err != nil || variables[strings.ToUpper(strings.TrimSpace(name))] != value):
			t.Fatalf("%q over %q gives %q, %v", setting, inherited, variables, err)
		}
	})
}
