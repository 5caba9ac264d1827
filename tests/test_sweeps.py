"""Sweeps in one process, and the files that the workflow makes of them."""

import json
import logging
from pathlib import Path

import numpy as np
import pytest
import xarray as xr
from bad_settings import GOOD, MONTE_CARLO, OPTIMIZE
from compliance_checker.runner import CheckSuite, ComplianceChecker
from hypothesis import given
from hypothesis import strategies as st
from in_store import through_the_store
from matplotlib.figure import Figure

import weightdecay as wd
from weightdecay.jobs.drawing import save
from weightdecay.plotting import quick_look
from weightdecay.settings.numbers import Range
from weightdecay.sweeps.gather import netcdf
from weightdecay.sweeps.kinds import solver_of
from weightdecay.sweeps.run import solver

SCENARIO = wd.Scenario(K=2, eta=0.5)
STEPS = {"alpha": [0, 1], "values": [0.1, 0]}
EXPERIMENTS = {
    "one point": GOOD,
    "one axis": GOOD | {"sweep": {"gamma": {"stop": 0.1, "num": 15}}},
    "mixed sizes": GOOD | {"sweep": {"K": [3, 1], "M": [2, 3], "start_seed": [0, 1]}},
    "texts": GOOD | {"sweep": {"activation": ["relu", "erf"], "T": ["graded", [[1, 0], [0, 3]]], "gamma": [0, STEPS]}},
    "own times": GOOD | {"points": [{"alpha": [1, 3], "K": 3}, {"alpha": [2, 3], "sigma2": 0.1}]},
    "swept times": GOOD | {"sweep": {"alpha": [2, 1], "gamma": [-9, 0]}},
    "all diverged": GOOD | {"alpha": [50], "sweep": {"eta": [1, 2], "gamma": [-9, -8]}},
    "replicas": MONTE_CARLO | {"N": 20, "method": "weights", "sweep": {"replicas": [3, 9], "train_size": [None, 10]}},
    "statistics": MONTE_CARLO | {"keep": ["eps_g_mean", "Q_sem"], "replicas": 4, "sweep": {"N": [10, 100, 1000]}},
    "controls": OPTIMIZE | {"max_iterations": 2, "sweep": {"intervals": [1, 3], "controls": [["eta"], ["gamma"]]}},
    "one schedule": OPTIMIZE | {"max_iterations": 2, "keep": ["gamma_opt"]},
    "only a matrix": GOOD | {"keep": ["R"], "sweep": {"eta": [1, 2]}},
    "fixed points": {
        "kind": "fixed_point",
        "eta": 0.2,
        "gamma": 0.009,
        "sweep": {"K": [2, 3], "phase": ["symmetric", "specialized"]},
    },
    "one number": {"kind": "critical_decay", "K": 2, "eta": 0.2},
    "formulas": {"kind": "small_eta", "sweep": {"K": [2, 10, 100]}},
    "perceptron": {"kind": "perceptron", "alpha": [0.5, 1, 2], "sigma2": 0.1, "sweep": {"decay": [0, 0.1]}},
    "non-linear": {"kind": "nonlinear", "p": 30, "N": 3, "replicas": 2, "sweep": {"relative_decay": [True, False]}},
}


def run(experiment, **options):
    return wd.run(experiment, progress=False, **options)


@pytest.fixture
def empty_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


@pytest.mark.usefixtures("empty_folder")
@pytest.mark.parametrize("name", EXPERIMENTS)
def test_the_file_equals_the_python_result_follows_cf_and_can_be_plotted(name, monkeypatch):
    monkeypatch.setattr(netcdf, "SLAB_BYTES", 2000)
    stored, _ = through_the_store({"scan": EXPERIMENTS[name]}, cluster={"minutes": 2e-3 / 60})  # in many jobs
    xr.testing.assert_identical(stored, run(EXPERIMENTS[name], threads=1))
    xr.testing.assert_identical(stored, run(json.loads(stored.attrs["settings"])))
    assert {
        "Conventions",
        "title",
        "history",
        "weightdecay_version",
        "format_version",
        "numba_version",
    } <= stored.attrs.keys()
    assert len(stored.status.flag_values) == len(stored.status.flag_meanings.split())
    for variable in stored.variables.values():
        assert variable.attrs["long_name"]
        assert len(set(variable.dims)) == variable.ndim
    for dim, index in stored.indexes.items():
        assert "_FillValue" not in stored[dim].encoding
        assert index.is_monotonic_increasing or stored[dim].dtype.kind in "OUT"
    save(quick_look.draw, {"data": "scan.nc"}, ["scan.png"])
    assert Path("scan.png").read_bytes().startswith(b"\x89PNG")


