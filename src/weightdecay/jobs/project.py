"""The files that a config asks for."""

from pathlib import Path

from ..analysis import products
from ..spec.settings import SettingsError, located
from ..sweeps.catalog import Catalog, place_of
from ..sweeps.config import Config
from ..sweeps.experiment import DEFAULT_TARGET

STUDIES = "studies"
_NO_STUDY = (DEFAULT_TARGET, "nettalk", "none")


def data_file(experiment: str) -> str:
    return f"results/data/{experiment}.nc"


def picture(name: str) -> str:
    return f"results/figures/{name}.png"


def claims_stem(target: str) -> str:
    return "claims" if target == DEFAULT_TARGET else f"claims_{target}"


class Project:
    def __init__(self, config: Config) -> None:
        self.config, self.catalog = config, Catalog(config.entries())
        self.figures, self.claims = products.figures(self.catalog), products.claims(self.catalog)
        for name in self.figures.keys() & self.catalog.keys():
            raise SettingsError(f"{place_of(name)}: one of the built-in figures has this name")
        named = [DEFAULT_TARGET, STUDIES, "nettalk", *(experiment.target for experiment in self.catalog.values())]
        self.targets, self.missing_files = list(dict.fromkeys(named)), self._missing_files()

    def target_of(self, product: products.Product) -> str:
        """The default one, unless an experiment that it needs has another."""
        targets = (self.catalog[name].target for name in product.experiments)
        return next((target for target in targets if target != DEFAULT_TARGET), DEFAULT_TARGET)

    def claims_of(self, stem: str) -> list[products.Product]:
        return [group for group in self.claims.values() if claims_stem(self.target_of(group)) == stem]

    def tables(self) -> list[str]:
        return [stem for stem in map(claims_stem, self.targets) if self.claims_of(stem)]

    def quick_looks(self) -> list[str]:
        """The experiments that no built-in figure or claim shows, and those with a quick look to keep current."""
        shown = {name for product in [*self.figures.values(), *self.claims.values()] for name in product.experiments}
        return [name for name in self.catalog if name not in shown or Path(picture(name)).exists()]

    def _missing_files(self) -> dict[str, str]:
        """For each study of its own that lacks a file, that file."""
        missing: dict[str, str] = {}
        for name, experiment in self.catalog.items():
            if experiment.target not in (*_NO_STUDY, STUDIES):
                with located(place_of(name)), experiment.at_point(0):
                    files = experiment.point(0)[0].files()
                missing.update((experiment.target, path) for path in files if not Path(path).exists())
        return missing

    def files_of(self, target: str) -> list[str]:
        """`studies` takes in every other study, but for those that need a file from the user first."""
        studies = (other for other in self.targets if other not in (*_NO_STUDY, *self.missing_files))
        targets = list(studies) if target == STUDIES else [target]
        experiments = [name for name in self.catalog if self.catalog[name].target in targets]
        figures = [name for name, figure in self.figures.items() if self.target_of(figure) in targets]
        tables = [stem for stem in map(claims_stem, targets) if self.claims_of(stem)]
        return [
            *map(data_file, experiments),
            *(picture(name) for name in self.quick_looks() if name in experiments),
            *(f"results/figures/{name}.{suffix}" for name in figures for suffix in ("png", "pdf")),
            *(f"results/{stem}.{suffix}" for stem in tables for suffix in ("md", "csv")),
        ]
