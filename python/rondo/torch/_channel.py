"""One process group's place in a job, and what its calls do after a death."""

from __future__ import annotations

from collections import deque
from collections.abc import Callable, Sized
from datetime import timedelta
from typing import NamedTuple, TypeVar

import torch
import torch.distributed as dist

from rondo import _library as c
from rondo._errors import DeadlineError, Error, InvalidError, MismatchError, ResizedError, RootLostError
from rondo._member import Member
from rondo._pending import Pending
from rondo.torch._job import Job
from rondo.torch._tensors import Staging

T = TypeVar("T")

_MILLISECOND = timedelta(milliseconds=1)
# These calls have a part from or for every rank. The backend never makes one up.
_NEED_ALL = frozenset({c.ALL_GATHER, c.GATHER, c.ALL_TO_ALL, c.SCATTER, c.REDUCE_SCATTER})
_TRANSFERS = frozenset({c.SEND, c.RECV, c.RECV_ANY})


class Mode(NamedTuple):
    """How PyTorch wants a call made."""

    background: bool
    timeout: timedelta | None


class RankGoneError(dist.DistBackendError):
    """A call could not do without a rank that has died or left."""


class Channel:
    """The Rondo group behind a process group. While every rank lives, the two number their members alike.

    Whether a call fails is left to the library, even where this rank knows that it must. Another rank may not know yet,
    and would match its call with this one's next.
    """

    def __init__(self, job: Job, name: str, ranks: list[int], timeout: timedelta) -> None:
        self.job = job
        self.name = name
        self.label = f"{name} {ranks}"  # The same in a replacement, for a group that both made before their first sync.
        self.ranks = ranks  # In the job.
        self.rank = ranks.index(job.rank)
        self.size = len(ranks)
        self.timeout = timeout
        self.strict = job.raises  # Every call needs every rank. That is also so if the group carries shards.
        self.ids: list[int] = []
        self.member: Member | None = None  # None in a replacement that has not been admitted.
        self.spokesman = 0  # No rank below this one is alive to send DDP's broadcasts.
        self.ddp_divisor = self.size  # How many ranks DDP has allowed for in this step, dividing by them or by those with data.
        self._collectives: deque[Pending[object]] = deque()
        if job.ids:
            self.connect()
        job.channels.append(self)

    def connect(self) -> None:
        """Makes the group anew, of the ranks' present holders."""
        old = self.member
        self.ids = [self.job.ids[rank] for rank in self.ranks]
        self.member = self.job.world.new_group("torch", self.ids, self.timeout.total_seconds())
        self.spokesman = 0
        self.ddp_divisor = self.size
        if old is not None:
            old.leave()

    def close(self) -> None:
        self.drain()
        self.job.channels.remove(self)
        if not self.job.channels:
            self.job.world.leave()
        elif self.member is not None and all(each.settle(0) for each in list(self.member.open_calls)):
            # With a transfer open, leaving would fail that at its other end. The group then ends with the job.
            self.member.leave()

    def alive(self) -> list[int]:
        if self.member is None:
            return list(range(self.size))
        members = frozenset(self.member.view()[1])
        return [rank for rank, holder in enumerate(self.ids) if holder in members and holder in self.job.living]

    def missing_from(self, ids: tuple[int, ...]) -> list[int]:
        """Returns the ranks, in the job, of the members that are not listed."""
        return [rank for rank, holder in zip(self.ranks, self.ids, strict=True) if holder not in ids]

    def id_of(self, rank: int) -> int:
        if not 0 <= rank < self.size:
            raise InvalidError(f"rondo: there is no rank {rank} in a group of {self.size}")
        return self.ids[rank] if self.ids else rank

    def check_list(self, tensors: Sized) -> None:
        if len(tensors) != self.size:
            raise InvalidError(f"rondo: the list has {len(tensors)} tensors: give one for each of the {self.size} ranks")

    def stage(self, dtype: torch.dtype) -> Staging:
        return Staging(self.job.order, dtype)

    def drain(self) -> None:
        """Waits for the collectives in the background. Their errors stay with them."""
        while self._collectives:
            for pending in list(self._collectives):
                pending.settle()
            self._forget_ended()

    def call(self, call: c.Call, staging: Staging, finish: Callable[[c.Reply], T], mode: Mode, *, partial: bool = False) -> Pending[T]:
        """Makes a call. partial lets a gather do without the ranks that are gone."""
        if self.member is None:
            raise self.not_admitted()
        kind = call.kind
        call.type = staging.type
        call.flags |= c.BY_ID
        if kind in _TRANSFERS:
            self._check_transfer(self.member)
        else:
            call.timeout_ms = max((mode.timeout or self.timeout) // _MILLISECOND, 1)
            if self.strict or (kind in _NEED_ALL and not partial):
                call.size = self.size
            if not mode.background:
                self.drain()  # Programs count on a blocking call to end those before it.

        def store(reply: c.Reply) -> T:
            value = finish(reply)
            staging.store()
            return value

        pending = self.member.call(call, store, self._explain, background=mode.background)
        if not pending.done:
            self.job.order.add(pending, staging.uses)
            if kind not in _TRANSFERS:
                self._forget_ended()
                self._collectives.append(pending)
        return pending

    def not_admitted(self) -> Exception:
        return dist.DistBackendError(
            f"rondo: this process replaces rank {self.job.rank}, and has no other rank's data before it has entered the group: "
            "train in rondo.torch.State's steps(), or call its sync() first"
        )

    def _forget_ended(self) -> None:
        with self.job.order.lock:
            while self._collectives and self._collectives[0].done:
                self._collectives.popleft()

    def _check_transfer(self, member: Member) -> None:
        if self.strict and (gone := self.missing_from(member.view()[1])):
            raise self._gone(gone)

    def _explain(self, error: Error) -> Exception:
        explained: Exception = dist.DistBackendError(str(error))
        if isinstance(error, DeadlineError):
            explained = dist.DistBackendError(f"{error}; it timed out: check that every rank makes the call, or raise the timeout")
        elif isinstance(error, (ResizedError, RootLostError)) and self.member is not None:
            living = tuple(each for each in self.member.view()[1] if each not in error.ids)
            explained = self._gone(self.missing_from(living))
        elif isinstance(error, (InvalidError, MismatchError)) and self.ids != list(range(self.size)):
            explained = dist.DistBackendError(f"{error} (the group's ranks are, in order, replicas {self.ids})")
        explained.__cause__ = error
        return explained

    def _gone(self, ranks: list[int]) -> RankGoneError:
        who = f"rank {ranks[0]} has" if len(ranks) == 1 else f"ranks {ranks} have" if ranks else "a rank has"
        if self.job.raises:
            why = "RONDO_ON_DEATH is raise: restart from a checkpoint, or unset that to go on with the survivors"
        elif self.strict:
            why = "the group carries DTensor or FSDP shards, which cannot be made up for: restart from a checkpoint"
        else:
            why = "this call needs it: use a new_group of rondo.torch.alive(), or a root from rondo.torch.leader()"
        return RankGoneError(f"rondo: {who} died or left, and {why}")
