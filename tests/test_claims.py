"""A verdict is given only on the settings that its claim is about, and no row ever goes missing."""

import ast
import re
from pathlib import Path

import numpy as np
import pytest

import weightdecay as wd
from weightdecay.claims.evidence import Evidence, NotChecked
from weightdecay.claims.experiments import KIND_OF
from weightdecay.claims.papers import symmetric_phase
from weightdecay.claims.table import judge
from weightdecay.claims.verdict import CLAIMS, claim
from weightdecay.jobs.targets import experiments_for_claims
from weightdecay.sweeps.config import read_config
from weightdecay.sweeps.expand.catalog import Catalog

ROOT = Path(__file__).parents[1]
ENTRIES = read_config([ROOT / "config.yaml"], {}).entries()
RULES = (ROOT / "workflow/rules/claims.smk").read_text("utf-8")
PAPERS, NETTALK = map(ast.literal_eval, re.findall(r"^WD_\w+ = (\{.*?^\})", RULES, re.MULTILINE | re.DOTALL))
SCAN = {"kind": "ode", "K": 2, "eta": 0.5, "alpha": [10, 20], "sweep": {"gamma": [0, 0.01]}}


def evidence(**changes):
    return Evidence("scan", wd.run(SCAN | changes, progress=False))


def critical_decay_row(**changes):
    data = {name: wd.run(ENTRIES[name], progress=False) for name in ("trapping_decay", "fig2_formulas")}
    data["trapping_decay"] = wd.run(ENTRIES["trapping_decay"] | changes, progress=False)
    return data, lambda: judge(["papers.symmetric_phase"], data)[2]


@pytest.mark.parametrize(
    ("changes", "cause"),
    [
        ({"eta": 0.4}, "eta = 0.4, where the claim is about 0.5"),
        ({"M": 1}, "M = 1, where the claim is about 2"),
        ({"sigma2": 0.1}, "sigma2 = 0.1, where the claim is about 0"),
        ({"activation": "linear"}, "activation = linear"),
        ({"start": "near_teacher"}, "start = near_teacher"),
        ({"R0": [[0.2, 0], [0, 0.2]]}, "unequal and at most 0.01"),
        ({"R0": [[0, 0], [0, 0]]}, "unequal and at most 0.01"),
        ({"sweep": {"gamma": [0, 0.02]}}, "no run at gamma = 0.01"),
        ({"sweep": {"seed": [0, 1]}, "kind": "monte_carlo", "N": 50, "replicas": 8}, "does not vary gamma"),
        ({"alpha": [10]}, "ends at α = 10"),
        ({"keep": ["Q"]}, "does not keep eps_g"),
    ],
)
def test_other_settings_are_not_checked(changes, cause):
    with pytest.raises(NotChecked, match=cause):
        evidence(**changes).about(K=2, eta=0.5, gamma=[0, 0.01], until=20)["eps_g"]


@pytest.mark.parametrize(
    "changes",
    [
        {"M": 2, "teacher_activation": "erf"},
        {"sweep": {"sigma2": [0, 0.1], "gamma": [-0.01, 0, 0.01], "eta": [0.1, 0.5]}},
        {"points": [{"K": 3, "alpha": [5, 50]}, {"K": 2}]},
    ],
)
def test_the_stated_settings_are_found_in_a_wider_experiment(changes):
    plain, wider = (source.about(K=2, eta=0.5, gamma=[0, 0.01]) for source in (evidence(), evidence(**changes)))
    np.testing.assert_array_equal(wider["R"], plain["R"])


def test_a_schedule_for_infinite_networks_is_checked():
    settings = {"K": 1, "eta": 1, "alpha_end": 2}
    data = wd.run({"kind": "optimize", "search": "local", "intervals": 10, **settings}, progress=False)
    assert Evidence("best", data).about(settings)["gamma_opt"].size == 10


def test_a_diverged_run_is_not_trapped():
    run = evidence(activation="linear", eta=5)
    with pytest.raises(NotChecked, match="diverged"):
        run.about(K=2, eta=5, activation="linear")["escape_alpha"]
    assert evidence().about(K=2, eta=0.5)["escape_alpha"] == np.inf


def test_a_number_is_judged_at_its_own_rate_and_nan_does_not_differ():
    assert critical_decay_row(eta=0.15)[1]()["verdict"] == "not checked"
    data, row = critical_decay_row()
    assert (row()["printed"], row()["verdict"]) == ("γ_max at K = 3, η = 0.2: 0.006", "differs")
    data["trapping_decay"]["gamma_max"] *= np.nan
    assert (row()["computed"], row()["verdict"]) == ("trapping_decay has NaN in gamma_max", "not checked")


def test_a_bug_in_a_claim_is_not_blamed_on_the_config(monkeypatch):
    with pytest.raises(KeyError, match="eps_gg"):
        evidence(keep=["Q"]).about(K=2, eta=0.5)["eps_gg"]
    monkeypatch.setattr(symmetric_phase, "FIG1", {"K": 3, "etaa": 0.2})
    with pytest.raises(AssertionError, match="etaa is no setting"):
        critical_decay_row()[1]()


@pytest.mark.parametrize(
    "edit", [{"trapping_decay": None}, {"fixed_points": ENTRIES["fixed_points"] | {"target": "none"}}]
)
def test_no_row_goes_with_an_experiment(edit):
    read = experiments_for_claims(PAPERS, Catalog({name: entry for name, entry in (ENTRIES | edit).items() if entry}))
    assert "fig1_ode" in read
    assert not edit.keys() & set(read)
    rows = judge(PAPERS, {})
    assert len(rows) == len((ROOT / "tests/data/verdicts.txt").read_text("utf-8").splitlines())
    assert {row["verdict"] for row in rows} == {"not checked"}


def test_a_users_own_config_gets_no_table():
    assert experiments_for_claims(PAPERS, Catalog({"fixed_points": SCAN, "scan": SCAN})) == []


def test_the_rules_list_every_module_of_claims_with_the_experiments_that_it_reads():
    groups, folder = PAPERS | NETTALK, ROOT / "src/weightdecay/claims"
    assert set(groups) == {f"{path.parent.name}.{path.stem}" for path in folder.glob("*/[a-z]*.py")}
    judge(groups, {})
    for module, names in groups.items():
        rows = [row for rows in CLAIMS[f"weightdecay.claims.{module}"].values() for row in rows]
        assert {name for row in rows for name in row.experiments} == set(names)
    assert {name: ENTRIES[name]["kind"] for names in groups.values() for name in names} == KIND_OF


def test_a_claim_must_say_what_it_reads():
    with pytest.raises(TypeError, match="needs @reads"):
        claim("I", "it holds", "1%")(lambda fig1_ode: None)
