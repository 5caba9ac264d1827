"""The figures and tables of claims, and the experiments that each is made from, found without importing them.

A figure is a module with a function `draw`. A claim is a decorated function in `claims/papers/`, or in another
folder there for another table. Their positional parameters name their experiments.
"""

import ast
import json
from collections import Counter
from collections.abc import Container
from itertools import groupby
from typing import NamedTuple

from ..provenance.imports import PACKAGE, path_of, syntax
from ..provenance.memory import remembered
from ..spec.settings import SettingsError, suggestion
from ..sweeps.catalog import Catalog
from ..sweeps.experiment import DEFAULT_TARGET
from .built_in import KIND_OF


class Product(NamedTuple):
    module: str
    experiments: list[str]


@remembered
def _all_needs() -> str:
    """The parameters of each module's `draw`, or of its claims, as JSON."""
    needs = {}
    for path in sorted([*PACKAGE.glob("figures/*/*.py"), *PACKAGE.glob("claims/*/[!_]*.py")]):
        module = path.relative_to(PACKAGE).with_suffix("").parts
        functions = [
            node
            for node in syntax(path).body
            if isinstance(node, ast.FunctionDef)
            and (node.name == "draw" if module[0] == "figures" else node.decorator_list)
        ]
        if functions:
            needs[".".join(module)] = list(
                dict.fromkeys(arg.arg for function in functions for arg in function.args.args)
            )
    return json.dumps(needs, separators=(",", ":"))


def _products(folder: str, configured: Container[str]) -> list[Product]:
    needs = json.loads(_all_needs())
    return [_product(module, needs[module], configured) for module in needs if module.startswith(f"{folder}.")]


def _product(module: str, needs: list[str], configured: Container[str]) -> Product:
    # A config that has none of our experiments is a user's own, and wants none of this.
    if any(name in configured for name in KIND_OF):
        for name in needs:
            if name not in KIND_OF and name not in configured:
                raise SettingsError(
                    f"{path_of(module)}: the parameter '{name}' names no experiment of the config or of"
                    f" analysis/built_in.py; {suggestion(name, KIND_OF)}"
                )
    return Product(module, needs)


def figures(configured: Container[str]) -> dict[str, Product]:
    """The figures that these experiments are enough for."""
    found = {figure.module.rpartition(".")[2]: figure for figure in _products("figures", configured)}
    return {name: figure for name, figure in found.items() if all(need in configured for need in figure.experiments)}


def _table(groups: list[Product], catalog: Catalog) -> list[Product]:
    """All the groups of a table, if the config has half of what any one needs. So no row can go missing."""
    targets = {name: catalog[name].target for group in groups for name in group.experiments if name in catalog}
    # An experiment that has been moved to another target does not take the table with it.
    wanted = [DEFAULT_TARGET, *(target for target, _ in Counter(targets.values()).most_common(1))]
    usable = [[name for name in group.experiments if targets.get(name) in wanted] for group in groups]
    if not any(2 * len(names) >= len(group.experiments) for group, names in zip(groups, usable, strict=True)):
        return []
    return [Product(group.module, names) for group, names in zip(groups, usable, strict=True)]


def claims(catalog: Catalog) -> dict[str, Product]:
    """The groups of claims to judge, each with those of its experiments that the config has."""
    tables = groupby(_products("claims", catalog), lambda group: group.module.rpartition(".")[0])
    return {group.module: group for _, groups in tables for group in _table(list(groups), catalog)}
