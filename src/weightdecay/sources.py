"""Which of the package's files a module depends on, found without importing it."""

import ast
import hashlib
from functools import cache
from pathlib import Path

PACKAGE = Path(__file__).parent


def path_of(module: str) -> Path:
    """The file of a module named from the package down, such as `committee.ode`."""
    return PACKAGE.joinpath(*module.split(".")).with_suffix(".py")


@cache
def syntax(path: Path) -> ast.Module:
    return ast.parse(path.read_bytes(), path)


@cache
def _imports(path: Path) -> list[Path]:
    found = []
    for node in syntax(path).body:
        if isinstance(node, ast.ImportFrom) and node.level:
            base = path.parents[node.level - 1].joinpath(*(node.module or "").split("."))
            found += [base / f"{alias.name}.py" for alias in node.names] if base.is_dir() else [base.with_suffix(".py")]
    return found


def closure(*modules: str) -> list[Path]:
    """The modules' files, and those that they import in turn."""
    files = [path_of(module) for module in modules]
    for file in files:
        files += [path for path in dict.fromkeys(_imports(file)) if path not in files]
    return sorted(files)


@cache
def _code(path: Path) -> bytes:
    return ast.unparse(syntax(path)).encode()


@cache
def fingerprint(*modules: str) -> str:
    """A hash of the code that the modules can run. Comments and layout do not count."""
    return hashlib.sha256(b"".join(map(_code, closure(*modules)))).hexdigest()[:16]
