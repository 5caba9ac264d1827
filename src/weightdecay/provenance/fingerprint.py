"""A hash of the code that decides the numbers of a result. A stored point is computed again when it changes.

The hash covers the syntax tree of a solver's module and of every module of the package that this imports. It is the
same in every version of Python. Only these things are left out, because they cannot change a number:

- the files in `UNHASHED`, and any that are reached only through them;
- comments, layout, docstrings, annotations and unused imports;
- assertions, and the type and message of an exception that is raised;
- within the folder `SETTINGS`, any text that has a space in it, such as the description of a setting or an output.
  So a setting's value, or a table that decides a number, must not be written there as such a text.

What a variable or a function is called never decides whether it counts.
"""

import ast
from collections.abc import Iterable
from functools import cache
from pathlib import Path
from typing import Any

from .imports import PACKAGE, closure_of, parsed, path_of
from .memory import remembered, short_hash

SETTINGS = PACKAGE / "settings"
UNHASHED = (
    SETTINGS / "costs.py",  # Its estimates only size jobs, and space the pauses for Ctrl-C.
    PACKAGE / "parallel.py",  # Results do not depend on how work is shared among threads.
    PACKAGE / "provenance",  # This and the rest only find, write and cache files.
    PACKAGE / "atomic.py",
    PACKAGE / "compiled/cache.py",
)

# These fields of a syntax tree's nodes hold annotations, or what already follows from the rest of the tree.
_IGNORED_FIELDS = {"annotation", "returns", "type_comment", "kind", "ctx"}


def _has_no_effect(node: Any) -> bool:
    """Return whether a node is a docstring or an assertion."""
    is_docstring = isinstance(node, ast.Expr) and isinstance(node.value, ast.Constant)
    return is_docstring or isinstance(node, ast.Assert)


def _is_prose(node: ast.AST) -> bool:
    """Return whether a node is a string, or an f-string, with a space in it."""
    if isinstance(node, ast.JoinedStr):
        return any(map(_is_prose, node.values))
    return isinstance(node, ast.Constant) and isinstance(node.value, str) and " " in node.value


class _Normalizer:
    """Turns a module's syntax tree into nested lists of strings, without the things that cannot change a number."""

    def __init__(self, ignores_prose: bool) -> None:
        self.ignores_prose = ignores_prose
        self.used_names: set[str] = set()
        self.imports: set[tuple[str, str]] = set()  # Each is the name that an import binds, and where that comes from.

    def used_imports(self) -> list[tuple[str, str]]:
        """Return those of the imports seen so far that the code uses, in alphabetical order."""
        return sorted((name, origin) for name, origin in self.imports if name.partition(".")[0] in self.used_names)

    def normalize(self, node: Any) -> Any:
        """Return the nested lists for a node, for a list of nodes, or for a plain value within a node."""
        if isinstance(node, list):
            parts = [self.normalize(item) for item in node if not _has_no_effect(item)]
            return [part for part in parts if part]
        if not isinstance(node, ast.AST):
            return ascii(node)
        if self.ignores_prose and _is_prose(node):
            return "text"
        match node:
            case ast.Name(id=name):
                self.used_names.add(name)
                return name
            case ast.Raise():
                return "raise"
            case ast.Import(names=names) | ast.ImportFrom(names=names):
                module = getattr(node, "module", "")
                self.imports |= {(alias.asname or alias.name, f"{module} {alias.name}") for alias in names}
                return None
            case ast.JoinedStr(values=pieces):  # Python 3.12 adds empty pieces to an f-string.
                return ["f", self.normalize([piece for piece in pieces if getattr(piece, "value", None) != ""])]
        # Each version of Python adds fields to the nodes, but they are empty in code that older versions can read.
        fields = {name: value for name, value in ast.iter_fields(node) if value is not None and value != []}
        counted = sorted(fields.keys() - _IGNORED_FIELDS)
        return [type(node).__name__, *([name, self.normalize(fields[name])] for name in counted)]


@cache
def source_hash(source: bytes, ignores_prose: bool = False) -> str:
    """Return the hash of one file's code. With `ignores_prose`, a text that has a space in it does not count."""
    normalizer = _Normalizer(ignores_prose)
    body = normalizer.normalize(parsed(source).body)
    return short_hash(ascii([normalizer.used_imports(), body]).encode())


@remembered
def fingerprint(*modules: str) -> str:
    """Return a hash of all the code that these modules can run, as it is on disk now."""
    paths = closure_of(map(path_of, modules), leaving_out=UNHASHED)
    hashes = [source_hash(path.read_bytes(), ignores_prose=path.is_relative_to(SETTINGS)) for path in paths]
    return short_hash("".join(hashes).encode())


def text_hash(paths: Iterable[Path]) -> str:
    """Return a hash of every character in these files. It suits things that are cheap to make again, like figures."""
    return short_hash(b"\0".join(path.read_bytes() for path in paths))
