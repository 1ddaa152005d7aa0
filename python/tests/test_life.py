"""A Python process as a member: deaths, joins, signals, forks and exits."""

import os
import signal
import sys
import threading

import numpy as np
import pytest

import jobs
import rondo

# With this, a death that is not proven at once would outlast the test.
NO_TIMEOUT = {"RONDO_FAILURE_TIMEOUT": "1h"}


def lose_rank_0(world):
    world.all_reduce(np.zeros(1 << 13))
    if world.rank == 0:
        jobs.die()


def test_a_death_costs_a_redo():
    def work(rank):
        with rondo.join() as world:
            lose_rank_0(world)
            with pytest.raises(rondo.RootLostError) as error:
                world.broadcast(array := np.full(1 << 16, rank))
            result = world.all_reduce(array)
            return error.value.ids, result.contributors, set(array), world.rank

    assert jobs.run(3, work) == {1: ((0,), (1, 2), {3}, 0), 2: ((0,), (1, 2), {3}, 1)}


@pytest.mark.parametrize("transport", ["shm", "tcp"])
def test_a_forked_child_is_refused_and_does_not_hide_a_death(transport):
    release, hold = os.pipe()

    def work(rank):
        os.close(hold)
        with rondo.join() as world, open(__file__) as own_file:
            world.all_reduce(np.zeros(1 << 13))
            verdict, report = os.pipe()
            if os.fork() == 0:
                try:
                    world.barrier()
                except rondo.ForkedError:
                    os.write(report, own_file.read(3).encode())
                os.close(report)
                os.read(release, 1)
                os._exit(0)
            os.close(report)
            assert os.read(verdict, 3) == b'"""'
            lose_rank_0(world)
            return world.barrier().contributors

    try:
        assert jobs.run(2, work, RONDO_TRANSPORT=transport, **NO_TIMEOUT) == {1: (1,)}
    finally:
        os.close(hold)
        os.close(release)


def test_ctrl_c_interrupts_a_wait_and_leaves_the_call_open():
    interrupted = jobs.FORK.Event()

    def interrupt(world):
        jobs.wait_for(lambda: world._interrupted)  # This thread runs, so the wait has released the GIL.
        os.kill(os.getpid(), signal.SIGINT)

    def work(rank):
        with rondo.join() as world:
            array = np.ones(4)
            if rank == 0:
                threading.Thread(target=interrupt, args=(world,)).start()
                with pytest.raises(KeyboardInterrupt):
                    world.all_reduce(array)
                interrupted.set()
            else:
                interrupted.wait()
                world.all_reduce(array)
            world.barrier()
            world.all_reduce(array)
            return array[0]

    assert jobs.run(2, work) == {0: 4, 1: 4}


def test_timeouts_and_cancellation():
    def work(rank):
        with rondo.join() as world:
            array = np.ones(2)
            if rank == 0:
                handle = world.start.recv(array, 1)
                with pytest.raises(TimeoutError):
                    handle.wait(0.01)
                assert not handle.done()
                handle.cancel()
                with pytest.raises(rondo.CanceledError):
                    handle.wait()
                with pytest.raises(rondo.DeadlineError):
                    world.recv(array, 1, tag=1, timeout=0.01)
            return world.barrier().contributors

    assert jobs.run(2, work) == {0: (0, 1), 1: (0, 1)}


def test_a_joiner_gets_the_state_and_it_is_encoded_only_then():
    running = jobs.FORK.Event()

    def work(_):
        encoded = []
        with rondo.join() as world:
            while not (result := world.sync(lambda: encoded.append(1) or b"state\0" * 100_000)).joined:
                assert not encoded
                running.set()
            return world.size, len(encoded), result.state and len(result.state)

    with jobs.Job(2) as job:
        job.start(work)
        assert running.wait(jobs.PATIENCE)
        job.add(work, 0)
        assert job.results() == {0: (3, 1, None), 1: (3, 0, None), 2: (3, 0, 600_000)}


def test_a_state_that_raises_fails_the_sync_with_its_error():
    running = jobs.FORK.Event()

    def work(_):
        with rondo.join() as world:
            running.set()
            with pytest.raises(rondo.Error if world.rank else ZeroDivisionError):  # noqa: PT012 - It goes on until the joiner comes.
                while True:
                    world.sync(lambda: 1 / 0)
            world.fail()

    with jobs.Job(1) as job:
        job.start(work)
        assert running.wait(jobs.PATIENCE)
        job.add(work, 0)
        assert len(job.results()) == 2


@pytest.mark.parametrize(
    ("ending", "lost"),
    [("pass", "()"), ("1 / 0", "(1,)"), ("with world: 1 / 0", "(1,)"), ("world.start.recv(numpy.ones(1), 0)", "(1,)")],
)
def test_how_a_program_ends_is_how_it_leaves(ending, lost):
    script = f"""
import sys, numpy, rondo
assert "torch" not in sys.modules
world = rondo.join()
if world.rank == 0:
    print("lost", world.barrier().lost)
else:
    {ending}
"""
    assert f"lost {lost}" in jobs.command("rondo", "run", "-n", 2, sys.executable, "-c", script, check=False).stdout


def test_settings_are_read_when_joining():
    def work(_):
        rondo.join(RONDO_RANK=0, RONDO_WORKERS=1).close()
        os.environ["RONDO_TRANSPORT"] = "pigeon"
        with pytest.raises(rondo.InvalidError, match="RONDO_TRANSPORT"):
            rondo.join()
        with pytest.raises(rondo.InvalidError, match="RONDO_TRANSPORT"):
            rondo.join(transport="tcp")
        with rondo.join(rondo_transport=" TCP ") as world:
            return world.size

    assert jobs.run(1, work) == {0: 1}


def test_an_interrupt_that_comes_as_a_call_ends_does_not_lose_its_result():
    waiting = jobs.FORK.RawValue("i")

    def work(rank):
        with rondo.join() as world:
            array = np.ones(4)[::2]
            if rank == 1:
                os.kill(jobs.wait_for(lambda: waiting.value), signal.SIGINT)
            handle = world.start.all_reduce(array)
            if rank == 0:
                with pytest.raises(KeyboardInterrupt):  # noqa: PT012 - It may come before or in the wait.
                    waiting.value = os.getpid()
                    handle.wait()
            handle.wait()
            return array.tolist()

    assert jobs.run(2, work) == {0: [2, 2], 1: [2, 2]}
