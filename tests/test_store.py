"""Each number is paid for once, and none is lost or stale."""

import json
import shutil
from pathlib import Path

import numpy as np
import pytest
import xarray as xr
from bad_settings import GOOD, MONTE_CARLO, OPTIMIZE
from cases import made_up_corpus
from hypothesis import given, settings
from hypothesis import strategies as st
from in_store import planned, planner_of, through_the_store

import weightdecay as wd
from weightdecay.jobs import sizing, tasks
from weightdecay.jobs.costs import cost_table
from weightdecay.jobs.paths import STORE, sweep_folder
from weightdecay.jobs.plan import TIME_MARGIN
from weightdecay.jobs.planner import pieces_of
from weightdecay.sweeps.run.solver import Solver
from weightdecay.sweeps.store import journal
from weightdecay.sweeps.store.shard import DamagedShardError, StoreError

SCAN = GOOD | {"sweep": {"gamma": [0, 0.1, 0.2]}}
SIMULATION = MONTE_CARLO | {"N": 20, "replicas": 16}
BEST = OPTIMIZE | {"intervals": 2}
REPLAY = GOOD | {"gamma": {"from": "best"}}
WORDS = {"kind": "nettalk", "words": 20, "test_words": 10, "epochs": 1, "hidden": 3, "corpus": "words"}


@pytest.fixture(autouse=True)
def empty_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def computed(**experiments):
    """What had to be computed. The result must be that of a run without the store."""
    *uses, (_, experiment) = experiments.items()
    stored, counts = through_the_store(experiments)
    xr.testing.assert_identical(stored, wd.run(experiment, dict(uses), progress=False))
    return counts


def pruned(**experiments):
    lines = tasks.prune_results(experiments)
    return "" if lines == ["The store holds nothing that is not in use."] else "\n".join(lines)


@pytest.mark.parametrize(
    "change",
    [
        {"M": 2},
        {"sigma2": 0, "start": "random"},
        {"alpha": {"start": 1, "stop": 2, "num": 2}},
        {"keep": ["eps_g"]},
        {"sweep": {"gamma": {"stop": 0.2, "num": 3}, "K": [2]}},
        {"target": "other"},
    ],
    ids=str,
)
def test_another_spelling_or_less_to_keep_computes_nothing(change):
    assert computed(scan=SCAN) == {"scan": 3}
    assert computed(scan=SCAN | change) == {}


def test_a_name_plays_no_part():
    assert computed(scan=SCAN, twin=SCAN | {"sweep": {"gamma": [0.2, 0.3]}}) == {"scan": 3, "twin": 1}
    assert computed(renamed=SCAN | {"sweep": {"gamma": [0, 0.3]}}) == {}


def test_what_was_not_kept_or_is_forced_is_computed():
    computed(scan=SCAN | {"keep": ["eps_g"]})
    assert computed(scan=SCAN | {"keep": ["eps_g", "Q"]}) == {"scan": 3}
    twins = {"scan": SCAN | {"keep": "Q"}, "twin": SCAN | {"keep": "Q"}}
    assert through_the_store(twins, forced=["scan", "twin"])[1] == {"scan": 3}


@settings(max_examples=8)
@given(st.lists(st.lists(st.sampled_from([0, 0.01, 0.02, 0.03]), min_size=1, unique=True), min_size=2, max_size=3))
def test_only_points_never_seen_are_computed(axes):
    shutil.rmtree("results", ignore_errors=True)
    seen = set()
    for gammas in axes:
        sweep = {"gamma": gammas, "K": [2, 3]} if len(gammas) % 2 else {"K": [3, 2], "gamma": gammas}
        assert computed(scan=GOOD | {"sweep": sweep}).get("scan", 0) == 2 * len(set(gammas) - seen)
        seen.update(gammas)


