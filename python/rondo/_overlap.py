"""Overlaps between open calls that the library cannot see, because one of the two works on a copy."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from typing import Generic, NamedTuple, TypeVar

import numpy as np
from numpy.typing import NDArray

from rondo._pending import Pending

A = TypeVar("A")


class Use(NamedTuple):
    """What a call does with one of its arrays or tensors."""

    writes: bool
    copied: bool


class Overlaps(Generic[A]):
    """The memory of a job's open calls. A call pays for a search only if it, or one that is open, goes through a copy."""

    def __init__(self, as_array: Callable[[A], NDArray[np.generic]]) -> None:
        self._as_array = as_array
        self._all: dict[Pending[object], Sequence[tuple[A, Use]]] = {}
        self._copying: dict[Pending[object], Sequence[tuple[A, Use]]] = {}

    def add(self, pending: Pending[object], uses: Sequence[tuple[A, Use]]) -> None:
        self._all[pending] = uses
        if any(use.copied for _, use in uses):
            self._copying[pending] = uses
        pending.on_end.append(self._forget)
        if pending.done:
            self._forget(pending)

    def in_the_way(self, item: A, use: Use) -> list[Pending[object]]:
        """Returns the open calls that share an element with item, where one of the two writes."""
        if not (calls := self._all if use.copied else self._copying):
            return []
        array = self._as_array(item)
        return [
            pending
            for pending, uses in list(calls.items())
            if any((use.writes or theirs.writes) and np.shares_memory(array, self._as_array(other)) for other, theirs in uses)
        ]

    def _forget(self, pending: Pending[object]) -> None:
        self._all.pop(pending, None)
        self._copying.pop(pending, None)
