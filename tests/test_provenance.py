"""What changes the hash of the code, and what does not."""

import json
import subprocess
import sys

import pytest

from weightdecay.provenance import imports, memory
from weightdecay.provenance.fingerprint import source_hash
from weightdecay.sweeps.kinds import KINDS

SOURCE = '''
"""A module."""
from math import pi, sqrt

SECONDS_PER_TERM = 3e-9
OUTPUTS = {"x": Output((), "position")}


class Thing(Run):
    title = "A thing that moves"
    rate: Annotated[float, within(0, 1)] = Field(default=0.5, description="rate")

    def check(self):
        refuse(self.rate > 0.9)

    def seconds(self) -> float:
        return SECONDS_PER_TERM * 10

    def label(self, width):
        return f"{'x'!r:>{width}}{self.rate:.2f}" + "a b"


def area(radius: float, table={"a": "erf"}) -> float:
    """Of a circle."""
    if radius < 0:
        raise ValueError(f"{radius} is negative")
    return pi * radius**2  # as is well known
'''


def hash_of(source, is_spec=True):
    return source_hash(source.encode(), is_spec)


@pytest.mark.parametrize(
    ("old", "new"),
    [
        ("Of a circle.", "Of a disc."),
        ('"""A module."""', ""),
        ("# as is well known", ""),
        ("is negative", "is below 0"),
        ("ValueError", "SettingsError"),
        ('"position"', '"place"'),
        ('description="rate"', 'title="speed", description="how fast it goes"'),
        ("that moves", "in motion"),
        ("3e-9", "4e-9"),
        ("TERM * 10", "TERM * sqrt(self.rate)"),
        ("pi, sqrt", "e, pi, sqrt"),
        ("within(0, 1)", "within(0, 2)"),
        ("> 0.9", "> 0.8"),
        ("radius: float", "radius: int"),
    ],
)
def test_words_limits_and_estimates_do_not_count(old, new):
    assert old in SOURCE
    assert hash_of(SOURCE.replace(old, new)) == hash_of(SOURCE)


@pytest.mark.parametrize(
    ("old", "new"),
    [
        ("**2", "**3"),
        ("**2", "**2.0"),
        ("import pi,", "import tau as pi,"),
        ("from math", "from cmath"),
        ('"erf"', '"relu"'),
        ("default=0.5", "default=0.6"),
        ("Output((),", 'Output(("alpha",),'),
        ("radius < 0", "radius <= 0"),
        (":.2f", ":.3f"),
    ],
)
def test_anything_else_does(old, new):
    assert old in SOURCE
    assert hash_of(SOURCE.replace(old, new)) != hash_of(SOURCE)


def test_outside_the_specs_a_string_may_be_data():
    assert hash_of(SOURCE.replace("a b", "a c"), is_spec=False) != hash_of(SOURCE, is_spec=False)


def test_outside_the_specs_an_estimate_may_steer_a_solver():
    assert hash_of("error_estimate = 1", is_spec=False) != hash_of("error_estimate = 2", is_spec=False)


def test_the_hash_is_that_of_python_3_11_to_3_14():
    assert hash_of(SOURCE)[:16] == "321b459343f32e11"


@pytest.mark.parametrize(
    "line",
    [
        "from .parts.inner import x",
        "from .parts import inner",
        "from weightdecay.parts.inner import x",
        "from weightdecay.parts import inner",
        "import weightdecay.parts.inner",
        "from .parts import x",
        "def f():\n    try:\n        pass\n    except OSError:\n        from .parts.inner import x",
        "import_module(f'.parts.{name}', __package__)",
        "importlib.import_module('weightdecay.parts.inner')",
    ],
)
def test_every_way_to_import_is_followed(line, tmp_path, monkeypatch):
    package = tmp_path / "weightdecay"
    (package / "parts").mkdir(parents=True)
    for name, text in {
        "top": line,
        "other": "",
        "parts/inner": "x = 1",
        "parts/__init__": "from .inner import x",
    }.items():
        (package / f"{name}.py").write_text(text)
    monkeypatch.setattr(imports, "PACKAGE", package)
    assert {path.stem for path in imports.closure("top")} - {"__init__"} == {"top", "inner"}


def test_a_solver_loads_no_module_that_its_hash_misses():
    script = """
import importlib, json, sys
for module in sys.argv[1:]:
    for name in [name for name in sys.modules if name.startswith("weightdecay")]:
        del sys.modules[name]
    for name in module.split():
        importlib.import_module("weightdecay." + name)
    print(json.dumps([module.__file__ for name, module in sys.modules.items() if name.startswith("weightdecay.")]))
"""
    modules = sorted({kind.module for kind in KINDS.values()})
    lines = subprocess.check_output([sys.executable, "-c", script, *modules], cwd=imports.PACKAGE.parent, text=True)
    for module, line in zip(modules, lines.splitlines(), strict=True):
        # A package's own `__init__` is run by any import from it, and takes no part in solving.
        packages = [name for name in (module.partition(".")[0], "version") if imports.path_of(name).exists()]
        missed = set(json.loads(line)) - set(map(str, imports.closure(module, *packages)))
        assert not {path for path in missed if not path.endswith("__init__.py")}, module


def test_a_hash_is_remembered_until_the_package_or_its_record_changes(tmp_path, monkeypatch):
    monkeypatch.setattr(memory, "PACKAGE", tmp_path)
    monkeypatch.setenv("NUMBA_CACHE_DIR", str(tmp_path / "cache"))
    answers = iter("abcd")
    recall = memory.remembered(lambda module: next(answers))
    assert [recall("x"), recall("x")] == ["a", "a"]
    (record,) = (tmp_path / "cache/hashes").iterdir()
    record.write_bytes(record.read_bytes()[:-1])
    assert [recall("x"), recall("x"), recall("y")] == ["b", "b", "c"]
    (tmp_path / "new.py").touch()
    assert recall("x") == "d"
