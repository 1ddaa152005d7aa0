"""The collectives and transfers, on NumPy arrays."""

from __future__ import annotations

import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Generic, TypeVar

from rondo import _library as c
from rondo._arrays import Array
from rondo._errors import InvalidError
from rondo._member import Member
from rondo._overlap import Overlaps
from rondo._pending import Pending
from rondo._request import Options, Request, int32

if TYPE_CHECKING:
    from typing_extensions import Unpack

T = TypeVar("T")


@dataclass(frozen=True, eq=False)
class Result:
    """Who took part in a call, by ID. It is the same on every member, and may gain fields."""

    epoch: int
    """Names the membership that the call ended in."""
    contributors: tuple[int, ...]
    """Whose input is in the result, in rank order. For a receive, the sender."""
    lost: tuple[int, ...]
    """Who has died since the group's previous call."""
    joined: tuple[int, ...]
    """Whom sync has admitted."""
    arrays: list[Array] = field(default_factory=list)
    """What a gather or an all-to-all has brought from each rank. That of a member who has just gone is empty."""
    state: bytes | None = field(default=None, repr=False)
    """What sync has handed to a joiner."""


def result_of(reply: c.Reply, arrays: list[Array], state: bytes | None = None) -> Result:
    return Result(reply.epoch, reply.contributors.read(), reply.lost.read(), reply.joined.read(), arrays, state)


class Handle:
    """A call in the background. Its arrays are Rondo's until wait() has returned or done() is true."""

    def __init__(self, pending: Pending[Result]) -> None:
        """Handles come from the calls of Group.start."""
        self._pending = pending

    def wait(self, timeout: float | None = None) -> Result:
        """Returns what the blocking form would have. After timeout seconds it raises TimeoutError, and the call goes on."""
        if not self._pending.settle(math.inf if timeout is None else timeout):
            raise TimeoutError(f"rondo: the call is still open after {timeout:g} s: wait again, or cancel it")
        return self._pending.result()

    def done(self) -> bool:
        """Tells whether the call has ended, with or without an error, so that wait() would not block."""
        return self._pending.settle(0)

    def cancel(self) -> None:
        """Asks that the call fail on every member. Wait for it all the same: it may still succeed."""
        self._pending.cancel()


