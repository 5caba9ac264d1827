"""The versions of the libraries that compute. They are recorded, and are no part of a key."""

from functools import cache
from importlib.metadata import version


@cache
def library_versions() -> dict[str, str]:
    return {f"{library}_version": version(library) for library in ("numpy", "scipy", "numba")}
