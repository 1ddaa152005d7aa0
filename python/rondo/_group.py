"""Joining a job, and its groups."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from types import TracebackType

import numpy as np

from rondo import _member
from rondo._arrays import Array
from rondo._calls import Calls, Handle, Result, result_of
from rondo._errors import InvalidError
from rondo._library import Reply
from rondo._member import Member
from rondo._overlap import Overlaps
from rondo._pending import Pending
from rondo._request import int32


def join(**variables: str | int) -> Group:
    """Joins the job that the environment describes, or runs alone if there is none, and returns the group of all members.

    The arguments override Rondo's variables, as in join(RONDO_FAILURE_TIMEOUT="2s").
    """
    for name in variables:
        if not name.upper().startswith("RONDO_"):
            raise InvalidError(f"rondo: {name} is not one of Rondo's variables: write it in full, as RONDO_{name.upper()}")
    return Group(_member.join({name: str(value) for name, value in variables.items()}), Overlaps(np.asarray))


class Group(Calls[Result]):
    """This process's place among members that make the same calls in the same order.

    Ranks and the size change alike on every member, and only when a call ends that leaves none open. A with statement
    closes the group; if an exception ends it and it is the group from join, the process leaves as failed.
    """

    def __init__(self, member: Member, overlaps: Overlaps[Array]) -> None:
        """Groups come from join, split and new_group."""
        super().__init__(member, overlaps, self._wait, background=False)
        self.start: Calls[Handle] = Calls(member, overlaps, Handle, background=True)
        """The same calls in the background, as in handle = group.start.all_reduce(array)."""
        self._interrupted: list[Pending[Result]] = []
        self._closed = False

    @property
    def rank(self) -> int:
        """From 0, or -1 for a joiner before sync."""
        return self._member.view()[0]

    @property
    def size(self) -> int:
        """The number of members, or 0 for a joiner before sync."""
        return len(self.members)

    @property
    def id(self) -> int:
        """This process's number for life, the same in every group, or -1 for a joiner before sync."""
        rank, ids = self._member.view()
        return ids[rank] if ids else -1

    @property
    def members(self) -> tuple[int, ...]:
        """The IDs of the members, in rank order."""
        return self._member.view()[1]

    def split(self, colour: int, key: int = 0) -> Group | None:
        """Every member calls it. Those that give the same colour form a group, ranked by key. A negative one gives None."""
        try:
            choice = int32("the colour", colour), int32("the key", key)
        except InvalidError:
            self._member.split(-1, 0)  # The others must not go on to match this member's next call.
            raise
        child = self._member.split(*choice)
        return Group(child, self._overlaps) if child else None

    def new_group(self, name: str, ids: Sequence[int]) -> Group:
        """Makes a group that only its members call for. All give the same name and IDs, whose order sets their ranks."""
        return Group(self._member.new_group(name, [int32("an ID", each) for each in ids]), self._overlaps)

    def sync(self, state: Callable[[], bytes] = bytes) -> Result:
        """Admits waiting joiners. It is a joiner's first call, and gives it Result.state.

        state is called on one member, and only if there is a joiner.
        """
        if not callable(state):
            raise InvalidError("rondo: sync takes a function that returns the state's bytes: give lambda: data")
        joining = self.rank < 0

        def finish(reply: Reply) -> Result:
            return result_of(reply, [], bytes(reply.state.view(1)) if joining else None)

        return self._member.sync(state, finish)

    def close(self) -> None:
        """Leaves the group, and for the group from join the job. The others go on without this member."""
        if not self._closed:
            self._closed = True
            self._member.leave()

    def fail(self) -> None:
        """Leaves the job as if by a crash: the others see a loss, and redo this member's open calls without it."""
        self._member.fail()

    def __enter__(self) -> Group:
        return self

    def __exit__(self, kind: type[BaseException] | None, error: BaseException | None, trace: TracebackType | None) -> None:
        clean = error is None or (isinstance(error, SystemExit) and not error.code)
        if clean or self._member is not self._member.world:
            self.close()
        else:
            self.fail()

    def _wait(self, pending: Pending[Result]) -> Result:
        """Ctrl-C leaves a call open, since cancelling it would fail the other members too. Later calls collect it."""
        self._interrupted.append(pending)
        try:
            return pending.result()
        finally:
            self._interrupted = [each for each in self._interrupted if not each.settle(0)]
