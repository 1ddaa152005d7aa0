"""Keeps calls on one tensor in order."""

from __future__ import annotations

import threading
from collections.abc import Sequence
from types import SimpleNamespace

import numpy as np
from numpy.typing import NDArray
from torch import Tensor

from rondo._overlap import Overlaps, Use
from rondo._pending import Pending

_FIRST_SWEEP = 256


def _layout(tensor: Tensor) -> NDArray[np.generic]:
    """Returns an array over the same memory, for any dtype."""
    interface = {
        "version": 3,
        "data": (tensor.data_ptr(), True),
        "shape": tuple(tensor.shape),
        "strides": tuple(stride * tensor.itemsize for stride in tensor.stride()),
        "typestr": f"|V{tensor.itemsize}",
    }
    return np.asarray(SimpleNamespace(__array_interface__=interface))


class Order:
    """Rondo refuses a call whose memory an open call uses. PyTorch programs do that, and often never wait for a call.

    So a call first waits for those that are in its way. Contiguous tensors are found by where they begin, and any other
    overlap between two of those is still refused.
    """

    def __init__(self) -> None:
        self.lock = threading.RLock()  # A future's callback may make calls beside the main thread.
        self._overlaps = Overlaps(_layout)
        self._writers: dict[int, Pending[object]] = {}
        self._readers: dict[int, list[Pending[object]]] = {}
        self._calls: list[Pending[object]] = []
        self._sweep_at = _FIRST_SWEEP

    def before_use(self, tensor: Tensor, use: Use) -> None:
        address = tensor.data_ptr()
        earlier = self._overlaps.in_the_way(tensor, use)
        if (writer := self._writers.get(address)) is not None:
            earlier.append(writer)
        if use.writes:
            earlier += self._readers.pop(address, ())
        for pending in earlier:
            if not pending.done:
                pending.settle()

    def add(self, pending: Pending[object], uses: Sequence[tuple[Tensor, Use]]) -> None:
        with self.lock:
            self._overlaps.add(pending, uses)
            for tensor, use in uses:
                if use.writes:
                    self._writers[tensor.data_ptr()] = pending
                else:
                    self._readers.setdefault(tensor.data_ptr(), []).append(pending)
            self._calls.append(pending)
            if len(self._calls) >= self._sweep_at:
                self._sweep()

    def _sweep(self) -> None:
        """Collects the calls that nobody has waited for, so that their tensors can be freed."""
        self._calls = [each for each in self._calls if not (each.done or each.settle(0))]
        self._sweep_at = max(2 * len(self._calls), _FIRST_SWEEP)
        self._writers = {address: each for address, each in self._writers.items() if not each.done}
        readers = ((address, [each for each in calls if not each.done]) for address, calls in list(self._readers.items()))
        self._readers = {address: calls for address, calls in readers if calls}
