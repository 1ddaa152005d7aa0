"""The calls that combine tensors."""

from __future__ import annotations

import io
from collections.abc import Callable, Sequence

import torch
from torch import Tensor
from torch.distributed import ReduceOp

from rondo import _library as c
from rondo._errors import InvalidError
from rondo._pending import Pending
from rondo.torch._channel import Channel, Mode
from rondo.torch._tensors import Staging, rescale

Op = ReduceOp | ReduceOp.RedOpType

_OPS: dict[object, int] = {
    ReduceOp.SUM: c.SUM,
    ReduceOp.AVG: c.MEAN,
    ReduceOp.PRODUCT: c.PROD,
    ReduceOp.MIN: c.MIN,
    ReduceOp.MAX: c.MAX,
    ReduceOp.BAND: c.AND,
    ReduceOp.BOR: c.OR,
    ReduceOp.BXOR: c.XOR,
}
_ON_BOOL = {c.SUM: c.OR, c.MAX: c.OR, c.PROD: c.AND, c.MIN: c.AND}


def _op(op: Op, staging: Staging) -> int:
    staging.check_arithmetic()
    kind = getattr(op, "op", op)
    if (number := _OPS.get(kind)) is None:
        raise InvalidError(f"rondo: there is no {kind}: multiply the tensor first, and use SUM")
    return _ON_BOOL.get(number, number) if staging.dtype is torch.bool else number


def _rescaler(channel: Channel, op: int, sums: Sequence[Tensor], size: int = 0) -> Callable[[c.Reply], None]:
    """DDP divides by the group's size, and so do scripts. A sum over fewer ranks would make every mean too small."""
    size = size or channel.size

    def finish(reply: c.Reply) -> None:
        contributors = reply.contributors
        if contributors.count < size and op == c.SUM:
            gone = channel.missing_from(contributors.read())
            for tensor in sums:
                rescale(tensor, size, contributors.count)
            channel.job.warn_of_rescaling(gone)

    return finish


def all_reduce(channel: Channel, tensors: Sequence[Tensor], op: Op, mode: Mode, size: int = 0) -> Pending[None]:
    """Reduces tensors of one dtype in place. A sum stands for size ranks, by default the group's."""
    if tensors[0].is_sparse and len(tensors) == 1:
        return _all_reduce_sparse(channel, tensors[0], op, mode, size)
    staging = channel.stage(tensors[0].dtype)
    number = _op(op, staging)
    if len(tensors) == 1:
        buffer = staging.target(tensors[0])
        call = c.Call(c.ALL_REDUCE, op=number, dst=buffer, src=buffer)
    else:
        call = c.Call(c.ALL_REDUCE_FUSED, op=number)
        call.set_srcs([staging.target(tensor) for tensor in tensors])
    return channel.call(call, staging, _rescaler(channel, number, staging.kept, size), mode)


def reduce(channel: Channel, tensor: Tensor, op: Op, root: int, mode: Mode) -> Pending[None]:
    staging = channel.stage(tensor.dtype)
    call = c.Call(c.REDUCE, op=_op(op, staging), root=channel.id_of(root))
    if root == channel.rank:
        call.src = call.dst = staging.target(tensor)
    else:
        call.src = staging.source(tensor)
    return channel.call(call, staging, _rescaler(channel, call.op, staging.kept if root == channel.rank else ()), mode)


def reduce_scatter(channel: Channel, output: Tensor, inputs: Tensor | Sequence[Tensor], op: Op, mode: Mode) -> Pending[None]:
    """inputs has a tensor for each rank, or is all of them in one."""
    staging = channel.stage(output.dtype)
    call = c.Call(c.REDUCE_SCATTER, op=_op(op, staging), flags=c.EQUAL_LENGTHS)
    if isinstance(inputs, Tensor):
        call.src = staging.source(inputs)
    else:
        channel.check_list(inputs)
        call.src = staging.joined(inputs)
        if len({each.numel() for each in inputs}) > 1:
            call.flags = 0
    call.dst = staging.target(output)
    return channel.call(call, staging, lambda _: None, mode)


def _all_reduce_sparse(channel: Channel, tensor: Tensor, op: Op, mode: Mode, size: int) -> Pending[None]:
    """Every rank gathers all the tensors, and adds them up in rank order."""
    if _op(op, channel.stage(tensor.dtype)) != c.SUM:
        raise InvalidError("rondo: sparse tensors take only SUM: make the tensor dense")
    encoded = io.BytesIO()
    torch.save(tensor.detach().coalesce(), encoded)
    staging = channel.stage(torch.uint8)
    source = staging.source(torch.frombuffer(encoded.getbuffer(), dtype=torch.uint8))
    call = c.Call(c.ALL_GATHER, name=f"sparse {tensor.dtype} {tuple(tensor.shape)}".encode(), src=source)

    def finish(reply: c.Reply) -> None:
        parts = [torch.load(io.BytesIO(entry.view(1)), weights_only=True) for entry in reply.by_sender().values()]
        total = sum(parts[1:], parts[0]).coalesce()
        _rescaler(channel, c.SUM, [total.values()], size)(reply)
        with torch.no_grad():
            tensor.copy_(total)

    return channel.call(call, staging, finish, mode, partial=True)
