"""The C library, from C: the one in the installed package, with the checkout's header."""

import ctypes
import re
from pathlib import Path

import jobs
import rondo
from rondo import _library

DIRECTORY = Path(rondo.__file__).parent


def build(source, directory):
    flags = ("-std=gnu11", "-Wall", "-Wextra", "-Werror", "-pthread", f"-I{jobs.ROOT}/capi")
    jobs.command("cc", *flags, "-o", directory / "program", source, f"-L{DIRECTORY}", "-lrondo", f"-Wl,-rpath,{DIRECTORY}")
    return directory / "program"


def test_the_example_outlives_a_kill(tmp_path):
    output = jobs.command("rondo", "run", "-n", 3, "--kill", "0@200ms", build(jobs.ROOT / "examples/c/average.c", tmp_path)).stdout
    assert output.count("lost worker 0") == 2
    assert output.count("the mean of 2 workers is 1.5") == 2


def test_bad_arguments_are_errors(tmp_path):
    output = jobs.command("rondo", "run", "-n", 2, build(Path(__file__).with_name("arguments.c"), tmp_path)).stdout
    assert output.count("passed") == 2


def test_pythons_copy_of_the_header_is_right(tmp_path):
    facts = {f"RONDO_{name}": value for name, value in vars(_library).items() if isinstance(value, int) and name != "MAX_TAG"}
    facts |= {f"RONDO_{name.upper()}": value for name, value in _library.TYPES.items()}
    for status, error in _library.BY_STATUS.items():
        name = re.sub(r"(?<=.)([A-Z])", r"_\1", error.__name__.removesuffix("Error")).upper()
        facts["RONDO_ERR_" + name.replace("DEADLINE", "TIMEOUT")] = status
    for name, struct in {"ids": _library.Ids, "buffer": _library.Buffer, "result": _library.Reply, "call": _library.Call}.items():
        facts[f"sizeof(rondo_{name})"] = ctypes.sizeof(struct)
        facts |= {f"offsetof(rondo_{name}, {field})": getattr(struct, field).offset for field, _ in struct._fields_}
    checks = "".join(f'_Static_assert({fact} == {value}, "");\n' for fact, value in facts.items())
    (tmp_path / "facts.c").write_text(f'#include "rondo.h"\n{checks}int main(void) {{ return 0; }}\n')
    assert len(facts) > 80
    build(tmp_path / "facts.c", tmp_path)
