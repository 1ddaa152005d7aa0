"""Rondo against Gloo, in the same processes and by turns: python python/tests/benchmark.py [ROUNDS]

Each figure is the median over the rounds of the slowest rank's time. Every rank computes on one thread.
"""

import statistics
import sys
import time
from functools import partial

import torch
import torch.distributed as dist
from torch import nn
from torch.nn.parallel import DistributedDataParallel

import torch_jobs

ROUNDS = int(sys.argv[1]) if len(sys.argv) > 1 else 9


def all_reduce(mebibytes, group):
    tensor = torch.zeros(mebibytes << 18)
    return lambda: dist.all_reduce(tensor, group=group)


def small_calls(at_once, group):
    tensors = [torch.zeros(256) for _ in range(at_once)]
    return lambda: [work.wait() for work in [dist.all_reduce(each, group=group, async_op=True) for each in tensors]]


def mlp(width):
    return nn.Sequential(nn.Flatten(), nn.Linear(784, width), nn.ReLU(), nn.Linear(width, width), nn.ReLU(), nn.Linear(width, 10))


def cnn():
    blocks = [(nn.Conv2d(a, b, 3, padding=1), nn.BatchNorm2d(b), nn.ReLU(), nn.MaxPool2d(2)) for a, b in ((1, 16), (16, 32))]
    return nn.Sequential(*blocks[0], *blocks[1], nn.Flatten(), nn.Linear(32 * 7 * 7, 128), nn.ReLU(), nn.Linear(128, 10))


def ddp_step(make, group):
    model = DistributedDataParallel(make(), process_group=group)
    optimizer = torch.optim.SGD(model.parameters(), lr=0.001)
    images, labels = torch.randn(32, 1, 28, 28), torch.randint(10, (32,))

    def step():
        optimizer.zero_grad()
        nn.functional.cross_entropy(model(images), labels).backward()
        optimizer.step()

    return step


CASES = {  # How to make the case for a group, and how often a round repeats it.
    "all_reduce, 4 MiB": (partial(all_reduce, 4), 20),
    "all_reduce, 64 MiB": (partial(all_reduce, 64), 2),
    "1 asynchronous call of 1 KiB": (partial(small_calls, 1), 100),
    "100 asynchronous calls of 1 KiB": (partial(small_calls, 100), 3),
    "DDP step, MLP of 0.1M": (partial(ddp_step, partial(mlp, 128)), 30),
    "DDP step, MLP of 20M": (partial(ddp_step, partial(mlp, 4096)), 1),
    "DDP step, CNN of 0.2M": (partial(ddp_step, cnn), 8),
}


def seconds(operation, repeats):
    dist.barrier()
    began = time.perf_counter()
    for _ in range(repeats):
        operation()
    dist.all_reduce(slowest := torch.tensor(time.perf_counter() - began), dist.ReduceOp.MAX)
    return slowest.item() / repeats


def measure(_):
    groups = (dist.new_group(backend="gloo"), dist.group.WORLD)
    medians = {}
    for name, (make, repeats) in CASES.items():
        operations = [make(group) for group in groups]
        rounds = [[seconds(each, repeats) for each in operations] for _ in range(2 + ROUNDS)][2:]
        medians[name] = [statistics.median(times) for times in zip(*rounds, strict=True)]
    return medians


for transport in ("shm", "tcp"):
    for size in (2, 4):
        for name, (gloo, rondo) in torch_jobs.run(size, measure, RONDO_TRANSPORT=transport)[0].items():
            print(
                f"{transport}, {size} ranks: {name:32} Gloo {gloo * 1e3:8.3f} ms, Rondo {rondo * 1e3:8.3f} ms: {gloo / rondo:5.2f}",
                flush=True,
            )
