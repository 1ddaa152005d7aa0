// Package tfevents writes the event files that TensorBoard reads.
//
// A file is a row of records, and each holds one Event message of TensorBoard's
// event.proto. So few fields are needed that they are encoded by number.
package tfevents

import (
	"encoding/binary"
	"hash/crc32"
	"math"
	"math/bits"
	"strings"
	"time"

	"google.golang.org/protobuf/encoding/protowire"
)

// The numbers of the fields, each under the name of its message.
const (
	eventWallTime    = 1
	eventStep        = 2
	eventFileVersion = 3
	eventSummary     = 5
	summaryValue     = 1
	valueTag         = 1
	valueSimpleValue = 2
)

const fileVersion = "brain.Event:2"

var castagnoli = crc32.MakeTable(crc32.Castagnoli)

// Scalar is one point of a curve.
type Scalar struct {
	Name  string
	Step  int
	Value float64
	Time  time.Time
}

func (s Scalar) record() []byte {
	// A reader cannot decode a message with a string that is not UTF-8.
	value := appendBytes(nil, valueTag, []byte(strings.ToValidUTF8(s.Name, "\uFFFD")))
	value = protowire.AppendTag(value, valueSimpleValue, protowire.Fixed32Type)
	value = protowire.AppendFixed32(value, math.Float32bits(float32(s.Value)))
	return record(s.Time, s.Step, eventSummary, appendBytes(nil, summaryValue, value))
}

func headerRecord(at time.Time) []byte { return record(at, 0, eventFileVersion, []byte(fileVersion)) }

// record returns the length of an event and then the event, each followed by its checksum.
func record(at time.Time, step int, kind protowire.Number, body []byte) []byte {
	event := protowire.AppendTag(nil, eventWallTime, protowire.Fixed64Type)
	event = protowire.AppendFixed64(event, math.Float64bits(float64(at.UnixMicro())/1e6))
	event = appendNumber(event, eventStep, step)
	event = appendBytes(event, kind, body)
	length := binary.LittleEndian.AppendUint64(nil, uint64(len(event)))
	return appendChecked(appendChecked(nil, length), event)
}

// appendChecked masks the CRC-32C as the format asks: rotated, and with a constant added.
func appendChecked(to, data []byte) []byte {
	masked := bits.RotateLeft32(crc32.Checksum(data, castagnoli), -15) + 0xa282ead8
	return binary.LittleEndian.AppendUint32(append(to, data...), masked)
}

func appendBytes(to []byte, field protowire.Number, data []byte) []byte {
	return protowire.AppendBytes(protowire.AppendTag(to, field, protowire.BytesType), data)
}

func appendNumber(to []byte, field protowire.Number, n int) []byte {
	return protowire.AppendVarint(protowire.AppendTag(to, field, protowire.VarintType), uint64(n))
}
