"""Kills at random moments of DDP steps: 112 in all."""

import random
import time
import zlib

import pytest
import torch
import torch.distributed as dist
from torch import nn
from torch.nn.parallel import DistributedDataParallel

import jobs
import torch_jobs

RANKS, KILLS = 6, 4


class Model(nn.Module):
    """Every rank's gradient of probe is 1, and so is any proper mean of them."""

    def __init__(self, batch_norm):
        super().__init__()
        self.probe = nn.Parameter(torch.zeros(()))
        norm = nn.BatchNorm1d(128) if batch_norm else nn.Identity()
        self.layers = nn.Sequential(nn.Linear(32, 128), norm, nn.Tanh(), nn.Linear(128, 128), nn.Tanh(), nn.Linear(128, 4))

    def forward(self, data):
        return self.layers(data).square().mean() + self.probe


@pytest.mark.parametrize("batch_norm", [False, True])
@pytest.mark.parametrize("inline", [False, True])
@pytest.mark.parametrize("seed", range(7))
def test_survivors_neither_hang_nor_diverge(seed, inline, batch_norm):
    wrapped = jobs.FORK.RawArray("b", RANKS)
    killed = jobs.FORK.RawValue("b")

    def work(rank):
        dist.group.WORLD.channel.job.inline = inline
        torch.manual_seed(rank)
        model = DistributedDataParallel(Model(batch_norm), bucket_cap_mb=0.02)
        optimizer = torch.optim.SGD(model.parameters(), lr=0.01, momentum=0.9)
        wrapped[rank] = True
        history = []
        over = torch.zeros(())
        while not over:
            optimizer.zero_grad()
            model(torch.randn(8, 32)).backward()
            assert model.module.probe.grad.item() == pytest.approx(1)
            optimizer.step()
            history.append(zlib.crc32(torch_jobs.weights(model)))
            dist.all_reduce(over.fill_(killed.value), dist.ReduceOp.MIN)
        return history

    chance = random.Random(f"{seed} {inline} {batch_norm}")
    with jobs.Job(RANKS, RONDO_TRANSPORT=("shm", "tcp")[seed % 2]) as job:
        job.start(torch_jobs.joined(work))
        jobs.wait_for(lambda: all(wrapped))
        for victim in chance.sample(job.workers, KILLS):
            time.sleep(chance.uniform(0, 0.08))  # This chooses the moment, and waits for nothing.
            victim.kill()
        killed.value = True
        first, second = job.results().values()
    assert first == second
    assert len(set(first)) == len(first)