@pytest.mark.parametrize(
    "experiment",
    [
        SIMULATION,
        SIMULATION | {"keep": ["eps_g_mean", "Q_sem"]},
        SIMULATION | {"method": "weights", "train_size": 9},
        {"kind": "perceptron_monte_carlo", "N": 5, "alpha": [0.5, 2], "sigma2": 0.1},
        {"kind": "nonlinear", "K": 1, "N": 2, "p": 10, "sigma2": 0.01},
    ],
    ids=["chain", "statistics", "literal", "perceptron", "nonlinear"],
)
def test_replicas_are_added_to_and_taken_from(experiment):
    assert computed(runs=experiment | {"replicas": 16}) == {"runs": 16}
    assert computed(runs=experiment | {"replicas": 64}) == {"runs": 48}
    assert computed(runs=experiment | {"sweep": {"replicas": [1, 5, 21]}}) == {}


def test_a_block_that_was_begun_is_completed():
    assert computed(runs=SIMULATION | {"sweep": {"replicas": [3, 11]}}) == {"runs": 11}
    assert computed(runs=SIMULATION | {"replicas": 13}) == {"runs": 5}


def test_a_replica_that_is_left_out_does_not_fail_the_rest():
    risky = SIMULATION | {"activation": "linear", "eta": 1, "N": 5, "K": 1, "alpha": [3], "divergence_limit": 4}
    first = int(wd.run(risky | {"replicas": 64}).eps_g.isnull().any("alpha").argmax("replica"))
    assert first % 8
    assert through_the_store({"runs": risky | {"replicas": 64}})[0].status == wd.Status.DIVERGED
    fewer, counts = through_the_store({"runs": risky | {"replicas": first}})
    assert (fewer.status, counts) == (0, {})


def test_what_a_source_keeps_or_records_does_not_redo_its_dependents():
    assert computed(best=BEST | {"keep": ["gamma_opt"]}, replay=REPLAY) == {"best": 1, "replay": 1}
    assert computed(best=BEST | {"alpha": [0, 5]}, replay=REPLAY) == {"best": 1}
    assert computed(best=BEST | {"intervals": 1}, replay=REPLAY) == {"best": 1, "replay": 1}
    onward = GOOD | {"start": {"from": "first"}}
    through_the_store({"first": GOOD | {"alpha": [1, 5]}, "onward": onward})
    assert through_the_store({"first": GOOD | {"alpha": [2, 3, 5]}, "onward": onward})[1] == {"first": 1}
    assert computed(first=GOOD | {"alpha": [1, 6]}, onward=onward) == {"first": 1, "onward": 1}


def test_a_failed_source_fails_every_replica():
    replay = SIMULATION | {"gamma": {"from": "best"}}
    assert computed(best=BEST | {"max_iterations": 1}, replay=replay)
    assert xr.load_dataset("replay.nc").status == wd.Status.INPUT_FAILED


def test_a_file_counts_by_its_contents_and_not_by_its_path(monkeypatch):
    Path("words").write_text(made_up_corpus(100))
    assert computed(words=WORDS) == {"words": 1}
    Path("words").rename("moved")
    assert computed(words=WORDS | {"corpus": Path("moved")}) == {}
    Path("words").write_text(made_up_corpus(101))
    assert computed(words=WORDS) == {"words": 1}
    with pytest.raises(wd.SettingsError, match="words: the corpus has 91 to give"):
        planned({"words": WORDS | {"words": 92}})
    with pytest.raises(wd.SettingsError, match="words: the corpus has 19,008 to give"):
        planned({"words": {"kind": "nettalk", "words": 20_000}})

    solve = Solver.solve
    monkeypatch.setattr(Solver, "solve", lambda *given: Path("words").write_text(made_up_corpus(99)) and solve(*given))
    with pytest.raises(StoreError, match="words was changed while it was in use"):
        through_the_store({"words": WORDS | {"seed": 1}})


def test_a_job_that_is_stopped_loses_only_the_block_in_flight(monkeypatch):
    monkeypatch.setattr(journal, "SLICE_SECONDS", 0)
    experiment, solve, solved = SIMULATION | {"replicas": 40}, Solver.solve, []
    plan = planned({"runs": experiment})["runs"]

    def stopping(*given):
        solved.append(given[-1])
        if len(solved) in (3, 5):
            raise KeyboardInterrupt
        return solve(*given)

    with monkeypatch.context() as patch:
        patch.setattr(Solver, "solve", stopping)
        for _ in range(2):  # as a cluster would retry it
            with pytest.raises(KeyboardInterrupt):
                tasks.run_job(sweep_folder("runs"), "runs", f"{plan.name}-0", 1)
    assert [replicas.start for replicas in solved] == [0, 8, 16, 16, 24]
    assert computed(runs=experiment) == {"runs": 16}


