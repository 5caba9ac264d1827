"""Settings as people write them: in Python, and in YAML files."""

import json
import re
from functools import reduce

import numpy as np
import pytest
from bad_settings import BAD, GOOD, OPTIMIZE
from hypothesis import given
from hypothesis import strategies as st

import weightdecay as wd
from weightdecay.sweeps.config import read_config
from weightdecay.sweeps.expand.catalog import Catalog
from weightdecay.sweeps.expand.survey import survey_points
from weightdecay.sweeps.keys import Keys
from weightdecay.sweeps.kinds import KINDS

CLEAN = """\
experiments:
  scan:
    kind: ode
    K: 10
    eta: 0.5
    alpha: {stop: 100.0, num: 3}
    sweep:
      gamma: [0.0, 0.001]
"""
# These YAML aliases expand to 1e10 zeros.
NESTED = reduce(lambda inner, n: f"[&a{n} {inner}" + f", *a{n}" * 9 + "]", range(10), "0")


def checked(entries):
    """Check these experiments as the workflow does, and return the keys of each one's points."""
    catalog = Catalog(entries)
    keys = Keys(catalog, code=dict.fromkeys(KINDS, ""))
    return {name: [point.key for point in survey_points(catalog, name, keys).points] for name in catalog}


@pytest.fixture
def keys_of(tmp_path):
    """Return a function that saves a text as a config, and returns the keys of its points."""

    def read(text, encoding="utf-8", **overrides):
        (tmp_path / "config.yaml").write_bytes(text.encode(encoding))
        return checked(read_config([tmp_path / "config.yaml"], overrides).entries())

    return read


@pytest.mark.parametrize(("experiment", "message"), BAD, ids=[message for _, message in BAD])
def test_bad_settings_get_the_same_line_from_python_and_from_a_config(experiment, message):
    with pytest.raises(wd.SettingsError, match=re.escape(message)) as from_python:
        wd.run(experiment)
    with pytest.raises(wd.SettingsError) as from_config:
        checked({"scan": experiment})
    assert str(from_config.value) == str(from_python.value).replace("experiment: ", "experiment 'scan': ", 1)
    assert "\n" not in str(from_config.value)


def test_the_functions_raise_the_same_errors():
    with pytest.raises(wd.SettingsError, match="gama: unknown key; did you mean 'gamma'"):
        wd.Scenario(K=2, eta=1, gama=0)
    with pytest.raises(wd.SettingsError, match="K: should be a valid integer"):
        wd.Scenario(K=2.5, eta=1)
    with pytest.raises(wd.SettingsError, match="replica: unknown key; did you mean 'replicas'"):
        wd.simulate(wd.Scenario(K=2, eta=1), [1], replica=3)
    with pytest.raises(wd.SettingsError, match="Q0: should be a matrix"):
        wd.Scenario(K=2, eta=1, Q0=reduce(lambda inner, _: [inner] * 10, range(10), 0))
    with pytest.raises(wd.SettingsError, match="past the limit"):
        wd.integrate(wd.Scenario(K=2, eta=1e300), [1])


junk = st.recursive(
    st.none() | st.booleans() | st.integers() | st.floats() | st.text(max_size=3) | st.sampled_from([1, 2, 0.5, "eta"]),
    lambda inner: (
        st.lists(inner, max_size=3)
        | st.dictionaries(st.sampled_from(["from", "at", "stop", "num", "K", "alpha", "values", 1]), inner, max_size=2)
    ),
    max_leaves=5,
)
VALID = {"K": 2, "eta": 0.5, "alpha": [1], "alpha_end": 1, "p": 5, "words": 5, "stop": 0.01}


@pytest.mark.parametrize("kind", KINDS)
@given(value=junk)
def test_any_value_is_either_accepted_or_refused_in_words(kind, value):
    fields = KINDS[kind].spec.model_fields
    good = {"kind": kind} | {key: VALID[key] for key, field in fields.items() if field.is_required()}
    for key in [*fields, "kind", "sweep", "points", "keep", "target"]:
        for change in ({key: value}, {"sweep": {key: value}}):
            try:
                outcome = checked({"scan": good | change})["scan"]
            except wd.SettingsError as error:
                outcome = str(error).startswith("experiment 'scan': ")
            assert outcome


