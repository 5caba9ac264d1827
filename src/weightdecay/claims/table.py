"""The table of claims, as Markdown and as CSV."""

import csv
from collections import Counter
from collections.abc import Iterable, Mapping
from importlib import import_module
from pathlib import Path

import xarray as xr

from ..atomic import replacing
from .evidence import Evidence, NotChecked
from .verdict import CLAIMS, DIFFERS, HOLDS, IN_PART, UNCHECKED, Claim, verdict

COLUMNS = ("paper", "where", "printed", "computed", "tolerance", "verdict", "methods", "files")

_METHODS = {
    "ode": "ODE",
    "monte_carlo": "Monte Carlo",
    "optimize": "optimal control",
    "fixed_point": "reduced equations",
    "critical_decay": "reduced equations",
    "small_eta": "closed form",
    "perceptron": "closed form",
    "perceptron_monte_carlo": "Monte Carlo",
    "nonlinear": "Monte Carlo",
    "nettalk": "training",
}


def _outcome(claim: Claim, data: Mapping[str, xr.Dataset]) -> dict[str, str]:
    """Return the columns of a claim's row that depend on the data, or raise `NotChecked`."""
    if missing := [name for name in claim.experiments if name not in data]:
        raise NotChecked(f"the config has no experiment {missing[0]} in this target")
    findings = list(claim.findings(*(Evidence(name, data[name]) for name in claim.experiments)))
    marks = {True: "✓ ", False: "✗ "} if verdict(findings) == IN_PART else {}
    return {
        "computed": "; ".join(marks.get(bool(finding.agrees), "") + finding.computed for finding in findings),
        "verdict": verdict(findings),
        "methods": "; ".join(dict.fromkeys(_METHODS[finding.source.kind] for finding in findings)),
        "files": "; ".join(dict.fromkeys(f"data/{finding.source.name}.nc" for finding in findings)),
    }


def _row(paper: str, claim: Claim, data: Mapping[str, xr.Dataset]) -> dict[str, str]:
    """Return a claim's row of the table."""
    row = dict.fromkeys(COLUMNS, "")
    row |= {"paper": paper, "where": claim.where, "printed": claim.printed, "tolerance": claim.tolerance}
    try:
        return row | _outcome(claim, data)
    except NotChecked as cause:
        return row | {"computed": str(cause), "verdict": UNCHECKED}


def judge(modules: Iterable[str], data: Mapping[str, xr.Dataset]) -> list[dict[str, str]]:
    """Return a row for each claim of these modules, which are named as in `papers.fixed_decay`."""
    return [
        _row(module.PAPER, claim, data)
        for module in (import_module(f"{__package__}.{name}") for name in modules)
        for claims in CLAIMS[module.__name__].values()
        for claim in claims
    ]


def _markdown(rows: list[dict[str, str]]) -> str:
    """Return the page with a table for each paper."""
    counts = Counter(row["verdict"] for row in rows)
    lines = [
        "# The papers' claims, checked",
        "",
        f"{counts[HOLDS]} claims hold, {counts[IN_PART]} hold in part and {counts[DIFFERS]} differ.",
        *([f"{counts[UNCHECKED]} are not checked, for the reason in each row."] if counts[UNCHECKED] else []),
        "A claim holds if every finding agrees with it, and differs if none does. Statements are paraphrased,",
        "and where a paper gives no tolerance the one shown is ours.",
    ]
    for paper in dict.fromkeys(row["paper"] for row in rows):
        lines += ["", f"## {paper}", "", f"| {' | '.join(COLUMNS[1:])} |", "|" + " --- |" * len(COLUMNS[1:])]
        for row in (row for row in rows if row["paper"] == paper):
            cells = {key: text.replace("*", r"\*").replace("|", r"\|") for key, text in row.items()}
            cells["verdict"] = row["verdict"] if row["verdict"] == HOLDS else f"**{row['verdict']}**"
            cells["files"] = ", ".join(f"[{Path(file).name}]({file})" for file in row["files"].split("; ") if file)
            lines.append(f"| {' | '.join(cells[column] for column in COLUMNS[1:])} |")
    return "\n".join([*lines, ""])


def write_claims(modules: Iterable[str], data_files: Iterable[str], markdown: str, table: str) -> None:
    """Judge the claims of these modules on some netCDF files, and write the table as Markdown and as CSV."""
    rows = judge(modules, {Path(path).stem: xr.load_dataset(path, engine="netcdf4") for path in data_files})
    with replacing(markdown, sole_writer=True) as partial:
        partial.write_text(_markdown(rows), encoding="utf-8")
    with replacing(table, sole_writer=True) as partial, partial.open("w", encoding="utf-8", newline="") as file:
        writer = csv.DictWriter(file, COLUMNS)
        writer.writeheader()
        writer.writerows(rows)