@given(st.floats(0, 1, exclude_max=True), st.integers(1, 255), st.booleans())
def test_a_damaged_shard_is_never_gathered(where, flip, truncate):
    shutil.rmtree("results", ignore_errors=True)
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(journal, "SLICE_SECONDS", 0)  # a record for each point
        expected, _ = through_the_store({"scan": SCAN})
    (shard,) = Path(STORE).glob("scan/*.shard")
    content = bytearray(shard.read_bytes())
    content[int(where * len(content))] ^= flip
    shard.write_bytes(content[: int(where * len(content))] if truncate else content)
    try:
        stored, counts = through_the_store({"scan": SCAN})
        assert counts["scan"] <= 3 - int(3 * where - 0.05)
    except DamagedShardError as error:
        assert shard.name in str(error)  # noqa: PT017
        stored, counts = through_the_store({"scan": SCAN})
        assert counts == {"scan": 1}
    xr.testing.assert_identical(stored, expected)


def test_stray_files_and_an_older_store_break_nothing():
    computed(scan=SCAN)
    (shard,) = Path(STORE).glob("scan/*.shard")
    shutil.copy(shard, shard.with_name("2027 backup-1.shard"))
    shard.with_name("000007-0123456789ab-0.shard").write_bytes(b"PK\3\4 as release 0.1.0 wrote them")
    shard.with_name("a folder.shard").mkdir()
    assert computed(scan=SCAN) == {}
    pruned(scan=SCAN)
    assert {path.name for path in shard.parent.glob("*.shard")} == {shard.name, "2027 backup-1.shard", "a folder.shard"}


def test_prune_spares_whatever_an_edit_has_put_out_of_use():
    best = BEST | {"sweep": {"sigma2": [0, 0.1, 0.2]}}
    computed(best=best, replay=REPLAY)
    assert pruned(best=best | {"eta": 1.5}, replay=REPLAY).splitlines() == [
        "best: left alone, since 3 of its 3 current points are not stored",
        "replay: left alone, since 1 of its 1 current points are not stored",
    ]
    assert computed(best=best, replay=REPLAY) == {}
    assert pruned(best=best | {"sweep": {"sigma2": [0]}}, replay=REPLAY).startswith(
        "best: deleted 2 points, which took"
    )
    assert computed(best=best, replay=REPLAY) == {"best": 2}


def test_prune_spares_points_that_another_experiment_has_taken_over():
    computed(scan=SCAN)
    computed(twin=SCAN)
    for others in ({}, {"twin": SCAN | {"eta": 1}}):
        assert "scan: left alone, since 'twin'" in pruned(scan=GOOD, **others)
    assert pruned(scan=GOOD, twin=SCAN) == ""
    assert computed(twin=SCAN) == {}


def test_prune_takes_any_name_and_clears_what_a_kill_left():
    computed(**{"x.plan": SCAN})
    computed(**{"x.plan": SCAN | {"sweep": {"gamma": [0]}}})
    left = Path("results/data/.gone.nc.partial")
    left.parent.mkdir()
    left.touch()
    assert pruned(**{"x.plan": SCAN | {"sweep": {"gamma": [0]}}}).startswith("x.plan: deleted 2 points")
    assert not left.exists()


def test_python_shares_the_store_and_reads_a_config(monkeypatch):
    experiments = {"best": BEST, "replay": SIMULATION | {"gamma": {"from": "best"}}}
    Path("config.yaml").write_text(json.dumps({"experiments": experiments}))
    expected = wd.run("replay", config="config.yaml", progress=False)
    xr.testing.assert_identical(wd.run("replay", config=Path("config.yaml"), store=STORE), expected)
    assert computed(**experiments) == {}
    computed(scan=SCAN)
    monkeypatch.setattr(Solver, "solve", None)
    assert wd.run(SCAN, store=STORE, threads=np.int64(1)).status.size == 3
    with pytest.raises(wd.SettingsError, match="there is no experiment 'replai'; did you mean 'replay'"):
        wd.run("replai", config="config.yaml")


