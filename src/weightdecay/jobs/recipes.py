"""Hashes of all that decides what is in a file of `results/`."""

import hashlib
from collections.abc import Iterable
from pathlib import Path

from ..provenance.fingerprint import text_hash
from ..provenance.imports import closure
from ..provenance.memory import remembered
from ..store.names import STORE
from ..store.receipts import Receipt, data_receipt
from ..sweeps.cube import Cube


def _hash(*parts: object) -> str:
    return hashlib.sha256(repr(parts).encode()).hexdigest()[:32]


def data_recipe(cube: Cube, code: str) -> str:
    """`code` is the hash of the code that gathers, which leaves out the texts that the header shows."""
    coordinates, variables, attrs = cube.header
    names = [(name, about.attrs) for name, about in coordinates.items()]
    return _hash(code, [point.key for point in cube.survey.points], names, variables, attrs)


@remembered
def product_code(*modules: str) -> str:
    return text_hash(closure(*modules))


def product_recipe(code: str, experiments: Iterable[str]) -> str:
    """Of a figure or table, if it were made from the data files as they are now."""
    receipts = {name: Receipt.read(data_receipt(Path(STORE), name)) for name in experiments}
    return _hash(code, {name: receipt and receipt.recipe for name, receipt in receipts.items()})
