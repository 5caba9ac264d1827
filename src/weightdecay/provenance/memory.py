"""Hashes of the code, remembered on disk, since parsing the package takes longer than a small experiment."""

import hashlib
import os
from collections.abc import Callable
from contextlib import suppress
from functools import wraps
from pathlib import Path

from platformdirs import user_cache_dir

from ..atomic import replacing
from .imports import PACKAGE


def cache_root() -> Path:
    return Path(os.environ.get("NUMBA_CACHE_DIR") or user_cache_dir("weightdecay"))


def _digest(content: bytes) -> str:
    return hashlib.sha256(content).hexdigest()[:16]


def package_text() -> str:
    """A hash of every character of the package's code."""
    digest = hashlib.sha256()
    for folder, _, names in sorted(os.walk(PACKAGE)):
        for name in sorted(name for name in names if name.endswith(".py")):
            with open(f"{folder}/{name}", "rb") as file:
                digest.update(f"{folder[len(str(PACKAGE)) :]}/{name}\0".encode() + file.read())
    return digest.hexdigest()[:16]


def remembered(function: Callable[..., str]) -> Callable[..., str]:
    """For a text without spaces that depends on its arguments and on the package's code alone."""

    @wraps(function)
    def recall(*arguments: str) -> str:
        package = package_text()
        path = cache_root() / "hashes" / _digest(repr((package, function.__name__, arguments)).encode())
        with suppress(OSError):
            value, _, checksum = path.read_bytes().partition(b" ")
            if checksum == _digest(value).encode():
                return value.decode()
        found = function(*arguments)
        if package_text() == package:
            with suppress(OSError), replacing(path) as partial:
                partial.write_text(f"{found} {_digest(found.encode())}")
        return found

    return recall