def test_a_config_in_another_folder_finds_its_own_files(monkeypatch):
    Path("unit.py").write_text("import math\ndef g(x): return math.tanh(x)")
    Path("words").write_text(made_up_corpus(100))
    np.save("rows.npy", np.kron(np.random.default_rng(0).normal(size=(25, 5)), [[1], [-1]]))
    experiments = {
        "own": GOOD | {"sweep": {"activation": ["erf", {"file": "unit.py", "function": "g"}]}},
        "data": GOOD | {"sweep": {"spectrum": ["rows.npy", {"data": "rows.npy", "shells": 2}]}},
        "words": {key: value for key, value in WORDS.items() if key != "corpus"},
    }
    Path("config.yaml").write_text(json.dumps({"experiments": experiments, "nettalk_corpus": "words"}))
    expected = {name: wd.run(name, config="config.yaml", progress=False, store=STORE) for name in experiments}
    Path("notebooks").mkdir()
    monkeypatch.chdir("notebooks")
    monkeypatch.setattr(Solver, "solve", None)  # so the points must also have the same keys from here
    for name, there in expected.items():
        here = wd.run(name, config="../config.yaml", progress=False, store=f"../{STORE}")
        for variable in there.data_vars:
            np.testing.assert_array_equal(here[variable], there[variable])


def test_a_config_includes_others_and_wins_a_clash():
    Path("more").mkdir()
    Path("config.yaml").write_text(json.dumps({"include": "more/a.yaml", "experiments": {"scan": {"eta": 0.3}}}))
    Path("more/a.yaml").write_text(json.dumps({"include": ["b.yaml"], "experiments": {"scan": SCAN}}))
    Path("more/b.yaml").write_text(json.dumps({"experiments": {"other": GOOD}}))
    assert wd.run("scan", config="config.yaml", progress=False).attrs["eta"] == 0.3
    assert wd.run("other", config="config.yaml", progress=False).status == 0
    Path("more/b.yaml").write_text("include: a.yaml")
    with pytest.raises(wd.SettingsError, match=r"a\.yaml includes itself"):
        wd.run("scan", config="config.yaml")


@pytest.mark.parametrize("writer", ["gather", "to_netcdf"])
def test_a_flipped_bit_in_a_netcdf_file_is_an_error(writer):
    result, _ = through_the_store({"scan": SCAN})
    if writer == "to_netcdf":
        wd.run(SCAN, progress=False).to_netcdf("scan.nc")
    sound = Path("scan.nc").read_bytes()
    for name in ("eps_g", "Q", "gamma"):
        content = bytearray(sound)
        content[sound.index(result[name].values.tobytes()) + 8] ^= 1
        Path(f"{name}.nc").write_bytes(content)
        with pytest.raises(RuntimeError, match="HDF error"):
            xr.load_dataset(f"{name}.nc")


def test_a_dataset_as_a_source_counts_by_its_values():
    best = wd.run(BEST)
    first = wd.run(REPLAY, {"best": best}, store=STORE)
    best["gamma_opt"] = best.gamma_opt + 0.05
    assert (wd.run(REPLAY, {"best": best}, store=STORE).eps_g != first.eps_g).all()


def jobs_of(experiment, **options):
    return planner_of({"scan": experiment}, **options).plan("scan").jobs


def simulation(minutes, **changes):
    """One point that is estimated to take so long."""
    usual = MONTE_CARLO | {"alpha": [1000], "replicas": 4096} | changes
    seconds = sum(job.cost.seconds for job in jobs_of(usual))
    return usual | {"alpha": [1000 * 60 * minutes / seconds]}


def test_a_local_experiment_is_one_job_with_the_threads_that_it_can_use():
    assert [job.threads for job in jobs_of(SCAN)] == [1]
    assert [job.threads for job in jobs_of(simulation(60, replicas=64))] == [8]


def test_thousands_of_points_are_dealt_out_among_local_jobs(monkeypatch):
    monkeypatch.setattr(sizing, "LOCAL_POINTS", 40)
    many = {"kind": "small_eta", "K": 3, "sweep": {"gamma": {"stop": 0.01, "num": 200}}}
    assert [len(list(pieces_of(job))) for job in jobs_of(many)] == [74, 52, 37, 37]
    assert computed(many=many) == {"many": 200}


