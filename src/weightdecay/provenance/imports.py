"""Which of the package's files a module depends on, found without importing it."""

import ast
from collections.abc import Iterable, Iterator
from functools import cache
from importlib.util import resolve_name
from pathlib import Path

PACKAGE = Path(__file__).parents[1]


def path_of(module: str) -> Path:
    """The file of a module named from the package down, such as `committee.ode`."""
    path = PACKAGE.joinpath(*module.split("."))
    return path / "__init__.py" if path.is_dir() else path.with_suffix(".py")


@cache
def parsed(source: bytes) -> ast.Module:
    return ast.parse(source)


def syntax(path: Path) -> ast.Module:
    return parsed(path.read_bytes())


def _statements(body: Iterable[ast.AST]) -> Iterator[ast.AST]:
    """At any depth, but for those that only a type checker reads."""
    for node in body:
        yield node
        for block in ("body", "orelse", "handlers", "finalbody", "cases"):
            if not (block == "body" and isinstance(node, ast.If) and getattr(node.test, "id", "") == "TYPE_CHECKING"):
                yield from _statements(getattr(node, block, ()))


def _imported_by_name(source: bytes) -> Iterator[str]:
    """What each `import_module` could reach: `f".parts.{name}"` gives `.parts.*`."""
    for node in ast.walk(parsed(source)) if b"import_module" in source else ():
        match node:
            case ast.Call(func=ast.Name(id="import_module") | ast.Attribute(attr="import_module"), args=[name, *_]):
                match name:
                    case ast.Constant(value=str(module)):
                        yield module
                    case ast.JoinedStr(values=[ast.Constant(value=str(prefix)), *_]):
                        yield prefix[: prefix.rfind(".") + 1] + "*"
                    case _:
                        yield ".*"


@cache
def _imports(path: Path, source: bytes) -> list[Path]:
    names = list(_imported_by_name(source))
    for node in _statements(parsed(source).body):
        if isinstance(node, ast.Import):
            names += [alias.name for alias in node.names]
        elif isinstance(node, ast.ImportFrom):
            base = "." * node.level + (f"{node.module}." if node.module else "")
            names += [base + alias.name.replace("*", "__all__") for alias in node.names]
    found: list[Path] = []
    for name in names:
        top, _, module = resolve_name(name, ".".join(path.parent.relative_to(PACKAGE.parent).parts)).partition(".")
        if top != PACKAGE.name or module == "*":  # a table of the whole package, such as that of the kinds
            continue
        if module.endswith("*"):
            found += PACKAGE.joinpath(*module.split(".")[:-1]).rglob("*.py")
        else:
            found.append(path_of(module) if path_of(module).exists() else path_of(module.rpartition(".")[0]))
    return list(dict.fromkeys(found))


def closure_of(paths: Iterable[Path]) -> list[Path]:
    """The files, and those that they import in turn."""
    files = list(dict.fromkeys(paths))
    for file in files:
        files += [path for path in _imports(file, file.read_bytes()) if path not in files]
    return sorted(files, key=Path.as_posix)


def closure(*modules: str) -> list[Path]:
    """As `closure_of`, for modules named from the package down."""
    return closure_of(map(path_of, modules))
