"""The table of claims, as Markdown and as CSV."""

import csv
from collections import Counter
from collections.abc import Iterable, Mapping
from importlib import import_module
from inspect import signature
from pathlib import Path

import xarray as xr

from ..atomic import replacing
from ..measures import EDITED_CONFIG
from .verdict import DIFFERS, HOLDS, IN_PART, Claim

UNCHECKED = "not checked"
COLUMNS = ("paper", "where", "printed", "computed", "tolerance", "verdict", "methods", "files")


def _row(paper: str, claim: Claim) -> dict[str, str]:
    mixed = claim.verdict() == IN_PART
    marks = [("✓ " if finding.agrees else "✗ ") if mixed else "" for finding in claim.findings]
    computed = "; ".join(mark + finding.computed for mark, finding in zip(marks, claim.findings, strict=True))
    methods = "; ".join(dict.fromkeys(finding.method() for finding in claim.findings))
    files = "; ".join(dict.fromkeys(finding.file() for finding in claim.findings))
    return dict(
        zip(
            COLUMNS,
            (paper, claim.where, claim.printed, computed, claim.tolerance, claim.verdict(), methods, files),
            strict=True,
        )
    )


def judge(modules: Iterable[str], data: Mapping[str, xr.Dataset]) -> list[dict[str, str]]:
    """A row for each claim of the modules, which are named from the package down."""
    rows = []
    for module in sorted((import_module(f"weightdecay.{name}") for name in modules), key=lambda module: module.ORDER):
        claims = module.check(**{name: data[name] for name in signature(module.check).parameters})
        try:
            for claim in claims:
                rows.append(_row(module.PAPER, claim))
        except EDITED_CONFIG as error:
            cause = f"The config no longer has the runs that they need ({str(error).splitlines()[0]})"
            cells = module.PAPER, str(module.__doc__), "The remaining claims of this part", cause, "", UNCHECKED, "", ""
            rows.append(dict(zip(COLUMNS, cells, strict=True)))
    return rows


def _markdown(rows: list[dict[str, str]]) -> str:
    counts = Counter(row["verdict"] for row in rows)
    lines = [
        "# The papers' claims, checked",
        "",
        f"{counts[HOLDS]} claims hold, {counts[IN_PART]} hold in part and {counts[DIFFERS]} differ.",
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


def write_claims(modules: Iterable[str], data: Mapping[str, str], markdown: str, table: str) -> None:
    rows = judge(modules, {name: xr.load_dataset(path, engine="netcdf4") for name, path in data.items()})
    with replacing(markdown) as partial:
        partial.write_text(_markdown(rows), encoding="utf-8")
    with replacing(table) as partial, partial.open("w", encoding="utf-8", newline="") as file:
        writer = csv.DictWriter(file, COLUMNS)
        writer.writeheader()
        writer.writerows(rows)
