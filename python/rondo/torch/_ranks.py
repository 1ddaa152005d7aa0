"""Who lives, and who leads."""

from __future__ import annotations

import torch.distributed as dist

from rondo.torch._backend import ProcessGroup


def alive(group: dist.ProcessGroup | None = None) -> list[int]:
    """Returns the global ranks that were alive at the group's last collective, in order.

    It does not communicate, and is the same on every rank that has no collective open. A replacement that has not yet
    entered the job gets all ranks, as the founders did at that point of the script.
    """
    group = group or dist.group.WORLD
    ranks: list[int] = dist.get_process_group_ranks(group)
    return [ranks[rank] for rank in group.channel.alive()] if isinstance(group, ProcessGroup) else ranks


def leader(group: dist.ProcessGroup | None = None) -> int:
    """Returns the first of alive(), to use for 0 in "if rank == 0". A replacement gets -1 until it has entered the job."""
    group = group or dist.group.WORLD
    return -1 if isinstance(group, ProcessGroup) and group.channel.member is None else alive(group)[0]
