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


def trainer(running, *, hook=False, own_group=False, length=500, bare=False, frozen=False, sparse=False, **options):
    """Trains until the job has been whole again for five steps."""

    def work(rank):
        torch.manual_seed(rank)
        pair = dist.new_group([0, 2])
        layers = nn.Sequential(nn.Embedding(500, 64, sparse=sparse), nn.BatchNorm1d(64), nn.Linear(64, 64), nn.Linear(64, 1))
        layers[2].bias.requires_grad_(False)  # DDP would wait for its gradient, if it were ever taken in.
        model = DistributedDataParallel(layers, process_group=dist.new_group() if own_group else None, bucket_cap_mb=0.001, **options)
        if hook:
            model.register_comm_hook(None, fp16_compress_hook)
        optimizer = torch.optim.SGD(model.parameters(), lr=0.01, momentum=0 if sparse else 0.9)
        sampler = Sampler(range(length), 8)
        state = State(model=layers if bare else model, optimizer=optimizer, sampler=sampler, sizes=[])
        for batch in state.steps(DataLoader(range(length), batch_sampler=sampler), 10**6):
            state.sizes.append(len(alive()))
            if len(state.sizes) == 4 and rank == 0:
                jobs.die()
            optimizer.zero_grad()
            layers[0].requires_grad_(not frozen or state.sizes[-2:] == [3, 3])
            model(batch).square().mean().backward()
            optimizer.step()
            with torch.no_grad():
                model(torch.arange(2))  # After this, DDP would skip its next broadcast of buffers.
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
    [
        {},
        {"hook": True},
        {"bare": True},
        {"sparse": True},
        {"frozen": True, "find_unused_parameters": True},
        {"own_group": True},
        {"static_graph": True},
        {"find_unused_parameters": True},
        {"gradient_as_bucket_view": True},
    ],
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

    def without_its_model(_):
        model = DistributedDataParallel(nn.Linear(1, 1))
        assert (alive(), leader(), model.training) == ([0, 1, 2], -1, True)
        State().sync()

    def without_helpers(_):
        model = DistributedDataParallel(nn.Linear(1, 1))
        model(torch.ones(1)).backward()

    with jobs.Job(3) as job:
        job.start(trainer(running))
        jobs.wait_for(lambda: running.is_set() or job.failures())
        for rank, work in [
            (1, refused(r"vacant are \[0\]", trainer(running))),
            (0, refused("this dataset has 400", trainer(running, length=400))),
            (0, refused("make it one of the items", torch_jobs.joined(without_its_model))),
            (0, refused("call its sync", torch_jobs.joined(without_helpers))),
            (0, refused("call its sync", torch_jobs.joined(lambda _: dist.broadcast_object_list([None], 1)))),
        ]:
            job.add(work, rank).join(jobs.PATIENCE)
        job.add(trainer(running), 0)
        results = job.results()
    assert results[1] == results[2] == results[8]


def test_a_state_that_cannot_be_pickled_fails_only_the_replacement():
    running, refused = jobs.FORK.Event(), jobs.FORK.Event()

    def founder(_):
        running.set()
        while not refused.is_set():
            State(item=lambda: 0).sync()

    def replacement(_):
        with pytest.raises(ValueError, match="can be pickled"):
            State(item=None).sync()
        refused.set()

    with jobs.Job(1) as job:
        job.start(torch_jobs.joined(founder))
        assert running.wait(jobs.PATIENCE)
        job.add(torch_jobs.joined(replacement), 0)
        assert len(job.results()) == 2


def test_groups_of_the_living_do_not_disturb_later_replacements():
    victims = [1, 0, 1]

    def work(rank):
        state = State(deaths=0, whole=0)
        while state.deaths < len(victims) or state.whole < 3:
            state.sync()
            dist.barrier(dist.new_group(alive()))
            state.whole = state.whole + 1 if len(alive()) == 3 else 0
            if state.whole == 3 and state.deaths < len(victims):
                state.deaths += 1
                state.whole = 0
                torch_jobs.lose(rank, victims[state.deaths - 1])
        return state.deaths

    with jobs.Job(3) as job:
        holders = list(job.start(torch_jobs.joined(work, timeout=20)).workers)
        for victim in victims:
            holders[victim].join(jobs.PATIENCE)
            holders[victim] = job.add(torch_jobs.joined(work, timeout=20), victim)
        assert job.results() == {2: 3, 4: 3, 5: 3}


def test_loading_a_state_in_the_loop_goes_back_to_its_batches():
    def work(_):
        state, loader = batches_of(5, 1)
        seen = []
        for batch in state.steps(loader, 1):
            seen.append(batch.item())
            if len(seen) == 1:
                saved = state.state_dict()
            if len(seen) == 3:
                state.load_state_dict(saved)
        assert len(set(seen)) == 5
        assert seen[1:3] == seen[3:5]

    assert len(torch_jobs.run(1, work)) == 1


def test_with_drop_last_every_batch_is_full_whoever_dies():
    def work(rank):
        sampler = Sampler(range(38), 4, drop_last=True)
        steps = []
        for batch in State(sampler=sampler).steps(DataLoader(range(38), batch_sampler=sampler), 2):
            steps.append((len(batch), sampler.remaining))
            if len(steps) == 1:
                torch_jobs.lose(rank, 0)
        return steps

    assert torch_jobs.run(3, work)[1] == [(4, left) for left in (26, 18, 10, 0, 30, 22, 14, 0)]