@pytest.mark.parametrize(
    ("old", "new"),
    [
        ("0.001", "1e-3"),
        ("0.001", "1.0E-03"),
        ("0.5", ".5"),
        ("0.5", "'0.5'"),
        ("0.5", "+5e-1"),
        ("100.0", "1e2"),
        ("[0.0,", "[-0.0,"),
        ("K: 10", "K: 10.0"),
        ("K: 10", "K: 010"),
        ("K: 10", "K: 1e1"),
        ("\n", "\r\n"),
        ("\n", "  # é\n"),
        ("experiments", "\ufeffexperiments"),
        ("experiments", "---\nexperiments"),
        ("0.0, 0.001", "0.001, 0"),
        ("[0.0, 0.001]", "{stop: 1e-3, num: 2}"),
        ("[0.0, 0.001]", "[0,0.001]"),
    ],
)
def test_other_spellings_name_the_same_points(keys_of, old, new):
    assert keys_of(CLEAN.replace(old, new)) == keys_of(CLEAN)


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        ("    eta: 0.5\n", "    eta: 0.5\n    eta: 0.6\n", "experiment 'scan': eta: is given twice, on lines 5 and 6"),
        ("    eta", "\teta", r"experiment 'scan': line 5 of .*'eta: 0.5': has a tab"),
        ("0.001]", "0.001", "line 8 of|line 9 of"),
        ("0.0, 0.001", "0,005, 0,01", "experiment 'scan': sweep: gamma: the value 0 is repeated; a decimal comma"),
        ("0.0, 0.001", "0,005", "experiment 'scan': sweep: gamma: 005 has a leading zero; a decimal comma"),
        ("0.5", "0,5", "experiment 'scan': eta: .*write decimals with a point"),
        ("0.5", ".nan", "experiment 'scan': eta: should be finite"),
        ("scan", "a/b", "experiment 'a/b': the name becomes a file name"),
        ("scan", "a..b", "experiment 'a..b': the name becomes a file name"),
        ("scan", "'..'", "the name becomes a file name"),
        ("scan", "'a;$(b)'", "the name becomes a file name"),
        ("experiments", "experiment", "experiment: unknown key; did you mean 'experiments'"),
        ("  scan:", "  Scan: {}\n  scan:", "its files would be those of 'Scan'"),
        ("K: 10", "K: 10\n    Q0: &a [*a]", "experiment 'scan': Q0: with its aliases written out"),
        ("K: 10", f"K: 10\n    Q0: {NESTED}", "experiment 'scan': Q0: with its aliases written out, line 5 is past"),
        ("K: 10", "K: " + "[" * 500 + "]" * 500, "is nested too deeply"),
        ("K: 10", "K: 10\n    target: gather", "target: 'gather' is the name of one of the workflow's rules"),
        ("K: 10", "K: 10\n    target: a/b", "target: should be one name"),
        ("experiments:", "cluster: {max_time: 3}\nexperiments:", "cluster: max_time: unknown key"),
        (CLEAN, "", "should start with `experiments:`"),
    ],
)
def test_faults_of_the_file_name_their_cause(keys_of, old, new, message):
    with pytest.raises(wd.SettingsError, match=message):
        keys_of(CLEAN.replace(old, new))


def test_another_encoding_is_named(keys_of):
    with pytest.raises(wd.SettingsError, match="cannot be read as UTF-8"):
        keys_of(CLEAN, "utf-16")


def test_overrides_arrive_as_text(keys_of):
    changed = keys_of(
        CLEAN, experiments={"scan": {"eta": "7e-1", "M": "null", "alpha": {"num": "5"}, "sweep": {"gamma": ["0"]}}}
    )
    assert changed == keys_of(CLEAN.replace("0.5", "0.7").replace("num: 3", "num: 5").replace("0.0, 0.001", "0"))


