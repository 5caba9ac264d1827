"""The files that each target, such as `snakemake studies`, asks for."""

from collections import Counter
from collections.abc import Iterable, Mapping, Sequence
from pathlib import Path
from typing import NamedTuple

from ..settings.base import SettingsError, located
from ..sweeps.expand.catalog import Catalog, place_of
from ..sweeps.expand.experiment import DEFAULT_TARGET
from .paths import data_file, picture

STUDIES = "studies"
_NOT_STUDIES = (DEFAULT_TARGET, "nettalk", "none")


class Product(NamedTuple):
    """A built-in figure or table of claims."""

    experiments: list[str]
    outputs: list[str]


def experiments_for_claims(groups: Mapping[str, Sequence[str]], catalog: Catalog) -> list[str]:
    """Return the experiments that a table of claims is to read, or none if the config is not meant to have one.

    A table is made once the config has half of what any group of claims reads. Its other rows then say that they were
    not checked. An experiment that has been moved to another target is left out, and does not take the table along.
    """
    targets = {name: catalog[name].target for names in groups.values() for name in names if name in catalog}
    table_targets = [DEFAULT_TARGET, *(target for target, _ in Counter(targets.values()).most_common(1))]
    usable = [name for name, target in targets.items() if target in table_targets]
    is_wanted = any(2 * len(set(names).intersection(usable)) >= len(names) for names in groups.values())
    return usable if is_wanted else []


class Targets:
    """The experiments of a config, and the built-in figures and tables that they are enough for."""

    def __init__(self, catalog: Catalog, products: Iterable[Product]) -> None:
        self.catalog = catalog
        self.products = [
            product for product in products if product.experiments and catalog.keys() >= {*product.experiments}
        ]
        self.outputs = [path for product in self.products for path in product.outputs]
        for name in catalog:
            if picture(name) in self.outputs:
                raise SettingsError(f"{place_of(name)}: one of the built-in figures has this name")

    def _target_of(self, product: Product) -> str:
        """Return the default target, unless an experiment that the product needs has another."""
        targets = (self.catalog[name].target for name in product.experiments)
        return next((target for target in targets if target != DEFAULT_TARGET), DEFAULT_TARGET)

    def quick_looks(self) -> list[str]:
        """Return the experiments that no built-in product shows, and those with a quick look to keep up to date."""
        shown = {name for product in self.products for name in product.experiments}
        return [name for name in self.catalog if name not in shown or Path(picture(name)).exists()]

    def studies_without_files(self) -> dict[str, str]:
        """Return each study that needs a data file which is not there, with that file."""
        missing: dict[str, str] = {}
        for name, experiment in self.catalog.items():
            if experiment.target not in (*_NOT_STUDIES, STUDIES):
                with located(place_of(name)), experiment.at_point(0):
                    files = experiment.point(0)[0].files()
                missing.update((experiment.target, path) for path in files if not Path(path).exists())
        return missing

    def files_of(self, target: str) -> list[str]:
        """Return a target's files. `studies` takes in every study, except those that need a file from the user."""
        targets = {target}
        if target == STUDIES:
            named = {experiment.target for experiment in self.catalog.values()}
            targets = named - {*_NOT_STUDIES, *self.studies_without_files()}
        experiments = [name for name, experiment in self.catalog.items() if experiment.target in targets]
        return [
            *map(data_file, experiments),
            *(picture(name) for name in self.quick_looks() if name in experiments),
            *(path for product in self.products if self._target_of(product) in targets for path in product.outputs),
        ]
