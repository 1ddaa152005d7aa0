"""The store that init_process_group gets when Rondo itself has placed the process.

PyTorch's own is served by rank 0, on every interface. It dies with that rank, and a replacement would wait there for
founders that have long started. So "rondo run" gives its workers a file in a private directory, which serves Gloo too,
and a joiner that was started by hand gets a store of its own.
"""

from __future__ import annotations

import itertools
import os
import sys
from collections.abc import Iterator
from datetime import timedelta
from urllib.parse import parse_qsl, urlparse

import torch.distributed as dist


def variable(name: str) -> str:
    """Reads a variable as the Go library does: white space and quotes around it make no difference."""
    return os.environ.get(name, "").strip(" \t\r\n\"'\ufeff")


def launched_as(rank: int | str, size: int | str) -> bool:
    """Tells whether a rank and a size are the launcher's, and not those of processes that the script has spawned."""
    return _started_by_hand() or (variable("RANK"), variable("WORLD_SIZE")) == (str(rank), str(size))


def _started_by_hand() -> bool:
    return variable("RONDO_RANK").lower() == "joiner"


def _own_store(generation: int) -> dist.Store | None:
    if directory := variable("RONDO_SCRATCH"):
        return dist.FileStore(os.path.join(directory, f"torch-store-{generation}"), -1)
    return dist.HashStore() if _started_by_hand() else None


def replace_env_rendezvous() -> None:
    """Wraps the handler of env://, which is init_process_group's default."""
    handlers = sys.modules["torch.distributed.rendezvous"]._rendezvous_handlers
    original = handlers["env"]
    generations = itertools.count()

    def meet(url: str, **options: timedelta) -> Iterator[tuple[dist.Store, int, int]]:
        query = dict(parse_qsl(urlparse(url).query))
        rank = query.get("rank", variable("RANK"))
        size = query.get("world_size", variable("WORLD_SIZE"))
        if rank and size and launched_as(rank, size) and (store := _own_store(next(generations))) is not None:
            yield store, int(rank), int(size)
        else:
            yield from original(url, **options)

    handlers["env"] = meet
