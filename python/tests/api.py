"""Compares rondo.h and the Python package with the record of their API, or with --record rewrites that. .ci/api runs it.

The record has one fact on each line, chosen so that a change which could break a program takes a line away, and an
addition only adds some. It reads the sources, so it needs nothing but Python and a C compiler.
"""

import ast
import re
import subprocess
import sys
import tempfile
from pathlib import Path

ROOT = Path(__file__).parents[2]
RECORD = ".ci/api-c-python.txt"
HEADING = "# The API of rondo.h and the Python package, which must keep working. Written by .ci/api --record."
# Programs get instances of these from Rondo, and do not make their own.
NO_CONSTRUCTOR = {"rondo.Calls", "rondo.Group", "rondo.Handle"}


def c_facts(header):
    text = re.sub(r"/\*.*?\*/", "", header.read_text(), flags=re.S)
    yield from re.findall(r"^(?:typedef \w+ \w+|[\w *]+\brondo_\w+\(.*\));", text, flags=re.M)
    # RONDO_VERSION is meant to rise, and RONDO_H has no value.
    numbers = sorted(set(re.findall(r"\bRONDO_\w+", text)) - {"RONDO_VERSION", "RONDO_H"})
    for body, struct in re.findall(r"typedef struct \{(.*?)\} (\w+);", text, flags=re.S):
        numbers.append(f"sizeof({struct})")
        for kind, fields in re.findall(r"((?:const )?\w+) ([^;]+);", body):
            for field in fields.split(", "):
                yield f"{struct} has {kind} {field}"
                numbers.append(f"offsetof({struct}, {field.lstrip('*')})")
    yield from evaluate(header, numbers)


def evaluate(header, expressions):
    prints = "".join(f'printf("{each} = %lld\\n", (long long)({each}));\n' for each in expressions)
    with tempfile.TemporaryDirectory() as directory:
        program = Path(directory, "facts")
        source = f'#include <stdio.h>\n#include "{header}"\nint main(void) {{\n{prints}}}\n'
        subprocess.run(["cc", "-x", "c", "-o", program, "-"], input=source, text=True, check=True)
        return subprocess.run([program], capture_output=True, text=True, check=True).stdout.splitlines()


def python_facts(source):
    for package in ("rondo", "rondo.torch"):
        for imported in statements(source, f"{package}.__init__", ast.ImportFrom):
            for name in imported.names:
                yield from describe(f"{package}.{name.name}", definition(source, imported.module, name.name))
    # These are the keywords that every call takes as **options.
    yield from describe("**options", definition(source, "rondo._request", "Options"))


def statements(source, module, *kinds):
    return [node for node in ast.parse(source.joinpath(*module.split(".")).with_suffix(".py").read_text()).body if isinstance(node, kinds)]


def definition(source, module, name):
    return next(node for node in statements(source, module, ast.ClassDef, ast.FunctionDef) if node.name == name)


def describe(name, node):
    if isinstance(node, ast.FunctionDef):
        yield from describe_function(name, node)
        return
    yield f"{name} is a class"
    yield from (f"{name} extends {ast.unparse(base)}" for base in node.bases)
    for member in node.body:
        if isinstance(member, ast.AnnAssign) and is_public(member.target.id):
            yield f"{name}.{member.target.id}: {ast.unparse(member.annotation)}"
        if isinstance(member, ast.FunctionDef) and is_public(member.name) and not (member.name == "__init__" and name in NO_CONSTRUCTOR):
            yield from describe_function(f"{name}.{member.name}", member)
    for each in ast.walk(node):
        if isinstance(each, ast.Attribute) and isinstance(each.ctx, ast.Store) and re.fullmatch(r"self\.[a-z]\w*", ast.unparse(each)):
            yield f"{name}.{each.attr} is an attribute"


def describe_function(name, node):
    """The parameters with no default share a line, so that one more of them is a break."""
    arguments = node.args
    positional = [each.arg for each in arguments.posonlyargs + arguments.args]
    required = positional[: len(positional) - len(arguments.defaults)]
    for place, default in enumerate(arguments.defaults, start=len(required)):
        yield f"{name} takes {positional[place]}={ast.unparse(default)} in place {place}"
    for keyword, default in zip(arguments.kwonlyargs, arguments.kw_defaults, strict=True):
        if default is None:
            required.append(f"{keyword.arg}=")
        else:
            yield f"{name} takes {keyword.arg}={ast.unparse(default)}"
    yield from (f"{name} takes {stars}" for stars, given in (("*", arguments.vararg), ("**", arguments.kwarg)) if given)
    decorators = "".join(f" @{ast.unparse(each)}" for each in node.decorator_list)
    yield f"{name}({', '.join(required)}) -> {ast.unparse(node.returns)}{decorators}"


def is_public(name):
    return not name.startswith("_") or name.endswith("__")


def facts(root):
    return {*c_facts(root / "capi/rondo.h"), *python_facts(root / "python")}


def breaks(root):
    return sorted(set((root / RECORD).read_text().splitlines()) - facts(root) - {HEADING})


if __name__ == "__main__":
    if sys.argv[1:] in (["--record"], ["-record"]):
        (ROOT / RECORD).write_text("\n".join([HEADING, *sorted(facts(ROOT))]) + "\n")
    if lost := breaks(ROOT):
        sys.exit("\n  ".join(["The C or Python API has changed incompatibly: keep these true, and add new names beside them.", *lost]))
