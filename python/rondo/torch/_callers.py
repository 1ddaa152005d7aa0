"""Who makes a call.

PyTorch tells a backend nothing about that, and yet it decides what is right after a death. So the backend looks at the
stack. A call from C++ has no frame of its own, and seems to come from the Python code that entered C++.
"""

from __future__ import annotations

import sys
from types import FrameType

_DDP = frozenset({"torch.nn.parallel.distributed", "torch.distributed.utils"})
_AUTOGRAD = "torch.autograd.graph"


def caller(skip: int = 0) -> str:
    """Returns the module that has called the calling function, through so many wrappers."""
    return str(sys._getframe(2 + skip).f_globals.get("__name__"))


def is_ddp(module: str) -> bool:
    """Tells whether a call comes from DDP's reducer: in its constructor, its forward pass or the backward pass."""
    return module in _DDP or module == _AUTOGRAD


def within(module: str, function: str | None = None, depth: int = 10) -> FrameType | None:
    """Returns the nearest frame of a module or of those under it, if there is one so near."""
    frame: FrameType | None = sys._getframe(1)
    for _ in range(depth):
        if frame is None:
            break
        if str(frame.f_globals.get("__name__")).startswith(module) and function in (None, frame.f_code.co_name):
            return frame
        frame = frame.f_back
    return None
