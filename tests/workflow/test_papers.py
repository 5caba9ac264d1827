"""Bare `snakemake`, from an empty folder to the figures, the claims and the report."""

import csv
import re
from itertools import pairwise, product

import numpy as np
import pytest
import xarray as xr
from cases import made_up_corpus
from runner import CHECKOUT, Workflow

from weightdecay.claims.table import judge
from weightdecay.jobs.report import caption_of
from weightdecay.sweeps.config import read_config

# One worker builds the results for all of these.
pytestmark = [pytest.mark.xdist_group("papers"), pytest.mark.slow]

FIGURES = [*(f"fig{n}" for n in range(1, 7)), "monte_carlo", "krogh_hertz_fig1", "krogh_hertz_nonlinear"]


@pytest.fixture(scope="module")
def papers(tmp_path_factory):
    workflow = Workflow(tmp_path_factory.mktemp("papers"))
    workflow.run()
    return workflow


def claims_in(workflow):
    with open(workflow.results / "claims.csv", encoding="utf-8") as file:
        return list(csv.DictReader(file))


def verdict_on(rows, where):
    (verdict,) = {row["verdict"] for row in rows if row["where"] == where}
    return verdict


def test_makes_every_figure_and_no_more(papers):
    made = {path.name for path in (papers.results / "figures").iterdir()}
    assert made == {f"{name}.{suffix}" for name in FIGURES for suffix in ("png", "pdf")}
    assert not (papers.folder / "resources").exists()
    assert papers.data("fig5_control").eps_g[-1] <= 9.6e-6
    assert abs(papers.data("fig5_control").gamma_opt).max() < 0.05  # it does not chatter
    assert papers.data("fig6_control").eps_g[-1] <= 2.31e-4


def test_the_simulations_shown_agree_with_the_theory(papers):
    simulated, theory = papers.data("asymmetric_monte_carlo"), papers.data("asymmetric_ode").eps_g
    deviations = (abs(simulated.eps_g_mean - theory) / simulated.eps_g_sem).isel(alpha=slice(1, None))
    assert (deviations.median("alpha") < 2).all()


def test_every_verdict(papers):
    rows = claims_in(papers)
    pinned = (CHECKOUT / "tests/data/verdicts.txt").read_text("utf-8").splitlines()
    assert [f"{row['verdict']} | {row['where']} | {row['printed']}" for row in rows] == pinned
    for row in rows:
        assert all(row.values())
        assert all((papers.results / file).exists() for file in row["files"].split("; "))
        assert row["verdict"] != "differs" or len(row["methods"].split("; ")) >= 2
    assert (papers.results / "claims.md").read_text("utf-8").count("**differs**") == sum(
        row["verdict"] == "differs" for row in rows
    )


def test_changed_data_flips_a_verdict(papers):
    data = {path.stem: xr.load_dataset(path) for path in (papers.results / "data").iterdir()}
    modules = [f"papers.{name}" for name in ("symmetric_phase", "fixed_sets")]
    data["fig3_ode"].escape_alpha.loc[0.007] = float("nan")
    assert verdict_on(judge(modules, data), "Fig. 1(b)") == "holds in part"
    data["trapping_monte_carlo"].escape_alpha[:] = float("nan")
    data["fixed_points"].escape_rate[:] = -1
    data["nonlinear_rank"]["rank"][:] -= 1
    rows = judge(modules, data)
    assert (verdict_on(rows, "Fig. 1(b)"), verdict_on(rows, "Eq. (20)")) == ("holds", "differs")
    data["fig3_ode"].status.loc[0.007] = 1
    assert verdict_on(judge(modules, data), "Fig. 1(b)") == "not checked"


def test_the_readme_shows_the_rule_graph(papers):
    """It is the same once everything has been made."""

    def edges(graph):
        names = dict(re.findall(r"(\w+)\[(\w+)\]", graph))
        return {(names.get(a, a), names.get(b, b)) for a, b in re.findall(r"(\w+) --> (\w+)", graph)}

    papers.run("--rulegraph", "mermaid-js")
    shown = set()
    for line in re.findall(r"^ +(.* --> .*)$", (CHECKOUT / "README.md").read_text("utf-8"), re.MULTILINE):
        for sources, targets in pairwise(part.split(" & ") for part in line.split(" --> ")):
            shown |= set(product(sources, targets))
    assert {edge for edge in edges(papers.log) if edge[1] != "all"} == shown


