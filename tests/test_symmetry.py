"""Runs that come closer to a symmetry than rounding can tell."""

import numpy as np
import oracle
import pytest
from cases import SPECTRUM, fig1

import weightdecay as wd
from weightdecay.solvers.ode.symmetry import CarriedDifferences


def released(spell, strength=0.05, **settings):
    return wd.Scenario(**{"K": 3, "eta": 0.2} | settings, gamma=wd.Schedule.steps([0, spell], [strength, 0]))


def test_students_escape_after_strong_decay_and_learn_perfectly(monkeypatch):
    magnifications, adjust = [], CarriedDifferences.adjust

    def logged(self, state):
        adjust(self, state)
        magnifications.extend(cluster.log_magnification for cluster in self.clusters)

    monkeypatch.setattr(CarriedDifferences, "adjust", logged)
    result = wd.integrate(released(700), [4818, 4828, 20_000])
    assert max(magnifications) > 10  # so the differences were carried
    before, after, _ = np.ptp(result.R.values, axis=2).max(axis=1)
    assert before < 0.2 < after
    assert result.eps_g[-1] < 1e-12
    assert result.status == 0


@pytest.mark.parametrize(
    "settings",
    [
        {},
        {"K": 2, "T": "graded"},
        {"K": 2, "momentum_rate": 1},
        {"K": 2, "spectrum": SPECTRUM},
        {"K": 2, "sigma2": 0.2},
    ],
    ids=str,
)
def test_the_time_to_escape_is_linear_in_the_spell(settings):
    """Both the closing and the reopening are exponential."""
    spells = np.array([700, 1400, 2100, 30_000])
    escapes = np.array([wd.integrate(released(spell, **settings), [1e6]).escape_alpha.item() for spell in spells])
    slopes = np.diff(escapes) / np.diff(spells)
    np.testing.assert_allclose(slopes, slopes[-1], rtol=2e-3)
    if not settings:
        together = wd.Scenario(K=3, eta=0.2, Q0=np.full((3, 3), 0.2), R0=np.full((3, 3), 0.1))
        plateau, equations = wd.integrate(together, [500]).isel(alpha=0), wd.Equations(together)
        opening = np.linalg.eigvals(equations.jacobian(equations.pack(plateau.Q, plateau.R))).real.max()
        closing = wd.fixed_point(together.replace(gamma=0.05)).escape_rate.item()
        assert slopes[-1] == pytest.approx(1 - closing / opening, rel=1e-4)


@pytest.mark.skipif(np.finfo(np.longdouble).eps > 1e-18, reason="needs extended precision")
def test_a_shorter_spell_matches_extended_precision():
    scenario, alpha = released(130, 0.15, K=2, eta=0.6), np.arange(0, 801, 20)
    (Q, R, T), errors = (array.astype(np.longdouble) for array in scenario.overlaps()), []

    def drift(y, gamma):
        return np.hstack(oracle.drift(y[:, :2], y[:, 2:], T, 0.6, gamma, 0))

    y, h = np.hstack([Q, R]), np.longdouble(1) / 8
    for step in range(8 * alpha[-1] + 1):
        errors += [oracle.eps_g(y[:, :2], y[:, 2:], T)] if step % 160 == 0 else []
        gamma = 0.15 if step < 8 * 130 else 0
        a = drift(y, gamma)
        b = drift(y + h / 2 * a, gamma)
        c = drift(y + h / 2 * b, gamma)
        y = y + h / 6 * (a + 2 * b + 2 * c + drift(y + h * c, gamma))
    result = wd.integrate(scenario, [*alpha])
    assert np.ptp(result.R.sel(alpha=120).values, axis=0).max() < 1e-8  # they did all but coincide
    assert result.escape_alpha < alpha[-1]
    np.testing.assert_allclose(result.eps_g, np.array(errors, float), rtol=2e-5)


