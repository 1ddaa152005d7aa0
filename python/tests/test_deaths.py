"""What the backend's calls do once a rank is gone."""

import signal
import sys
import warnings

import pytest
import torch
import torch.distributed as dist
from torch import nn
from torch.distributed.device_mesh import init_device_mesh
from torch.distributed.fsdp import fully_shard
from torch.distributed.tensor import DTensor, Partial
from torch.nn.parallel import DistributedDataParallel

import jobs
import torch_jobs
from rondo.torch import alive, leader
from torch_jobs import lose, weights

ONE = torch.ones(1)
NEED_RANK_1 = {
    "broadcast": lambda: dist.broadcast(ONE.clone(), 1),
    "reduce": lambda: dist.reduce(ONE.clone(), 1),
    "all_gather": lambda: dist.all_gather([ONE.clone() for _ in range(3)], ONE),
    "all_gather_into_tensor": lambda: dist.all_gather_into_tensor(torch.empty(3), ONE),
    "all_gather_object": lambda: dist.all_gather_object([None] * 3, "text"),
    "gather": lambda: dist.gather(ONE, [ONE.clone() for _ in range(3)] if dist.get_rank() == 0 else None),
    "scatter": lambda: dist.scatter(ONE.clone(), [ONE] * 3 if dist.get_rank() == 0 else None),
    "reduce_scatter": lambda: dist.reduce_scatter_tensor(ONE.clone(), torch.ones(3)),
    "all_to_all": lambda: dist.all_to_all_single(torch.empty(3), torch.ones(3)),
    "send": lambda: dist.send(ONE, 1),
    "recv": lambda: dist.recv(ONE.clone(), 1),
}


def test_sums_are_rescaled_with_one_warning_and_other_ops_are_over_the_survivors():
    def work(rank):
        assert (alive(), leader()) == ([0, 1, 2], 0)
        lose(rank, 0)
        results = []
        with warnings.catch_warnings(record=True) as caught:
            warnings.simplefilter("always")
            for op in ("SUM", "AVG", "MIN", "PRODUCT"):
                dist.all_reduce(tensor := torch.full((2, 2), 2.0 * rank)[:, 0], getattr(dist.ReduceOp, op))
                results.append(tensor[0].item())
            dist.all_reduce(whole := torch.tensor([rank, -rank, 2**61]), async_op=True).get_future().wait()
            dist.reduce(at_root := torch.ones(1), 2)
            dist.all_reduce(sparse := torch.ones(1).to_sparse())
        dist.barrier()
        assert [str(each.message)[:25] for each in caught if "rondo" in str(each.message)] == ["rondo: ranks [0] are gone"]
        assert (dist.get_rank(), dist.get_world_size(), alive(), leader()) == (rank, 3, [1, 2], 1)
        return results, whole.tolist(), at_root.item(), sparse.to_dense().item()

    common = ([9, 3, 2, 8], [5, -4, 3 * 2**61])
    assert torch_jobs.run(3, work) == {1: (*common, 1, 3), 2: (*common, 3, 3)}


@pytest.mark.parametrize("first", NEED_RANK_1)
def test_calls_that_need_a_dead_rank_raise_and_the_group_still_works(first):
    def work(rank):
        lose(rank, 1)
        for call in (NEED_RANK_1[first], *NEED_RANK_1.values()):
            with pytest.raises(RuntimeError, match=r"rank 1 has died or left.*new_group"):
                call()
        dist.broadcast(tensor := torch.tensor(rank), 2)
        dist.all_gather_object(objects := [None] * 2, rank, dist.new_group(alive()))
        return tensor.item(), objects

    assert torch_jobs.run(3, work) == {0: (2, [0, 2]), 2: (2, [0, 2])}


def test_ranks_that_learn_of_a_death_at_different_times_stay_in_step():
    def work(rank):
        lose(rank, 1)
        first = dist.all_reduce(torch.ones(1), async_op=True)
        if rank == 0:
            first.wait()
        with pytest.raises(RuntimeError, match="died or left"):
            dist.all_gather_into_tensor(torch.empty(3), ONE, async_op=True).wait()
        dist.all_reduce(tensor := torch.ones(1))
        return tensor.item()

    assert torch_jobs.run(3, work) == {0: 3, 2: 3}


def test_with_raise_every_call_raises_and_leaves_its_tensor():
    def work(rank):
        pair = dist.new_group([0, 2])
        lose(rank, 1)
        tensor = torch.ones(1)
        for call in (
            dist.all_reduce,
            dist.all_reduce,
            lambda _: dist.barrier(),
            lambda t: dist.broadcast(t, 0),
            lambda t: dist.send(t, 2 - rank),
        ):
            with pytest.raises(RuntimeError, match=r"rank 1 has died.*RONDO_ON_DEATH"):
                call(tensor)
        dist.all_reduce(tensor, group=pair)
        return tensor.item()

    assert torch_jobs.run(3, work, RONDO_ON_DEATH=' "Raise"\r') == {0: 2, 2: 2}


@pytest.mark.parametrize("inline", [False, True])
def test_with_raise_ddp_raises(inline):
    def work(rank):
        dist.group.WORLD.channel.job.inline = inline
        model = DistributedDataParallel(nn.Linear(2, 2))
        lose(rank, 1)
        with pytest.raises(RuntimeError, match="rank 1 has died"):
            model(torch.ones(2)).sum().backward()

    assert len(torch_jobs.run(2, work, RONDO_ON_DEATH="raise")) == 1


