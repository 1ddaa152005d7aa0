"""What a collective returns to PyTorch."""

from __future__ import annotations

import threading
from collections.abc import Sequence
from datetime import timedelta

import torch.distributed as dist
from torch import Tensor
from torch.futures import Future

from rondo._pending import Pending
from rondo.torch import _completion


class Work(dist.Work):
    """Some calls, and the tensors that they fill. Whoever waits stores the results, so only a future needs a thread."""

    def __init__(self, calls: Sequence[Pending[object]], outputs: list[Tensor], queue: object) -> None:
        """The futures of works with the same queue complete in order."""
        super().__init__()
        self._calls = calls
        self._outputs = outputs
        self._queue = queue
        self._future: Future[list[Tensor]] | None = None
        self._triggers: list[Future[None]] = []  # Holds one until some thread takes it to complete the future.

    def wait(self, timeout: timedelta | None = None) -> bool:
        if timeout and not all(call.settle(timeout.total_seconds()) for call in self._calls):
            raise dist.DistBackendError(f"rondo: the wait timed out after {timeout}, and the call goes on: wait again")
        if self._triggers:
            self._complete()
        self.result()
        return True

    def result(self) -> list[Tensor]:
        for call in self._calls:
            call.result()
        return self._outputs

    def is_completed(self) -> bool:
        return all(call.settle(0) for call in self._calls)

    def exception(self) -> Exception | None:
        return next((call.error for call in self._calls if call.settle(0) and call.error), None)

    def is_success(self) -> bool:
        return self.exception() is None

    def synchronize(self) -> None:
        """CPU tensors have no stream to wait on."""

    def get_future(self) -> Future[list[Tensor]]:
        if self._future is not None:
            return self._future
        if all(call.done and not call.error for call in self._calls):
            self._future = Future()
            self._future.set_result(self._outputs)
            return self._future
        # Future.set_exception would crash DDP's reducer, which understands only an error that a callback has raised.
        trigger: Future[None] = Future()
        self._future = future = trigger.then(lambda _: self.result())
        self._triggers.append(trigger)
        if all(call.done for call in self._calls):
            self._complete()
        else:
            _completion.submit(self._queue, self._complete)
        return future

    def _complete(self) -> None:
        for call in self._calls:
            call.settle()
        with _taking:
            trigger = self._triggers.pop() if self._triggers else None
        if trigger is not None:
            trigger.set_result(None)


_taking = threading.Lock()


class Transfer(Work):
    """A send or a receive. It may be posted long before it is due, so the group's timeout counts only while one waits."""

    def __init__(self, call: Pending[int], tensors: list[Tensor], timeout: timedelta) -> None:
        super().__init__([call], tensors, call)
        self._call = call
        self._timeout = timeout

    def wait(self, timeout: timedelta | None = None) -> bool:
        limit = timeout or self._timeout
        if not self._call.settle(limit.total_seconds()):
            self._call.cancel()
            if self._call.settle() and self._call.error:
                raise dist.DistBackendError(f"rondo: the transfer timed out after {limit}: check that its peer uses the same tag")
        return super().wait()

    def source_rank(self) -> int:
        return self._call.result()

    _source_rank = source_rank
