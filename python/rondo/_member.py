"""This process's place in a job and its groups, for both NumPy and PyTorch."""

from __future__ import annotations

import atexit
import contextlib
import ctypes
import math
import sys
from collections.abc import Callable, Mapping, Sequence
from functools import partial
from typing import TypeVar

from rondo._errors import DeadlineError, Error
from rondo._library import VERSION, Call, Ids, Reply, check, library
from rondo._pending import Pending

T = TypeVar("T")

_worlds: set[Member] = set()


class Member:
    """One of the library's groups. All of a job's share open_calls."""

    def __init__(self, number: int, world: Member | None = None) -> None:
        self.number = number
        self.world: Member = world or self
        self.open_calls: set[Pending[object]] = world.open_calls if world else set()
        self._run = partial(library().rondo_run, number)

    def view(self) -> tuple[int, tuple[int, ...]]:
        """Returns this member's rank, and all members' IDs."""
        rank = ctypes.c_int32()
        ids = Ids()
        check(library().rondo_members(self.number, rank, ids))
        return rank.value, ids.read()

    def call(
        self, call: Call, finish: Callable[[Reply], T], explain: Callable[[Error], Exception] | None, *, background: bool
    ) -> Pending[T]:
        """finish makes the result, and explain may put a better error in place of the library's."""
        pending = Pending(self.open_calls, finish)
        pending.explain = explain
        pending.begin(partial(self._run, call), background=background)
        return pending

    def split(self, colour: int, key: int) -> Member | None:
        number = _number_from(partial(library().rondo_split, self.number, colour, key), self.open_calls)
        return Member(number, self.world) if number else None

    def new_group(self, name: str, ids: Sequence[int], timeout: float = math.inf) -> Member:
        listed = Ids((ctypes.c_int32 * len(ids))(*ids), len(ids))
        function = partial(library().rondo_new_group, self.number, name.encode(), listed)
        return Member(_number_from(function, self.open_calls, timeout), self.world)

    def sync(self, state: Callable[[], bytes], finish: Callable[[Reply], T]) -> T:
        pending = Pending(self.open_calls, finish)
        pending.wanted_state = state
        pending.begin(partial(library().rondo_sync, self.number, None), background=False)
        return pending.result()

    def leave(self) -> None:
        """Leaves the job as failed if a call is still open, since a clean exit would fail that call for everyone."""
        if self is self.world:
            if not all(pending.settle(0) for pending in list(self.open_calls)):
                self.fail()
            if self not in _worlds:
                return
            _worlds.remove(self)
        if self is self.world or self.world in _worlds:
            check(library().rondo_leave(self.number))

    def fail(self) -> None:
        if self.world in _worlds:
            _worlds.remove(self.world)
            check(library().rondo_fail(self.world.number))


def _number_from(function: Callable[[int, Reply], int], open_calls: set[Pending[object]], timeout: float = math.inf) -> int:
    pending = Pending(open_calls, lambda reply: reply.group)
    pending.begin(function, background=False)
    if pending.settle(timeout):
        return pending.result()
    pending.cancel()
    try:
        return pending.result()
    except Error as error:
        raise DeadlineError(f"rondo: not all members came within {timeout:g} s: check that each makes the group") from error


def join(settings: Mapping[str, str]) -> Member:
    """Returns the group of all members. settings override the environment."""
    entries = [f"{name}={value}".encode() for name, value in settings.items()]
    function = partial(library().rondo_join, VERSION, (ctypes.c_char_p * (len(entries) + 1))(*entries))
    joining: set[Pending[object]] = set()
    try:
        world = Member(_number_from(function, joining))
    finally:
        for interrupted in joining:
            interrupted.cancel()
    _worlds.add(world)
    return world


@atexit.register
def leave_all() -> None:
    """Leaves every job at exit: as failed, if an uncaught exception is ending the program."""
    crashed = hasattr(sys, "last_value") and not hasattr(sys, "ps1")
    for world in list(_worlds):
        with contextlib.suppress(Error):  # It is out of the job already, or is a forked child.
            if crashed:
                world.fail()
            else:
                world.leave()