@pytest.mark.usefixtures("empty_folder")
@pytest.mark.filterwarnings("ignore:The ioos_sos checker is deprecated")
@pytest.mark.parametrize("name", [*EXPERIMENTS, "labelled points"])
def test_the_file_passes_the_cf_checker(name):
    labelled = GOOD | {"points": [{"activation": "linear"}, {"T": "graded", "gamma": STEPS}]}
    through_the_store({"scan": EXPERIMENTS.get(name, labelled)})
    CheckSuite.load_all_available_checkers()
    # The checker tries to subtract the labels of a text axis from each other.
    has_text_axis = any(axis.dtype.kind == "U" for axis in xr.load_dataset("scan.nc").coords.values())
    skipped = ["check_coordinate_variables_strict_monotonicity"] if has_text_axis else []
    passed, crashed = ComplianceChecker.run_checker(
        "scan.nc", ["cf:1.11"], 0, "normal", skip_checks=skipped, output_filename="report"
    )
    assert (passed, crashed) == (True, False), Path("report").read_text()


@pytest.mark.usefixtures("empty_folder")
def test_xarray_plots_against_a_text_axis():
    scan = GOOD | {"sweep": {"activation": ["linear", "erf"]}}
    for result in (run(scan), through_the_store({"scan": scan})[0]):
        (line,) = result.eps_g.isel(alpha=-1).plot(ax=Figure().subplots())
        assert line.get_xdata().tolist() == ["linear", "erf"]


@pytest.mark.usefixtures("empty_folder")
def test_text_selects_in_a_file():
    stored, _ = through_the_store({"scan": EXPERIMENTS["fixed points"]})
    assert stored.sel(phase="symmetric").phase == "symmetric"
    run(EXPERIMENTS["fixed points"]).to_netcdf("saved.nc")
    xr.testing.assert_identical(xr.load_dataset("saved.nc"), stored)


def test_each_cell_is_its_own_run_padded_with_nan():
    cube = run(EXPERIMENTS["mixed sizes"])
    assert cube.Q.dims == ("K", "M", "start_seed", "alpha", "student", "student2")
    for K, M, seed in ((1, 3, 0), (3, 2, 1)):
        alone, cell = (
            wd.integrate(SCENARIO.replace(K=K, M=M, start_seed=seed), [1, 2]),
            cube.sel(K=K, M=M, start_seed=seed, drop=True),
        )
        xr.testing.assert_equal(cell, alone.reindex_like(cell))
    points = run(EXPERIMENTS["own times"])
    assert points.K.values.tolist() == [3, 2]
    assert points.eps_g.notnull().values.tolist() == [[True, False, True], [False, True, True]]
    assert points.eps_g[1, 1] == wd.integrate(SCENARIO.replace(sigma2=0.1), [2, 3]).eps_g[0]


@pytest.mark.parametrize(
    "axis",
    [
        [0.1 + 0.2, 0],
        ["3e-1", 0],
        np.linspace(0, 1, 11),
        {"stop": 0.9, "num": 4},
        {"start": 0.7, "stop": -0.1, "num": 9},
        {"start": 3e-3, "stop": 30, "num": 5, "log": True},
    ],
    ids=str,
)
def test_sel_finds_the_value_that_was_meant(axis):
    assert (
        run(GOOD | {"sweep": {"gamma": axis}}).sel(gamma=0.3).eps_g[-1]
        == wd.integrate(SCENARIO.replace(gamma=0.3), [1, 2]).eps_g[-1]
    )


