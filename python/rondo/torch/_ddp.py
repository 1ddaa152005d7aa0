"""What DistributedDataParallel needs in order to outlive a death."""

from __future__ import annotations

from collections.abc import Sequence

import torch
from torch import Tensor

from rondo import _library as c
from rondo._errors import RootLostError
from rondo._pending import Pending
from rondo.torch import _moves
from rondo.torch._channel import Channel, Mode, RankGoneError

_BLOCKING = Mode(background=False, timeout=None)


def broadcast(channel: Channel, tensor: Tensor, root: int) -> None:
    """DDP broadcasts only to make the ranks alike, so any survivor can stand in for the root.

    The choice follows the calls' errors alone, since those are the same on every rank.
    """
    while True:
        root = root or channel.spokesman
        try:
            _moves.broadcast(channel, tensor, root, _BLOCKING).result()
        except RankGoneError as error:
            if channel.strict or not isinstance(error.__cause__, RootLostError):
                raise
            if root == channel.spokesman:
                channel.spokesman += 1
            root = 0
        else:
            return


def gather(channel: Channel, outputs: Sequence[Tensor], tensor: Tensor) -> None:
    """DDP gathers only to see that no rank's model differs from this one's, and that of a dead rank does not."""
    for output in outputs:
        output.copy_(tensor)
    if channel.member is None:
        return
    staging = channel.stage(tensor.dtype)

    def finish(reply: c.Reply) -> None:
        for member, entry in reply.by_sender().items():
            received = torch.frombuffer(entry.view(tensor.itemsize), dtype=tensor.dtype)
            outputs[channel.ids.index(member)].copy_(received.view_as(tensor))

    channel.call(c.Call(c.ALL_GATHER, src=staging.source(tensor)), staging, finish, _BLOCKING, partial=True).result()


def count_active(channel: Channel, tensor: Tensor, joinable: object, mode: Mode) -> Pending[None]:
    """Counts the ranks that still have data, under DDP's join. DDP takes the count for an integer, so it is not rescaled.

    If DDP divides by it, the step's gradients need no rescaling either, except for a rank that dies after this.
    """
    staging = channel.stage(tensor.dtype)
    buffer = staging.target(tensor)
    by_size = getattr(joinable, "_divide_by_initial_world_size", True)

    def finish(reply: c.Reply) -> None:
        channel.ddp_divisor = channel.size if by_size else reply.contributors.count

    return channel.call(c.Call(c.ALL_REDUCE, op=c.SUM, dst=buffer, src=buffer), staging, finish, mode)
