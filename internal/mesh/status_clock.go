package mesh

import (
	"encoding/binary"
	"io"
	"math"
	"time"
)

const (
	// A clock is read up to clockRounds times, but no round is begun after clockTime, so that a long link makes only one.
	clockRounds = 8
	clockTime   = 50 * time.Millisecond
)

// The bytes that the reader of a clock sends.
const (
	clockDone byte = iota
	clockWanted
)

// A clockReading says how far another worker's clock is ahead of this one's, give or take doubt.
type clockReading struct{ ahead, doubt time.Duration }

// readClock compares clocks with a worker that runs tellTime. That worker reads its clock between the question and the
// answer, so each round bounds the difference from both sides, whichever way was the slower.
func readClock(stream io.ReadWriter, now func() time.Time) (clockReading, error) {
	least := time.Duration(math.MinInt64)
	most := time.Duration(math.MaxInt64)
	began := now()
	for round := 0; round == 0 || round < clockRounds && now().Sub(began) < clockTime; round++ {
		asked := now().UnixNano()
		if _, err := stream.Write([]byte{clockWanted}); err != nil {
			return clockReading{}, err
		}
		var theirs int64
		if err := binary.Read(stream, binary.LittleEndian, &theirs); err != nil {
			return clockReading{}, err
		}
		least = max(least, time.Duration(theirs-now().UnixNano()))
		most = min(most, time.Duration(theirs-asked))
	}
	_, err := stream.Write([]byte{clockDone})
	if least <= 0 && most >= 0 {
		// The clocks agree as far as can be told. On one host they do so exactly, and a correction would only add noise.
		return clockReading{doubt: max(-least, most)}, err
	}
	return clockReading{ahead: least + (most-least)/2, doubt: (most - least).Abs() / 2}, err
}

// tellTime answers readClock.
func tellTime(stream io.ReadWriter, now func() time.Time) error {
	for {
		var question [1]byte
		if _, err := io.ReadFull(stream, question[:]); err != nil || question[0] == clockDone {
			return err
		}
		if err := binary.Write(stream, binary.LittleEndian, now().UnixNano()); err != nil {
			return err
		}
	}
}
