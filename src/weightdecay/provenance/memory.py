"""A cache on disk for hashes of the code. Parsing the package anew would take longer than a small experiment."""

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
    """Return the folder that holds these hashes and the compiled kernels."""
    return Path(os.environ.get("NUMBA_CACHE_DIR") or user_cache_dir("weightdecay"))


def short_hash(content: bytes) -> str:
    """Return the first 16 hexadecimal digits of the SHA-256 hash."""
    return hashlib.sha256(content).hexdigest()[:16]


def package_text() -> str:
    """Return a hash of the name and the full text of every Python file in the package."""
    digest = hashlib.sha256()
    for folder, _, names in sorted(os.walk(PACKAGE)):
        within_package = folder.removeprefix(str(PACKAGE))
        for name in sorted(name for name in names if name.endswith(".py")):
            with open(f"{folder}/{name}", "rb") as file:
                digest.update(f"{within_package}/{name}\0".encode() + file.read())
    return digest.hexdigest()[:16]


def _read_record(path: Path) -> str | None:
    """Return the text that a file of the cache holds, or None if the file is missing or fails its checksum."""
    try:
        text, _, checksum = path.read_bytes().partition(b" ")
    except OSError:
        return None
    return text.decode() if checksum == short_hash(text).encode() else None


def _write_record(path: Path, text: str) -> None:
    """Write a text and its checksum. A cache that cannot be written to costs only time, so that is no error."""
    with suppress(OSError), replacing(path) as partial:
        partial.write_text(f"{text} {short_hash(text.encode())}")


def remembered(function: Callable[..., str]) -> Callable[..., str]:
    """Cache a function's answers on disk, until any file of the package changes.

    The function must return a text without spaces, which depends only on its arguments and on the package's code.
    """

    @wraps(function)
    def recall(*arguments: str) -> str:
        package = package_text()
        path = cache_root() / "hashes" / short_hash(repr((package, function.__name__, arguments)).encode())
        answer = _read_record(path)
        if answer is None:
            answer = function(*arguments)
            if package_text() == package:  # Otherwise a file was edited meanwhile, and the answer may mix two versions.
                _write_record(path, answer)
        return answer

    return recall
