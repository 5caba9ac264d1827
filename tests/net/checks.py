"""Each check draws the scenario of a seed, asserts that a solver is right on it, and says how far it could judge."""

import numpy as np
from oracle import equations, sgd
from oracle.settings import activation_names
from scipy.stats import ks_2samp

import weightdecay as wd

from .scenarios import AT_REST, FACTORS, draw

WHOLE, IN_PART, REFUSED, NOT_JUDGED = "agrees", "agrees as far as the reference goes", "refused", "not judged"
LONG = 3e4  # a time after which most runs are at rest


def promised_accuracy(scenario):
    """Of ε_g along a trajectory, from docs/methods.md."""
    names = activation_names(scenario)
    if names[0] != names[1] and "relu" in names:
        return 3e-3
    closed_forms = names[0] == names[1] and names[0] in ("erf", "relu", "linear", "square")
    return 1e-6 if closed_forms and not (scenario.optimizer != "sgd" and scenario.eta_v != 0) else 1e-4


def _refused(error):
    """The one refusal that a drawn scenario may meet."""
    assert "no limit for large N" in str(error), error
    return REFUSED


def _agreement(first, second, accuracy):
    """For each time that both have, whether two trajectories agree. Tiny weights have to agree relatively too."""
    count = min(len(first["eps_g"]), len(second["eps_g"]))
    if count == 0:
        return np.ones(0, bool)
    agree = np.isclose(first["eps_g"][:count], second["eps_g"][:count], accuracy, 1e-12)
    for name in "QRv":
        mine, other = (np.reshape(run[name][:count], (count, -1)) for run in (first, second))
        agree &= np.abs(mine - other).max(axis=1) <= max(300 * accuracy, 1e-3) * np.abs(other).max(axis=1) + 1e-8
    return agree


def check_integrate(seed, steps=400, reference=equations.trajectory):
    scenario, alpha_end = draw(seed)
    alpha, accuracy = alpha_end * np.array([0, 0.01, 0.03, 0.1, 0.2, 0.4, 0.6, 0.8, 1]), promised_accuracy(scenario)
    try:
        result = wd.integrate(scenario, alpha, divergence_limit=1e4)
    except wd.SettingsError as error:
        return _refused(error)
    found = {name: result[name].values for name in ("eps_g", "Q", "R", "v")}
    expected, diverged = reference(scenario, alpha, 1e-4 * min(accuracy, 1e-4), steps, 1e4)
    agree = _agreement(found, expected, accuracy)
    if not agree.all():
        # Where the dynamics magnify errors, the oracle itself cannot keep the promise at the package's tolerance.
        rough = reference(scenario, alpha, 0.1 * min(accuracy, 1e-4), steps, 1e4)[0]
        known = np.logical_and.accumulate(_agreement(rough, expected, accuracy))
        assert agree[: len(known)][known].all(), f"status {result.status.item()}, {found['eps_g']}, {expected['eps_g']}"
        return IN_PART
    if len(agree) == len(alpha):
        assert result.status == wd.Status.SUCCESS
        return WHOLE
    if diverged:
        assert result.status == wd.Status.DIVERGED
        return WHOLE
    return IN_PART


def check_simulate(seed):
    """At a small N, where every detail of an update shows in the distribution over replicas."""
    (scenario, alpha_end), rng, N, replicas = draw(seed, FACTORS, longest=4), np.random.default_rng(seed), 90, 48
    options = {"method": "overlaps"} if scenario.optimizer == "sgd" and rng.random() < 0.6 else {"method": "weights"}
    examples = {}
    if options["method"] == "weights":
        examples = [{}, {"inputs": "binary"}, {"train_size": 30}][rng.integers(3)]
    if scenario.spectrum and scenario.spectrum.exponent:
        scenario = scenario.replace(spectrum=scenario.spectrum.replace(exponent=10))  # each shell needs room
    alpha_end = np.ceil(alpha_end * N) / N
    with np.errstate(all="ignore"):
        expected = sgd.simulate(scenario, alpha_end, N, replicas, seed, **examples)
    # The replicas of one seed share the orientation of their start, which matters to Adam and to binary inputs.
    seeds, each = (range(replicas), 1) if options["method"] == "weights" else ([seed], replicas)
    runs = [
        wd.simulate(scenario, [alpha_end], N, each, own, divergence_limit=1e12, **options, **examples) for own in seeds
    ]
    if not np.abs(expected["Q"]).max() < 10:
        return NOT_JUDGED
    for name, values in expected.items():
        found = np.concatenate([run[name].values[:, 0] for run in runs]).reshape(replicas, -1)
        assert np.isfinite(found).mean() > 0.9, f"{name} has failed in most replicas"
        for mine, other in zip(found.T, values.reshape(replicas, -1).T, strict=True):
            same = np.allclose(mine, other, 1e-6, 1e-14 * np.abs(values).max())
            assert same or ks_2samp(mine, other, nan_policy="omit").pvalue > 1e-6, f"{name}: {mine[:4]}, {other[:4]}"
    return WHOLE


