"""The figures and tables of claims, and the experiments that each is made from, found without importing them.

A figure is a module with a function `draw`. A claim is a decorated function in `claims/papers/`, or in another
folder there for another table. Their positional parameters name their experiments.
"""

import ast
from collections import Counter
from collections.abc import Container
from pathlib import Path
from typing import NamedTuple

from ..provenance.imports import PACKAGE, syntax
from ..spec.settings import SettingsError, suggestion
from ..sweeps.catalog import Catalog
from ..sweeps.experiment import DEFAULT_TARGET
from .built_in import KIND_OF


class Product(NamedTuple):
    module: str
    experiments: list[str]


def _functions(path: Path) -> list[ast.FunctionDef]:
    return [node for node in syntax(path).body if isinstance(node, ast.FunctionDef)]


def _product(path: Path, functions: list[ast.FunctionDef], configured: Container[str]) -> Product:
    needs = list(dict.fromkeys(argument.arg for function in functions for argument in function.args.args))
    # A config that has none of our experiments is a user's own, and wants none of this.
    if any(name in configured for name in KIND_OF):
        for name in needs:
            if name not in KIND_OF and name not in configured:
                raise SettingsError(
                    f"{path}: the parameter '{name}' names no experiment of the config or of analysis/built_in.py;"
                    f" {suggestion(name, KIND_OF)}"
                )
    module = ".".join(path.relative_to(PACKAGE).with_suffix("").parts)
    return Product(module, needs)


def figures(configured: Container[str]) -> dict[str, Product]:
    """The figures that these experiments are enough for."""
    found = {
        path.stem: _product(path, [function], configured)
        for path in sorted(PACKAGE.glob("figures/*/*.py"))
        for function in _functions(path)
        if function.name == "draw"
    }
    return {name: figure for name, figure in found.items() if all(need in configured for need in figure.experiments)}


def _table(folder: Path, catalog: Catalog) -> list[Product]:
    """All the groups of a table, if the config has half of what any one needs. So no row can go missing."""
    groups = [
        _product(path, [function for function in _functions(path) if function.decorator_list], catalog)
        for path in sorted(folder.glob("[!_]*.py"))
    ]
    targets = {name: catalog[name].target for group in groups for name in group.experiments if name in catalog}
    # An experiment that has been moved to another target does not take the table with it.
    wanted = [DEFAULT_TARGET, *(target for target, _ in Counter(targets.values()).most_common(1))]
    usable = [[name for name in group.experiments if targets.get(name) in wanted] for group in groups]
    if not any(2 * len(names) >= len(group.experiments) for group, names in zip(groups, usable, strict=True)):
        return []
    return [Product(group.module, names) for group, names in zip(groups, usable, strict=True)]


def claims(catalog: Catalog) -> dict[str, Product]:
    """The groups of claims to judge, each with those of its experiments that the config has."""
    folders = sorted(path.parent for path in PACKAGE.glob("claims/*/__init__.py"))
    return {group.module: group for folder in folders for group in _table(folder, catalog)}
