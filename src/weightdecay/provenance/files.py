"""Hashes of the files that a run reads."""

import hashlib
import os
from functools import lru_cache


@lru_cache(maxsize=1024)
def _hash_of_version(path: str, *version: int) -> bytes:
    """Read and hash a file. `version` serves only as part of the cache's key, and changes with the file."""
    with open(path, "rb") as file:
        return hashlib.file_digest(file, "sha256").digest()


def file_hash(path: str) -> bytes:
    """Return the SHA-256 of a file's contents. The file is read again only if it has changed."""
    about = os.stat(path)
    return _hash_of_version(path, about.st_ino, about.st_size, about.st_ctime_ns)
