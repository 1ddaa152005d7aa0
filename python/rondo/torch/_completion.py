"""The threads that complete futures, and so run their callbacks."""

from __future__ import annotations

import atexit
import threading
from collections import deque
from collections.abc import Callable

from rondo import _member

_lock = threading.Lock()
_queues: dict[object, deque[Callable[[], None]]] = {}


class _Completer(threading.Thread):
    """Works through one queue, and ends when that is empty."""

    def __init__(self, key: object) -> None:
        super().__init__(name="rondo", daemon=True)
        self._key = key

    def run(self) -> None:
        while True:
            with _lock:
                if not _queues[self._key]:
                    del _queues[self._key]
                    return
                task = _queues[self._key].popleft()
            task()


def submit(key: object, task: Callable[[], None]) -> None:
    """Runs a task on another thread, after those with the same key."""
    if isinstance(threading.current_thread(), _Completer):
        task()  # This is a callback, which may go on to wait for the future. So the task must not queue behind it.
        return
    with _lock:
        if key not in _queues:
            _queues[key] = deque()
            _Completer(key).start()
        _queues[key].append(task)


@atexit.register
def _finish() -> None:
    """The process would abort if the interpreter ended while a thread is inside PyTorch. Leaving ends their waits."""
    _member.leave_all()
    for thread in threading.enumerate():
        if isinstance(thread, _Completer):
            thread.join()
