"""What DistributedDataParallel needs in order to outlive a death, and to take in a replacement."""

from __future__ import annotations

from collections.abc import Sequence

import torch
import torch.distributed as dist
from torch import Tensor
from torch.nn.parallel import DistributedDataParallel

from rondo import _library as c
from rondo._errors import RootLostError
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
        entries = [entry for entry in reply.received() if entry.count]
        for member, entry in zip(reply.contributors.read(), entries, strict=True):
            received = torch.frombuffer(entry.view(tensor.itemsize), dtype=tensor.dtype)
            outputs[channel.ids.index(member)].copy_(received.view_as(tensor))

    channel.call(c.Call(c.ALL_GATHER, src=staging.source(tensor)), staging, finish, _BLOCKING, partial=True).result()


def renew(ddp: DistributedDataParallel) -> None:
    """Makes a model's reducer as new, which a replacement's is. Their buckets and broadcasts would differ otherwise.

    These are the steps of unpickling one. Its _update_process_group keeps the old buckets, and the weights then diverge.
    """
    ddp._remove_autograd_hooks()
    parameters, sparse = ddp._build_params_for_reducer()
    ddp._ddp_init_helper(parameters, sparse, ddp._build_debug_param_to_name_mapping(parameters), ddp.static_graph)
    if ddp.static_graph:
        ddp.reducer._set_static_graph()
        ddp._static_graph_delay_allreduce_enqueued = False
    for hook, state in ddp._comm_hooks:
        dist._register_comm_hook(ddp.reducer, state, hook)
    ddp._has_rebuilt_buckets = False
    ddp.require_forward_param_sync = True
