"""What each file in `results/` was made from, kept beside the store.

Dates and `.snakemake/` do not survive a copy, so neither can say whether a file is current.
"""

import json
import os
from collections.abc import Iterable
from pathlib import Path
from typing import NamedTuple, Self

from ..atomic import replacing


class Receipt(NamedTuple):
    recipe: str  # a hash of all that decides the contents
    sizes: dict[str, int]  # of each file that was made
    inputs: list[str]  # as Snakemake was told
    holders: list[str]  # the experiments whose folders hold its points
    failures: str

    @classmethod
    def of(
        cls,
        recipe: str,
        outputs: Iterable[str],
        inputs: Iterable[str] = (),
        holders: Iterable[str] = (),
        failures: str = "",
    ) -> Self:
        return cls(recipe, {path: os.path.getsize(path) for path in outputs}, list(inputs), sorted(holders), failures)

    @classmethod
    def read(cls, path: Path) -> Self | None:
        try:
            return cls(**json.loads(path.read_bytes()))
        except (FileNotFoundError, ValueError, TypeError):
            return None

    def write(self, path: Path) -> None:
        with replacing(path) as partial:
            partial.write_text(json.dumps(self._asdict()))

    def holds_for(self, recipe: str) -> bool:
        whole = all(os.path.isfile(path) and os.path.getsize(path) == size for path, size in self.sizes.items())
        return self.recipe == recipe and whole and all(map(os.path.exists, self.inputs))


def data_receipt(root: Path, experiment: str) -> Path:
    return root / experiment / "gathered.json"


def product_receipt(root: Path, output: str) -> Path:
    """For a figure or a table, by its first file."""
    return root / ".made" / f"{Path(output).name}.json"
