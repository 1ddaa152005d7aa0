package rondo_test

import (
	"context"
	"errors"
	"fmt"
	"log"
	"net"
	"strings"
	"time"

	"github.com/rondo-go/rondo"
)

func ExampleRun() {
	err := rondo.Run(context.Background(), func(_ context.Context, g *rondo.Group) error {
		// With no job in the environment, this worker is a job of its own.
		fmt.Println("rank", g.Rank(), "of", g.Size())
		return nil
	})
	if err != nil {
		log.Fatal(err)
	}
	// Output: rank 0 of 1
}

func ExampleJoin() {
	w, err := rondo.Join(context.Background())
	if err != nil {
		log.Fatal(err)
	}
	defer w.Close()
	requests := []int{17}
	_, err = rondo.AllReduce(context.Background(), w.Groups()[0], requests, requests, rondo.Sum)
	fmt.Println(requests, err)
	// Output: [17] <nil>
}

// One goroutine can serve several replicas, if its calls do not block.
func ExampleWorker_Groups() {
	w, err := rondo.Join(context.Background(), rondo.WithReplicas(2))
	if err != nil {
		log.Fatal(err)
	}
	defer w.Close()
	first := rondo.StartBarrier(context.Background(), w.Groups()[0])
	second := rondo.StartBarrier(context.Background(), w.Groups()[1])
	_, firstErr := first.Wait()
	result, secondErr := second.Wait()
	fmt.Println(result.Contributors, firstErr, secondErr)
	// Output: [0 1] <nil> <nil>
}

func ExampleWorker_Address() {
	w, err := rondo.Join(context.Background(), rondo.WithBind("127.0.0.1:0"))
	if err != nil {
		log.Fatal(err)
	}
	defer w.Close()
	host, _, err := net.SplitHostPort(w.Address())
	fmt.Println(host, err)
	// Output: 127.0.0.1 <nil>
}

// A job of one opens no socket unless it is asked to.
func ExampleWorker_Address_none() {
	w, err := rondo.Join(context.Background())
	if err != nil {
		log.Fatal(err)
	}
	defer w.Close()
	fmt.Printf("%q\n", w.Address())
	// Output: ""
}

func ExampleWorker_Close() {
	w, err := rondo.Join(context.Background())
	if err != nil {
		log.Fatal(err)
	}
	closeErr := w.Close()
	_, err = rondo.Barrier(context.Background(), w.Groups()[0])
	fmt.Println(closeErr, errors.Is(err, rondo.ErrClosed))
	// Output: <nil> true
}

// A worker with addresses and no rank is a joiner. If no job answers, it gives
// up rather than found one.
func ExampleWithJoin() {
	silent, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		log.Fatal(err)
	}
	defer silent.Close()
	_, err = rondo.Join(context.Background(), rondo.WithJoin(silent.Addr().String()), rondo.WithStartTimeout(100*time.Millisecond))
	fmt.Println("joined:", err == nil)
	// Output: joined: false
}

// Founders of a larger job also need WithJoin, to find each other.
func ExampleWithRank() {
	err := rondo.Run(context.Background(), func(_ context.Context, g *rondo.Group) error {
		fmt.Println("founder", g.Rank(), "of", g.Size())
		return nil
	}, rondo.WithRank(0, 1))
	if err != nil {
		log.Fatal(err)
	}
	// Output: founder 0 of 1
}

// Port 0 is any free one.
func ExampleWithBind() {
	w, err := rondo.Join(context.Background(), rondo.WithBind("127.0.0.1:0"))
	if err != nil {
		log.Fatal(err)
	}
	defer w.Close()
	fmt.Println(strings.HasPrefix(w.Address(), "127.0.0.1:"))
	// Output: true
}

// Behind a forwarded port, others dial an address that this worker does not listen on.
func ExampleWithAdvertise() {
	forwarder, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		log.Fatal(err)
	}
	public := forwarder.Addr().String()
	w, err := rondo.Join(context.Background(), rondo.WithBind("127.0.0.1:0"), rondo.WithAdvertise(public))
	if err != nil {
		log.Fatal(err)
	}
	defer forwarder.Close()
	defer w.Close()
	fmt.Println(w.Address() == public)
	// Output: true
}
