package rondo_test

import (
	"context"
	"errors"
	"fmt"
	"log"
	"time"

	"github.com/rondo-go/rondo"
	"github.com/rondo-go/rondo/tensor"
	"github.com/rondo-go/rondo/topology"
)

func ExampleStartBarrier() {
	err := rondo.Run(context.Background(), func(ctx context.Context, g *rondo.Group) error {
		h := rondo.StartBarrier(ctx, g)
		// Do here what need not wait for the others.
		result, err := h.Wait()
		if err != nil {
			return err
		}
		fmt.Println(result.Contributors, "have arrived")
		return nil
	}, rondo.WithReplicas(2))
	if err != nil {
		log.Fatal(err)
	}
	// Unordered output:
	// [0 1] have arrived
	// [0 1] have arrived
}

// A shift round a ring, as with MPI_Sendrecv.
func ExampleStartSend() {
	err := rondo.Run(context.Background(), func(ctx context.Context, g *rondo.Group) error {
		next, previous := (g.Rank()+1)%g.Size(), (g.Rank()+g.Size()-1)%g.Size()
		got := []int{0}
		send := rondo.StartSend(ctx, g, []int{g.Rank()}, next, 0)
		_, recvErr := rondo.Recv(ctx, g, got, previous, 0)
		_, sendErr := send.Wait()
		fmt.Println(g.Rank(), "got", got)
		return errors.Join(recvErr, sendErr)
	}, rondo.WithReplicas(3))
	if err != nil {
		log.Fatal(err)
	}
	// Unordered output:
	// 0 got [2]
	// 1 got [0]
	// 2 got [1]
}

func ExampleStartRecv() {
	err := rondo.Run(context.Background(), func(ctx context.Context, g *rondo.Group) error {
		other, got := 1-g.Rank(), []int{0}
		recv := rondo.StartRecv(ctx, g, got, other, 0)
		_, sendErr := rondo.Send(ctx, g, []int{10 + g.Rank()}, other, 0)
		_, recvErr := recv.Wait()
		fmt.Println(g.Rank(), "got", got)
		return errors.Join(sendErr, recvErr)
	}, rondo.WithReplicas(2))
	if err != nil {
		log.Fatal(err)
	}
	// Unordered output:
	// 0 got [11]
	// 1 got [10]
}

// Any goroutine may wait, so a select can poll a call as MPI_Test does.
func ExampleHandle_Wait() {
	err := rondo.Run(context.Background(), func(ctx context.Context, g *rondo.Group) error {
		h := rondo.StartBarrier(ctx, g)
		done := make(chan error, 1)
		go func() {
			_, err := h.Wait()
			done <- err
		}()
		select {
		case err := <-done:
			fmt.Println("done:", err)
		case <-time.After(time.Minute):
			fmt.Println("still waiting")
		}
		return nil
	}, rondo.WithReplicas(2))
	if err != nil {
		log.Fatal(err)
	}
	// Unordered output:
	// done: <nil>
	// done: <nil>
}

func ExampleRequireAll() {
	err := rondo.Run(context.Background(), func(ctx context.Context, g *rondo.Group) error {
		if g.Rank() == 2 {
			return nil // It leaves.
		}
		x := []int{1}
		_, err := rondo.AllReduce(ctx, g, x, x, rondo.Sum, rondo.RequireAll())
		fmt.Println(errors.Is(err, rondo.ErrResized), x, g.Size())
		return nil
	}, rondo.WithReplicas(3))
	if err != nil {
		log.Fatal(err)
	}
	// Unordered output:
	// true [1] 2
	// true [1] 2
}

// Names catch buffers of one shape that are reduced in different orders.
func ExampleNamed() {
	err := rondo.Run(context.Background(), func(ctx context.Context, g *rondo.Group) error {
		x := []float32{1}
		_, err := rondo.AllReduce(ctx, g, x, x, rondo.Sum, rondo.Named([]string{"loss", "accuracy"}[g.Rank()]))
		fmt.Println(errors.Is(err, rondo.ErrMismatch))
		return nil
	}, rondo.WithReplicas(2))
	if err != nil {
		log.Fatal(err)
	}
	// Unordered output:
	// true
	// true
}

func ExampleUsing() {
	err := rondo.Run(context.Background(), func(ctx context.Context, g *rondo.Group) error {
		x := []int{1}
		if _, err := rondo.AllReduce(ctx, g, x, x, rondo.Sum, rondo.Using(topology.Ring)); err != nil {
			return err
		}
		fmt.Println(x)
		return nil
	}, rondo.WithReplicas(3))
	if err != nil {
		log.Fatal(err)
	}
	// Unordered output:
	// [3]
	// [3]
	// [3]
}

func ExampleCompress() {
	err := rondo.Run(context.Background(), func(ctx context.Context, g *rondo.Group) error {
		x := []float32{3.14159}
		if _, err := rondo.AllReduce(ctx, g, x, x, rondo.Sum, rondo.Compress(tensor.TypeBFloat16)); err != nil {
			return err
		}
		fmt.Println(x)
		return nil
	}, rondo.WithReplicas(2))
	if err != nil {
		log.Fatal(err)
	}
	// Unordered output:
	// [6.28125]
	// [6.28125]
}

// The largest magnitude in a block of 128 elements is sent exactly, and the others in 127ths of it.
func ExampleCompress_int8() {
	err := rondo.Run(context.Background(), func(ctx context.Context, g *rondo.Group) error {
		x := []float32{12.7, -3.14159, 0.04}
		if _, err := rondo.AllReduce(ctx, g, x, x, rondo.Mean, rondo.Compress(tensor.TypeInt8)); err != nil {
			return err
		}
		fmt.Printf("%.3f\n", x)
		return nil
	}, rondo.WithReplicas(2))
	if err != nil {
		log.Fatal(err)
	}
	// Unordered output:
	// [12.700 -3.100 0.000]
	// [12.700 -3.100 0.000]
}
