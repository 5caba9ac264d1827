"""The figures and tables of claims, and the experiments that each is made from.

A figure is a module with a function `draw`, and a group of claims one with a function `check`.
The function's parameters name its experiments, and a figure's docstring is its caption.
"""

import ast
from collections.abc import Container
from typing import NamedTuple

from .provenance.imports import PACKAGE, syntax


class Product(NamedTuple):
    module: str
    experiments: list[str]
    caption: str


def _find(pattern: str, function: str, experiments: Container[str]) -> dict[str, Product]:
    products = {}
    for path in sorted(PACKAGE.glob(pattern)):
        for node in syntax(path).body:
            if isinstance(node, ast.FunctionDef) and node.name == function:
                needs = [argument.arg for argument in node.args.args]
                module = ".".join(path.relative_to(PACKAGE).with_suffix("").parts)
                if all(name in experiments for name in needs):
                    products[path.stem] = Product(
                        module, needs, " ".join((ast.get_docstring(syntax(path)) or "").split())
                    )
    return products


def figures(experiments: Container[str]) -> dict[str, Product]:
    """The figures that these experiments are enough for."""
    return _find("figures/*/*.py", "draw", experiments)


def claims(experiments: Container[str]) -> dict[str, Product]:
    """The groups of claims that these experiments are enough for."""
    return _find("claims/*.py", "check", experiments)
