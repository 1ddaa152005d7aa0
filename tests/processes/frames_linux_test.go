package processes_test

import (
	"bytes"
	"context"
	"encoding/binary"
	"errors"
	"fmt"
	"io"
	"math"
	"math/rand/v2"
	"os"
	"testing"
	"time"

	"google.golang.org/protobuf/encoding/protowire"

	"github.com/rondo-go/rondo/internal/mesh"
	"github.com/rondo-go/rondo/messages"
	"github.com/rondo-go/rondo/tests/internal/procs"
	"github.com/rondo-go/rondo/tests/internal/tally"
)

// laneHeader is the header of a chunk for replica 0, in a group that does not exist.
func laneHeader(size uint32) (header []byte) {
	for field := range protowire.Number(4) {
		header = binary.LittleEndian.AppendUint64(protowire.AppendTag(header, field+1, protowire.Fixed64Type), 99)
	}
	for i, value := range []uint32{99, 0, 99, 99, size} {
		header = binary.LittleEndian.AppendUint32(protowire.AppendTag(header, protowire.Number(i+5), protowire.Fixed32Type), value)
	}
	return header
}

// finder is a mesh.Listener that passes on founder 0.
type finder chan uint64

func (f finder) Found(w *messages.Worker) {
	if w.GetFounder() == 0 {
		select {
		case f <- w.GetId():
		default:
		}
	}
}

func (finder) Suspected(uint64)                 {}
func (finder) Broken(uint64, mesh.Path)         {}
func (finder) Dead(uint64)                      {}
func (finder) Starved(uint64, time.Duration)    {}
func (finder) Refused(error)                    {}
func (finder) LaneAccepted(lane *mesh.LaneConn) { lane.Conn.Close() }

// brokenPeer has the job's secret, opens lanes to founder 0, writes bad
// frames, and succeeds if each lane is closed on it. Remoting's frames are
// tested in the same way in internal/mesh.
var brokenPeer = procs.Register("process-broken-peer", func([]string) error {
	network, err := mesh.Listen(mesh.Config{
		Self: &messages.Worker{Id: rand.Uint64() | 1, Founder: -1},
		Job:  os.Getenv("RONDO_JOB"), Secret: os.Getenv("RONDO_SECRET"), Join: []string{os.Getenv("RONDO_JOIN")},
	})
	if err != nil {
		return err
	}
	defer network.Close()
	found := make(finder, 1)
	network.Start(found)
	worker, garbage := <-found, bytes.Repeat([]byte("garbage"), 20)
	for name, frame := range map[string][]byte{
		"garbage":                     garbage,
		"zeros":                       make([]byte, 100),
		"oversized":                   laneHeader(1 << 20),
		"4 GiB":                       laneHeader(math.MaxUint32),
		"garbage after a stray chunk": append(laneHeader(8), garbage...),
	} {
		for _, kind := range []mesh.LaneKind{mesh.TCPLane, mesh.LocalLane} {
			if err := closedAfter(network, worker, kind, frame); err != nil {
				return fmt.Errorf("%s, kind %v: %w", name, kind, err)
			}
		}
	}
	return nil
})

func closedAfter(network mesh.Network, worker uint64, kind mesh.LaneKind, frame []byte) error {
	lane, err := network.DialLane(context.Background(), worker, kind)
	if err != nil {
		return err
	}
	defer lane.Conn.Close()
	_ = lane.Conn.SetDeadline(time.Now().Add(time.Minute))
	if _, err := lane.Conn.Write(frame); err != nil {
		return err
	}
	if _, err := io.Copy(io.Discard, lane.Conn); errors.Is(err, os.ErrDeadlineExceeded) {
		return errors.New("the lane stayed open")
	}
	return nil
}

func TestProcessBadLaneFramesCostOnlyTheirConnection(t *testing.T) {
	t.Parallel()
	identity := []string{"RONDO_JOB=frames", fmt.Sprint("RONDO_SECRET=", rand.Uint64())}
	job := procs.StartJob(t, 2, gentle, identity...)
	members := tally.Admitted(job.Workers...)
	procs.Start(t, brokenPeer, append(identity, "RONDO_JOIN="+job.Addresses[0])...).Succeeds()
	tally.GoOn(t, members)
	tally.Finish(t, members)
}
