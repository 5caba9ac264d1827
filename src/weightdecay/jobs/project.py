"""Everything that a config asks for, as the Snakefile needs to know it."""

from collections.abc import Callable, Mapping, Sequence
from pathlib import Path
from typing import Any

from ..analysis import products
from ..atomic import replacing
from ..spec.nettalk import DOWNLOADED_CORPUS
from ..spec.settings import SettingsError
from ..sweeps.catalog import Catalog, place_of
from ..sweeps.config import read_config
from ..sweeps.experiment import DEFAULT_TARGET
from ..sweeps.plan import Work, plan_experiment
from ..sweeps.store import STORE
from ..sweeps.survey import survey_points


def data_file(experiment: str) -> str:
    return f"results/data/{experiment}.nc"


def claims_stem(target: str) -> str:
    return "claims" if target == DEFAULT_TARGET else f"claims_{target}"


class Project:
    def __init__(
        self, configfiles: Sequence[Path], overrides: Mapping[str, Any], forced: Callable[[str], bool]
    ) -> None:
        """Check every point of every experiment, and plan those not stored, or all that are `forced`."""
        self.config = read_config(configfiles, overrides)
        self.catalog = Catalog(self.config.entries())
        self.figures, self.claims = products.figures(self.catalog), products.claims(self.catalog)
        for name in self.figures.keys() & self.catalog.keys():
            raise SettingsError(f"{place_of(name)}: one of the built-in figures has this name")
        self.work: dict[str, Work] = {}
        for name in self.catalog:
            self.work[name] = plan_experiment(
                self.catalog, name, survey_points(self.catalog, name), self.work, forced(name)
            )

    def target_of(self, product: products.Product) -> str:
        """The default one, unless an experiment that it needs has another."""
        targets = (self.catalog[name].target for name in product.experiments)
        return next((target for target in targets if target != DEFAULT_TARGET), DEFAULT_TARGET)

    def claims_of(self, stem: str) -> list[products.Product]:
        return [group for group in self.claims.values() if claims_stem(self.target_of(group)) == stem]

    def quick_looks(self) -> list[str]:
        """The experiments that no built-in figure or claim shows."""
        shown = {name for product in [*self.figures.values(), *self.claims.values()] for name in product.experiments}
        return [name for name in self.catalog if name not in shown]

    def files_of(self, target: str) -> list[str]:
        experiments = [name for name in self.catalog if self.catalog[name].target == target]
        figures = [name for name, figure in self.figures.items() if self.target_of(figure) == target]
        tables = [claims_stem(target)] if self.claims_of(claims_stem(target)) else []
        return [
            *map(data_file, experiments),
            *(f"results/figures/{name}.png" for name in self.quick_looks() if name in experiments),
            *(f"results/figures/{name}.{suffix}" for name in figures for suffix in ("png", "pdf")),
            *(f"results/{stem}.{suffix}" for stem in tables for suffix in ("md", "csv")),
        ]

    def gather_inputs(self, name: str) -> list[str]:
        """The shards, and a file whose date says when the recipe last changed.

        Without that file, a stale result would pass as current once `.snakemake/` is gone.
        """
        for path in self.work[name].files - {DOWNLOADED_CORPUS}:
            if not Path(path).is_file():
                raise SettingsError(f"{place_of(name)}: corpus: there is no file {Path(path).absolute()}")
        stamp, recipe = STORE / name / "recipe.json", self.work[name].recipe().encode()
        if not stamp.exists() or stamp.read_bytes() != recipe:
            with replacing(stamp) as partial:
                partial.write_bytes(recipe)
        return [*self.work[name].shards(), str(stamp)]
