"""Keeps calls on one tensor in order."""

from __future__ import annotations

import threading

from rondo._pending import Pending

_FIRST_SWEEP = 256


class Order:
    """Rondo refuses a call whose memory an open call uses. PyTorch programs do that, and often never wait for a call.

    So a call first waits for those that are in its way. They are found by where their tensors begin: any other overlap
    is still refused.
    """

    def __init__(self) -> None:
        self.lock = threading.RLock()  # A future's callback may make calls beside the main thread.
        self._writers: dict[int, Pending[object]] = {}
        self._readers: dict[int, list[Pending[object]]] = {}
        self._calls: list[Pending[object]] = []
        self._sweep_at = _FIRST_SWEEP

    def before_use(self, address: int, *, writes: bool) -> None:
        if (writer := self._writers.get(address)) is not None and not writer.done:
            writer.settle()
        if writes and self._readers:
            for reader in self._readers.pop(address, ()):
                reader.settle()

    def add(self, pending: Pending[object], reads: list[int], writes: list[int]) -> None:
        with self.lock:
            for address in reads:
                self._readers.setdefault(address, []).append(pending)
            for address in writes:
                self._writers[address] = pending
            self._calls.append(pending)
            if len(self._calls) >= self._sweep_at:
                self._sweep()

    def _sweep(self) -> None:
        """Collects the calls that nobody has waited for, so that their tensors can be freed."""
        self._calls = [each for each in self._calls if not (each.done or each.settle(0))]
        self._sweep_at = max(2 * len(self._calls), _FIRST_SWEEP)
        self._writers = {address: each for address, each in list(self._writers.items()) if not each.done}
        readers = ((address, [each for each in calls if not each.done]) for address, calls in list(self._readers.items()))
        self._readers = {address: calls for address, calls in readers if calls}
