"""Makes docs/api.md from the docstrings. `python tests/settings_page.py` refreshes it."""

import inspect
import re
import textwrap
from enum import Enum
from pathlib import Path

import weightdecay as wd

PAGE = Path(__file__).parents[1] / "docs/api.md"
INTRODUCTION = """# Python API

Everything is under `import weightdecay as wd`. This page is made from the docstrings, which `help` shows too.
[Outputs](outputs.md) describes the Datasets.
"""


def public(prefix="wd", holder=wd):
    """Yield the full name and the object of each public function and class, and of the methods meant for users."""
    for name in sorted(holder.__all__, key=lambda name: (name[0].islower(), name)):
        thing = getattr(holder, name)
        if inspect.ismodule(thing) and hasattr(thing, "__all__"):
            yield from public(f"{prefix}.{name}", thing)
        elif callable(thing):
            yield f"{prefix}.{name}", thing
            for method in {"Scenario": ["replace", "overlaps"], "Schedule": ["steps", "lines"]}.get(name, []):
                yield f"{prefix}.{name}.{method}", getattr(thing, method)


def _call(name, thing):
    """Return a code block that shows how to call a function or a class."""
    parameters = [one.replace(annotation=one.empty) for one in inspect.signature(thing).parameters.values()]
    text = name + str(inspect.Signature([one for one in parameters if one.name != "self"]))
    return f"```text\n{textwrap.fill(text, 110, subsequent_indent='    ', break_on_hyphens=False)}\n```"


def _entry(name, thing):
    """Return the paragraphs of one section of the page."""
    prose, _, parameters = (inspect.getdoc(thing) or "").partition("\n\nParameters\n----------\n")
    if isinstance(thing, type) and issubclass(thing, Enum):
        return [", ".join(f"`{one.name}` ({one.value})" for one in thing) + ". See [Outputs](outputs.md#variables)."]
    if isinstance(thing, type) and issubclass(thing, Exception):
        return [prose]
    if thing is wd.Scenario:
        return [prose, "Its parameters are the keywords in [Settings](settings.md#the-scenario)."]
    entries = re.findall(r"^(\S.*)\n((?: {4}.*\n?)+)", parameters, re.MULTILINE)
    rows = [f"| `{key}` | {' '.join(meaning.split())} |" for key, meaning in entries]
    paragraphs = [_call(name, thing), prose]
    if rows:
        paragraphs.append("\n".join(["| parameter | meaning |", "| --- | --- |", *rows]))
    return paragraphs


def refreshed():
    """Return the text of the whole page."""
    sections = ("\n\n".join([f"## `{name}`", *_entry(name, thing)]) + "\n" for name, thing in public())
    return "\n".join([INTRODUCTION, *sections])
