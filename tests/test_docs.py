"""The docs say what the code does."""

import inspect
import json
import pydoc
import re
from pathlib import Path

import api_page
import matplotlib
import numpy as np
import pytest
import settings_page
import xarray as xr

import weightdecay as wd
from weightdecay.sweeps.config import read_config
from weightdecay.sweeps.expand.catalog import Catalog
from weightdecay.sweeps.kinds import KINDS

ROOT = Path(__file__).parents[1]
PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]


def blocks(page, language):
    return re.findall(rf"```{language}\n(.*?)```", page.read_text("utf-8"), re.DOTALL)


@pytest.mark.parametrize("page", [page for page in PAGES if blocks(page, "python")], ids=lambda page: page.name)
def test_python_examples_run(page, tmp_path, monkeypatch):
    """A page's blocks follow on from each other."""
    matplotlib.use("agg")
    monkeypatch.chdir(tmp_path)
    names = {}
    for example in blocks(page, "python"):
        exec(example, names)
        results = [value for value in names.values() if isinstance(value, xr.Dataset)]
        assert results
        assert all((result.status == 0).all() for result in results)
        for picture in re.findall(r'savefig\("(.*?)"', example):
            assert Path(picture).stat().st_size > 5000


@pytest.mark.parametrize(
    "example",
    [pytest.param(block, id=f"{page.name}-{n}") for page in PAGES for n, block in enumerate(blocks(page, "yaml"))],
)
def test_config_examples_run(example, tmp_path):
    (tmp_path / "mine.yaml").write_text(example, "utf-8")
    catalog = Catalog(read_config([tmp_path / "mine.yaml"], {}).entries())
    for name in catalog:
        entries = catalog.with_sources(name)
        assert (wd.run(entries.pop(name), entries, progress=False).status == 0).all()


def test_the_settings_page_is_in_step():
    page = settings_page.PAGE.read_text("utf-8")
    assert page == settings_page.refreshed(), "run python tests/settings_page.py"
    assert set(re.findall(r"<!-- (\w+) -->", page)) == set(settings_page.TABLES)
    assert all(f"`{kind}`" in page for kind in KINDS)


def test_the_api_page_is_in_step():
    assert api_page.PAGE.read_text("utf-8") == api_page.refreshed(), "run python tests/settings_page.py"


def test_help_shows_every_setting_and_the_functions_own_defaults_are_those_of_the_config():
    wd.Scenario(K=2, eta=1)  # pydantic builds the class on first use
    assert [*inspect.signature(wd.Scenario).parameters] == [*wd.Scenario.model_fields]
    assert "variance σ² of the noise" in pydoc.render_doc(wd.Scenario)
    for function, kind in {wd.integrate: "ode", wd.simulate: "monte_carlo", wd.optimize: "optimize"}.items():
        parameters, fields = inspect.signature(function).parameters, KINDS[kind].spec.model_fields
        for name in fields.keys() - wd.Scenario.model_fields:
            assert f"\n{name}\n    " in function.__doc__
            assert parameters[name].default in (fields[name].default, None, inspect.Parameter.empty)


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links_lead_somewhere(page):
    for path, anchor in re.findall(r"\]\(([^)#]*)#?([^)]*)\)", page.read_text("utf-8")):
        target = page.parent / path if path else page
        assert target.exists()
        if anchor:
            headings = re.findall(r"^#+ (.*)", target.read_text("utf-8"), re.MULTILINE)
            assert anchor in [heading.lower().replace(" ", "-") for heading in headings]


def test_the_batch_scaling_of_the_methods_page():
    scenario = wd.Scenario(K=2, eta=0.5, gamma=0.01, eta_v=0.1, gamma_v=0.002, sigma2=0.1)
    batched = scenario.replace(batch=4, eta=2, gamma=0.04, eta_v=0.4, gamma_v=0.008)
    np.testing.assert_allclose(wd.integrate(batched, [5, 50]).eps_g, wd.integrate(scenario, [20, 200]).eps_g, rtol=1e-6)


def test_a_file_of_format_1_opens_and_its_settings_still_give_it():
    stored = xr.load_dataset(ROOT / "tests/data/format1.nc")
    assert stored.attrs["format_version"] == 1
    xr.testing.assert_allclose(wd.run(json.loads(stored.attrs["settings"]), progress=False), stored, rtol=1e-6)
