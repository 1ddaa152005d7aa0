"""The record of the C and Python names is met, and would notice a break."""

import shutil

import pytest

import api

HEADER, CALLS, GROUP = "capi/rondo.h", "python/rondo/_calls.py", "python/rondo/_group.py"


def test_the_record_is_met():
    assert api.breaks(api.ROOT) == []


@pytest.mark.parametrize(
    ("file", "old", "new", "lost"),
    [
        (HEADER, "rondo_status rondo_fail(rondo_group group);", "", "rondo_fail"),
        (HEADER, "int32_t colour", "int64_t colour", "rondo_split"),
        (HEADER, "RONDO_PROD, RONDO_MIN", "RONDO_MIN, RONDO_PROD", "RONDO_MIN = 3"),
        (HEADER, "root, peer;", "peer, root;", "offsetof(rondo_call, root)"),
        (HEADER, "uint32_t flags", "int32_t flags", "uint32_t flags"),
        (HEADER, "src_count;", "src_count, more;", "sizeof(rondo_call)"),
        (HEADER, "RONDO_XOR }", "RONDO_XOR, RONDO_NAND }", None),
        ("python/rondo/__init__.py", "    ForkedError,\n", "", "rondo.ForkedError"),
        ("python/rondo/_errors.py", "(Error, ValueError)", "(Error)", "extends ValueError"),
        ("python/rondo/_request.py", "    by_id:", "    by_name:", "by_id"),
        ("python/rondo/torch/_sampler.py", "seed: int = 0", "seed: int = 1", "seed=0"),
        (CALLS, "    epoch: int\n", "", "Result.epoch"),
        (GROUP, "self.start:", "self.begin:", "Group.start"),
        (GROUP, "self, colour: int", "self, color: int", "split(self, colour)"),
        (GROUP, "key: int = 0", "*, key: int = 0", "key=0 in place 2"),
        (GROUP, "key: int = 0", "key: int = 0, *, name: str", "split(self, colour)"),
        (GROUP, "key: int = 0", "key: int = 0, name: str = ''", None),
    ],
)
def test_only_a_break_is_reported(tmp_path, file, old, new, lost):
    for directory in (".ci", "capi", "python/rondo"):
        shutil.copytree(api.ROOT / directory, tmp_path / directory, ignore=shutil.ignore_patterns("*.so"))
    text = (tmp_path / file).read_text()
    assert old in text
    (tmp_path / file).write_text(text.replace(old, new))
    reported = "\n".join(api.breaks(tmp_path))
    assert lost in reported if lost else not reported
