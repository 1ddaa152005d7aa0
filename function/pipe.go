package function

import (
	"context"
	"errors"
	"fmt"

	"github.com/rondo-go/rondo/internal/collective"
	"github.com/rondo-go/rondo/tensor"
)

// A tensor's bytes go from one device to another as Send and Recv would carry them: in chunks, over the best link, and
// again if a link breaks.

// startTransfer starts to send data to the peer, or to fill it from there. It cannot be cancelled, which would cost the
// whole job a view change.
func (p *peer) startTransfer(kind collective.Kind, data []byte) *collective.Call {
	req := collective.Request{Shape: collective.Shape{Kind: kind, Type: tensor.TypeUint8, Root: int(p.replica)}, Dst: data}
	return collective.Of(p.rt.group).World().Start(context.Background(), &req)
}

func (p *peer) receive(data []byte) error {
	_, err := p.startTransfer(collective.PipeRecv, data).Wait()
	if _, agreed := errors.AsType[*collective.Error](err); agreed {
		// The cause is quoted and not wrapped, since the caller's group has not been resized.
		return fmt.Errorf("%w: the transfer of a tensor from %v to %v broke off: %s", ErrDeviceLost, p.name, p.rt.self.name, err.Error())
	}
	return err
}
