// Package messages holds the protobuf messages that Rondo's workers exchange.
//
// Few programs need them. Messages and fields are only ever added, but what a
// worker makes of them may change with the wire version in its [Greeting].
// Workers with different versions refuse each other.
package messages

//go:generate go -C ../tools run ./protogen ../messages

// WireVersion is the first version of the protocol.
//
// Deprecated: A constant cannot change from release to release, and the version
// does. Read it from a worker's [Greeting].
const WireVersion = 1
