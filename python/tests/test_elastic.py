"""The sampler, and replacements that enter a running job."""

import itertools
from collections import Counter

import pytest
import torch
import torch.distributed as dist
from torch import nn
from torch.distributed.algorithms.ddp_comm_hooks.default_hooks import fp16_compress_hook
from torch.nn.parallel import DistributedDataParallel
from torch.utils.data import DataLoader, DistributedSampler

import jobs
import torch_jobs
from rondo.torch import Sampler, State, alive, leader


def batches_of(length, size, **options):
    sampler = Sampler(range(length), size, seed=3)
    return State(sampler=sampler), DataLoader(range(length), batch_sampler=sampler, **options)


@pytest.mark.parametrize("backend", ["rondo", "gloo"])
def test_with_no_death_the_batches_are_those_of_distributed_sampler(backend):
    def work(_):
        for length in (1, 24, 25, 29):
            ordinary = DistributedSampler(range(length), seed=3)
            want = []
            for epoch in range(2):
                ordinary.set_epoch(epoch)
                want += [batch.tolist() for batch in DataLoader(range(length), 4, sampler=ordinary)]
            state, loader = batches_of(length, 4)
            got = [batch.tolist() for batch in itertools.islice(state.steps(loader, 2), 1)]
            resumed, loader = batches_of(length, 4)
            resumed.load_state_dict(state.state_dict())
            assert got + [batch.tolist() for batch in resumed.steps(loader, 2)] == want
            assert 2 * len(loader) == len(want)

    assert len(jobs.run(3, torch_jobs.joined(work, backend))) == 3


def test_a_death_loses_only_the_dead_ranks_batch_of_that_step():
    def work(rank):
        state, loader = batches_of(104, 4, num_workers=1, prefetch_factor=4, multiprocessing_context="fork")
        seen = Counter()
        for step, batch in enumerate(state.steps(loader, 2)):
            if (rank, step) == (0, 3):
                jobs.die()
            counts = torch.zeros(2, 104)
            counts[state.sampler.epoch, batch] = 1
            dist.all_reduce(counts, dist.ReduceOp.MAX)
            seen.update(map(tuple, counts.nonzero().tolist()))
        return seen

    seen = torch_jobs.run(3, work)[1]
    assert set(seen.values()) == {1}
    assert Counter(epoch for epoch, _ in seen) == {0: 100, 1: 104}


def trainer(running, *, hook=False, own_group=False, length=500, **options):
    """Trains until the job has been whole again for five steps."""

    def work(rank):
        torch.manual_seed(rank)
        pair = dist.new_group([0, 2])
        layers = nn.Sequential(nn.Linear(1, 64), nn.BatchNorm1d(64), nn.Linear(64, 64), nn.Linear(64, 1))
        model = DistributedDataParallel(layers, process_group=dist.new_group() if own_group else None, bucket_cap_mb=0.001, **options)
        if hook:
            model.register_comm_hook(None, fp16_compress_hook)
        optimizer = torch.optim.Adam(model.parameters())
        sampler = Sampler(range(length), 8)
        state = State(model=model, optimizer=optimizer, sampler=sampler, sizes=[])
        for batch in state.steps(DataLoader(range(length), batch_sampler=sampler), 10**6):
            state.sizes.append(len(alive()))
            if len(state.sizes) == 4 and rank == 0:
                jobs.die()
            optimizer.zero_grad()
            model(batch[:, None] / 500).square().mean().backward()
            optimizer.step()
            with torch.no_grad():
                model(torch.ones(2, 1))  # After this, DDP would skip its next broadcast of buffers.
            if 2 in state.sizes:
                running.set()
                if state.sizes[-5:] == [3] * 5:
                    break
        dist.all_gather_object(ranks := [None] * 3, rank)
        assert (ranks, leader()) == ([0, 1, 2], 0)
        if rank != 1:
            dist.broadcast(tensor := torch.tensor(rank + 10), 0, pair)
            assert tensor == 10
        return torch_jobs.weights(model), state.sizes

    return torch_jobs.joined(work)


@pytest.mark.parametrize(
    "options",
    [{}, {"hook": True}, {"own_group": True}, {"static_graph": True}, {"find_unused_parameters": True}, {"gradient_as_bucket_view": True}],
    ids=str,
)
def test_a_replacement_takes_the_dead_ranks_place(options):
    running = jobs.FORK.Event()
    with jobs.Job(3) as job:
        job.start(trainer(running, **options))
        jobs.wait_for(lambda: running.is_set() or job.failures())
        job.add(trainer(running, **options), 0)
        results = job.results()
    assert results[1] == results[2] == results[3]


def test_a_replacement_that_does_not_fit_is_turned_away_alone():
    running = jobs.FORK.Event()

    def refused(text, work):
        def attempt(rank):
            with pytest.raises(RuntimeError, match=text):
                work(rank)

        return attempt

    def without_helpers(_):
        model = DistributedDataParallel(nn.Linear(1, 1))
        model(torch.ones(1)).backward()

    with jobs.Job(3) as job:
        job.start(trainer(running))
        jobs.wait_for(lambda: running.is_set() or job.failures())
        for rank, work in [
            (1, refused(r"vacant are \[0\]", trainer(running))),
            (0, refused("this dataset has 400", trainer(running, length=400))),
            (0, refused("call its sync", torch_jobs.joined(without_helpers))),
            (0, refused("call its sync", torch_jobs.joined(lambda _: dist.broadcast_object_list([None], 1)))),
        ]:
            job.add(work, rank).join(jobs.PATIENCE)
        job.add(trainer(running), 0)
        results = job.results()
    assert results[1] == results[2] == results[7]
