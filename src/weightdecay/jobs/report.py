"""What the front page of `snakemake --report` shows: all that has been made so far."""

import csv
import platform
from base64 import encodebytes
from collections.abc import Callable
from importlib.metadata import version
from math import prod
from pathlib import Path
from typing import Any

from ..version import __version__
from .paths import data_file, picture
from .targets import Targets

_LIBRARIES = ("numpy", "scipy", "numba", "xarray", "netCDF4", "matplotlib", "snakemake")


def _provenance(name: str) -> dict[str, Any]:
    """Return an experiment's row in the table of provenance."""
    import netCDF4  # here, since every cluster job imports this module as it reads the Snakefile

    with netCDF4.Dataset(data_file(name)) as file:
        return {
            "file": data_file(name),
            "kind": file.kind,
            "points": prod(file["status"].shape),
            "failed": int((file["status"][...] != 0).sum()),
            "version": file.weightdecay_version,
            "settings": file.settings,
        }


def caption_of(picture: str | Path) -> str:
    """Return the caption that a figure's PNG file carries."""
    from PIL import Image  # here, for the same reason as netCDF4

    with Image.open(picture) as image:
        return str(image.info.get("Description", ""))


def front_page(targets: Targets) -> dict[str, Any]:
    """Return the figures, claims and provenance that the template `report/front_page.rst` lays out."""
    outputs = [*map(Path, targets.outputs), *(Path(picture(name)) for name in targets.quick_looks())]
    pictures = {path.stem: path for path in outputs if path.suffix == ".png"}
    tables = [path for path in outputs if path.suffix == ".csv"]
    return {
        "figures": [
            {"name": name, "caption": caption_of(path), "png": encodebytes(path.read_bytes()).decode()}
            for name, path in pictures.items()
            if path.exists()
        ],
        "claims": [
            row for path in tables if path.exists() for row in csv.DictReader(path.read_text("utf-8").splitlines())
        ],
        "experiments": [_provenance(name) for name in targets.catalog if Path(data_file(name)).exists()],
        "versions": {"weightdecay": __version__, "Python": platform.python_version()}
        | {library: version(library) for library in _LIBRARIES},
    }


class FrontPage(dict[str, Any]):
    """An entry of `config` through which the report's templates read the results.

    Those templates can reach nothing but `config`. To anything else, such as a script, this is an empty dictionary.
    """

    caption = staticmethod(caption_of)

    def __init__(self, targets: Callable[[], Targets]) -> None:
        self.targets = targets

    def __reduce__(self) -> tuple[type, tuple[()]]:
        return dict, ()

    def read(self) -> dict[str, Any]:
        return front_page(self.targets())
