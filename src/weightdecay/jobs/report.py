"""What the front page of `snakemake --report` shows: all that has been made so far."""

import csv
import platform
from base64 import encodebytes
from importlib.metadata import version
from math import prod
from pathlib import Path
from typing import Any

from ..version import __version__
from .project import Project, data_file, picture

_LIBRARIES = ("numpy", "scipy", "numba", "xarray", "netCDF4", "matplotlib", "snakemake")


def _provenance(name: str) -> dict[str, Any]:
    import netCDF4  # not at the top, since every parse of the Snakefile imports this module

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
    from PIL import Image  # as netCDF4 above

    with Image.open(picture) as image:
        return str(image.info.get("Description", ""))


def front_page(project: Project) -> dict[str, Any]:
    pictures = {name: Path(picture(name)) for name in [*project.figures, *project.quick_looks()]}
    tables = [Path(f"results/{stem}.csv") for stem in project.tables()]
    return {
        "figures": [
            {"name": name, "caption": caption_of(path), "png": encodebytes(path.read_bytes()).decode()}
            for name, path in pictures.items()
            if path.exists()
        ],
        "claims": [
            row for path in tables if path.exists() for row in csv.DictReader(path.read_text("utf-8").splitlines())
        ],
        "experiments": [_provenance(name) for name in project.catalog if Path(data_file(name)).exists()],
        "versions": {"weightdecay": __version__, "Python": platform.python_version()}
        | {library: version(library) for library in _LIBRARIES},
    }


class FrontPage(dict[str, Any]):
    """The templates can reach only `config`, and must read the results after they are made. To all else it is empty."""

    caption = staticmethod(caption_of)

    def __init__(self, project: Project) -> None:
        self.project = project

    def __reduce__(self) -> tuple[type, tuple[()]]:
        return dict, ()

    def read(self) -> dict[str, Any]:
        return front_page(self.project)