def test_a_bad_mode_is_refused():
    def work(_):
        with pytest.raises(ValueError, match="rescale or raise"):
            dist.init_process_group("rondo", store=dist.HashStore(), rank=0, world_size=1)

    assert len(jobs.run(1, work, RONDO_ON_DEATH="ignore")) == 1


def test_a_rank_that_aborts_or_raises_through_finally_does_not_fail_the_others_call():
    def work(rank):
        if rank == 0:
            dist.all_reduce(torch.ones(1 << 20), async_op=True)
            dist.group.WORLD.abort()
            return None
        dist.all_reduce(tensor := torch.ones(1 << 20))
        return set(tensor.tolist())

    assert torch_jobs.run(2, work) == {0: None, 1: {2}}


@pytest.mark.parametrize("death", range(4))
def test_ddp_outlives_rank_0_and_its_gradients_are_the_survivors_mean(death):
    """The deaths fall before the model is wrapped, before its first step, before its buckets are rebuilt, and later."""

    def work(rank):
        torch.manual_seed(rank)
        if death == 0:
            lose(rank, 0)
        model = DistributedDataParallel(nn.Sequential(nn.BatchNorm1d(2), nn.Linear(2, 1)))
        for step in range(1, 5):
            if step == death:
                lose(rank, 0)
            model.zero_grad()
            (model(torch.randn(4, 2)).mean() * 2 * rank).backward()
        model.eval()(torch.randn(4, 2))
        return model.module[1].bias.grad.item(), weights(model), model.module[0].running_mean.tolist()

    results = torch_jobs.run(3, work)
    assert results[1] == results[2]
    assert results[1][0] == pytest.approx(3)


def test_a_partial_dtensor_is_never_rescaled():
    def work(rank):
        partial = DTensor.from_local(torch.ones(2), init_device_mesh("cpu", (3,)), [Partial()])
        lose(rank, 1)
        for call in (lambda: partial.full_tensor().tolist(), lambda: dist.all_reduce(partial.to_local())):
            with pytest.raises(RuntimeError, match=r"rank 1 has died.*shards"):
                call()

    assert len(torch_jobs.run(3, work)) == 2


@pytest.mark.parametrize("shape", [(2,), (2, 1)], ids=["sharded", "replicated"])
@pytest.mark.parametrize("moment", ["forward", "backward"])
def test_fsdp_works_and_after_a_death_raises_with_its_shards_intact(shape, moment):
    def make():
        torch.manual_seed(0)
        return nn.Sequential(nn.Linear(4, 6), nn.Tanh(), nn.Linear(6, 2))

    def step(model, data, pause=lambda _: None):
        optimizer = torch.optim.SGD(model.parameters(), lr=0.1)
        optimizer.zero_grad()
        pause("forward")
        loss = model(data).square().mean()
        pause("backward")
        loss.backward()
        optimizer.step()

    def work(rank):
        plain = make()
        model = fully_shard(make(), mesh=init_device_mesh("cpu", shape, mesh_dim_names=("replicate", "shard")[-len(shape) :]))
        data = torch.randn(2, 8, 4)
        for _ in range(3):
            step(model, data[rank])
            step(plain, data)
        torch.testing.assert_close([each.full_tensor() for each in model.parameters()], list(plain.parameters()))
        before = [each.detach().to_local().clone() for each in model.parameters()]
        control = dist.new_group()

        def pause(now):
            if now == moment:
                dist.all_reduce(torch.zeros(1 << 13), group=control)
                if rank == 1:
                    jobs.die()

        with pytest.raises(RuntimeError, match="rank 1 has died"):
            step(model, data[rank], pause)
        model.reshard()
        torch.testing.assert_close([each.to_local() for each in model.parameters()], before, rtol=0, atol=0)

    assert list(torch_jobs.run(2, work)) == [0]


@pytest.mark.parametrize(("by_size", "alone"), [(True, 0.5), (False, 1)])
def test_under_join_the_gradients_are_those_of_a_job_of_the_survivors(by_size, alone):
    def work(rank):
        model = DistributedDataParallel(nn.Linear(1, 1))
        lose(rank, 0)
        gradients = []
        with model.join(divide_by_initial_world_size=by_size):
            for _ in range(2 * rank):
                model.zero_grad()
                model(torch.ones(1)).backward()
                gradients.append(model.module.bias.grad.item())
        return gradients

    assert torch_jobs.run(3, work)[2] == pytest.approx([1, 1, alone, alone])


def test_a_signal_handler_can_destroy_the_group_that_it_has_interrupted():
    handled = jobs.FORK.Event()

    def stop(*_):
        handled.set()
        dist.destroy_process_group()
        sys.exit(0)

    def work(rank):
        dist.init_process_group("rondo", store=dist.HashStore(), rank=rank, world_size=2)
        if rank == 0:
            signal.signal(signal.SIGALRM, stop)
            call = dist.all_reduce(torch.ones(1), async_op=True)
            with pytest.raises(SystemExit):  # noqa: PT012 - The signal may come at once.
                signal.setitimer(signal.ITIMER_REAL, 0.01)
                call.wait()
            return None
        handled.wait()
        dist.all_reduce(torch.ones(1))
        dist.barrier()
        return alive()

    assert jobs.run(2, work) == {0: None, 1: [1]}
