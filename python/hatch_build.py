"""Builds the C library and the rondo command into the wheel."""

from __future__ import annotations

import os
import shutil
import subprocess
import sysconfig
import tempfile
from pathlib import Path
from typing import Any

from hatchling.builders.config import BuilderConfig
from hatchling.builders.hooks.plugin.interface import BuildHookInterface


class GoBuild(BuildHookInterface[BuilderConfig]):
    def initialize(self, version: str, build_data: dict[str, Any]) -> None:
        if shutil.which("go") is None:
            raise RuntimeError("building Rondo needs Go and a C compiler on the PATH: install them, or install a built wheel")
        self._scratch = tempfile.TemporaryDirectory()
        # An editable install finds the package in the checkout, so the library must be there too.
        library = Path(self.root, "python/rondo") if version == "editable" else Path(self._scratch.name)
        library /= "librondo.so"
        command = Path(self._scratch.name, "rondo")
        self._build("-buildmode=c-shared", "-o", str(library), "./capi")
        self._build("-o", str(command), "./cmd/rondo")
        if version != "editable":
            build_data["force_include"][str(library)] = "rondo/librondo.so"
        build_data["shared_scripts"][str(command)] = "rondo"
        build_data["pure_python"] = False
        # The library is loaded with ctypes, so one wheel serves every Python.
        build_data["tag"] = "py3-none-" + sysconfig.get_platform().replace("-", "_").replace(".", "_")

    def finalize(self, version: str, build_data: dict[str, Any], artifact_path: str) -> None:
        self._scratch.cleanup()

    def _build(self, *arguments: str) -> None:
        environment = os.environ | {"CGO_ENABLED": "1"}
        subprocess.run(["go", "build", "-buildvcs=false", "-ldflags=-s -w", *arguments], cwd=self.root, env=environment, check=True)
