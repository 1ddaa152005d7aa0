"""The process group: each of PyTorch's methods, under its old name and its new one."""

# PyTorch's stubs name each method's parameters differently, but it passes them by position.
# mypy: disable-error-code="override, assignment"

from __future__ import annotations

import itertools
from collections.abc import Callable, Sequence
from datetime import timedelta
from types import FunctionType
from typing import Protocol

import torch.distributed as dist
from torch import Tensor
from torch._C._distributed_c10d import (
    AllgatherOptions,
    AllreduceOptions,
    AllToAllOptions,
    BarrierOptions,
    BroadcastOptions,
    GatherOptions,
    ReduceOptions,
    ReduceScatterOptions,
    ScatterOptions,
    _DistributedBackendOptions,
)
from torch._C._dynamo import eval_frame

from rondo import _library as c
from rondo._pending import Pending
from rondo.torch import _ddp, _moves, _reductions
from rondo.torch._callers import caller, is_ddp, within
from rondo.torch._channel import Channel, Mode
from rondo.torch._identity import Identity
from rondo.torch._job import Job
from rondo.torch._work import Transfer, Work

_UNSET = timedelta(0)


class _Options(Protocol):
    timeout: timedelta
    asyncOp: bool  # noqa: N815 - The name is PyTorch's.


def _mode(opts: _Options | None, *, inline: bool = False) -> Mode:
    if opts is None:
        return Mode(not inline, None)
    timeout = opts.timeout
    return Mode(opts.asyncOp and not inline, timeout if timeout > _UNSET else None)


def _overloaded(name: str, options: type) -> Callable[[Callable[..., Work]], Callable[..., Work]]:
    """Leaves a method's short forms, such as allreduce(tensor), to PyTorch, which calls back with the long one."""

    def decorate(long_form: Callable[..., Work]) -> Callable[..., Work]:
        short_form: Callable[..., Work] = getattr(dist.ProcessGroup, name)

        def choose(*arguments: object, **named: object) -> Work:
            is_long = isinstance(named.get("opts", arguments[-1]), options)
            return (long_form if is_long else short_form)(*arguments, **named)

        return choose

    return decorate


