"""A point's key: a hash of everything that its numbers depend on, and of nothing else."""

import hashlib
import os
from collections.abc import Mapping
from functools import lru_cache
from typing import Any

from pydantic_core import to_json

from ..provenance.files import file_hash
from ..spec.run import Result, Run
from .expand.catalog import Catalog, Source
from .expand.references import inherits_weights, settings_from
from .kinds import code_of


def _digest(text: bytes) -> bytes:
    return hashlib.blake2b(text, digest_size=16).hexdigest().encode()


@lru_cache(maxsize=256)
def _long_text(value: tuple[Any, ...]) -> bytes:
    return _digest(to_json(value))


def _text(settings: Mapping[str, Any]) -> bytes:
    # The points of a sweep share their times and matrices, which are slow to write out.
    return to_json(
        {
            key: _long_text(value) if isinstance(value, tuple) and value and isinstance(value[0], float) else value
            for key, value in sorted(settings.items())
        }
    )


def _file_hashes(run: Run) -> list[bytes]:
    """Return a hash of each of the run's files as it is now. One that is yet to be downloaded has none."""
    return [file_hash(path) for path in run.files() if os.path.isfile(path)]


class Keys:
    def __init__(
        self, catalog: Catalog, code: Mapping[str, str] | None = None, given: Mapping[Source, Result] | None = None
    ) -> None:
        """`code` holds each kind's `code_of`, if those are known. Results that are `given` count by their values."""
        self.catalog, self.given = catalog, given or {}
        self.code = code or {kind: code_of(kind) for kind in {entry.spec.kind for entry in catalog.values()}}

    def of(self, run: Run, sources: Mapping[str, Source]) -> str:
        return self._key(run, run.canonical(), sources).decode()

    def _key(self, run: Run, settings: Mapping[str, Any], sources: Mapping[str, Source]) -> bytes:
        parts = [run.kind.encode(), self.code[run.kind].encode(), _text(settings), *_file_hashes(run)]
        parts += [key.encode() + self._as_source(key, source, run) for key, source in sources.items()]
        if "start" in sources and inherits_weights(run):
            parts.append(b"v")
        return _digest(b" ".join(parts))

    def _as_source(self, key: str, source: Source, user: Run) -> bytes:
        """As a key, but of the recording times only the end counts: a start is taken there, and a run can fail."""
        if source in self.given:
            return _digest(to_json(settings_from(key, self.given[source], user), fallback=lambda array: array.tolist()))
        run, sources = self.catalog.point(*source)
        settings = run.canonical()
        if isinstance(times := run.dimensions().get("alpha"), tuple):
            settings["alpha"] = times[-1] if key == "start" else max(times[-1], settings.get("alpha_end", 0.0))
        return self._key(run, settings, sources)
