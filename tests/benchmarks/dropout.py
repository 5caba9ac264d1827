"""The best schedule of dropout, against CasADi with L-BFGS-B."""

from functools import partial
from itertools import combinations_with_replacement, product

import casadi
import numpy as np
from scipy.optimize import minimize
from timing import best_of, duration, print_row

import weightdecay as wd

SCENARIO = wd.Scenario(K=2, M=1, eta=1, sigma2=0.3, start="drawn", start_N=1000)
ALPHA_END, INTERVALS = 10, 50


def casadi_objective(steps):
    """ln ε_g and its gradient by the probabilities, with `steps` of RK4 an interval."""
    (Q, R, T), eta = SCENARIO.overlaps(), SCENARIO.eta
    start, upper = np.block([[Q, R], [R.T, T]]), [(0, 0), (0, 1), (1, 1), (0, 2), (1, 2)]
    y, p, C = casadi.SX.sym("y", 5), casadi.SX.sym("p"), casadi.SX(start)
    for n, (a, b) in enumerate(upper):
        C[a, b] = C[b, a] = y[n]
    d, s = 1 + casadi.diag(C), [-1, -1, 1]

    def masks(*units):
        """The mean product of these units' output weights. The teacher, unit 2, is never dropped."""
        students = [unit for unit in units if unit < 2]
        return (-1) ** len(students) / (1 - p) ** (len(students) - len(set(students)))

    def product_of(S, a, b):
        return 2 / np.pi * casadi.asin(S[a, b] / casadi.sqrt((1 + S[a, a]) * (1 + S[b, b])))

    def pull(i, b):
        terms = (
            masks(i, c) * (C[c, b] - C[i, c] * C[i, b] / d[i]) / casadi.sqrt(d[i] * d[c] - C[i, c] ** 2)
            for c in range(3)
        )
        return -2 / np.pi * sum(terms)

    def noise(i, k):
        determinant = d[i] * d[k] - C[i, k] ** 2
        S = C - sum((d[b] * C[:, a] - C[i, k] * C[:, b]) / determinant @ C[a, :] for a, b in ((i, k), (k, i)))
        pairs = combinations_with_replacement(range(3), 2)
        square = sum((2 - (a == b)) * masks(i, k, a, b) * product_of(S, a, b) for a, b in pairs)
        return 2 / np.pi / casadi.sqrt(determinant) * (masks(i, k) * SCENARIO.sigma2 + square)

    drift = [eta * pull(i, k) + (eta * pull(k, i) + eta**2 * noise(i, k) if k < 2 else 0) for i, k in upper]
    f, h = casadi.Function("drift", [y, p], [casadi.vertcat(*drift)], {"cse": True}), ALPHA_END / INTERVALS / steps
    slopes = [f(y, p)]
    for share in (0.5, 0.5, 1):
        slopes.append(f(y + share * h * slopes[-1], p))
    step = casadi.Function("step", [y, p], [y + h / 6 * (slopes[0] + 2 * slopes[1] + 2 * slopes[2] + slopes[3])])
    schedule = casadi.MX.sym("schedule", 1, INTERVALS)
    final = step.fold(INTERVALS * steps)([start[index] for index in upper], casadi.kron(schedule, np.ones((1, steps))))
    error = sum(s[a] * s[b] * product_of(C, a, b) for a, b in product(range(3), repeat=2)) / 2
    value = casadi.log(casadi.Function("error", [y], [error])(final))
    return casadi.Function("objective", [schedule], [value, casadi.gradient(value, schedule)])


def search(objective, iterations):
    def scaled(x):
        value, gradient = objective(0.1 * x)
        return float(value), 0.1 * gradient.full().ravel()

    options = {"maxiter": iterations, "maxcor": 100, "ftol": 1e-11}
    return 0.1 * minimize(scaled, np.zeros(INTERVALS), jac=True, bounds=[(0, 9)] * INTERVALS, options=options).x


def optimal_dropout(rng):
    """Both start from no dropout, and stop within 0.1% of the lowest error."""
    best = wd.optimize(SCENARIO, ALPHA_END, INTERVALS, ["dropout"])
    target, knots = 1.001 * best.eps_g[-1].item(), best.interval_start.values

    def reaches(values):
        return wd.integrate(SCENARIO.replace(dropout=wd.Schedule.steps(knots, values)), [ALPHA_END]).eps_g <= target

    objectives = {steps: casadi_objective(steps) for steps in (1, 2, 4)}  # the coarsest RK4 that gets there
    steps, iterations = next(
        case for case in product(objectives, range(1, 100)) if reaches(search(objectives[case[0]], case[1]))
    )
    ours = partial(wd.optimize, SCENARIO, ALPHA_END, INTERVALS, ["dropout"], eps_g_target=target)
    assert ours().eps_g[-1] <= target
    mine, *theirs = best_of(
        ours, partial(search, objectives[steps], iterations), lambda: search(casadi_objective(steps), iterations)
    )
    for work, name, taken in zip(
        ("optimal dropout, K = 2, M = 1, 50 intervals", ""),
        ("CasADi", "CasADi, with building its graph"),
        theirs,
        strict=True,
    ):
        print_row(work, duration(mine) if work else "", name, duration(taken), f"{taken / mine:.1f}x")
