"""A Rondo job whose members have PyTorch's ranks."""

from __future__ import annotations

import itertools
import json
import os
import warnings
from collections.abc import Callable
from datetime import timedelta
from typing import TYPE_CHECKING

import torch
import torch.distributed as dist

from _rondo_store import launched_as, variable
from rondo import _library as c
from rondo import _member
from rondo._errors import InvalidError
from rondo._member import Member
from rondo.torch._meeting import meet
from rondo.torch._order import Order

if TYPE_CHECKING:
    from rondo.torch._channel import Channel

_launches = itertools.count()


class Job:
    """PyTorch's ranks never change, and Rondo's IDs are never reused. So ids gives the last holder of each rank.

    It is empty for a replacement until it has been admitted.
    """

    def __init__(self, store: dist.Store, rank: int, size: int, timeout: timedelta, *, default: bool) -> None:
        self.rank = rank
        self.size = size
        self.raises = _raises_on_death()
        self.channels: list[Channel] = []
        self.order = Order()
        self._warned = False
        self.world, local = _join(store, rank, size, timeout, default=default)
        own, founders = self.world.view()
        if founders and (own, len(founders)) != (rank, size):
            self.world.fail()
            raise InvalidError(
                f"rondo: PyTorch makes this rank {rank} of {size}, and Rondo's variables {own} of {len(founders)}: "
                "unset RONDO_RANK and RONDO_WORKERS, or make them agree"
            )
        self.ids = list(founders)
        self.living = frozenset(founders)  # As of the last sync.
        # With no core to spare, a call in the background only takes turns with the backward pass. A network is worth waiting for.
        self.inline = local == size and local * torch.get_num_threads() >= len(os.sched_getaffinity(0))

    def warn_of_rescaling(self, gone: list[int]) -> None:
        if not self._warned:
            self._warned = True
            warnings.warn(
                f"rondo: ranks {gone} are gone, so sums are scaled up by the group's size over the number of contributors. "
                "Set RONDO_ON_DEATH=raise to stop instead.",
                RuntimeWarning,
                stacklevel=1,
            )

    def sync(self, save: Callable[[], bytes], load: Callable[[bytes], None]) -> bool:
        """Admits replacements, gives them the state and their ranks, and tells whether there were any."""
        joining = not self.ids
        for channel in self.channels:
            channel.drain()
        state, joined, living = self.world.sync(save, lambda r: (bytes(r.state.view(1)), r.joined.count, r.contributors.read()))
        self.living = frozenset(living)
        if not joining and not joined:
            return False
        try:
            if joining:
                load(state)
            self._give_ranks()
        except BaseException:
            if joining:
                self.world.fail()
            raise
        return True

    def _give_ranks(self) -> None:
        """Every member says which rank it has or wants, and which groups it has made."""
        claim = {"rank": self.rank, "size": self.size, "ids": self.ids, "groups": [each.label for each in self.channels]}
        claims = {member: json.loads(text) for member, text in self._gather(json.dumps(claim).encode()).items()}
        # The oldest member comes first, so a claim never displaces a living rank.
        former: list[int] = next(iter(claims.values()))["ids"]
        ids = list(former)
        for member, theirs in claims.items():
            if theirs["size"] == len(ids) and ids[theirs["rank"]] not in claims:
                ids[theirs["rank"]] = member
        rank, members = self.world.view()
        if members[rank] not in ids:
            vacant = [each for each, holder in enumerate(ids) if holder not in claims]
            raise InvalidError(
                f"rondo: this process asks for rank {self.rank} of {self.size}, but the job has {len(ids)} ranks "
                f"and those vacant are {vacant}: set RANK and WORLD_SIZE to match"
            )
        self.ids = ids
        self.living = frozenset(claims).intersection(ids)
        # Only what all have heard may decide which groups are made anew, and in which order.
        for channel in sorted(self.channels, key=lambda each: each.label):
            replaced = any(ids[each] != former[each] for each in channel.ranks)
            if replaced and all(channel.label in claims[ids[each]]["groups"] for each in channel.ranks if ids[each] in claims):
                channel.connect()

    def _gather(self, data: bytes) -> dict[int, bytes]:
        own = torch.frombuffer(bytearray(data), dtype=torch.uint8)
        call = c.Call(c.ALL_GATHER, c.TYPES["uint8"], src=c.Buffer(own.data_ptr(), len(own)))

        def finish(reply: c.Reply, _kept: torch.Tensor = own) -> dict[int, bytes]:
            return {member: bytes(entry.view(1)) for member, entry in reply.by_sender().items()}

        return self.world.call(call, finish, None, background=False).result()


def _raises_on_death() -> bool:
    mode = variable("RONDO_ON_DEATH").lower() or "rescale"
    if mode not in ("rescale", "raise"):
        raise InvalidError(f"rondo: RONDO_ON_DEATH is {mode!r}: set it to rescale or raise")
    return mode == "raise"


def _join(store: dist.Store, rank: int, size: int, timeout: timedelta, *, default: bool) -> tuple[Member, int]:
    """Also returns the number of ranks on this host."""
    # Ranks may be far apart in starting, and PyTorch allows for that with its timeout. Rondo takes from 50 ms to 1,000 h.
    patience = min(max(timeout, timedelta(seconds=1)), timedelta(hours=1000))
    settings = {"RONDO_START_TIMEOUT": variable("RONDO_START_TIMEOUT") or f"{patience.total_seconds():.0f}s"}
    if not (default and (variable("RONDO_JOIN") or variable("RONDO_BIND")) and launched_as(rank, size)):
        with meet(store, rank, size) as (found, local):
            return _member.join(settings | found), local
    if launch := next(_launches):
        # A rank that is slow to leave its last job must not be taken for a member of this one.
        settings["RONDO_JOB"] = f"{variable('RONDO_JOB')}-{launch}"
    return _member.join(settings), size if variable("LOCAL_WORLD_SIZE") == str(size) else 1