class ProcessGroup(Identity):
    """In a replacement that has not been admitted, the calls that need no other rank's data are local."""

    def _work(self, calls: Sequence[Pending[object]], outputs: Sequence[Tensor]) -> Work:
        return Work(calls, list(outputs), self.channel)

    @_overloaded("allreduce", AllreduceOptions)
    def allreduce(self, tensors: list[Tensor], opts: AllreduceOptions) -> Work:
        channel = self.channel
        from_ddp = is_ddp(caller(skip=1))
        if channel.member is None and not from_ddp:
            return self._work([], tensors)
        mode = _mode(opts, inline=from_ddp and channel.job.inline)
        if tensors[0].numel() == 1 and (join := within("torch.distributed.algorithms.join", "notify_join_context", depth=6)):
            # DDP keeps only the C++ half of this work, and would wait for ever if the other were collected.
            self._joining = self._work([_ddp.count_active(channel, tensors[0], join.f_locals["joinable"], mode)], tensors)
            return self._joining
        return self._work([_reductions.all_reduce(channel, tensors, opts.reduceOp, mode, channel.ddp_divisor if from_ddp else 0)], tensors)

    def allreduce_coalesced(self, tensors: list[Tensor], opts: AllreduceOptions | None = None) -> Work:
        opts = opts or AllreduceOptions()
        runs = itertools.groupby(tensors if self.channel.member else [], lambda tensor: tensor.dtype)
        return self._work([_reductions.all_reduce(self.channel, list(run), opts.reduceOp, _mode(opts)) for _, run in runs], tensors)

    @_overloaded("reduce", ReduceOptions)
    def reduce(self, tensors: list[Tensor], opts: ReduceOptions) -> Work:
        each = tensors if self.channel.member else []
        return self._work([_reductions.reduce(self.channel, one, opts.reduceOp, opts.rootRank, _mode(opts)) for one in each], tensors)

    @_overloaded("barrier", BarrierOptions)
    def barrier(self, opts: BarrierOptions) -> Work:
        return self._work([_moves.barrier(self.channel, _mode(opts))] if self.channel.member else [], [])

    def monitored_barrier(self, timeout: timedelta | None = None, wait_all_ranks: bool = False) -> None:
        if self.channel.member:
            _moves.barrier(self.channel, Mode(background=False, timeout=timeout)).result()

    @_overloaded("broadcast", BroadcastOptions)
    def broadcast(self, tensors: list[Tensor], opts: BroadcastOptions) -> Work:
        root = opts.rootRank
        if self.channel.member is None:
            if root != self.channel.rank and within("torch.distributed", "broadcast_object_list"):
                raise self.channel.not_admitted()
            return self._work([], tensors)
        if is_ddp(caller(skip=1)):
            _ddp.broadcast(self.channel, tensors[0], root)
            return self._work([], tensors)
        return self._work([_moves.broadcast(self.channel, tensor, root, _mode(opts)) for tensor in tensors], tensors)

    @_overloaded("allgather", AllgatherOptions)
    def allgather(self, outputs: list[list[Tensor]], inputs: list[Tensor], opts: AllgatherOptions) -> Work:
        if is_ddp(caller(skip=1)):
            _ddp.gather(self.channel, outputs[0], inputs[0])
            return self._work([], outputs[0])
        calls = [_moves.gather(self.channel, each, one, None, _mode(opts)) for each, one in zip(outputs, inputs, strict=True)]
        return self._work(calls, [tensor for each in outputs for tensor in each])

    def allgather_coalesced(self, outputs: list[list[Tensor]], inputs: list[Tensor], opts: AllgatherOptions | None = None) -> Work:
        return self.allgather([list(each) for each in zip(*outputs, strict=True)], inputs, opts or AllgatherOptions())

    def all_gather_single_coalesced(self, outputs: list[Tensor], inputs: list[Tensor], opts: AllgatherOptions | None = None) -> Work:
        self._note_shards()
        calls = [_moves.gather(self.channel, whole, one, None, _mode(opts)) for whole, one in zip(outputs, inputs, strict=True)]
        return self._work(calls, outputs)

    def all_gather_single(self, output: Tensor, tensor: Tensor, opts: AllgatherOptions | None = None) -> Work:
        return self.all_gather_single_coalesced([output], [tensor], opts)

    @_overloaded("gather", GatherOptions)
    def gather(self, outputs: list[list[Tensor]], inputs: list[Tensor], opts: GatherOptions) -> Work:
        each = outputs[0] if outputs else []
        return self._work([_moves.gather(self.channel, each, inputs[0], opts.rootRank, _mode(opts))], each)

    def gather_single(self, output: Tensor, tensor: Tensor, opts: GatherOptions) -> Work:
        return self._work([_moves.gather(self.channel, output, tensor, opts.rootRank, _mode(opts))], [output])

    @_overloaded("scatter", ScatterOptions)
    def scatter(self, outputs: list[Tensor], inputs: list[list[Tensor]], opts: ScatterOptions) -> Work:
        return self._work([_moves.scatter(self.channel, outputs[0], inputs[0] if inputs else [], opts.rootRank, _mode(opts))], outputs)

    @_overloaded("reduce_scatter", ReduceScatterOptions)
    def reduce_scatter(self, outputs: list[Tensor], inputs: Sequence[Tensor | list[Tensor]], opts: ReduceScatterOptions) -> Work:
        pairs = zip(outputs, inputs, strict=True)
        return self._work([_reductions.reduce_scatter(self.channel, one, each, opts.reduceOp, _mode(opts)) for one, each in pairs], outputs)

    def reduce_scatter_single(self, output: Tensor, tensor: Tensor, opts: ReduceScatterOptions | None = None) -> Work:
        return self.reduce_scatter_single_coalesced([output], [tensor], opts)

    def reduce_scatter_single_coalesced(
        self, outputs: list[Tensor], inputs: list[Tensor], opts: ReduceScatterOptions | None = None
    ) -> Work:
        return self.reduce_scatter(outputs, inputs, opts or ReduceScatterOptions())

    @_overloaded("alltoall", AllToAllOptions)
    def alltoall(self, outputs: Sequence[Tensor], inputs: Sequence[Tensor], opts: AllToAllOptions) -> Work:
        return self._work([_moves.all_to_all(self.channel, outputs, inputs, _mode(opts))], outputs)

    @_overloaded("alltoall_base", AllToAllOptions)
    def all_to_all_single(self, output: Tensor, tensor: Tensor, output_rows: list[int], rows: list[int], opts: AllToAllOptions) -> Work:
        outputs = _moves.split_rows(self.channel, output, output_rows)
        inputs = _moves.split_rows(self.channel, tensor, rows)
        return self._work([_moves.all_to_all(self.channel, outputs, inputs, _mode(opts))], [output])

    def send(self, tensors: list[Tensor], peer: int, tag: int) -> Work:
        return Transfer(_moves.transfer(self.channel, c.SEND, tensors[0], peer, tag), tensors, self.channel.timeout)

    def recv(self, tensors: list[Tensor], peer: int, tag: int) -> Work:
        return Transfer(_moves.transfer(self.channel, c.RECV, tensors[0], peer, tag), tensors, self.channel.timeout)

    def recv_anysource(self, tensors: list[Tensor], tag: int) -> Work:
        return Transfer(_moves.transfer(self.channel, c.RECV_ANY, tensors[0], 0, tag), tensors, self.channel.timeout)

    _allgather_base = all_gather_single
    allgather_into_tensor_coalesced = all_gather_single_coalesced
    _reduce_scatter_base = reduce_scatter_single
    reduce_scatter_tensor_coalesced = reduce_scatter_single_coalesced
    alltoall_base = all_to_all_single
    recvAnysource = recv_anysource  # noqa: N815 - C++ looks for this name.

    def _note_shards(self) -> None:
        """The first FSDP takes a group with no DeviceMesh."""
        if not self.channel.strict and within("torch.distributed.fsdp"):
            self.channel.strict = True


def _hide_from_dynamo(*classes: type) -> None:
    """torch.compile would otherwise trace into any Python code that a compiled function calls."""
    skip = eval_frame._FrameExecStrategy(eval_frame._FrameAction.SKIP, eval_frame._FrameAction.SKIP)
    for member in itertools.chain.from_iterable(vars(each).values() for each in classes):
        function: Callable[..., object] = getattr(member, "fget", member)
        if isinstance(function, FunctionType):
            eval_frame.set_code_exec_strategy(function.__code__, skip)


_hide_from_dynamo(Identity, ProcessGroup, Work, Transfer)


def create(options: _DistributedBackendOptions) -> ProcessGroup:
    """A group shares the default group's job. If that has another backend, the group is a job of its own."""
    ranks = list(options.global_ranks_in_group)
    default = dist.group.WORLD
    if isinstance(default, ProcessGroup):
        job = default.channel.job
    else:
        job = Job(options.store, options.group_rank, options.group_size, options.timeout, default=not ranks)
        ranks = list(range(options.group_size))
    return ProcessGroup(Channel(job, options.group_id, ranks, options.timeout), options.store)
