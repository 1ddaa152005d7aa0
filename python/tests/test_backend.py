"""The backend while every rank lives: what PyTorch's own tests leave out."""

from datetime import timedelta

import pytest
import torch
import torch.distributed as dist
import torch.distributed._functional_collectives as functional
from torch import nn
from torch.distributed.algorithms.ddp_comm_hooks import default_hooks, powerSGD_hook
from torch.nn.parallel import DistributedDataParallel

import jobs
import torch_jobs


def passes(size, check, **variables):
    assert len(torch_jobs.run(size, check, **variables)) == size


def part(rank, dtype=torch.float32):
    """It is not contiguous."""
    return (torch.arange(18).view(3, 6) % 5 + rank).to(dtype).t()


def equal(got, want):
    torch.testing.assert_close(got, want, rtol=0, atol=0)


@pytest.mark.parametrize("async_op", [False, True])
def test_every_collective_on_tensors_that_are_not_contiguous(async_op):
    def call(function, *arguments, **options):
        if work := function(*arguments, async_op=async_op, **options):
            work.get_future().wait()
            assert work.is_completed()

    def check(rank):
        parts = [part(each) for each in range(3)]
        call(dist.all_reduce, tensor := part(rank))
        equal(tensor, sum(parts))
        call(dist.all_reduce, tensor := part(rank).requires_grad_(), dist.ReduceOp.AVG)
        equal(tensor, parts[1])
        call(dist.reduce, tensor := part(rank), 1, dist.ReduceOp.MAX)
        equal(tensor, parts[2] if rank == 1 else parts[rank])
        call(dist.broadcast, tensor := part(rank), 2)
        equal(tensor, parts[2])
        call(dist.all_gather, tensors := [part(9) for _ in parts], part(rank))
        equal(tensors, parts)
        call(dist.all_gather, tensors := [torch.empty(each) for each in range(3)], torch.ones(rank))
        equal(tensors, [torch.ones(each) for each in range(3)])
        call(dist.all_gather_into_tensor, tensor := torch.empty(3, 18).t(), part(rank))
        equal(tensor, torch.cat(parts))
        call(dist.gather, part(rank), tensors := [part(9) for _ in parts] if rank == 1 else None, 1)
        equal(tensors, parts if rank == 1 else None)
        call(dist.scatter, tensor := part(9), parts if rank == 2 else None, 2)
        equal(tensor, parts[rank])
        call(dist.reduce_scatter, tensor := part(9), parts)
        equal(tensor, 3 * parts[rank])
        call(dist.reduce_scatter_tensor, tensor := torch.empty(3, 2).t(), part(rank))
        equal(tensor, sum(parts).chunk(3)[rank])
        call(dist.all_to_all, tensors := [part(9) for _ in parts], [part(10 * rank + to) for to in range(3)])
        equal(tensors, [part(10 * sender + rank) for sender in range(3)])
        call(dist.all_to_all_single, tensor := torch.empty(3 * (rank + 1), 3), part(rank), [rank + 1] * 3, [1, 2, 3])
        equal(tensor, torch.cat([each.split([1, 2, 3])[rank] for each in parts]))
        call(dist.barrier)

    passes(3, check)


def test_dtypes():
    def check(rank):
        for dtype in (torch.bfloat16, torch.float16, torch.float64, torch.int8, torch.int64, torch.complex64):
            dist.all_reduce(tensor := part(rank, dtype))
            equal(tensor, part(0, dtype) + part(1, dtype))
        dist.all_reduce(flags := torch.tensor([rank == 0, False]))
        assert flags.tolist() == [True, False]
        dist.all_gather_into_tensor(tensor := torch.empty(12, 3, dtype=torch.float8_e5m2), part(rank, torch.float8_e5m2))
        equal(tensor.float(), torch.cat([part(0), part(1)]))
        dist.all_reduce(sparse := part(rank).to_sparse())
        equal(sparse.to_dense(), part(0) + part(1))
        with torch.inference_mode():
            tensor = part(rank)
        dist.all_reduce(tensor)
        equal(tensor, part(0) + part(1))
        dist.all_reduce(torch.empty(0))
        with pytest.raises(ValueError, match=r"cannot reduce torch\.float8"):
            dist.all_reduce(part(0, torch.float8_e5m2))
        with pytest.raises(ValueError, match="CPU tensors only"):
            dist.all_reduce(torch.empty(2, device="meta"))
        with pytest.raises(RuntimeError, match="do not match"):
            dist.all_reduce(torch.ones(2 + rank))

    passes(2, check)


def test_transfers():
    def check(rank):
        if rank:
            dist.send(part(rank), 0, tag=100_000)
        else:
            for _ in range(2):
                sender = dist.recv(tensor := part(9), tag=100_000)
                equal(tensor, part(sender))
        tensor = part(9)
        for work in dist.batch_isend_irecv(
            [dist.P2POp(dist.isend, part(rank), (rank + 1) % 3), dist.P2POp(dist.irecv, tensor, (rank - 1) % 3)]
        ):
            work.wait()
        equal(tensor, part((rank - 1) % 3))

    passes(3, check)


def test_calls_that_nobody_waits_for():
    def check(rank):
        same = part(1)
        for _ in range(3):
            dist.all_reduce(same, async_op=True)
        many = [torch.ones(1) for _ in range(2000)]
        for tensor in many:
            dist.all_reduce(tensor, async_op=True)
        dist.barrier()
        equal(same, 8 * part(1))
        assert torch.cat(many).eq(2).all()

    passes(2, check)


