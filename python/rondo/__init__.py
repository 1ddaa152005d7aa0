"""All-reduce and its family on NumPy arrays, with the right answer when processes die.

    with rondo.join() as world:
        total = numpy.ones(3)
        world.all_reduce(total)

PyTorch needs no import: see rondo.torch.
"""

from rondo._calls import Calls, Handle, Result
from rondo._errors import (
    CanceledError,
    ClosedError,
    DeadlineError,
    Error,
    EvictedError,
    ForkedError,
    InvalidError,
    MismatchError,
    NoQuorumError,
    ResizedError,
    RootLostError,
)
from rondo._group import Group, join

__all__ = [
    "Calls",
    "CanceledError",
    "ClosedError",
    "DeadlineError",
    "Error",
    "EvictedError",
    "ForkedError",
    "Group",
    "Handle",
    "InvalidError",
    "MismatchError",
    "NoQuorumError",
    "ResizedError",
    "Result",
    "RootLostError",
    "join",
]
