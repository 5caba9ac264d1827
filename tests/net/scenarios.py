"""Seeded scenarios. Each picks one level of every factor, and then draws the numbers that the level leaves open."""

from functools import cache
from itertools import combinations

import numpy as np
from oracle.gaussian import POLYNOMIALS, swish

import weightdecay as wd

# A rate is zero, constant, or a schedule of steps or lines that touches zero.
CONSTANT, SCHEDULED = ["zero", "constant"], ["steps", "lines"]
FACTORS = {
    "activations": [
        *("erf", "relu", "linear", "square", "tanh", "gelu", "swish"),
        *("erf/relu", "relu/tanh", "linear/square"),  # the student's and the teacher's
    ],
    "shape": ["matched", "spare", "short"],
    "optimizer": ["sgd", "adam", "adamw"],
    "momentum": [False, True],
    "eta": ["constant", *SCHEDULED],
    "gamma": CONSTANT + SCHEDULED,
    "eta_v": CONSTANT + SCHEDULED,
    "gamma_v": CONSTANT + SCHEDULED,
    "dropout": [*CONSTANT, "lines"],
    "noise": ["none", "output", "hidden"],
    "batch": [False, True],
    "spectrum": ["white", "shells", "power law"],
    "teacher": ["isotropic", "graded", "correlated", "scaled"],
    "teacher_drift": [False, True],
    "tasks": [False, True],
    "hidden_size": ["usual", "tiny", "large"],
    "output_size": ["usual", "signed", "tiny", "large"],
}
# Fixed points need rates that do not change.
AT_REST = (
    FACTORS
    | {"eta": ["constant"], "tasks": [False]}
    | dict.fromkeys(["gamma", "eta_v", "gamma_v", "dropout"], CONSTANT)
)


@cache
def _swish():
    return wd.Activation(swish)


def levels_of(seed, factors=FACTORS):
    """Half of the seeds lean towards the first levels, since a fault can hide in a crowd of other settings."""
    rng = np.random.default_rng([seed, 0])
    plain = 0.5 * (seed % 2)
    return {name: levels[0 if rng.random() < plain else rng.integers(len(levels))] for name, levels in factors.items()}


def pairs_in(levels):
    return set(combinations(levels.items(), 2))


def covering_seeds(factors=FACTORS):
    """Few seeds, among whose scenarios every level of a factor meets every level of each other one."""
    candidates = {seed: pairs_in(levels_of(seed, factors)) for seed in range(0, 1600, 2)}
    missing = {
        ((first, a), (second, b))
        for first, second in combinations(factors, 2)
        for a in factors[first]
        for b in factors[second]
    }
    seeds = []
    while missing:
        seeds.append(max(candidates, key=lambda seed: len(candidates[seed] & missing)))
        missing -= candidates.pop(seeds[-1])
    return seeds


def _log_uniform(rng, low, high):
    return float(np.exp(rng.uniform(np.log(low), np.log(high))))


def _rate(rng, level, size, alpha_end):
    if level in CONSTANT:
        return size * (level == "constant")
    values = size * rng.uniform(0.3, 1, 3)
    values[rng.integers(3)] = 0
    return wd.Schedule(alpha=[0, *np.sort(rng.uniform(0.05, 0.8, 2) * alpha_end)], values=values, shape=level)


def _units(rng, shape, names):
    """K and M. The oracle's grid takes three fields, and only one of them a ReLU's."""
    if set(names) <= POLYNOMIALS or names in (["erf"] * 2, ["relu"] * 2):
        few = int(rng.integers(1, 4 if names[0] == "erf" else 3))
        return {"matched": (max(few, 2),) * 2, "spare": (few + 1, few), "short": (few, few + 1)}[shape]
    K, M = {"matched": (1, 1), "spare": (2, 1), "short": (1, 2)}[shape]
    return 1 if names[0] == "relu" else K, 1 if names[1] == "relu" else M


