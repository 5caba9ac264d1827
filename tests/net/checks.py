"""Each check draws the scenario of a seed, asserts that a solver is right on it, and says how far it could judge."""

import numpy as np
from oracle import equations, sgd
from oracle.gaussian import POLYNOMIALS
from oracle.settings import activation_names
from scipy.stats import ks_2samp

import weightdecay as wd

from .scenarios import FACTORS, draw

WHOLE, IN_PART, REFUSED, NOT_JUDGED = "agrees", "agrees as far as the reference goes", "refused", "not judged"
SENSITIVE = "agrees until the dynamics magnify the errors of the reference too"


def promised_accuracy(scenario):
    """Of ε_g along a trajectory, from docs/methods.md."""
    names = activation_names(scenario)
    if names[0] != names[1] and "relu" in names:
        return 3e-3
    closed_forms = names[0] == names[1] and names[0] in ("erf", "relu", "linear", "square")
    return 1e-6 if closed_forms else 1e-4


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


def check_integrate(seed, patience=1.0, reference=equations.trajectory):
    """`patience` scales the number of steps after which the oracle gives up."""
    scenario, alpha_end = draw(seed)
    alpha, accuracy = alpha_end * np.array([0, 0.01, 0.03, 0.1, 0.2, 0.4, 0.6, 0.8, 1]), promised_accuracy(scenario)
    names = set(activation_names(scenario))
    steps = int(patience * (300 if names == {"erf"} or names <= POLYNOMIALS else 80))
    rtol = 1e-10 if accuracy < 1e-5 else 1e-7
    try:
        result = wd.integrate(scenario, alpha, divergence_limit=1e4)
    except wd.SettingsError as error:
        return _refused(error)
    found = {name: result[name].values for name in ("eps_g", "Q", "R", "v")}
    expected, diverged = reference(scenario, alpha, rtol, steps, 1e4)
    agree = _agreement(found, expected, accuracy)
    if not agree.all():
        # Where the dynamics magnify errors, the oracle itself cannot keep the promise at the package's tolerance.
        rough = reference(scenario, alpha, 300 * rtol, steps, 1e4)[0]
        known = np.logical_and.accumulate(_agreement(rough, expected, accuracy))
        assert agree[: len(known)][known].all(), f"status {result.status.item()}, {found['eps_g']}, {expected['eps_g']}"
        return SENSITIVE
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


CHECKS = {"integrate": check_integrate, "simulate": check_simulate}
