"""The versions of the numerical libraries. A result records them, but a new version computes nothing again."""

from functools import cache
from importlib.metadata import version


@cache
def library_versions() -> dict[str, str]:
    """Return the installed versions, under the names of the attributes that record them."""
    return {f"{library}_version": version(library) for library in ("numpy", "scipy", "numba")}