def test_a_start_below_rounding_escapes_on_time():
    scenario = wd.Scenario(K=2, eta=0.5)
    early, late = (wd.integrate(scenario.replace(start_scale=size), [5000]).escape_alpha for size in (1e-20, 1e-53))
    assert late - early == pytest.approx(np.log(1e33) / wd.fixed_point(scenario).escape_rate.item(), rel=1e-4)


def test_a_spell_that_holds_the_students_apart_is_carried_too():
    """The noise keeps them from coinciding, while the difference between their teachers fades."""
    noisy = wd.Scenario(K=3, eta=2, gamma=0.02, sigma2=0.5)
    runs = [wd.integrate(noisy.replace(eta=wd.Schedule.steps([0, end], [2, 1])), [1e5]) for end in (5000, 7000, 9000)]
    first, second = np.diff([run.escape_alpha for run in runs])
    assert first == pytest.approx(second, rel=1e-4)


def test_a_second_task_is_learnt_on_time_however_little_is_left_of_its_teacher():
    """Meanwhile the overlaps with that teacher fade exponentially."""
    runs = [
        wd.integrate(wd.Scenario(K=2, eta=0.5, gamma=0.005, switch_at=[start]), start + np.arange(0, 6e4, 2))
        for start in (4000, 6000, 8000)
    ]
    assert not any(run.status for run in runs)
    delays = [int((run.eps_g[10:] < 0.005).argmax("alpha")) for run in runs]
    assert delays[1] - delays[0] == pytest.approx(delays[2] - delays[1], abs=2)
    assert delays[1] > delays[0] + 100


def test_an_escape_that_rounding_would_time_is_not_reported():
    """With unequal teachers, nothing but a swap of two distant students is left to carry."""
    scenario = wd.Scenario(
        K=3, eta=wd.Schedule.steps([0, 40_000], [2, 1]), gamma=0.02, sigma2=0.5, T=np.diag([1, 1.1, 1.2])
    )
    result = wd.integrate(scenario, [100, 100_000])
    assert result.status == wd.Status.UNRESOLVED
    assert np.isfinite(result.eps_g[0])
    assert np.isnan([result.eps_g[1], result.escape_alpha]).all()


@pytest.mark.parametrize(
    "start",
    [
        {"R0": np.zeros((3, 3))},
        {"R0": np.zeros((3, 3)), "T": "correlated", "teacher_correlation": 0.1},
        {"Q0": np.full((3, 3), 0.2), "R0": np.full((3, 3), 0.1)},
    ],
)
def test_an_exact_symmetry_holds_for_good(start):
    result = wd.integrate(fig1(gamma=wd.Schedule.steps([0, 700], [0.05, 0])).replace(**start), [30_000])
    assert result.status == 0
    assert np.isnan(result.escape_alpha)
    assert result.eps_g > 0.02


def test_a_trap_that_lasts_is_no_failure():
    result = wd.integrate(wd.Scenario(K=3, eta=0.2, gamma=wd.Schedule.lines([0, 1e4], [0.05, 0.02])), [1e4])
    assert result.status == 0
    assert np.ptp(result.R.values) < 1e-12


def test_a_student_that_all_but_vanishes_grows_back_on_time():
    """Near the origin, R of a square unit grows at the rate 6η - γ."""
    scenario = wd.Scenario(K=1, eta=0.01, activation="square", start_scale=0.3)
    small = wd.integrate(scenario.replace(gamma=wd.Schedule.steps([0, 100], [1, 0])), [50, 100, 500]).R.values.ravel()
    np.testing.assert_allclose(np.diff(np.log(small)), [50 * (0.06 - 1), 400 * 0.06], rtol=1e-5)


@pytest.mark.parametrize("changes", [{}, {"K": 3, "M": 2}, {"eta_v": 0.2, "gamma_v": 0.05}])
def test_relu_students_that_decay_to_nothing_have_not_diverged(changes):
    scenario = wd.Scenario(**{"K": 2, "eta": 0.5, "activation": "relu", "v_teacher": 0, "gamma": 0.05} | changes)
    result = wd.integrate(scenario, np.geomspace(1, 20_000, 30))
    assert result.status == 0
    assert result.eps_g[-1] < 1e-12