def draw(seed, factors=FACTORS, longest=300):
    """A scenario, and a time up to which to follow it."""
    levels, rng = levels_of(seed, factors), np.random.default_rng([seed, 1])
    names = (levels["activations"].split("/") * 2)[:2]
    (K, M), alpha_end = _units(rng, levels["shape"], names), _log_uniform(rng, longest / 30, longest)
    student, teacher = (_swish() if name == "swish" else name for name in names)
    settings = {"K": K, "M": M, "activation": student, "teacher_activation": teacher, "start_seed": seed}

    settings["optimizer"], settings["adam_rate"] = levels["optimizer"], _log_uniform(rng, 0.1, 3)
    if levels["momentum"]:
        settings["momentum_rate"] = _log_uniform(rng, 0.2, 5)
    if levels["batch"]:
        settings["batch"] = int(rng.integers(2, 5))
    if levels["noise"] != "none":
        settings["sigma2" if levels["noise"] == "output" else "hidden_sigma2"] = _log_uniform(rng, 1e-3, 0.3)
    if levels["spectrum"] == "shells":
        settings["spectrum"] = {"values": [rng.uniform(1.2, 2), rng.uniform(0.1, 0.8)], "shares": [0.4, 0.6]}
    if levels["spectrum"] == "power law":
        settings["spectrum"] = {"exponent": rng.uniform(2, 4), "decades": rng.uniform(1, 3.5), "shells": 3}
    if levels["teacher_drift"]:
        settings["teacher_drift"] = _log_uniform(rng, 1e-3, 0.1)
    if levels["tasks"]:
        settings["switch_at"] = np.sort(rng.uniform(0.1, 0.9, rng.integers(1, 3)) * alpha_end)
        settings["tasks"], settings["task_overlap"] = 2, rng.uniform(-0.5, 0.9)
    settings["T"] = levels["teacher"]
    if levels["teacher"] == "scaled":
        settings["T"] = np.diag(rng.uniform(0.5, 1, M)) * _log_uniform(rng, 0.01, 3)
        settings["v_teacher"] = rng.choice([-1, 1], M) * rng.uniform(0.3, 1.5, M)

    # The oracle's grid cannot resolve wide fields.
    widest = 10 if set(names) <= POLYNOMIALS or names in (["erf"] * 2, ["relu"] * 2) else 1.2
    if levels["hidden_size"] != "usual":
        length = _log_uniform(rng, *((1e-8, 1e-2) if levels["hidden_size"] == "tiny" else (1, widest)))
        settings |= {"start": "drawn", "start_N": int(_log_uniform(rng, 20, 1e4)), "start_norm": length**2}
    if levels["output_size"] != "usual":
        sizes = {"signed": (0.3, 1), "tiny": (1e-8, 1e-2), "large": (2, 10)}[levels["output_size"]]
        settings["v0"] = {"size": _log_uniform(rng, *sizes), "draw": rng.choice(["signs", "normal"])}

    # Most of these rates let the network learn, and some make it diverge.
    scale = 0.3 if levels["optimizer"] != "sgd" else {"erf": 1.5, "tanh": 1, "square": 0.03}.get(names[0], 0.6)
    scale /= max(settings.get("v0", {"size": 1})["size"], 1) ** (2 if levels["optimizer"] == "sgd" else 1)
    for eta, gamma in (("eta", "gamma"), ("eta_v", "gamma_v")):
        rate = scale * _log_uniform(rng, 0.1, 1)
        settings[eta] = _rate(rng, levels[eta], rate, alpha_end)
        settings[gamma] = _rate(rng, levels[gamma], rate * _log_uniform(rng, 1e-3, 1), alpha_end)
    settings["dropout"] = _rate(rng, levels["dropout"], _log_uniform(rng, 0.02, 0.5), alpha_end)
    return wd.Scenario(**settings), alpha_end
