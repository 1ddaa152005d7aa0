"""Makes the backend known to PyTorch, which calls register() while it is being imported.

Every program that imports torch runs this, so it stands outside the package, and loads nothing of it.
"""

from __future__ import annotations

import os
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from torch._C._distributed_c10d import ProcessGroup, _DistributedBackendOptions


def _create(options: _DistributedBackendOptions, _backend_options: object) -> ProcessGroup:
    from rondo.torch._backend import create

    return create(options)


def register() -> None:
    """Does nothing if PyTorch was built without torch.distributed."""
    import torch.distributed as dist

    if not dist.is_available() or hasattr(dist.Backend, "RONDO"):
        return
    dist.Backend.register_backend("rondo", _create, extended_api=True, devices=["cpu"])
    if "RONDO_SCRATCH" in os.environ or "RONDO_RANK" in os.environ:
        from _rondo_store import replace_env_rendezvous

        replace_env_rendezvous()