class Calls(Generic[T]):
    """A group's calls. Those of a Group return a Result, and those of Group.start a Handle.

    Every call also takes:
        name: calls with different names do not match.
        timeout: seconds after which the call fails on every member.
        require_all: raise ResizedError rather than leave out a member that has just gone.
        by_id: the root or peer is an ID, not a rank.
        equal_lengths: every member's part has the same length, which saves a round.

    The ops are sum, prod, min, max, mean, and, or and xor.
    """

    def __init__(self, member: Member, overlaps: Overlaps[Array], conclude: Callable[[Pending[Result]], T], *, background: bool) -> None:
        """Programs name this class only in annotations: its instances are a Group and that group's start."""
        self._member = member
        self._overlaps = overlaps
        self._conclude = conclude
        self._background = background

    def all_reduce(
        self, array: Array, op: str = "sum", *, out: Array | None = None, compress: str | None = None, **options: Unpack[Options]
    ) -> T:
        """Combines all members' arrays, in place or into out. float32 can be compressed to float16, bfloat16 or int8."""

        def fill(r: Request) -> None:
            r.set_op(op, compress)
            r.set_reduction(array, out)

        return self._make(c.ALL_REDUCE, fill, options)

    def all_reduce_fused(self, arrays: Sequence[Array], op: str = "sum", *, compress: str | None = None, **options: Unpack[Options]) -> T:
        """All-reduces each of several arrays of one type in place, as one call."""

        def fill(r: Request) -> None:
            r.set_op(op, compress)
            r.call.set_srcs([r.target(array) for array in arrays])

        return self._make(c.ALL_REDUCE_FUSED, fill, options)

    def reduce(self, array: Array, op: str = "sum", *, root: int = 0, out: Array | None = None, **options: Unpack[Options]) -> T:
        """Is all_reduce with a result for the root only."""

        def fill(r: Request) -> None:
            r.set_op(op)
            r.call.root = int32("the root", root)
            if self._is(root, options):
                r.set_reduction(array, out)
            else:
                r.call.src = r.source(array)

        return self._make(c.REDUCE, fill, options)

    def scan(self, array: Array, op: str = "sum", *, exclusive: bool = False, out: Array | None = None, **options: Unpack[Options]) -> T:
        """Combines the arrays of lower ranks and, unless exclusive, this one. With none to combine it gives zeros."""

        def fill(r: Request) -> None:
            r.set_op(op)
            r.set_reduction(array, out)

        return self._make(c.EXCLUSIVE_SCAN if exclusive else c.SCAN, fill, options)

    def barrier(self, **options: Unpack[Options]) -> T:
        """Ends once every member has called it, or is gone."""
        return self._make(c.BARRIER, lambda _: None, options)

    def broadcast(self, array: Array, *, root: int = 0, **options: Unpack[Options]) -> T:
        """Copies the root's array into every other member's."""

        def fill(r: Request) -> None:
            r.call.root = int32("the root", root)
            r.call.dst = r.source(array) if self._is(root, options) else r.target(array)

        return self._make(c.BROADCAST, fill, options)

    def all_gather(self, array: Array, **options: Unpack[Options]) -> T:
        """Gives every member's array in Result.arrays. They may differ in their first dimension."""

        def fill(r: Request) -> None:
            r.call.src = r.rows(array)
            r.call.set_dsts([r.room(array.size) for _ in self._member.view()[1]])

        return self._make(c.ALL_GATHER, fill, options)

    def gather(self, array: Array, *, root: int = 0, **options: Unpack[Options]) -> T:
        """Is all_gather with a result for the root only."""

        def fill(r: Request) -> None:
            r.call.root = int32("the root", root)
            r.call.src = r.rows(array)
            if self._is(root, options):
                r.call.set_dsts([r.room(array.size) for _ in self._member.view()[1]])

        return self._make(c.GATHER, fill, options)

    def all_to_all(self, arrays: Sequence[Array], **options: Unpack[Options]) -> T:
        """Sends arrays[r] to rank r, and gives what each rank sent in Result.arrays."""

        def fill(r: Request) -> None:
            r.call.set_srcs([r.rows(array) for array in arrays])
            r.call.set_dsts([r.room(array.size) for array in arrays])

        return self._make(c.ALL_TO_ALL, fill, options)

    def scatter(self, array: Array | None, *, out: Array, root: int = 0, **options: Unpack[Options]) -> T:
        """Cuts the root's array into pieces as long as the members' outs. The others' array may be None."""

        def fill(r: Request) -> None:
            r.call.root = int32("the root", root)
            r.call.dst = r.target(out)
            if array is not None:
                r.call.src = r.source(array)

        return self._make(c.SCATTER, fill, options)

    def reduce_scatter(self, array: Array, op: str = "sum", *, out: Array, **options: Unpack[Options]) -> T:
        """Combines all members' arrays, and cuts the result as scatter does."""

        def fill(r: Request) -> None:
            r.set_op(op)
            r.set_reduction(array, out)

        return self._make(c.REDUCE_SCATTER, fill, options)

    def send(self, array: Array, to: int, *, tag: int = 0, **options: Unpack[Options]) -> T:
        """Ends once the peer's recv has taken the array, so two members that send to each other should use start."""
        peer = int32("the peer", to)
        number = int32("the tag", tag)

        def fill(r: Request) -> None:
            r.call.src = r.source(array)

        return self._make(c.SEND, fill, options, peer, number)

    def recv(self, array: Array, source: int | None = None, *, tag: int = 0, **options: Unpack[Options]) -> T:
        """Fills an array from source or, with None, from whichever member sends with the tag."""
        peer = 0 if source is None else int32("the peer", source)
        number = int32("the tag", tag)

        def fill(r: Request) -> None:
            r.call.dst = r.target(array)

        return self._make(c.RECV_ANY if source is None else c.RECV, fill, options, peer, number)

    def _is(self, root: int, options: Options) -> bool:
        rank, ids = self._member.view()
        return rank >= 0 and root == (ids[rank] if options.get("by_id") else rank)

    def _make(self, kind: int, fill: Callable[[Request], None], options: Options, peer: int = 0, tag: int = 0) -> T:
        request = Request(kind, self._overlaps)
        refusal: InvalidError | None = None
        try:
            fill(request)
            request.seal(**options)
        except InvalidError as error:
            # The others must not go on to match this member's next call. One with no type fails on them all.
            refusal = error
            request.call = c.Call(kind, flags=c.BY_ID if options.get("by_id") else 0, timeout_ms=-1)
        request.call.peer = peer
        request.call.tag = tag
        explain = None if refusal is None else lambda error: refusal if isinstance(error, InvalidError) else error

        def finish(reply: c.Reply) -> Result:
            return result_of(reply, request.finish(reply))

        pending = self._member.call(request.call, finish, explain, background=self._background)
        if not pending.done:
            self._overlaps.add(pending, request.uses)
        return self._conclude(pending)