def test_an_asynchronous_call_returns_before_the_others_make_it():
    started = jobs.FORK.Event()

    def check(rank):
        if rank:
            started.wait()
        work = dist.all_reduce(torch.ones(2), async_op=True)
        doubled = work.get_future().then(lambda future: 2 * future.value()[0])
        if not rank:
            assert not work.is_completed()
            with pytest.raises(RuntimeError, match="timed out"):
                work.wait(timedelta(milliseconds=10))
            started.set()
        equal(doubled.wait(), torch.full((2,), 4.0))

    passes(2, check)


def test_timeouts():
    def check(rank):
        group = dist.new_group()
        group.set_timeout(timedelta(milliseconds=20))
        if rank == 0:
            with pytest.raises(RuntimeError, match="timed out"):
                dist.all_reduce(torch.ones(1), group=group)
            with pytest.raises(RuntimeError, match="timed out"):
                dist.all_reduce(torch.ones(1), group=group, async_op=True).get_future().wait()
            with pytest.raises(RuntimeError, match="timed out"):
                dist.recv(torch.ones(1), 1, group=group)
        dist.barrier()

    passes(2, check)


@pytest.mark.parametrize(("default", "other"), [("gloo", "rondo"), ("rondo", "gloo"), ("rondo", "rondo")])
def test_groups_of_either_backend(default, other):
    def work(rank):
        sums = []
        for ranks in ([1, 2], [0, 2], [1, 2]):
            group = dist.new_group(ranks, backend=other)
            if rank in ranks:
                dist.all_reduce(tensor := torch.tensor(rank), group=group)
                dist.all_gather_object(objects := [None, None], {"rank": rank}, group=group)
                assert objects == [{"rank": each} for each in ranks]
                sums.append(tensor.item())
                dist.destroy_process_group(group)
        dist.barrier()
        return sums

    assert jobs.run(3, torch_jobs.joined(work, default)) == {0: [2], 1: [3, 3], 2: [3, 2, 3]}


def test_short_forms_and_functional_collectives():
    def check(rank):
        group = dist.group.WORLD
        group.allreduce(tensor := part(rank)).wait()
        group.allreduce([tensor], dist.ReduceOp.MAX).wait()
        group.broadcast(tensor, root=1).wait()
        group.barrier().wait()
        equal(tensor, part(0) + part(1))

        def summed(tensor):
            return functional.all_reduce(tensor * 2, "sum", group) + 1

        for function in (summed, torch.compile(summed, backend="aot_eager")):
            equal(function(torch.ones(3)), torch.full((3,), 5.0))
        equal(functional.all_gather_tensor(torch.tensor([rank]), 0, group) + 0, torch.arange(2))
        equal(functional.reduce_scatter_tensor(torch.arange(2), "sum", 0, group) + 0, torch.tensor([2 * rank]))

    passes(2, check)


def train(rank, *, inline=True, steps=4, hook=None, compiled=False, sparse=False, **options):
    if channel := getattr(dist.group.WORLD, "channel", None):
        channel.job.inline = inline
    torch.manual_seed(rank)
    layers = [nn.Embedding(10, 16, sparse=sparse), nn.Linear(16, 300), nn.BatchNorm1d(300), nn.Linear(300, 16)]
    model = DistributedDataParallel(nn.Sequential(*layers), **options)
    if hook == "fp16":
        model.register_comm_hook(None, default_hooks.fp16_compress_hook)
    elif hook == "powerSGD":
        model.register_comm_hook(powerSGD_hook.PowerSGDState(None, start_powerSGD_iter=2), powerSGD_hook.powerSGD_hook)
    forward = torch.compile(model, backend="aot_eager") if compiled else model
    optimizer = torch.optim.SGD(model.parameters(), lr=0.1)
    with model.join(divide_by_initial_world_size=False, enable=steps != 4):
        for _ in range(steps + rank * (steps != 4)):
            optimizer.zero_grad()
            forward(torch.randint(10, (8,))).square().mean().backward()
            optimizer.step()
    return torch_jobs.weights(model)


@pytest.mark.parametrize(
    "options",
    [
        {"bucket_cap_mb": 0.01},
        {"bucket_cap_mb": 0.01, "inline": False, "gradient_as_bucket_view": True},
        {"find_unused_parameters": True, "inline": False},
        {"static_graph": True},
        {"steps": 2},
        {"hook": "fp16"},
        {"hook": "powerSGD"},
        {"compiled": True},
        {"sparse": True},
    ],
    ids=str,
)
def test_ddp_gives_the_weights_that_gloo_does(options):
    """With two ranks a sum has only one order, so the bits are the same."""
    got, want = (jobs.run(2, torch_jobs.joined(lambda rank: train(rank, **options), backend)) for backend in ("rondo", "gloo"))
    assert got[0] == got[1] == want[0]


def test_views_that_overlap_run_in_order_and_those_that_only_interleave_at_once():
    def check(rank):
        grid = torch.ones(2, 3)
        for work in [dist.all_reduce(view, async_op=True) for view in (grid, grid[:, 1:], grid[1])]:
            work.wait()
        assert grid.tolist() == [[2, 4, 4], [4, 8, 8]]
        for work in (dist.irecv(grid[:, 0], 1 - rank), dist.isend(grid[:, 2], 1 - rank)):
            work.wait()
        assert grid[:, 0].tolist() == [4, 8]

    passes(2, check)
