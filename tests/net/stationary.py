"""Checks of `fixed_point`, `branch` and `critical_decay` against long trajectories.

Each check draws the scenario of a seed, asserts that the solver is right on it, and returns how far it could judge.
The trajectories come from `integrate`, which `checks.py` compares with the NumPy oracle.
"""

import numpy as np

import weightdecay as wd

from .checks import IN_PART, NOT_JUDGED, WHOLE, promised_accuracy
from .scenarios import AT_REST, draw

LONG = 1e4  # a time α after which most runs are at rest

# Scenarios that have a plateau on which students can be alike, and two teachers or more to choose between.
PLATEAUS = AT_REST | {
    "activations": ["erf", "relu", "square"],
    "shape": ["matched", "spare"],
    "hidden_size": ["usual"],
    "output_size": ["usual"],
}


def _accuracy(scenario):
    return max(promised_accuracy(scenario), 1e-4)


def _same_error(scenario, first, second):
    return bool(np.isclose(first.eps_g, second.eps_g, 10 * _accuracy(scenario), 1e-9))


def _resting_end(scenario):
    """Return the end of a long trajectory, or None if it has failed or still moves."""
    run = wd.integrate(scenario, LONG * np.array([0.5, 0.77, 1]))
    at_rest = all(np.allclose(run[name], run[name][-1], 1e-6, 1e-9) for name in ("eps_g", "Q", "R", "v"))
    return run.isel(alpha=-1) if at_rest and run.status == wd.Status.SUCCESS else None


def _can_start_from_a_result(scenario):
    """Whether Q, R and v are the whole state. Shells, momentum and Adam add more, which a result does not hold."""
    return not scenario.spectrum and not scenario.momentum_rate and scenario.optimizer == "sgd"


def _started_near(scenario, point, share):
    """Return the scenario with its start that share of the way from a point to a state without symmetry."""
    Q, R, _ = scenario.replace(start="random", start_scale=0.1).overlaps()
    return scenario.replace(Q0=(1 - share) * point.Q + share * Q, R0=(1 - share) * point.R + share * R, v0=point.v)


def _started_alike(scenario):
    """Return the scenario with students that start alike, and so stay alike, or None if their output weights differ."""
    K, T, v = scenario.K, scenario.overlaps().T, scenario.output_weights()[0]
    if np.ptp(v) > 0:
        return None
    teacher_signs = np.sign(scenario.output_weights()[1])
    coordinates = np.tile(np.sign(v[0]) * teacher_signs * 0.4 / max(K, len(T)), (K, 1))
    outside = T.diagonal().mean() / K * (0.2 + 0.02 * np.eye(K))
    return scenario.replace(R0=coordinates @ T, Q0=coordinates @ T @ coordinates.T + outside)


def _specialization(scenario, point):
    """Return how far the students differ in their preference between two teachers. It is 0 on the plateau."""
    signs = np.sign(point.v.values)[:, None] * np.sign(scenario.output_weights()[1])
    coordinates = signs * (point.R.values @ np.linalg.pinv(point["T"].values))
    if coordinates.shape[1] == 1:
        return np.ptp(coordinates)
    return np.ptp(coordinates - coordinates.mean(axis=0), axis=1).max()


def _distance(first, second):
    return max(np.abs(first[name] - second[name]).max().item() for name in "QRv")


def _check_against_nearby_trajectories(scenario, point):
    """A trajectory has to stay at a stable point, and to leave an unstable one."""
    top_rate, share = point.growth_rate[0].item(), 1e-5
    start = _started_near(scenario, point, share)
    if point.stable:
        end = wd.integrate(start, [LONG / 10]).isel(alpha=0)
        assert _same_error(scenario, end, point) or _distance(end, point) < 100 * share, "it leaves a stable point"
        return WHOLE
    soon = wd.integrate(start, [min(1 / top_rate, LONG / 10)]).isel(alpha=0)
    assert _same_error(scenario, soon, point) or _distance(soon, point) < 100 * share, "the point is not at rest"
    if 20 / top_rate > LONG:
        return IN_PART
    later = wd.integrate(start, np.array([10, 15, 20]) / top_rate)
    assert later.status != 0 or _distance(later, point) > 10 * share, "it stays at an unstable point"
    return WHOLE


def _check_against_the_trajectory_of_its_phase(scenario, phase, point):
    """Where the trajectory that defines a phase comes to rest, there has to be that fixed point."""
    if phase == "symmetric":
        start = _started_alike(scenario)
    else:
        start = scenario.replace(start="near_teacher", start_scale=1e-3)
    end = start and _resting_end(start)
    if end is None:
        return NOT_JUDGED
    if phase == "specialized" and scenario.K > 1 and _specialization(scenario, end) < 0.05:
        return NOT_JUDGED
    assert point.status == 0, f"{phase}: status {point.status.item()}, but a trajectory rests at {end.eps_g.item()}"
    if phase == "specialized" and not point.stable:
        return NOT_JUDGED  # the trajectory has left this saddle
    assert _same_error(scenario, point, end), f"{phase}: {point.eps_g.item()}, but it rests at {end.eps_g.item()}"
    return WHOLE


