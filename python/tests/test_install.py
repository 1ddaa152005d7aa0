import shutil
import sys

import pytest

import jobs


@pytest.mark.system
def test_it_installs_from_a_git_url_and_runs_outside_the_checkout(tmp_path):
    clone, target = tmp_path / "clone", tmp_path / "site"
    shutil.copytree(jobs.ROOT, clone, ignore=shutil.ignore_patterns(".git"))
    for arguments in (["init"], ["add", "."], ["-c", "user.name=test", "-c", "user.email=test@localhost", "commit", "-m", "Test"]):
        jobs.command("git", *arguments, cwd=clone)
    offline = ("--no-index", "--no-deps", "--no-build-isolation")
    jobs.command(sys.executable, "-m", "pip", "install", *offline, "--target", target, f"git+{clone.as_uri()}", timeout=900)
    shutil.rmtree(clone)
    script = "import rondo; print(rondo.__file__, rondo.join().barrier().contributors)"
    run = (target / "bin/rondo", "run", "-n", 2, sys.executable, "-c", script)
    output = jobs.command(*run, env={"PYTHONPATH": str(target)}, cwd=tmp_path).stdout
    assert output.count(f"{target}/rondo/__init__.py (0, 1)") == 2
