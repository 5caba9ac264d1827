"""Finding the files of the package on which a module depends, by reading its imports without running them."""

import ast
from collections.abc import Collection, Iterable, Iterator
from functools import cache
from importlib.util import resolve_name
from pathlib import Path

PACKAGE = Path(__file__).parents[1]


def path_of(module: str) -> Path:
    """Return the file of a module whose name is given without `weightdecay.`, such as `perceptron.theory`."""
    path = PACKAGE.joinpath(*module.split("."))
    return path / "__init__.py" if path.is_dir() else path.with_suffix(".py")


@cache
def parsed(source: bytes) -> ast.Module:
    """Return the syntax tree of a file's text."""
    return ast.parse(source)


def syntax(path: Path) -> ast.Module:
    """Return the syntax tree of a file, as it is on disk now."""
    return parsed(path.read_bytes())


def _executable_statements(body: Iterable[ast.AST]) -> Iterator[ast.AST]:
    """Yield the statements at every depth, except those under `if TYPE_CHECKING`, which never run."""
    for node in body:
        yield node
        match node:
            case ast.If(test=ast.Name(id="TYPE_CHECKING")):
                yield from _executable_statements(node.orelse)
            case _:
                for block in ("body", "orelse", "handlers", "finalbody", "cases"):
                    yield from _executable_statements(getattr(node, block, ()))


def _static_imports(source: bytes) -> Iterator[str]:
    """Yield the dotted name of everything that an import statement names: `from .a import b` gives `.a.b`."""
    for node in _executable_statements(parsed(source).body):
        if isinstance(node, ast.Import):
            yield from (alias.name for alias in node.names)
        elif isinstance(node, ast.ImportFrom):
            prefix = "." * node.level + (f"{node.module}." if node.module else "")
            # `from a import *` reads the names of `a` itself, and must not be taken for all the modules below it.
            yield from (prefix + alias.name.replace("*", "__all__") for alias in node.names)


def _dynamic_imports(source: bytes) -> Iterator[str]:
    """Yield what each call of `import_module` could import. A `*` stands for any module below a package.

    For example, `import_module(f".rules.{name}")` gives `.rules.*`.
    """
    if b"import_module" not in source:  # This saves walking through most files.
        return
    for node in ast.walk(parsed(source)):
        match node:
            case ast.Call(func=ast.Name(id="import_module") | ast.Attribute(attr="import_module"), args=[name, *_]):
                match name:
                    case ast.Constant(value=str(module)):
                        yield module
                    case ast.JoinedStr(values=[ast.Constant(value=str(prefix)), *_]):
                        yield prefix[: prefix.rfind(".") + 1] + "*"
                    case _:
                        yield ".*"


def _files_behind(name: str) -> list[Path]:
    """Return the package's files that an absolute dotted name stands for. Another library's name gives none."""
    top, _, module = name.partition(".")
    # A file that can import any module at all is a table, such as that of the kinds, and depends on none of them.
    if top != PACKAGE.name or module == "*":
        return []
    parent, _, last = module.rpartition(".")
    if last == "*":
        return list(PACKAGE.joinpath(*parent.split(".")).rglob("*.py"))
    # If the name is not that of a module, it is that of something which its parent defines.
    return [path_of(module) if path_of(module).exists() else path_of(parent)]


@cache
def _direct_imports(path: Path, source: bytes) -> list[Path]:
    """Return the package's files that the file at `path` imports, given its text."""
    package = ".".join(path.parent.relative_to(PACKAGE.parent).parts)
    names = [*_dynamic_imports(source), *_static_imports(source)]
    return [file for name in names for file in _files_behind(resolve_name(name, package))]


def closure_of(paths: Iterable[Path], leaving_out: Collection[Path] = ()) -> list[Path]:
    """Return these files and all the package's files that they import, directly or not, in order of their paths.

    The files and folders in `leaving_out` are neither returned nor searched for further imports.
    """
    found: set[Path] = set()
    waiting = list(paths)
    while waiting:
        file = waiting.pop()
        if file not in found and not any(map(file.is_relative_to, leaving_out)):
            found.add(file)
            waiting += _direct_imports(file, file.read_bytes())
    return sorted(found, key=Path.as_posix)


def closure(*modules: str) -> list[Path]:
    """Return the files of these modules and of all that they import. The modules are named as for `path_of`."""
    return closure_of(map(path_of, modules))
