"""examples/pytorch, on Fashion-MNIST."""

import contextlib
import os
import re
import signal
import subprocess
import sys
from pathlib import Path

import pytest

import jobs

pytestmark = pytest.mark.system
EXAMPLES = jobs.ROOT / "examples/pytorch"


def endings(output):
    return [(float(accuracy), weights) for accuracy, weights in re.findall(r"accuracy ([\d.]+), weights (\w+)", output)]


def test_the_accuracy_is_that_of_gloo():
    train = ("rondo", "run", "-n", 3, sys.executable, EXAMPLES / "train.py", "--epochs", 2, "--backend")
    rondo, gloo = (endings(jobs.command(*train, backend).stdout) for backend in ("rondo", "gloo"))
    assert rondo == [rondo[0]] * 3
    assert rondo[0][0] > 0.8
    assert rondo[0][0] == pytest.approx(gloo[0][0], abs=0.002)


def test_it_finishes_when_rank_0_is_killed_and_its_loader_lives_on():
    """The loader is stopped and there is no failure timeout, so the job would hang if that held rank 0's sockets."""
    variables = {"WORLD_SIZE": "3", "MASTER_ADDR": "127.0.0.1", "MASTER_PORT": str(jobs.free_port())}
    variables |= {"OMP_NUM_THREADS": "1", "RONDO_FAILURE_TIMEOUT": "1h"}
    with contextlib.ExitStack() as stack:
        ranks = []
        for rank in range(3):
            arguments = [sys.executable, EXAMPLES / "train.py", "--epochs", "3"]
            environment = jobs.environment(RANK=str(rank), **variables)
            ranks.append(stack.enter_context(subprocess.Popen(arguments, env=environment, stdout=subprocess.PIPE, text=True)))
            stack.callback(ranks[-1].kill)
        assert "epoch 0" in ranks[0].stdout.readline()
        children = Path(f"/proc/{ranks[0].pid}/task/{ranks[0].pid}/children")
        loader = int(jobs.wait_for(lambda: children.read_text().split())[0])
        jobs.wait_for(lambda: len(os.listdir(f"/proc/{loader}/task")) > 1)  # It is past the fork, and sends batches.
        os.kill(loader, signal.SIGSTOP)
        stack.callback(os.kill, loader, signal.SIGKILL)
        ranks[0].kill()
        outputs = [each.communicate(timeout=jobs.PATIENCE)[0] for each in ranks[1:]]
    print(*outputs)
    first, second = endings("".join(outputs))
    assert first == second
    assert first[0] > 0.8


# However fast the host is, the second epoch waits for the replacement.
PATIENT = """
import elastic, time
from rondo.torch import State, alive

def sync(state, once=State.sync):
    once(state)
    while state.sampler.epoch == 1 and len(alive()) < 3:
        time.sleep(0.01)
        once(state)

State.sync = sync
elastic.main()
"""


def test_with_the_helpers_it_returns_to_full_size():
    launcher = ("rondo", "run", "-n", 3, "--restart", 1, "--kill", "0@100ms")
    output = jobs.command(*launcher, sys.executable, "-c", PATIENT, "--epochs", 2, cwd=EXAMPLES).stdout
    assert len(re.findall(r"rank \d of \[0, 1, 2\]", output)) == 3, output
    assert "[3] rank 0 of" in output
    assert len(set(endings(output))) == 1