def _best_of(verdicts):
    return next((verdict for verdict in (WHOLE, IN_PART) if verdict in verdicts), NOT_JUDGED)


def check_fixed_point(seed):
    scenario, verdicts = draw(seed, AT_REST)[0], []
    for phase in ("symmetric", "specialized"):
        point = wd.fixed_point(scenario, phase)
        verdicts.append(_check_against_the_trajectory_of_its_phase(scenario, phase, point))
        if point.status == 0 and _can_start_from_a_result(scenario):
            verdicts.append(_check_against_nearby_trajectories(scenario, point))
    return _best_of(verdicts)


def _with_lasting_output(scenario):
    """Return the scenario without a decay of untrained output weights, which would leave no network to follow."""
    return scenario.replace(gamma_v=0) if scenario.eta_v == 0 else scenario


# A trajectory has to be able to start from any point of a branch.
BRANCHES = AT_REST | {"spectrum": ["white"], "momentum": [False], "optimizer": ["sgd"]}


def check_branch(seed):
    """A branch has to reach an end of its range, and trajectories have to confirm its points and their stability."""
    scenario, rng = _with_lasting_output(draw(seed, BRANCHES)[0]), np.random.default_rng([seed, 2])
    stops = {"gamma": scenario.gamma + 0.1 * scenario.eta, "eta": scenario.eta / 3, "sigma2": scenario.sigma2 + 0.3}
    along, phase = str(rng.choice(["gamma", *stops])), str(rng.choice(["symmetric", "specialized"]))
    branch, first = wd.branch(scenario, along, stops[along], phase), wd.fixed_point(scenario, phase)
    if first.status != 0:
        assert branch.status == first.status
        return NOT_JUDGED
    points = branch.dropna("step", subset=["eps_g"])
    assert branch.status == 0, f"{phase} along {along}: status {branch.status.item()} after {points.step.size} steps"
    verdicts = []
    for step in (points.step.size // 2, -1):
        point = points.isel(step=step)
        if not (point.fold or point.stability_change) and np.abs(point.Q).max() < 100:
            verdicts.append(_check_against_nearby_trajectories(scenario.replace(**{along: point.value.item()}), point))
    return _best_of(verdicts)


def _ends_specialized(scenario, gamma, patience=1):
    """Whether students that start next to the plateau end with different teachers, under that decay."""
    scenario = scenario.replace(gamma=gamma)
    plateau = wd.fixed_point(scenario)
    if plateau.status == 0 and _can_start_from_a_result(scenario):
        scenario = _started_near(scenario, plateau, 1e-3)
    else:
        scenario = scenario.replace(start_scale=0.03)
    end = wd.integrate(scenario, [min(patience * 1000 / gamma, 10 * LONG)]).isel(alpha=0)
    if end.status != 0:
        return False
    # Students that are parallel, or have vanished, have not specialized, however unequal their lengths are.
    first, second, *_ = np.linalg.svd(end.R.values @ np.linalg.pinv(end["T"].values), compute_uv=False)
    return bool(second > max(0.02 * first, 1e-6))


def check_critical_decay(seed):
    """Students have to specialize at some decay just below the critical one, and at none above it."""
    scenario = _with_lasting_output(draw(seed, PLATEAUS)[0])
    if scenario.M == 1:
        scenario = scenario.replace(K=2, M=2, T="isotropic", v_teacher=1)
    gamma_max = wd.critical_decay(scenario)
    if np.isnan(gamma_max):
        escapes = [gamma for gamma in scenario.eta * np.array([3e-2, 3e-3]) if _ends_specialized(scenario, gamma)]
        assert not escapes, f"NaN, but they specialize at {escapes}"
        return IN_PART
    assert not any(_ends_specialized(scenario, share * gamma_max) for share in (1.1, 2)), f"escape above {gamma_max}"
    if gamma_max < 10 / LONG:
        return IN_PART  # the escape would take too long to follow
    # Output weights that do not decay grow slowly, and the escape then takes far longer than 1/γ.
    trials = [(share * gamma_max, patience) for patience in (1, 30) for share in (0.9, 0.7)]
    if not any(_ends_specialized(scenario, *trial) for trial in trials):
        assert not _can_start_from_a_result(scenario), f"no escape below {gamma_max}"
        end = wd.integrate(scenario.replace(gamma=0.9 * gamma_max, start_scale=0.03), [1000 / gamma_max])
        assert abs(end.R).max() < 1e-6, f"no escape below {gamma_max}"
        return NOT_JUDGED  # these students have sunk to the origin, without ever meeting the plateau
    return WHOLE


CHECKS = {"fixed_point": check_fixed_point, "branch": check_branch, "critical_decay": check_critical_decay}
