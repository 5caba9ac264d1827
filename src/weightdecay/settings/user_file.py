"""Running a user's Python file, to get a function that it defines."""

import importlib
import runpy
import sys
import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path

from .base import SettingsError, suggestion

_lock = threading.RLock()  # All threads share `sys.path` and `sys.modules`, so only one may run a file at a time.


def _lies_in(folder: Path, name: str) -> bool:
    """Return whether the loaded top-level module or package `name` lies directly in `folder`."""
    spec = getattr(sys.modules[name], "__spec__", None)
    places = (spec.submodule_search_locations or [spec.origin]) if spec else []
    return any(place and Path(place).parent == folder for place in places)


@contextmanager
def _importing_from(folder: Path) -> Iterator[None]:
    """Let `import` find the modules in `folder`, as it does for a script there, and forget them afterwards.

    So an edit to one of them is seen the next time, and two folders can each have a module of the same name.
    """
    with _lock:
        loaded_before = set(sys.modules)
        wrote_no_bytecode = sys.dont_write_bytecode
        sys.path.insert(0, str(folder))
        sys.dont_write_bytecode = True  # Cached bytecode would miss an edit that is made within the same second.
        importlib.invalidate_caches()
        try:
            yield
        finally:
            new = set(sys.modules) - loaded_before
            neighbours = {name for name in new if "." not in name and _lies_in(folder, name)}
            for name in new:
                if name.partition(".")[0] in neighbours:
                    del sys.modules[name]
            sys.dont_write_bytecode = wrote_no_bytecode
            sys.path.remove(str(folder))


@contextmanager
def function_in(file: str, name: str) -> Iterator[Callable[[float], float]]:
    """Run `file`, and yield its function `name`. Within the block, that can import the modules beside the file."""
    path = Path(file).resolve()
    try:
        path.open("rb").close()
    except OSError as error:
        raise SettingsError(f"file: cannot read {Path(file).absolute()}: {error.strerror}") from None
    with _importing_from(path.parent):
        try:
            definitions = runpy.run_path(str(path))
        except (Exception, SystemExit) as error:
            raise SettingsError(f"file: running {file} fails with {error!r}") from None
        functions = {key: value for key, value in definitions.items() if callable(value)}
        if name not in functions:
            raise SettingsError(f"function: {file} has no function '{name}'; {suggestion(name, functions)}")
        yield functions[name]
