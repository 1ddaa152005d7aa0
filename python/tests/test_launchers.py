"""One script under every launcher."""

import re
import sys
from pathlib import Path

import pytest

import jobs

SCRIPT = Path(__file__).with_name("script.py")
SLURM = (jobs.ROOT / "tests/system/slurm.sh", "sbatch", "--wait", "--ntasks-per-node=1")


def lines(output):
    return sorted(re.findall(r"\w+: rank \d of \d follows \d", output))


def whole(backend="rondo"):
    return [f"{backend}: rank {rank} of 3 follows 0" for rank in range(3)]


SURVIVORS = [f"rondo: rank {rank} of 3 follows 1" for rank in (1, 2)]


def test_rondo_run_serves_gloo_too_and_one_job_after_another():
    output = jobs.command("rondo", "run", "-n", 3, sys.executable, SCRIPT, "rondo,gloo,rondo").stdout
    assert lines(output) == sorted(whole() + whole("gloo") + whole())


def test_torchrun_through_a_kill():
    outlive = jobs.ROOT / "examples/deploy/outlive.sh"
    torchrun = ("torchrun", "--nproc-per-node", 3, "--master-addr", "127.0.0.1", "--master-port", jobs.free_port(), "--no-python")
    assert lines(jobs.command(*torchrun, outlive, sys.executable, SCRIPT, "rondo", "kill").stdout) == SURVIVORS


def test_spawn_within_a_launched_process():
    """The launcher's variables describe the parent, and must not place its children."""
    address = f"tcp://127.0.0.1:{jobs.free_port()}"
    assert lines(jobs.command("rondo", "run", "-n", 1, sys.executable, SCRIPT, "rondo", "spawn", address).stdout) == whole()


@pytest.mark.system
def test_slurm_on_three_hosts_through_a_kill(tmp_path):
    batch = (*SLURM, "--output", tmp_path / "log", jobs.ROOT / "examples/deploy/job.sbatch", sys.executable, SCRIPT, "rondo", "kill")
    done = jobs.command(*batch, env={"MASTER_ADDR": "node1", "MASTER_PORT": "29500"}, check=False)
    log = (tmp_path / "log").read_text()
    assert lines(log) == SURVIVORS, log + done.stderr


@pytest.mark.system
def test_several_hosts_need_a_secret():
    srun = (SLURM[0], "srun", "--nodes=2", sys.executable, SCRIPT, "rondo")
    assert "set RONDO_SECRET" in jobs.command(*srun, env={"MASTER_ADDR": "node1", "MASTER_PORT": "29500"}, check=False).stderr


def test_importing_torch_loads_nothing_of_rondo(tmp_path):
    (tmp_path / "rondo.py").write_text("raise SystemExit('the wrong rondo')")
    script = "import sys, torch; assert torch.distributed.Backend.RONDO; assert 'rondo' not in sys.modules"
    jobs.command(sys.executable, "-c", script, cwd=tmp_path)
