"""PyTorch's own distributed_test, on Rondo. test_upstream.py runs this file."""

import os
import sys
import types
import unittest

import torch

os.environ.update(BACKEND="rondo", WORLD_SIZE="3")
# PyTorch's tests use expecttest only for this base class.
sys.modules["expecttest"] = types.SimpleNamespace(TestCase=type("TestCase", (unittest.TestCase,), {}))

from torch.testing._internal import common_distributed  # noqa: E402

for feature in ("ddp", "subgroup", "plugin"):
    common_distributed.DistTestCases.backend_feature[feature].add("rondo")

import torch._dynamo  # noqa: E402
from torch.testing._internal.distributed import distributed_test  # noqa: E402

torch.set_num_threads(1)


class TestRondo(distributed_test.TestDistBackend, distributed_test.DistributedTest._DistTestBase):
    def setUp(self):
        super().setUp()
        self._start_processes(torch.multiprocessing.get_context("fork").Process)
