"""What PyTorch asks a process group about itself, and would ask of its C++ backend if it had one."""

from __future__ import annotations

import contextlib
import sys
from datetime import timedelta

import torch
import torch.distributed as dist

from rondo._errors import Error
from rondo.torch._callers import caller
from rondo.torch._channel import Channel


class Identity(dist.ProcessGroup):
    supports_coalescing = False
    supports_splitting = False

    def __init__(self, channel: Channel, store: dist.Store) -> None:
        super().__init__(channel.rank, channel.size)  # type: ignore[call-arg, arg-type]  # The stubs lack this form.
        self.channel = channel
        self._store = store
        self._name = channel.name
        self._description = "undefined"

    def getBackendName(self) -> str:  # noqa: N802 - C++ looks for this name.
        return "rondo"

    name = getBackendName

    @property
    def group_name(self) -> str:  # type: ignore[override]  # Its GroupName is a str, and is new.
        # A DeviceMesh keeps its groups by name. That is the one sign that is certain to come before any call on shards.
        if caller() == "torch.distributed.device_mesh":
            self.channel.strict = True
        return self._name

    def _set_group_name(self, name: str) -> None:
        self._name = name

    @property
    def group_desc(self) -> str:
        return self._description

    def _set_group_desc(self, description: str) -> None:
        self._description = description

    @property
    def _device_types(self) -> list[torch.device]:
        return [torch.device("cpu")]

    def _get_backend(self, device: torch.device) -> Identity:  # type: ignore[override]  # The group is its own backend.
        if torch.device(device).type != "cpu":
            raise RuntimeError(f"rondo: there is no backend for {device}: Rondo carries CPU tensors only")
        return self

    def get_group_store(self) -> dist.Store:
        return self._store

    def set_timeout(self, timeout: timedelta) -> None:
        self.channel.timeout = timeout

    _set_default_timeout = set_timeout

    def shutdown(self) -> None:
        if sys.exc_info()[1] is not None and self is dist.group.WORLD:
            self.abort()  # This is a "finally" on the way out.
        with contextlib.suppress(Error):  # This rank is out of the job already.
            self.channel.close()

    def abort(self) -> None:
        self.channel.job.world.fail()
