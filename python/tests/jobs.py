"""Jobs of forked workers. The test process never loads the library, and imports torch once for them all."""

import contextlib
import multiprocessing
import os
import pickle
import secrets
import signal
import socket
import subprocess
import sys
import tempfile
import time
import traceback
from pathlib import Path

ROOT = Path(__file__).parents[2]
BIN = Path(sys.executable).parent
PATIENCE = 120
FORK = multiprocessing.get_context("fork")


def die():
    os.kill(os.getpid(), signal.SIGKILL)


def wait_for(condition):
    limit = time.monotonic() + PATIENCE
    while not (value := condition()):
        assert time.monotonic() < limit, "the condition never came"
        time.sleep(0.005)
    return value


class Job:
    """Gives its workers the variables that "rondo run" would. A worker's result is what its function returns."""

    def __init__(self, size, **variables):
        self.size = size
        self.workers = []
        self._stack = contextlib.ExitStack()
        self.directory = Path(self._stack.enter_context(tempfile.TemporaryDirectory()))
        self._addresses = [self._reserve() for _ in range(size)]
        self._variables = {"RONDO_JOB": secrets.token_hex(8), "RONDO_SCRATCH": str(self.directory), "WORLD_SIZE": str(size)}
        self._variables |= {"LOCAL_WORLD_SIZE": str(size)} | variables

    def _reserve(self):
        while True:
            holder = self._stack.enter_context(socket.socket())
            holder.setsockopt(socket.SOL_SOCKET, socket.SO_REUSEADDR, 1)
            holder.bind(("127.0.0.1", 0))
            with socket.socket(type=socket.SOCK_DGRAM) as twin, contextlib.suppress(OSError):
                twin.bind(holder.getsockname())
                return f"127.0.0.1:{holder.getsockname()[1]}"

    def start(self, function):
        for rank in range(self.size):
            self._fork(function, rank, self._addresses[rank], RONDO_RANK=str(rank), RONDO_WORKERS=str(self.size))
        return self

    def add(self, function, rank):
        """Starts a joiner, which asks for a rank of PyTorch's."""
        self._addresses.append(self._reserve())
        return self._fork(function, rank, self._addresses[-1], RONDO_RANK="joiner")

    def _fork(self, function, rank, address, **variables):
        variables |= self._variables | {"RANK": str(rank), "RONDO_BIND": address, "RONDO_JOIN": ",".join(self._addresses[-16:])}
        worker = FORK.Process(target=_work, args=(function, rank, variables, self.directory / f"result-{len(self.workers)}"))
        worker.start()
        self.workers.append(worker)
        return worker

    def results(self):
        """Returns those of the workers that were not killed, by the order in which they were started."""
        limit = time.monotonic() + PATIENCE
        wait_for(lambda: time.monotonic() > limit - 1 or all(each.exitcode is not None for each in self.workers) or self.failures())
        assert not self.failures(), "\n".join(self.failures())
        assert all(each.exitcode in (0, -signal.SIGKILL) for each in self.workers), [each.exitcode for each in self.workers]
        finished = (number for number, each in enumerate(self.workers) if each.exitcode == 0)
        return {number: pickle.loads((self.directory / f"result-{number}").read_bytes()) for number in finished}

    def failures(self):
        return [path.read_text() for path in self.directory.glob("*.failure")]

    def __enter__(self):
        return self

    def __exit__(self, *_):
        for worker in self.workers:
            worker.kill()
            worker.join(0.1)
        self._stack.close()


def _work(function, rank, variables, path):
    os.environ.update(variables)
    signal.signal(signal.SIGINT, signal.default_int_handler)  # A shell starts its background jobs with this signal ignored.
    try:
        path.write_bytes(pickle.dumps(function(rank)))
    except BaseException:
        path.write_text(f"rank {rank}: {traceback.format_exc()}")
        path.rename(path.with_suffix(".failure"))
        os._exit(1)


def run(size, function, **variables):
    with Job(size, **variables) as job:
        return job.start(function).results()


def command(*arguments, check=True, timeout=300, **options):
    """Runs a program with this Python's programs first on the PATH."""
    done = subprocess.run(
        [str(each) for each in arguments],
        env=environment(**options.pop("env", {})),
        capture_output=True,
        text=True,
        timeout=timeout,
        check=False,
        **options,
    )
    assert not check or done.returncode == 0, done.stdout + done.stderr
    return done


def environment(**variables):
    return os.environ | {"PATH": f"{BIN}:{os.environ['PATH']}"} | variables


def free_port():
    """It is below the ports that the system hands out, so nothing takes it by chance before the test does."""
    while True:
        with socket.socket() as probe, contextlib.suppress(OSError):
            probe.bind(("127.0.0.1", 29000 + secrets.randbelow(3000)))
            return probe.getsockname()[1]
