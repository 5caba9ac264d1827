"""Makes the tables of docs/settings.md from the settings themselves. Run this file to refresh them and docs/api.md."""

import json
import re
from pathlib import Path

import api_page
from pydantic_core import to_jsonable_python

from weightdecay.settings.dynamics import Dynamics
from weightdecay.settings.numbers import Range
from weightdecay.settings.output_weights import DrawnWeights
from weightdecay.settings.perceptron import Perceptron
from weightdecay.settings.scenario import Scenario
from weightdecay.settings.schedule import Schedule
from weightdecay.settings.spectrum import Spectrum
from weightdecay.sweeps.config import Cluster, Config
from weightdecay.sweeps.kinds import KINDS

PAGE = Path(__file__).parents[1] / "docs/settings.md"
TABLES = {"config": Config, "range": Range, "schedule": Schedule, "scenario": Scenario, "dynamics": Dynamics}
TABLES |= {"cluster": Cluster, "spectrum": Spectrum, "drawn_weights": DrawnWeights}
TABLES |= {name: kind.spec for name, kind in KINDS.items() if name != "critical_decay"}


def _default(field):
    """Return what a setting's row shows in the column of defaults."""
    if field.is_required():
        return "required"
    if isinstance(field.default, Cluster) or field.default in (None, [], {}):
        return ""
    text = json.dumps(to_jsonable_python(field.default)).replace('"', "")
    return "UCI's address" if text.startswith("http") else f"`{text}`"


def table(settings):
    """Return the table of a class's settings, without those that the table of a base class shows."""
    shown = {
        key for base in (Scenario, Dynamics, Perceptron) if base in settings.__mro__[1:] for key in base.model_fields
    }
    rows = [
        f"| `{key}` | {_default(field)} | {field.description} |"
        for key, field in settings.model_fields.items()
        if key not in shown
    ]
    return "\n".join(["| key | default | meaning |", "| --- | --- | --- |", *rows])


def refreshed():
    """Return the page, with the table under each marker such as `<!-- scenario -->` made anew."""
    return re.sub(
        r"<!-- (\w+) -->\n(\|.*\n)*",
        lambda found: f"<!-- {found[1]} -->\n{table(TABLES[found[1]])}\n",
        PAGE.read_text("utf-8"),
    )


if __name__ == "__main__":
    PAGE.write_text(refreshed(), "utf-8")
    api_page.PAGE.write_text(api_page.refreshed(), "utf-8")