@pytest.mark.parametrize(("minutes", "count", "threads"), [(6, 1, 1), (65, 6, 1), (5900, 147, 4), (1e5, 150, 8)])
def test_cluster_jobs_last_ten_minutes_or_more_and_share_a_points_replicas(minutes, count, threads):
    jobs = jobs_of(simulation(minutes, replicas=32768), cluster={})
    assert (len(jobs), {job.threads for job in jobs}) == (count, {threads})
    assert count == 1 or min(job.cost.seconds / threads for job in jobs) > 570
    assert [replica for job in jobs for piece in pieces_of(job) for replica in piece.replicas] == list(range(32768))


@given(st.floats(1, 3000), st.integers(10, 600), st.integers(1000, 4000), st.integers(1, 3))
def test_no_attempt_passes_a_ceiling(minutes, max_minutes, max_mem_mb, attempt):
    experiment = simulation(minutes, method="weights", N=10**6, replicas=512, alpha=[1e-3])
    experiment["alpha"] = [experiment["alpha"][0] * 1e-6]
    plan = planner_of({"scan": experiment}, cluster={"max_minutes": max_minutes, "max_mem_mb": max_mem_mb}).plan("scan")
    for job in plan.jobs:
        assert job.cost.seconds / job.threads < 60 * plan.minutes(job, job.threads, attempt) <= 60 * max_minutes
        assert job.cost.mem_mb(job.threads) <= plan.mem_mb(job, job.threads, attempt) <= max_mem_mb


def test_run_time_follows_the_threads_that_a_job_gets():
    plan = planner_of({"scan": simulation(19)}, cluster={}).plan("scan")
    one, many = (plan.minutes(plan.jobs[0], threads, 1) - 5 for threads in (1, 16))
    assert (one, many) == pytest.approx((19 * TIME_MARGIN, 19 * TIME_MARGIN / 16), abs=1.1)


def test_one_experiments_resources_can_be_set_within_the_ceilings():
    cluster = {"max_minutes": 900, "experiments": {"scan": {"threads": 3, "runtime": 600}}}
    plans = planned({"scan": SCAN, "other": GOOD | {"K": 3}}, cluster=cluster)
    asked = [(plan.jobs[0].threads, *(plan.minutes(plan.jobs[0], 1, n) for n in (1, 2))) for plan in plans.values()]
    assert asked == [(3, 600, 900), (1, 6, 24)]
    with pytest.raises(wd.SettingsError, match="scan: runtime: is past `max_minutes`"):
        planned({"scan": SCAN}, cluster=cluster | {"max_minutes": 60})


@pytest.mark.parametrize("ceiling", [{"max_minutes": 30}, {"max_mem_mb": 500}])
def test_what_cannot_be_cut_to_fit_is_refused(ceiling):
    with pytest.raises(wd.SettingsError, match=f"experiment 'scan': .* past `cluster: {next(iter(ceiling))}`"):
        jobs_of(simulation(60, replicas=8), cluster=ceiling)


def test_the_paths_in_a_plan_have_forward_slashes_on_windows_too(monkeypatch):
    monkeypatch.setattr(Path, "__str__", lambda path, as_posix=Path.__str__: as_posix(path).replace("/", "\\"))
    monkeypatch.setattr(Path, "__fspath__", lambda path: str(path).replace("\\", "/"))
    plan = planner_of({"best": BEST, "replay": REPLAY}).plan("replay")
    paths = [*plan.markers, *plan.jobs[0].inputs]
    assert [path.count("/") for path in paths] == [3, 3]


def test_the_cost_table():
    computed(scan=SCAN)
    experiments = {"scan": GOOD | {"sweep": {"gamma": {"stop": 0.9, "num": 10}}}, "long": simulation(600)}
    _, scan, long, total = (line.split() for line in cost_table(planner_of(experiments)).splitlines())
    assert scan[:5] == ["scan", "all", "10", "3", "7"]
    assert (long[5], long[7], total[-1]) == ("10", "1", "2")
    assert float(long[6]) == pytest.approx(2 * 4096 * 13 * 8e-6, rel=0.15)  # in the store, and in the file