def test_the_report_holds_every_figure_and_claim(papers):
    papers.run("--report", papers.folder / "report.html")
    assert "ERROR" not in papers.log
    page = (papers.folder / "report.html").read_text("utf-8")
    assert page.count("<figcaption>") == len(FIGURES)
    assert page.count("<tr class=") == len(claims_in(papers))
    assert "results/data/fig1_ode.nc" in page


def test_changing_one_figures_setting_redoes_that_figure_alone(papers):
    assert papers.run() == {}
    config = (CHECKOUT / "config.yaml").read_text("utf-8").replace("- workflow/", f"- {CHECKOUT}/workflow/")
    papers.config.write_text(config.replace("alpha: {stop: 3500, num: 351}", "alpha: {stop: 3600, num: 361}"), "utf-8")
    assert papers.run() == {"generate_sweep": 1, "run_ode": 1, "gather": 1, "saad_rattray_fig4": 1, "claims": 1}


def test_captions_follow_an_edited_config_and_claims_do_not(papers):
    before = claims_in(papers)
    assert "η = 0.2. At γ = 0.005" in caption_of(papers.results / "figures/fig1.png")
    papers.run("--config", "experiments={fig1_ode: {eta: 0.15}, trapping_decay: {eta: 0.15}}")
    assert "η = 0.15. At γ = 0.005" in caption_of(papers.results / "figures/fig1.png")
    changed = [new for old, new in zip(before, claims_in(papers), strict=True) if new != old]
    assert [row["verdict"] for row in changed] == ["not checked"] * 4
    assert all("eta = 0.15, where the claim is about 0.2" in row["computed"] for row in changed)
    log = papers.fail("results/figures/fig1.png", "--config", "experiments={fig1_ode: {keep: [eps_g]}}")
    assert "fig1 cannot be drawn from fig1_ode" in log


def fewer(key, values):
    if isinstance(values, dict):
        return [0, 1] if key == "start_seed" else values | {"num": min(values["num"], 5)}
    if key in ("start_seed", "seed", "alpha_end"):
        return values[:2]
    return {"N": [30, 100], "words": [30, 60]}.get(key, values)


def shorter(times):
    if isinstance(times, dict):
        return times | {"stop": min(times["stop"], 2000)}
    return [time * min(1, 2000 / max(*times, 1)) for time in times]


def smaller(entry):
    """A study's experiment with the same dimensions, at a small part of the cost."""
    entry = entry | {"sweep": {key: fewer(key, values) for key, values in entry.get("sweep", {}).items()}}
    if entry["kind"] in ("ode", "monte_carlo") and "alpha" in entry and "switch_at" not in entry:
        entry["alpha"] = shorter(entry["alpha"])
    if entry.get("replicas", 0) > 3:
        entry["replicas"] = 3
    if "N" in entry and "spectrum" not in {*entry, *entry["sweep"]}:
        entry["N"] = min(entry["N"], 30)
    changes = {"optimize": {"search": "local", "starts": 2, "replicas": 3}, "nettalk": {"epochs": 3, "test_words": 20}}
    return entry | changes.get(entry["kind"], {})


def test_the_other_targets_draw_from_smaller_runs(papers):
    (papers.folder / "words").write_text(made_up_corpus())
    (papers.folder / "resources").mkdir()
    np.save(papers.folder / "resources/fashion.npy", np.random.default_rng(0).standard_normal((50, 784)))
    entries = read_config([CHECKOUT / "config.yaml"], {}).entries()
    for entry in entries.values():
        entry.pop("corpus", None)
    papers.configure(**{name: smaller(entry) if "target" in entry else entry for name, entry in entries.items()})
    papers.run("studies", "nettalk", "--config", f"nettalk_corpus={papers.folder / 'words'}")
    built_in = {path.stem for path in CHECKOUT.glob("workflow/scripts/*/*.py")}
    assert {path.stem for path in (papers.results / "figures").glob("*.pdf")} | {*FIGURES} == built_in
    assert "Number of weights" in (papers.results / "claims_nettalk.md").read_text("utf-8")
