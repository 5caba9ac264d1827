import numpy as np
import oracle
import pytest

import weightdecay as wd


def followed(scenario, along, stop, phase="symmetric"):
    branch = wd.branch(scenario, along, stop, phase)
    assert branch.status == wd.Status.SUCCESS
    return branch.dropna("step", subset=["eps_g"])


def staircase(scenario, gammas):
    """Whether the students are specialized after a long stay at each decay, each time from the last state, nudged."""
    specialized, (Q0, R0, T) = [], scenario.replace(start="random", start_scale=0.1).overlaps()
    for gamma in gammas:
        end = wd.integrate(scenario.replace(gamma=gamma), [5e5]).isel(alpha=0)
        scenario = scenario.replace(Q0=0.999 * end.Q + 0.001 * Q0, R0=0.999 * end.R + 0.001 * R0)
        specialized.append(bool(oracle.specialization(end.R.values, T) > 0.02))
    return specialized


@pytest.mark.parametrize(("K", "M"), [(3, 3), (4, 3)])
def test_sweeps_up_and_down_jump_where_the_branches_lose_stability(K, M):
    scenario = wd.Scenario(K=K, M=M, eta=0.2, gamma=0.006)
    plateau, specialized = (followed(scenario, "gamma", 0.01, phase) for phase in ("symmetric", "specialized"))
    (low,), (high,) = (
        plateau.value[plateau.stability_change == 1].values,
        specialized.value[specialized.fold == 1].values,
    )
    assert low == pytest.approx(wd.critical_decay(scenario), rel=1e-5)
    gammas = [0.99 * low, 1.01 * low, 0.99 * high, 1.01 * high]
    assert staircase(scenario.replace(start="near_teacher"), gammas) == [True, True, True, False]
    assert staircase(scenario, gammas[::-1]) == [False, False, False, True]


def test_every_point_past_a_fold_is_a_fixed_point_of_the_oracle():
    branch = followed(wd.Scenario(K=3, eta=0.2, gamma=0.002, T="correlated"), "teacher_correlation", 0.9, "specialized")
    assert branch.fold.sum() == 1
    assert branch.value[0] == branch.value[-1] == 0.5
    assert branch.stable.values.tolist() == (branch.step <= branch.fold.argmax("step")).values.tolist()
    for Q, R, correlation in zip(branch.Q.values, branch.R.values, branch.value.values, strict=True):
        T = correlation + (1 - correlation) * np.eye(3)
        assert np.abs(np.hstack(oracle.drift(Q, R, T, 0.2, 0.002, 0.0))).max() < 1e-10


def test_the_plateau_is_followed_through_the_merging_of_its_students():
    scenario = wd.Scenario(K=3, eta=0.2)
    branch = followed(scenario, "gamma", 0.007)
    apart = (branch.Q[:, 0, 0] - branch.Q[:, 0, 1]).values
    assert apart[0] == pytest.approx(0.23162922 - 0.19494758, abs=1e-7)
    assert apart.min() > -1e-9
    assert branch.eps_g[-1].item() == pytest.approx(0.02406797, abs=1e-8)


def test_a_linear_unit_loses_stability_at_the_known_rate():
    """ε_g falls at the rate 2η - η²."""
    branch = followed(wd.Scenario(K=1, eta=0.5, activation="linear"), "eta", 3, "specialized")
    assert branch.value[branch.stability_change == 1].item() == pytest.approx(2, abs=1e-5)


def test_says_if_there_is_no_first_point_or_too_few_steps():
    scenario = wd.Scenario(K=3, eta=0.2, gamma=0.02)
    assert wd.branch(scenario, "gamma", 0, "specialized").status == wd.Status.DOES_NOT_EXIST
    assert wd.branch(scenario, "gamma", 0, max_steps=5).status == wd.Status.NOT_CONVERGED


def test_a_branch_ends_where_a_student_outgrows_the_quadrature():
    scenario = wd.Scenario(K=1, eta=1, gamma=0.02, activation="gelu", v0=0.1)
    branch = wd.branch(scenario, "gamma", 0)
    assert branch.status == wd.Status.UNRESOLVED
    last = branch.dropna("step", subset=["eps_g"]).isel(step=-1)
    statuses = [wd.integrate(scenario.replace(gamma=share * last.value.item()), [1e4]).status for share in (1, 0.8)]
    assert statuses == [wd.Status.SUCCESS, wd.Status.UNRESOLVED]
    assert wd.branch(scenario.replace(gamma=0), "gamma", 0.02).status == wd.Status.UNRESOLVED