@pytest.mark.parametrize(
    ("listed", "ranged"),
    [
        (np.linspace(0, 1, 11), {"stop": 1, "num": 11}),
        (np.linspace(0, 1, 8), {"stop": 1, "num": 8}),
        (np.arange(0, 0.95, 0.1), {"stop": 0.9, "num": 10}),
        (np.geomspace(1e-3, 10, 14), {"start": 1e-3, "stop": 10, "num": 14, "log": True}),
        (np.logspace(-3, 1, 14), {"start": 1e-3, "stop": 10, "num": 14, "log": True}),
    ],
)
def test_numpy_s_times_and_axes_are_those_of_a_range(listed, ranged):
    assert (wd.integrate(SCENARIO, listed).eps_g - wd.integrate(SCENARIO, ranged).eps_g).size == len(listed)
    axes = [run({"kind": "small_eta", "K": 2, "sweep": {"gamma": axis}}).gamma for axis in (listed, ranged)]
    xr.testing.assert_equal(*axes)


def test_times_and_zeros_are_the_ones_that_were_meant():
    assert wd.integrate(SCENARIO, np.linspace(0, 1, 11)).sel(alpha=0.3).eps_g > 0
    assert wd.integrate(SCENARIO, [1 / 3, 2 / 3, 1]).alpha.values.tolist() == [1 / 3, 2 / 3, 1]
    for axis in (np.linspace(-0.1, 0.2, 4), [*np.linspace(-0.1, 0.2, 4), 5], xr.DataArray(np.linspace(-0.1, 0.2, 4))):
        assert run(GOOD | {"sweep": {"gamma": axis}}).gamma.values.tolist()[:4] == [-0.1, 0, 0.1, 0.2]
    assert run(GOOD | {"sweep": {"gamma": [-1, 1e-19, 1]}}).gamma[1] == 1e-19


@given(st.integers(1, 30), st.integers(2, 5), st.sampled_from([1e-8, 3e-4, 0.05]), st.sampled_from([0.4, 4, 1e5]))
def test_a_finer_log_range_holds_the_coarser_one(steps, factor, start, stop):
    coarse, fine = (Range(start=start, stop=stop, num=n + 1, log=True).values() for n in (steps, factor * steps))
    assert fine[::factor] == coarse
    assert (coarse[0], coarse[-1]) == (start, stop)


@pytest.mark.parametrize("keep", [None, ["gamma_opt"]])
@pytest.mark.parametrize("flaw", [{"max_iterations": 1}, {"bounds": {"gamma": [-9, -8]}}], ids=["hurried", "diverged"])
def test_failure_travels_through_references(flaw, keep):
    uses = {"best": OPTIMIZE | flaw | {"keep": keep}, "replay": GOOD | {"gamma": {"from": "best"}}}
    assert run(uses["best"]).status != 0
    for experiment in (uses["replay"], GOOD | {"start": {"from": "replay"}}):
        result = run(experiment, uses=uses)
        assert result.status == wd.Status.INPUT_FAILED
        assert result.eps_g.isnull().all()


def test_keep_gives_statistics_in_place_of_replicas():
    kept, whole = run(EXPERIMENTS["statistics"]).sel(N=100), wd.simulate(SCENARIO, [1, 2], N=100, replicas=4)
    assert set(kept.data_vars) == {"eps_g_mean", "Q_sem", "status"}
    assert "replica" not in kept.dims
    np.testing.assert_allclose(kept.eps_g_mean, whole.eps_g.mean("replica"))
    np.testing.assert_allclose(kept.Q_sem, whole.Q.std("replica", ddof=1) / 2)


def test_failed_points_are_counted_and_the_rest_kept(caplog):
    with caplog.at_level(logging.WARNING):
        cube = run(GOOD | {"alpha": [50], "sweep": {"gamma": [-9, -8, 0]}})
    assert cube.status.values.tolist() == [1, 1, 0]
    assert np.isfinite(cube.eps_g[-1])
    assert "of 3 points, 2 diverged" in caplog.text


def test_a_schedule_comes_from_the_matching_point_of_another_experiment():
    best = OPTIMIZE | {"intervals": 2, "sweep": {"sigma2": [0, 0.5, 1]}}
    replays = run(GOOD | {"alpha": [10], "gamma": {"from": "best"}, "sweep": {"sigma2": [0.5, 1]}}, uses={"best": best})
    np.testing.assert_allclose(replays.eps_g[:, 0], run(best).eps_g[1:, -1], rtol=1e-12)
    picked = run(GOOD | {"alpha": [10], "gamma": {"from": "best", "at": {"sigma2": "5e-1"}}}, uses={"best": best})
    assert picked.eps_g == wd.integrate(SCENARIO.replace(gamma=run(best).gamma_opt[1]), [10]).eps_g
    assert json.loads(picked.attrs["uses"])["best"]["alpha_end"] == 10


