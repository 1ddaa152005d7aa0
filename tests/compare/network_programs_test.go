package compare

import (
	"context"
	"encoding/binary"
	"errors"
	"fmt"
	"io"
	"net"
	"strconv"
	"testing"
	"time"

	"gonum.org/v1/gonum/stat"

	"github.com/rondo-go/rondo"
	"github.com/rondo-go/rondo/tests/internal/netns"
	"github.com/rondo-go/rondo/tests/internal/procs"
)

// streamSink takes messages that begin with their lengths, and answers each with a byte.
var streamSink = procs.Register("stream-sink", func(args []string) error {
	listener, err := net.Listen("tcp", args[0])
	if err != nil {
		return err
	}
	fmt.Println("listening")
	conn, err := listener.Accept()
	for err == nil {
		var size int64
		if binary.Read(conn, binary.LittleEndian, &size) != nil {
			return nil
		}
		_, readErr := io.CopyN(io.Discard, conn, size)
		_, writeErr := conn.Write([]byte{0})
		err = errors.Join(readErr, writeErr)
	}
	return err
})

// streamSource sends one message after the other. Its arguments are an address, a size, and how many to warm up with and to time.
var streamSource = procs.Register("stream-source", func(args []string) error {
	conn, err := net.Dial("tcp", args[0])
	if err != nil {
		return err
	}
	size, warmup, timed := must(strconv.Atoi(args[1])), must(strconv.Atoi(args[2])), must(strconv.Atoi(args[3]))
	message := append(binary.LittleEndian.AppendUint64(nil, uint64(size)), make([]byte, size)...)
	var began time.Time
	for i := range warmup + timed {
		if i == warmup {
			began = time.Now()
		}
		_, writeErr := conn.Write(message)
		_, readErr := conn.Read(make([]byte, 1))
		if err := errors.Join(writeErr, readErr); err != nil {
			return err
		}
	}
	fmt.Println("took", time.Since(began).Seconds()*1e6/float64(timed))
	return nil
})

// timedState notes when it was asked for its bytes.
type timedState struct {
	data  []byte
	asked time.Time
}

func (s *timedState) MarshalBinary() ([]byte, error) {
	s.asked = time.Now()
	return s.data, nil
}

func (s *timedState) UnmarshalBinary([]byte) error { return nil }

// handover calls Sync until the job has two members.
var handover = procs.Register("handover", func(args []string) error {
	state := &timedState{data: make([]byte, must(strconv.Atoi(args[0])))}
	return rondo.Run(context.Background(), func(ctx context.Context, g *rondo.Group) error {
		fmt.Println("started")
		for {
			if _, err := rondo.Sync(ctx, g, state); err != nil || g.Size() == 2 {
				fmt.Println("took", time.Since(state.asked).Seconds()*1e6)
				return err
			}
			time.Sleep(10 * time.Millisecond)
		}
	})
})

// timeHandover has no warm-up, since a joiner's link is always new.
func timeHandover(b *testing.B, hosts []*netns.Host, size int) float64 {
	command := handover.With(strconv.Itoa(size))
	job := jobOn(hosts)
	founder := procs.Start(b, hosts[0].Command(command...), append(job, "RONDO_RANK=0", "RONDO_WORKERS=1")...)
	founder.Await("^started$")
	defer founder.Succeeds()
	defer procs.Start(b, hosts[1].Command(command...), job...).Succeeds()
	return must(strconv.ParseFloat(founder.Await(`^took (.*)$`)[1], 64))
}

// smallCaller prints the median and the mean of its calls. It times them in pairs, since two ranks that are out of step
// take turns at having no wait and a whole round trip.
var smallCaller = procs.Register("small-caller", func(args []string) error {
	const warmup, timed = 5, 50
	data := make([]float32, must(strconv.Atoi(args[0]))/4)
	return rondo.Run(context.Background(), func(ctx context.Context, g *rondo.Group) error {
		var micros []float64
		for range warmup + timed {
			began := time.Now()
			for range 2 {
				if _, err := rondo.AllReduce(ctx, g, data, data, rondo.Sum); err != nil {
					return err
				}
			}
			micros = append(micros, time.Since(began).Seconds()*1e6/2)
		}
		fmt.Println("took", median(micros[warmup:]), stat.Mean(micros[warmup:], nil))
		return nil
	})
})

func timeSmallCalls(b *testing.B, hosts []*netns.Host, size int) (typical, mean float64) {
	output := runOnHosts(b, hosts, smallCaller.With(strconv.Itoa(size)))
	if _, err := fmt.Sscanf(output, "took %g %g", &typical, &mean); err != nil {
		b.Fatalf("%v in:\n%s", err, output)
	}
	return typical, mean
}
