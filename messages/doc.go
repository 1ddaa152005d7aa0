// Package messages holds the protobuf messages that Rondo's workers exchange.
//
// Few programs need them. Messages and fields are only ever added, but what a
// worker makes of them may change with [WireVersion].
package messages

//go:generate go -C ../tools run ./protogen ../messages

// WireVersion numbers the protocol. Workers with different versions refuse
// each other.
const WireVersion = 2
