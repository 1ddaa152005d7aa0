// Command capi is Rondo's C library, which rondo.h describes:
//
//	go build -buildmode=c-shared -o librondo.so ./capi
//
// The entry points are in entry.c. Each calls one of this package's exported functions, with its thread's scratch memory.
package main

// #include "bridge.h"
import "C"

import "github.com/rondo-go/rondo/internal/forks"

func init() {
	forks.Watcher = func(fd int) { C.rondo_note_socket(C.int(fd)) }
}

func main() {}
