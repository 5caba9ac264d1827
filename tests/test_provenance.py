"""What changes the hash of the code, and what does not."""

import json
import shutil
import subprocess
import sys

import pytest

from weightdecay.provenance import imports, memory
from weightdecay.provenance.fingerprint import SETTINGS, UNHASHED, source_hash
from weightdecay.sweeps.kinds import KINDS

SOURCE = '''
"""A module."""
from math import pi, sqrt

SECONDS_PER_TERM = 3e-9
OUTPUTS = {"x": Output((), "its position")}


class Thing(Run):
    title = "A thing that moves"
    rate: Annotated[float, within(0, 1)] = Field(default=0.5, description="its rate")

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


def hash_of(source, ignores_prose=True):
    return source_hash(source.encode(), ignores_prose)


@pytest.mark.parametrize(
    ("old", "new"),
    [
        ("Of a circle.", "Of a disc."),
        ('"""A module."""', ""),
        ("# as is well known", ""),
        ("is negative", "is below 0"),
        ("ValueError", "SettingsError"),
        ("its position", "where it is"),
        ("its rate", "how fast it goes"),
        ("that moves", "in motion"),
        ("pi, sqrt", "e, pi, sqrt"),
        ("within(0, 1)", "within(0, 2)"),
        ("radius: float", "radius: int"),
    ],
)
def test_words_annotations_and_unused_imports_do_not_count(old, new):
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
        ("3e-9", "4e-9"),
        ("TERM * 10", "TERM * 20"),
        ("> 0.9", "> 0.8"),
    ],
)
def test_anything_else_does(old, new):
    assert old in SOURCE
    assert hash_of(SOURCE.replace(old, new)) != hash_of(SOURCE)


def test_outside_the_settings_a_text_with_a_space_counts():
    assert hash_of(SOURCE.replace("a b", "a c"), ignores_prose=False) != hash_of(SOURCE, ignores_prose=False)


@pytest.mark.parametrize("in_settings", [True, False])
@pytest.mark.parametrize(
    "name", ["seconds", "estimate", "working_bytes", "check", "_check_size", "title", "description", "Output"]
)
@pytest.mark.parametrize(
    "code", ["{name} = {n}", "x.{name} += {n}", "f({name}={n})", "{name}(0, {n})", "def {name}(): return {n}"]
)
def test_no_name_hides_a_number_from_the_hash(code, name, in_settings):
    assert hash_of(code.format(name=name, n=1), in_settings) != hash_of(code.format(name=name, n=2), in_settings)


def test_the_paths_that_the_hash_treats_specially_exist():
    assert [path for path in (SETTINGS, *UNHASHED) if not path.exists()] == []


class PackageCopy:
    """A copy of the package, whose files a test can edit."""

    def __init__(self, folder):
        self.package = shutil.copytree(imports.PACKAGE, folder / "weightdecay")
        self.settings = self.package / SETTINGS.relative_to(imports.PACKAGE)

    def hashes(self):
        """Return the hash of the code that goes into the keys of each kind."""
        script = (
            "import json; from weightdecay.sweeps.kinds import KINDS, code_of;"
            "print(json.dumps({kind: code_of(kind) for kind in KINDS}))"
        )
        return json.loads(subprocess.check_output([sys.executable, "-c", script], cwd=self.package.parent))

    def kinds_changed_by(self, path, new_text):
        before = self.hashes()
        assert new_text != path.read_text("utf-8")
        path.write_text(new_text, "utf-8")
        return {kind for kind, digest in self.hashes().items() if digest != before[kind]}


@pytest.fixture
def copy(tmp_path):
    return PackageCopy(tmp_path)


def test_a_variable_called_seconds_in_a_solver_is_hashed(copy):
    solver = copy.package / imports.path_of(KINDS["monte_carlo"].module).relative_to(imports.PACKAGE)
    text = solver.read_text("utf-8")
    solver.write_text(f"{text}seconds = 1\n", "utf-8")
    changed = copy.kinds_changed_by(solver, f"{text}seconds = 2\n")
    assert changed == {"monte_carlo", "optimize"}  # A search replays its schedule by simulation.


def test_editing_the_estimates_changes_no_key(copy):
    costs = copy.settings / "costs.py"
    assert copy.kinds_changed_by(costs, costs.read_text("utf-8").replace("e-", "e-1")) == set()


def test_the_estimates_do_not_tie_a_solver_to_the_settings_of_other_kinds(copy):
    nettalk = copy.settings / "nettalk.py"
    assert copy.kinds_changed_by(nettalk, nettalk.read_text("utf-8") + "x = 1\n") == {"nettalk"}


def test_the_hash_is_that_of_python_3_11_to_3_14():
    assert hash_of(SOURCE) == "3155278064e83d26"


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
