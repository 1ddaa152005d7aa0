"""One call's arguments, checked and put in the library's terms."""

from __future__ import annotations

import math
import operator
from collections.abc import Mapping
from typing import TypedDict

from rondo import _library as c
from rondo._arrays import Array, Staging
from rondo._errors import InvalidError
from rondo._overlap import Overlaps

OPS = {"sum": c.SUM, "prod": c.PROD, "min": c.MIN, "max": c.MAX, "mean": c.MEAN, "and": c.AND, "or": c.OR, "xor": c.XOR}
OPS |= {"product": c.PROD, "avg": c.MEAN, "average": c.MEAN}
_LONGEST_MS = 2**62


class Options(TypedDict, total=False):
    """What any call may be given."""

    name: str
    timeout: float | None
    require_all: bool
    by_id: bool
    equal_lengths: bool


def int32(what: str, value: int) -> int:
    """Checks a number, which ctypes would silently cut short."""
    if not hasattr(value, "__index__") or not -(2**31) <= value < 2**31:
        raise InvalidError(f"rondo: {what} is {value!r}: give an integer of 32 bits")
    return operator.index(value)


def _named(what: str, name: str, known: Mapping[str, int]) -> int:
    if (number := known.get(str(name).strip().lower())) is None:
        raise InvalidError(f"rondo: there is no {what} {name!r}: give one of {', '.join(known)}")
    return number


class Request(Staging):
    def __init__(self, kind: int, overlaps: Overlaps[Array]) -> None:
        super().__init__(overlaps)
        self.call = c.Call(kind)

    def set_op(self, op: str, compress: str | None = None) -> None:
        self.call.op = _named("op", op, OPS)
        if compress is not None:
            self.call.compress = _named("type", compress, c.TYPES)

    def set_reduction(self, array: Array, out: Array | None) -> None:
        if out is None or out is array:
            self.call.src = self.call.dst = self.target(array)
        else:
            self.call.src = self.source(array)
            self.call.dst = self.target(out)

    def seal(
        self,
        *,
        name: str = "",
        timeout: float | None = None,
        require_all: bool = False,
        by_id: bool = False,
        equal_lengths: bool = False,
    ) -> None:
        self.call.type = self.type
        self.call.flags = bool(require_all) * c.REQUIRE_ALL | bool(by_id) * c.BY_ID | bool(equal_lengths) * c.EQUAL_LENGTHS
        if self.row:  # Members whose rows differ would read each other's wrongly.
            name = f"{name} rows of {self.row}".lstrip()
        self.call.name = str(name).encode()
        if timeout is not None:
            if not timeout > 0:
                raise InvalidError(f"rondo: the timeout is {timeout}: give seconds above 0, or None")
            self.call.timeout_ms = math.ceil(min(timeout * 1000, _LONGEST_MS))
