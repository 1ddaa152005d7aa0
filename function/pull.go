package function

import (
	"context"
	"errors"
	"slices"
	"sync"

	"github.com/rondo-go/rondo/internal/collective"
	pb "github.com/rondo-go/rondo/messages"
	"github.com/rondo-go/rondo/tensor"
)

// pieceSize is how much of a tensor one call on a pipe moves. Between pieces,
// other tensors get their turn and a cancellation takes effect.
const pieceSize = 4 << 20

// pieces hold what a pipe is sending. Sending from a copy lets a cancelled call
// give its arguments back at once, however slow the receiver is.
var pieces = sync.Pool{New: func() any { return new([pieceSize]byte) }}

// pull fetches the elements of an offer into new memory.
func (p *peer) pull(ctx context.Context, offer uint64, outline tensor.Tensor) ([]byte, error) {
	t, err := tensor.Zeros(outline.DType(), outline.Shape()...)
	if err != nil {
		return nil, err
	}
	data, err := t.Bytes()
	offset := uint64(0)
	for piece := range slices.Chunk(data, pieceSize) {
		if err := p.pullPiece(ctx, &pb.FunctionRequest_Pull{Offer: offer, Offset: offset, Size: uint32(len(piece))}, piece); err != nil {
			return nil, err
		}
		offset += pieceSize
	}
	return data, err
}

// pullPiece keeps both ends of the pipe in step: one piece is under way at a
// time, and once asked for it is received, even if ctx ends.
func (p *peer) pullPiece(ctx context.Context, request *pb.FunctionRequest_Pull, piece []byte) error {
	if err := p.enter(ctx, p.pullTurn); err != nil {
		return err
	}
	done := make(chan error, 1)
	go func() {
		defer func() { <-p.pullTurn }()
		_, err := p.ask(context.Background(), pullSlot, &pb.FunctionRequest{Body: &pb.FunctionRequest_Pull_{Pull: request}})
		if err == nil {
			err = p.receive(piece)
		}
		done <- err
	}()
	select {
	case err := <-done:
		return err
	case <-ctx.Done():
		return cancelled(ctx)
	}
}

// sendPiece answers a pull. Unless it fails, the piece is on its way.
func (p *peer) sendPiece(request *pb.FunctionRequest_Pull) error {
	buffer := pieces.Get().(*[pieceSize]byte)
	n := 0
	p.offers.use(request.GetOffer(), func(data []byte) {
		if offset := request.GetOffset(); offset < uint64(len(data)) {
			n = copy(buffer[:min(request.GetSize(), pieceSize)], data[offset:])
		}
	})
	if n == 0 || n != int(request.GetSize()) {
		pieces.Put(buffer)
		return errors.New("function: the tensor is no longer on offer")
	}
	sending := p.startTransfer(collective.PipeSend, buffer[:n])
	go func() {
		defer pieces.Put(buffer)
		_, _ = sending.Wait() // The receiver gets the same outcome.
	}()
	return nil
}
