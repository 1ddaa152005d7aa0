"""The calls that move tensors as they are."""

from __future__ import annotations

from collections.abc import Callable, Sequence

import torch
from torch import Tensor

from rondo import _library as c
from rondo._errors import InvalidError, MismatchError
from rondo._pending import Pending
from rondo.torch._channel import Channel, Mode


def _nothing(_: c.Reply) -> None:
    pass


def _checker(rooms: list[c.Buffer]) -> Callable[[c.Reply], None]:
    def finish(reply: c.Reply) -> None:
        for rank, (room, entry) in enumerate(zip(rooms, reply.received(), strict=False)):
            if room.count != entry.count:
                raise MismatchError(f"rondo: rank {rank} sent {entry.count} elements, and its output has {room.count}: make them agree")

    return finish


def barrier(channel: Channel, mode: Mode) -> Pending[None]:
    return channel.call(c.Call(c.BARRIER), channel.stage(torch.uint8), _nothing, mode)


def broadcast(channel: Channel, tensor: Tensor, root: int, mode: Mode) -> Pending[None]:
    staging = channel.stage(tensor.dtype)
    buffer = staging.source(tensor) if root == channel.rank else staging.target(tensor)
    return channel.call(c.Call(c.BROADCAST, root=channel.id_of(root), dst=buffer), staging, _nothing, mode)


def gather(channel: Channel, outputs: Tensor | Sequence[Tensor], tensor: Tensor, root: int | None, mode: Mode) -> Pending[None]:
    """Is an all-gather if there is no root. outputs has a tensor for each rank, or is all of them in one."""
    staging = channel.stage(tensor.dtype)
    call = c.Call(c.ALL_GATHER) if root is None else c.Call(c.GATHER, root=channel.id_of(root))
    call.src = staging.source(tensor)
    rooms: list[c.Buffer] = []
    if root in (None, channel.rank):
        if not isinstance(outputs, Tensor):
            channel.check_list(outputs)
            rooms = [staging.target(each) for each in outputs]
        elif outputs.numel() == channel.size * tensor.numel():
            rooms = staging.cut(staging.target(outputs), channel.size)
        else:
            raise InvalidError(f"rondo: the output has {outputs.numel()} elements: it needs {channel.size} times {tensor.numel()}")
        call.set_dsts(rooms)
    # Only in an all-gather do all ranks know whether the lengths are equal.
    if root is None and len({room.count for room in rooms}) == 1:
        call.flags = c.EQUAL_LENGTHS
    return channel.call(call, staging, _checker(rooms), mode)


def scatter(channel: Channel, output: Tensor, inputs: Sequence[Tensor], root: int, mode: Mode) -> Pending[None]:
    staging = channel.stage(output.dtype)
    call = c.Call(c.SCATTER, root=channel.id_of(root), flags=c.EQUAL_LENGTHS)
    if root == channel.rank:
        channel.check_list(inputs)
        if any(each.numel() != output.numel() for each in inputs):
            raise InvalidError(f"rondo: the tensors to scatter differ in size: give each the output's {output.numel()} elements")
        call.src = staging.joined(inputs)
    call.dst = staging.target(output)
    return channel.call(call, staging, _nothing, mode)


def all_to_all(channel: Channel, outputs: Sequence[Tensor], inputs: Sequence[Tensor], mode: Mode) -> Pending[None]:
    channel.check_list(outputs)
    channel.check_list(inputs)
    staging = channel.stage(inputs[0].dtype)
    call = c.Call(c.ALL_TO_ALL)
    call.set_srcs([staging.source(each) for each in inputs])
    rooms = [staging.target(each) for each in outputs]
    call.set_dsts(rooms)
    return channel.call(call, staging, _checker(rooms), mode)


def split_rows(channel: Channel, tensor: Tensor, rows: Sequence[int] | None) -> Sequence[Tensor]:
    """Cuts a tensor along its first dimension: into equal pieces, unless rows gives their lengths."""
    if not rows and len(tensor) % channel.size:
        raise InvalidError(f"rondo: {len(tensor)} rows do not divide among {channel.size} ranks: give the split sizes")
    return tensor.detach().split_with_sizes(rows or [len(tensor) // channel.size] * channel.size)


def transfer(channel: Channel, kind: int, tensor: Tensor, peer: int, tag: int) -> Pending[int]:
    """Its result is the sender's rank."""
    if tag < 0:
        raise InvalidError(f"rondo: the tag is {tag}: give one from 0")
    staging = channel.stage(tensor.dtype)
    call = c.Call(kind, peer=channel.id_of(peer), tag=tag % (c.MAX_TAG + 1))
    if tag > c.MAX_TAG:
        call.name = f"tag {tag}".encode()  # Two tags that meet in one of Rondo's are then a mismatch, and not a mix-up.
    if kind == c.SEND:
        call.src = staging.source(tensor)
    else:
        call.dst = staging.target(tensor)
    ids = channel.ids
    return channel.call(call, staging, lambda reply: ids.index(reply.contributors.read()[0]), Mode(background=True, timeout=None))
