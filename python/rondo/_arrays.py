"""NumPy arrays as the library's buffers."""

from __future__ import annotations

import math

import numpy as np
from numpy.typing import NDArray

from rondo._errors import InvalidError, MismatchError
from rondo._library import TYPES, Buffer, Reply
from rondo._overlap import Overlaps, Use

Array = NDArray[np.generic]


def _buffer(array: Array) -> Buffer:
    return Buffer(array.ctypes.data, array.size)


class Staging:
    """The arrays of one call. Those that are strided, unaligned or in the other byte order go through a copy."""

    def __init__(self, overlaps: Overlaps[Array]) -> None:
        self._overlaps = overlaps
        self.uses: list[tuple[Array, Use]] = []
        self._dtype: np.dtype[np.generic] = np.dtype(np.uint8)
        self._kept: list[Array] = []
        self._copies: list[tuple[Array, Array]] = []
        self._rooms: list[Array] = []
        self.row: tuple[int, ...] | None = None  # The shape of a gathered array, less its first dimension.

    @property
    def type(self) -> int:
        return TYPES[self._dtype.name]

    def source(self, array: Array) -> Buffer:
        return _buffer(self._plain(array, writes=False))

    def target(self, array: Array) -> Buffer:
        plain = self._plain(array, writes=True)
        if not array.flags.writeable:
            raise InvalidError("rondo: the array that is to receive the result is read-only: give a copy, or an out")
        if plain is not array:
            self._copies.append((array, plain))
        return _buffer(plain)

    def rows(self, array: Array) -> Buffer:
        """Is source for an array whose first dimension may differ between members."""
        buffer = self.source(array)
        if self.row not in (None, array.shape[1:]):
            raise InvalidError(f"rondo: the arrays have rows of shape {self.row} and {array.shape[1:]}: make them alike")
        self.row = array.shape[1:]
        return buffer

    def room(self, count: int) -> Buffer:
        """Makes room for what one rank will probably send."""
        self._rooms.append(np.empty(count, self._dtype))
        return _buffer(self._rooms[-1])

    def finish(self, reply: Reply) -> list[Array]:
        """Stores the results, and returns what was gathered."""
        for array, plain in self._copies:
            array[...] = plain
        return [self._received(room, entry) for room, entry in zip(self._rooms, reply.received(), strict=False)]

    def _received(self, room: Array, entry: Buffer) -> Array:
        row = self.row or ()
        rows, rest = divmod(entry.count, math.prod(row) or 1)
        if rest:
            raise MismatchError(f"rondo: a member sent {entry.count} elements, which are no rows of shape {row}")
        if entry.count > room.size:
            room = np.frombuffer(entry.view(room.itemsize), room.dtype).copy()
        return room[: entry.count].reshape(rows, *row)

    def _plain(self, array: Array, *, writes: bool) -> Array:
        if not isinstance(array, np.ndarray) or isinstance(array, np.ma.MaskedArray):
            raise InvalidError(f"rondo: a {type(array).__name__} is not a plain array: give one from numpy.asarray")
        if array.dtype.name not in TYPES:
            raise InvalidError(f"rondo: cannot carry an array of {array.dtype}: convert or view it as one of {', '.join(TYPES)}")
        dtype = array.dtype if array.dtype.isnative else array.dtype.newbyteorder("=")
        if self._kept and dtype != self._dtype:
            raise InvalidError(f"rondo: the call has arrays of {self._dtype} and of {dtype}: give them one type")
        self._dtype = dtype
        use = Use(writes, not (array.flags.c_contiguous and array.flags.aligned and array.dtype.isnative))
        if self._overlaps.in_the_way(array, use):
            raise InvalidError("rondo: an array overlaps one of a call that is still open, and one of the two writes: wait for that first")
        self.uses.append((array, use))
        self._kept.append(np.array(array, dtype, order="C") if use.copied else array)
        return self._kept[-1]
