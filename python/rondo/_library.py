"""rondo.h, for ctypes, which releases the GIL during every call."""

from __future__ import annotations

import ctypes
import functools
from ctypes import POINTER, c_char_p, c_int32, c_int64, c_size_t, c_uint32, c_uint64, c_void_p
from pathlib import Path

from rondo._errors import BY_STATUS, Error

VERSION = 1
OK, PENDING, WANTS_STATE = range(3)
BACKGROUND = 0

(
    ALL_REDUCE,
    ALL_REDUCE_FUSED,
    REDUCE,
    SCAN,
    EXCLUSIVE_SCAN,
    BARRIER,
    BROADCAST,
    ALL_GATHER,
    GATHER,
    ALL_TO_ALL,
    SCATTER,
    REDUCE_SCATTER,
    SEND,
    RECV,
    RECV_ANY,
) = range(1, 16)
SUM, PROD, MIN, MAX, MEAN, AND, OR, XOR = range(1, 9)
REQUIRE_ALL, BY_ID, EQUAL_LENGTHS = 1, 2, 4
MAX_TAG = 32767

_TYPE_NAMES = "bool int8 int16 int32 int64 uint8 uint16 uint32 uint64 float16 bfloat16 float32 float64"
TYPES = {name: number for number, name in enumerate(_TYPE_NAMES.split(), start=1)}


class Ids(ctypes.Structure):
    _fields_ = (("ids", POINTER(c_int32)), ("count", c_size_t))
    count: int

    def read(self) -> tuple[int, ...]:
        return tuple(self.ids[: self.count]) if self.count else ()


class Buffer(ctypes.Structure):
    _fields_ = (("data", c_void_p), ("count", c_size_t))
    data: int | None
    count: int

    def view(self, item_size: int) -> memoryview:
        """Returns the memory itself. If it is Rondo's, copy it before this thread calls the library again."""
        return memoryview((ctypes.c_char * (self.count * item_size)).from_address(self.data or 0)).cast("B")


class Reply(ctypes.Structure):
    """A rondo_result."""

    _fields_ = (
        ("handle", c_uint64),
        ("group", c_uint64),
        ("epoch", c_uint64),
        ("contributors", Ids),
        ("lost", Ids),
        ("joined", Ids),
        ("subjects", Ids),
        ("entries", POINTER(Buffer)),
        ("entry_count", c_size_t),
        ("state", Buffer),
    )
    handle: int
    group: int
    epoch: int
    contributors: Ids
    lost: Ids
    joined: Ids
    subjects: Ids
    state: Buffer

    def received(self) -> list[Buffer]:
        return list(self.entries[: self.entry_count])

    def by_sender(self) -> dict[int, Buffer]:
        """Returns a gather's entries by ID, in rank order, if only a member that is gone sends nothing."""
        return dict(zip(self.contributors.read(), (entry for entry in self.received() if entry.count), strict=True))


class Call(ctypes.Structure):
    _fields_ = (
        ("kind", c_int32),
        ("type", c_int32),
        ("op", c_int32),
        ("root", c_int32),
        ("peer", c_int32),
        ("tag", c_int32),
        ("compress", c_int32),
        ("size", c_int32),
        ("flags", c_uint32),
        ("timeout_ms", c_int64),
        ("name", c_char_p),
        ("dst", Buffer),
        ("src", Buffer),
        ("dsts", POINTER(Buffer)),
        ("srcs", POINTER(Buffer)),
        ("dst_count", c_size_t),
        ("src_count", c_size_t),
    )

    def set_dsts(self, buffers: list[Buffer]) -> None:
        self.dsts = (Buffer * len(buffers))(*buffers)
        self.dst_count = len(buffers)

    def set_srcs(self, buffers: list[Buffer]) -> None:
        self.srcs = (Buffer * len(buffers))(*buffers)
        self.src_count = len(buffers)


@functools.cache
def library() -> ctypes.CDLL:
    """Loads the library when it is first needed, since a child that is forked after that cannot use it."""
    path = Path(__file__).with_name("librondo.so")
    try:
        loaded = ctypes.CDLL(str(path))
    except OSError as error:
        raise Error(f"rondo: cannot load its library: install the package with pip, which builds it: {error}") from error
    waits = (c_int64, POINTER(Reply))
    loaded.rondo_error.restype = c_char_p
    loaded.rondo_wait.argtypes = (c_uint64, *waits)
    loaded.rondo_cancel.argtypes = (c_uint64,)
    loaded.rondo_join.argtypes = (c_int32, POINTER(c_char_p), *waits)
    loaded.rondo_leave.argtypes = (c_uint64,)
    loaded.rondo_fail.argtypes = (c_uint64,)
    loaded.rondo_members.argtypes = (c_uint64, POINTER(c_int32), POINTER(Ids))
    loaded.rondo_split.argtypes = (c_uint64, c_int32, c_int32, *waits)
    loaded.rondo_new_group.argtypes = (c_uint64, c_char_p, Ids, *waits)
    loaded.rondo_sync.argtypes = (c_uint64, POINTER(Buffer), *waits)
    loaded.rondo_give_state.argtypes = (c_uint64, Buffer)
    loaded.rondo_run.argtypes = (c_uint64, POINTER(Call), *waits)
    return loaded


def error_of(status: int, subjects: tuple[int, ...] = ()) -> Error:
    """Returns the exception for this thread's last call."""
    error = BY_STATUS.get(status, Error)(library().rondo_error().decode(errors="replace"))
    error.ids = subjects
    return error


def check(status: int) -> None:
    if status < OK:
        raise error_of(status)
