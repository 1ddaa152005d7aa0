"""Who lives, and who leads."""

from __future__ import annotations

import torch.distributed as dist

from rondo.torch._backend import ProcessGroup


def alive(group: dist.ProcessGroup | None = None) -> list[int]:
    """Returns the global ranks that were alive at the group's last collective, in order.

    It does not communicate, and is the same on every rank that has no collective open. A replacement that has not yet
    entered the job gets an empty list.
    """
    group = group or dist.group.WORLD
    ranks: list[int] = dist.get_process_group_ranks(group)
    return [ranks[rank] for rank in group.channel.alive()] if isinstance(group, ProcessGroup) else ranks


def leader(group: dist.ProcessGroup | None = None) -> int:
    """Returns the first of alive(), or -1. Use it for 0 in "if rank == 0"."""
    return next(iter(alive(group)), -1)
