"""A hash of the code that decides numbers. It is the same in every version of Python.

Comments, layout, docstrings, annotations, messages and help texts do not count. Nor does whatever has
`seconds` in its name. In `spec/`, neither does a name with `estimate` or `working_bytes` in it, nor a `check`,
which can only refuse, nor any text with a space in it, since no table is kept there as a string.
"""

import ast
import hashlib
import re
from collections.abc import Iterable
from functools import cache
from pathlib import Path
from typing import Any

from .imports import PACKAGE, closure, parsed
from .memory import remembered

_TIMING = re.compile("seconds", re.IGNORECASE)
_ESTIMATE = re.compile("seconds|estimate|working_bytes", re.IGNORECASE)  # elsewhere, an estimate may be of an error
_CHECK = re.compile("_?check(_.*)?")
_PLUMBING = {PACKAGE / name for name in ("provenance", "atomic.py", "parallel.py", "compiled/cache.py")}
_IGNORED_FIELDS = {"annotation", "returns", "type_comment", "kind", "ctx"}


class _Essence:
    """A module's syntax as nested lists, without what cannot change a number."""

    def __init__(self, is_spec: bool) -> None:
        self.is_spec, self.costs = is_spec, _ESTIMATE if is_spec else _TIMING
        self.used: set[str] = set()
        self.imported: list[tuple[str, str]] = []

    def is_idle(self, node: Any) -> bool:
        match node:
            case ast.FunctionDef(name=name):
                return bool(self.costs.search(name) or (self.is_spec and _CHECK.fullmatch(name)))
            case ast.keyword(arg=str(name)):
                return name in ("description", "title") or bool(self.costs.search(name))
            case ast.Assign(targets=[target]) | ast.AnnAssign(target=target) | ast.AugAssign(target=target):
                return bool(self.costs.search(getattr(target, "id", getattr(target, "attr", ""))))
            case ast.Expr(value=ast.Constant()) | ast.Assert():
                return True
        return False

    def is_prose(self, node: Any) -> bool:
        if isinstance(node, ast.JoinedStr):
            return any(map(self.is_prose, node.values))
        return self.is_spec and isinstance(node, ast.Constant) and isinstance(node.value, str) and " " in node.value

    def of(self, node: Any) -> Any:
        if isinstance(node, list):
            return [part for item in node if not self.is_idle(item) and (part := self.of(item))]
        if not isinstance(node, ast.AST):
            return ascii(node)
        if self.is_prose(node):
            return "text"
        match node:
            case ast.Name(id=name):
                self.used.add(name)
                return name
            case ast.Raise():
                return "raise"
            case ast.Import(names=names) | ast.ImportFrom(names=names):
                module = getattr(node, "module", "")
                self.imported += [(alias.asname or alias.name, f"{module} {alias.name}") for alias in names]
                return None
            case ast.Call(func=ast.Name(id="Output"), args=[dims, _, *others]):
                return ["Output", self.of([dims, *others, *node.keywords])]
            case ast.JoinedStr(values=values):  # Python 3.12 adds empty pieces
                return ["f", self.of([value for value in values if getattr(value, "value", None) != ""])]
        # Each version of Python adds fields, which are empty in code that older ones can read.
        fields = {name: value for name, value in ast.iter_fields(node) if value is not None and value != []}
        return [
            type(node).__name__,
            *([name, self.of(fields[name])] for name in sorted(fields.keys() - _IGNORED_FIELDS)),
        ]


@cache
def source_hash(source: bytes, is_spec: bool = False) -> str:
    essence = _Essence(is_spec)
    body = essence.of(parsed(source).body)
    imports = sorted({pair for pair in essence.imported if pair[0].partition(".")[0] in essence.used})
    return hashlib.sha256(ascii([imports, body]).encode()).hexdigest()


@remembered
def fingerprint(*modules: str) -> str:
    """A hash of the code that the modules can run, as it is on disk now."""
    paths = (path for path in closure(*modules) if _PLUMBING.isdisjoint([path, path.parent]))
    hashes = [source_hash(path.read_bytes(), path.is_relative_to(PACKAGE / "spec")) for path in paths]
    return hashlib.sha256("".join(hashes).encode()).hexdigest()[:16]


def text_hash(paths: Iterable[Path]) -> str:
    """A hash of every character in the files, for what is cheap to make again."""
    return hashlib.sha256(b"\0".join(path.read_bytes() for path in paths)).hexdigest()[:16]