def test_a_start_continues_another_experiment_unless_that_diverged():
    first = GOOD | {"eta_v": 0.3, "alpha": [20], "sweep": {"gamma": [-9, 0.01]}}
    second = run(first | {"start": {"from": "first"}}, uses={"first": first})
    assert second.status.values.tolist() == [wd.Status.INPUT_FAILED, 0]
    assert second.eps_g[1, 0].item() == pytest.approx(run(first | {"alpha": [40]}).eps_g[1, 0].item(), rel=1e-6)


@pytest.mark.usefixtures("empty_folder")
def test_a_start_from_another_experiment_can_take_fresh_output_weights():
    first, onward = GOOD | {"eta_v": 0.3, "alpha": [20]}, GOOD | {"alpha": [0], "start": {"from": "first"}}
    trained = run(first).v.values[-1].tolist()
    for v0, expected in ((None, trained), (1, [1, 1]), (0.1, [0.1, 0.1])):
        assert run(onward | {"v0": v0}, uses={"first": first}, store="store").v[0].values.tolist() == expected


def test_every_rate_can_come_from_a_schedule():
    best = OPTIMIZE | {"intervals": 2, "eta_v": 0.1, "controls": ["eta_v", "gamma_v"], "search": "local"}
    replay = GOOD | {"alpha": [10], "eta_v": {"from": "best"}, "gamma_v": {"from": "best"}}
    found = run(best)
    assert run(replay, uses={"best": found}).eps_g.item() == pytest.approx(found.eps_g[-1].item(), rel=1e-6)


@pytest.mark.parametrize(
    "source",
    [GOOD | {"alpha": [3000], "eta": 1}, {"kind": "fixed_point", "K": 2, "eta": 0.5, "gamma": 0.01}],
    ids=["learnt", "collapsed"],
)
def test_a_singular_result_makes_a_valid_start(source):
    assert run(MONTE_CARLO | {"replicas": 2, "start": {"from": "source"}}, uses={"source": source}).status == 0


def test_the_progress_bar_counts_points(capsys):
    wd.run(EXPERIMENTS["one axis"])
    assert "/15 points" in capsys.readouterr().err


def test_a_finished_dataset_is_used_as_it_is(monkeypatch):
    sweep = OPTIMIZE | {"sweep": {"intervals": [1, 3], "sigma2": [0, 0.5]}}
    replay = GOOD | {"gamma": {"from": "best", "at": {"intervals": np.int64(1)}}, "sweep": {"sigma2": [0, 0.5]}}
    onward = GOOD | {"start": {"from": "first", "at": {"point": np.int64(0)}}}
    first = GOOD | {"points": [{"alpha": [3]}, {"alpha": [5], "K": 3}]}
    best, single, ran = run(sweep), wd.optimize(SCENARIO, 10, intervals=1), run(first)
    expected, continued = run(replay, uses={"best": sweep}), run(onward, uses={"first": first})

    monkeypatch.setattr(solver, "solver_of", {"ode": solver_of("ode")}.__getitem__)
    xr.testing.assert_identical(run(replay, uses={"best": best}), expected)
    xr.testing.assert_identical(run(onward, uses={"first": ran}), continued)
    plain = GOOD | {"gamma": {"from": "best"}}
    for source in (single, best.sel(intervals=1), best.sel(intervals=1, sigma2=0)):
        np.testing.assert_array_equal(run(plain, uses={"best": source}).eps_g, expected.eps_g[0])
    for source, message in (
        (best.sel(intervals=1, sigma2=[0.5]), "no longer has the point sigma2 = 0"),
        (single.drop_vars("gamma_opt"), "the Dataset lacks gamma_opt"),
        (xr.Dataset(), "not one of our results"),
    ):
        with pytest.raises(wd.SettingsError, match=message):
            run(plain, uses={"best": source})


def test_a_series_is_an_axis_and_has_the_settings_title():
    gamma = run(GOOD | {"sweep": {"gamma": xr.DataArray([0.1, 0]).to_series()}}).gamma
    assert (gamma.values.tolist(), gamma.long_name) == ([0, 0.1], "weight decay γ")
