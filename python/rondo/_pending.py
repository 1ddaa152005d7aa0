"""A call from when it is made until it has ended."""

from __future__ import annotations

import ctypes
import math
import threading
import time
from collections.abc import Callable
from functools import partial
from typing import Generic, TypeVar

from rondo._errors import Error
from rondo._library import BACKGROUND, OK, WANTS_STATE, Buffer, Reply, error_of, library

T_co = TypeVar("T_co", covariant=True)

# Python runs signal handlers only between calls of the library, so no wait there lasts longer than this.
SLICE_MS = 100


class Pending(Generic[T_co]):
    """One call, which any thread may wait for, and so may a signal handler that has interrupted a wait.

    The library may write to the call's buffers until it has ended. So the call stays in its worker's set of open calls
    until then, whatever becomes of its caller, and finish refers to those buffers.
    """

    _value: T_co
    _state = b""
    done = False
    error: Exception | None = None
    explain: Callable[[Error], Exception] | None = None
    wanted_state: Callable[[], bytes] = bytes

    def __init__(self, open_calls: set[Pending[object]], finish: Callable[[Reply], T_co]) -> None:
        self._open = open_calls
        self._finish: Callable[[Reply], T_co] | None = finish  # None from when the library has ended the call.
        self._reply = Reply()
        self._statuses: list[int] = []
        self._lock = threading.RLock()
        self.on_end: list[Callable[[Pending[object]], object]] = [open_calls.discard]

    def begin(self, function: Callable[[int, Reply], int], *, background: bool) -> None:
        """Calls one of the library's functions with its last two arguments."""
        with self._lock:
            self._open.add(self)
            self._ask(function, BACKGROUND if background else SLICE_MS)

    def settle(self, seconds: float = math.inf) -> bool:
        """Waits for so long at most, and tells whether the call has ended."""
        limit = time.monotonic() + seconds
        while not self.done:
            ms = math.ceil(min(max(limit - time.monotonic(), 0) * 1000, SLICE_MS))
            if self._lock.acquire(timeout=ms / 1000):
                try:
                    self._take_note()
                    if self._finish is None:
                        return True
                    self._ask(partial(library().rondo_wait, self._reply.handle), ms)
                finally:
                    self._lock.release()
            if ms == 0:
                break
        return self.done

    def result(self) -> T_co:
        if not self.done:
            self.settle()
        if self.error is not None:
            raise self.error
        return self._value

    def cancel(self) -> None:
        if not self.done:
            library().rondo_cancel(self._reply.handle)  # It fails only if the call has just ended.

    def _ask(self, function: Callable[[int, Reply], int], wait_ms: int) -> None:
        """The library tells an outcome only once, and a handler for a signal that came meanwhile runs as soon as it returns.

        extend and map store the status with no Python code in between, so the handler cannot make it get lost.
        """
        try:
            self._statuses.extend(map(function, (wait_ms,), (self._reply,)))
        finally:
            self._take_note()

    def _take_note(self) -> None:
        if not self._statuses:
            return
        status = self._statuses.pop()
        if status == WANTS_STATE:
            self._give_state()
        elif status <= OK and (finish := self._finish) is not None:
            self._finish = None
            self._end(status, finish)

    def _end(self, status: int, finish: Callable[[Reply], T_co]) -> None:
        try:
            if status == OK:
                self._value = finish(self._reply)
            else:
                error = error_of(status, self._reply.subjects.read())
                self.error = self.error or (self.explain(error) if self.explain else error)
        except Exception as error:
            self.error = error
        except BaseException:
            self.error = Error("rondo: the call was interrupted while its result was being stored")
            raise
        finally:
            self.done = True
            for forget in self.on_end:
                forget(self)

    def _give_state(self) -> None:
        try:
            state = self.wanted_state()
            self._state = state if isinstance(state, bytes) else memoryview(state).tobytes()
        except BaseException as error:
            self.cancel()
            if not isinstance(error, Exception):
                raise
            self.error = error
            return
        address = ctypes.cast(ctypes.c_char_p(self._state), ctypes.c_void_p)
        library().rondo_give_state(self._reply.handle, Buffer(address, len(self._state)))
