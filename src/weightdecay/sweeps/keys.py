"""A point's key: a hash of everything that its numbers depend on, and of nothing else."""

import hashlib
import json
import os
from collections.abc import Mapping
from functools import lru_cache
from typing import Any

import numpy as np
from pydantic_core import to_jsonable_python

from ..provenance.files import file_hash
from ..settings.run import Result, Run
from .expand.catalog import Catalog, Source
from .expand.references import inherits_weights, settings_from
from .kinds import code_of


def _digest(text: bytes) -> bytes:
    return hashlib.blake2b(text, digest_size=16).hexdigest().encode()


def _json(value: Any) -> bytes:
    # Python's own encoder writes the numbers, since pydantic's spells some differently from one release to the next.
    return json.dumps(value, default=lambda other: to_jsonable_python(other, fallback=np.ndarray.tolist)).encode()


@lru_cache(maxsize=256)
def _long_text(value: tuple[Any, ...]) -> str:
    """Return a hash of a tuple of numbers. The points of a sweep share these, and they are slow to write out."""
    return _digest(_json(value)).decode()


def _text(settings: Mapping[str, Any]) -> bytes:
    """Return the settings as text, in one spelling."""
    return _json(
        {
            key: _long_text(value) if isinstance(value, tuple) and value and isinstance(value[0], float) else value
            for key, value in sorted(settings.items())
        }
    )


def _file_hashes(run: Run) -> list[bytes]:
    """Return a hash of each of the run's files as it is now. One that is yet to be downloaded has none."""
    return [file_hash(path) for path in run.files() if os.path.isfile(path)]


class Keys:
    """Gives the keys of a catalog's points.

    A point that refers to another depends on that one's settings. If the other's result is `given`, as a finished
    Dataset is, the point depends on its values instead.
    """

    def __init__(
        self, catalog: Catalog, code: Mapping[str, str] | None = None, given: Mapping[Source, Result] | None = None
    ) -> None:
        """`code` is a hash of each kind's code, and is taken from the files if it is not given."""
        self.catalog, self.given = catalog, given or {}
        self.code = code or {kind: code_of(kind) for kind in {entry.spec.kind for entry in catalog.values()}}

    def of(self, run: Run, sources: Mapping[str, Source]) -> str:
        """Return the key of a point, from its settings and the points that it refers to."""
        return self._key(run, run.canonical(), sources).decode()

    def _key(self, run: Run, settings: Mapping[str, Any], sources: Mapping[str, Source]) -> bytes:
        parts = [run.kind.encode(), self.code[run.kind].encode(), _text(settings), *_file_hashes(run)]
        parts += [key.encode() + self._as_source(key, source, run) for key, source in sources.items()]
        if "start" in sources and inherits_weights(run):
            parts.append(b"v")
        return _digest(b" ".join(parts))

    def _as_source(self, key: str, source: Source, user: Run) -> bytes:
        """Return a hash of the point from which the run `user` takes its setting `key`.

        Of that point's recording times only the last counts: a start is taken there, and the run may fail before it. So
        recording more often does not make its users run again.
        """
        if source in self.given:
            return _digest(_json(settings_from(key, self.given[source], user)))
        run, sources = self.catalog.point(*source)
        settings = run.canonical()
        if isinstance(times := run.dimensions().get("alpha"), tuple):
            settings["alpha"] = times[-1] if key == "start" else max(times[-1], settings.get("alpha_end", 0.0))
        return self._key(run, settings, sources)
