"""A call from when it is made until it has ended."""

from __future__ import annotations

import ctypes
import math
import threading
import time
from collections.abc import Callable
from typing import Generic, TypeVar

from rondo._errors import Error
from rondo._library import BACKGROUND, OK, WANTS_STATE, Buffer, Reply, error_of, library

T_co = TypeVar("T_co", covariant=True)

# Python runs signal handlers only between calls of the library, so no wait there lasts longer than this.
SLICE_MS = 100


class Pending(Generic[T_co]):
    """One call, which any thread may wait for.

    The library may write to the call's buffers until it has ended. So the call stays in its worker's set of open calls
    until then, whatever becomes of its caller, and finish refers to those buffers.
    """

    __slots__ = ("_finish", "_lock", "_open", "_reply", "_state", "_value", "done", "error", "explain", "wanted_state")

    def __init__(self, open_calls: set[Pending[object]], finish: Callable[[Reply], T_co]) -> None:
        self._open = open_calls
        self._finish = finish
        self._reply = Reply()
        self._lock = threading.Lock()
        self.error: Exception | None = None
        self.done = False
        self.explain: Callable[[Error], Exception] | None = None
        self.wanted_state: Callable[[], bytes] = bytes
        self._state = b""

    def begin(self, function: Callable[[int, Reply], int], *, background: bool) -> None:
        """Calls one of the library's functions with its last two arguments."""
        self._open.add(self)
        self._note(function(BACKGROUND if background else SLICE_MS, self._reply))

    def settle(self, seconds: float = math.inf) -> bool:
        """Waits for so long at most, and tells whether the call has ended."""
        limit = time.monotonic() + seconds
        while not self.done:
            ms = math.ceil(min(max(limit - time.monotonic(), 0) * 1000, SLICE_MS))
            if self._lock.acquire(timeout=ms / 1000):
                try:
                    if not self.done:
                        self._note(library().rondo_wait(self._reply.handle, ms, self._reply))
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

    def _note(self, status: int) -> None:
        if status == WANTS_STATE:
            self._give_state()
        if status > OK:
            return
        try:
            if status == OK:
                self._value = self._finish(self._reply)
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
            del self._finish
            self._open.discard(self)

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