@pytest.mark.parametrize(
    ("old", "new"),
    [
        ({"start": 0.1, "stop": 1, "num": 3, "log": True}, {"stop": 1, "num": 3}),
        ({"alpha": [0, 1], "values": [1, 2], "shape": "lines"}, {"alpha": [0, 2], "values": [1, 2]}),
        ({"from": "a", "at": {"K": 2}}, {"from": "b"}),
        ({"alpha": [0, 1], "values": [1, 2]}, {"from": "b"}),
    ],
)
def test_a_complete_range_schedule_or_reference_replaces_the_old_one(tmp_path, old, new):
    (tmp_path / "config.yaml").write_text(json.dumps({"experiments": {"from": {"K": 2, "gamma": old}, "b": {}}}))
    config = read_config([tmp_path / "config.yaml"], {"experiments": {"from": {"gamma": new}}})
    assert config.experiments == {"from": {"K": 2, "gamma": new}, "b": {}}


@pytest.mark.parametrize(
    ("entries", "message"),
    [
        (
            {"a": GOOD | {"start": {"from": "b"}}, "b": GOOD | {"start": {"from": "a"}}},
            "start: the references form a cycle: . → . → .",
        ),
        ({"a": GOOD | {"start": {"from": "a"}}}, "experiment 'a': start: the references form a cycle"),
        (
            {"best": OPTIMIZE, "a": GOOD | {"gamma": {"from": "bets"}}},
            "there is no experiment 'bets'; did you mean 'best'",
        ),
        ({"b": OPTIMIZE, "a": GOOD | {"eta": {"from": "b"}}}, "eta: needs eta_opt, which 'b' does not give"),
        (
            {"b": OPTIMIZE | {"keep": "eps_g"}, "a": GOOD | {"gamma": {"from": "b"}}},
            "gamma_opt, which 'b' does not keep",
        ),
        (
            {"b": OPTIMIZE | {"sweep": {"intervals": [1, 2]}}, "a": GOOD | {"gamma": {"from": "b"}}},
            "pick a value with `at",
        ),
        (
            {"b": OPTIMIZE | {"sweep": {"eta": [1, 2]}}, "a": GOOD | {"gamma": {"from": "b"}}},
            "'b' has no point with eta = 0.5",
        ),
        ({"b": OPTIMIZE | {"sweep": {"gamma": [0, 1]}}, "a": GOOD | {"gamma": {"from": "b"}}}, "pick a value with `at"),
        ({"b": GOOD | {"K": 3}, "a": GOOD | {"start": {"from": "b"}}}, "'b' has another K, M or T"),
        ({"b": GOOD | {"kind": "monte_carlo"}, "a": GOOD | {"start": {"from": "b"}}}, "a result for each replica"),
        (
            {"b": {"kind": "branch", "K": 2, "eta": 1, "stop": 1}, "a": GOOD | {"start": {"from": "b"}}},
            "a result for each step",
        ),
        ({"b": GOOD | {"spectrum": {"exponent": 1}}, "a": GOOD | {"start": {"from": "b"}}}, "with a `spectrum`"),
        ({"b": GOOD, "a": GOOD | {"start": {"from": "b"}, "switch_at": [1]}}, "in one run's `switch_at`"),
    ],
)
def test_bad_references(entries, message):
    with pytest.raises(wd.SettingsError, match=message):
        checked(entries)


@pytest.mark.parametrize("kind", KINDS)
def test_a_setting_with_a_long_description_has_a_title_for_its_long_name(kind):
    for key, field in KINDS[kind].spec.model_fields.items():
        assert ";" not in (field.title or field.description), key


def test_schedules():
    steps, lines = wd.Schedule.steps([0, 2], [1, 3]), wd.Schedule.lines(np.array([0, 2]), [1, 3])
    assert steps([0, 1, 2, 9]).tolist() == [1, 1, 3, 3]
    assert lines([0, 1, 2, 9]).tolist() == [1, 2, 3, 3]


def test_variables_that_hold_codes_name_them():
    result = wd.run({"kind": "critical_decay", "K": 2, "eta": 0.5}, progress=False)
    meanings = dict(zip(result.reason.flag_values, result.reason.flag_meanings.split(), strict=True))
    assert meanings[2] == "always_stable"
    assert result.reason.flag_values.dtype == result.reason.dtype

    result = wd.optimize(wd.Scenario(K=2, eta=0.5), 1, intervals=1, search="local")
    assert result.status_baseline.flag_meanings == result.status.flag_meanings