def _end_of(scenario):
    """The end of a long trajectory, and whether it is at rest there. `check_integrate` vouches for trajectories."""
    run = wd.integrate(scenario, LONG * np.array([0.5, 0.77, 1]))
    still = all(np.allclose(run[name], run[name][-1], 1e-6, 1e-9) for name in ("eps_g", "Q", "R", "v"))
    return run.isel(alpha=-1), still and run.status == 0


def _from(scenario, point, share=0.0):
    """The scenario started at a point, or that share of the way from it to a start with no symmetry."""
    Q, R, _ = scenario.replace(start="random", start_scale=0.1).overlaps()
    if scenario.spectrum:  # a result's overlaps are weighted by the eigenvalues
        point = point / scenario.mean_eigenvalue()
    start = {"Q0": (1 - share) * point.Q + share * Q, "R0": (1 - share) * point.R + share * R}
    return scenario.replace(**start, v0=point.v * (scenario.mean_eigenvalue() if scenario.spectrum else 1))


def _is_whole_state(scenario):
    """Whether Q, R and v are all that there is to a state, so that a run can start from a result."""
    return not scenario.spectrum and not scenario.momentum_rate and scenario.optimizer == "sgd"


def check_fixed_point(seed):
    """Wherever a trajectory comes to rest, `fixed_point` has to find that point, and call it stable."""
    scenario, verdict = draw(seed, AT_REST)[0].replace(start="near_teacher", start_scale=1e-3), NOT_JUDGED
    accuracy = max(promised_accuracy(scenario), 1e-4)
    end, still = _end_of(scenario)
    for phase in ("symmetric", "specialized"):
        point = wd.fixed_point(scenario, phase)
        if point.status == 0 and point.stable and _is_whole_state(scenario):
            there = _end_of(_from(scenario, point, 1e-4))[0]
            assert np.isclose(there.eps_g, point.eps_g, 10 * accuracy, 1e-9), f"{phase}: the trajectory leaves it"
            verdict = WHOLE
    parted = scenario.K == 1 or np.ptp(np.abs(end.R.values), axis=0).max() > 0.05
    if still and parted and scenario.K <= scenario.M:
        assert point.status == 0, f"status {point.status.item()}, where the trajectory rests at {end.eps_g.item()}"
        if point.stable:  # or else it is a saddle, which the trajectory has left
            assert np.isclose(end.eps_g, point.eps_g, accuracy, 1e-9), f"{point.eps_g.item()}, {end.eps_g.item()}"
            verdict = WHOLE
    return verdict


def check_branch(seed):
    """The stable points of a branch are where trajectories stay, and its end is a fixed point."""
    scenario = draw(seed, AT_REST | {"spectrum": ["white"], "momentum": [False], "optimizer": ["sgd"]})[0]
    branch = wd.branch(scenario, "gamma", scenario.gamma + 0.1 * scenario.eta, "specialized", max_steps=100)
    stable = np.flatnonzero(branch.stable == 1)
    for step in stable[[len(stable) // 2, -1]] if len(stable) else ():
        point = branch.isel(step=step)
        there = wd.integrate(_from(scenario.replace(gamma=point.value.item()), point), [100 / scenario.eta])
        assert np.isclose(there.eps_g.item(), point.eps_g, max(promised_accuracy(scenario), 1e-5), 1e-9)
    return WHOLE if len(stable) else NOT_JUDGED


def specializes(scenario):
    """Whether students that start alike on the plateau, but for a small disturbance, part among the teachers."""
    plateau = wd.fixed_point(scenario)
    start = _from(scenario, plateau, 1e-3) if plateau.status == 0 and _is_whole_state(scenario) else scenario
    return bool(np.isfinite(wd.integrate(start, [LONG / scenario.eta], escape_gap=0.02).escape_alpha))


PLATEAUS = AT_REST | {
    "activations": ["erf", "relu", "square"],
    "shape": ["matched", "spare"],
    "hidden_size": ["usual"],
    "output_size": ["usual"],
}


def check_critical_decay(seed):
    """Students specialize at some decay just below the critical one, and at none above it."""
    scenario = draw(seed, PLATEAUS)[0]
    if scenario.M == 1:
        scenario = scenario.replace(K=2, M=2, T="isotropic", v_teacher=1)
    gamma_max = wd.run({"kind": "critical_decay", **scenario.given()}, progress=False).gamma_max.item()
    if np.isnan(gamma_max):
        trials = scenario.eta * np.array([1e-3, 1e-2, 3e-2])
        assert not any(specializes(scenario.replace(gamma=gamma)) for gamma in trials), "NaN, but they specialize"
        return IN_PART
    assert not any(specializes(scenario.replace(gamma=share * gamma_max)) for share in (1.1, 2)), f"above {gamma_max}"
    assert any(specializes(scenario.replace(gamma=share * gamma_max)) for share in (0.9, 0.7)), f"below {gamma_max}"
    return WHOLE


CHECKS = {
    "integrate": check_integrate,
    "simulate": check_simulate,
    "fixed_point": check_fixed_point,
    "branch": check_branch,
    "critical_decay": check_critical_decay,
}
