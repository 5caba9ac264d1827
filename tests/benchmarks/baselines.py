"""The same work in other libraries, written as their own users would.

Equations are solved in double precision. Networks are trained in single precision, as JAX's users do.
"""

import casadi
import diffrax
import jax
import jax.numpy as jnp
import numpy as np
import optax
import oracle
import torch
from scipy.optimize import minimize
from sklearn.linear_model import Ridge

jax.config.update("jax_enable_x64", True)
torch.set_num_threads(1)


def diffrax_solver(scenario, alpha, tolerance):
    """ε_g(α) as a function of constant (η, γ), or of none if the scenario has schedules."""
    (Q, R, T), K = scenario.overlaps(), scenario.K

    def solve(eta, gamma):
        def drift(t, y, _):
            now = (
                jnp.interp(t, jnp.array(scenario.gamma.alpha), jnp.array(scenario.gamma.values))
                if callable(scenario.gamma)
                else gamma
            )
            return jnp.hstack(oracle.drift(y[:, :K], y[:, K:], T, eta, now, scenario.sigma2, jnp))

        states = diffrax.diffeqsolve(
            diffrax.ODETerm(drift), diffrax.Tsit5(), 0.0, alpha[-1], 0.01, jnp.hstack([Q, R]), max_steps=10**6,
            saveat=diffrax.SaveAt(ts=alpha), stepsize_controller=diffrax.PIDController(tolerance, tolerance / 100),
        ).ys  # fmt: skip
        return jax.vmap(lambda y: oracle.eps_g(y[:, :K], y[:, K:], T, jnp))(states)

    return solve


def diffrax_shells(scenario, alpha, tolerance, solver):
    """ε_g(α) with a spectrum. The state has each shell's part λc of [Q, R]."""
    (Q, R, T), K, (values, shares) = scenario.overlaps(), scenario.K, scenario.spectrum.given_shells()
    weights, eta = (values * shares)[:, None, None], scenario.eta
    start, values = weights * np.hstack([Q, R]), values[:, None, None]

    def drift(t, y, _):
        C = y.sum(0)
        G, V = oracle.averages(C[:, :K], C[:, K:], T, scenario.sigma2, jnp)
        teachers = jnp.concatenate([y[:, :, K:].mT, weights * T], axis=2)
        pull = eta * values * (G @ jnp.concatenate([y, teachers], axis=1)) - scenario.gamma * y
        return pull.at[:, :, :K].add(pull[:, :, :K].mT + eta**2 * weights * values * V)

    def solve():
        states = diffrax.diffeqsolve(
            diffrax.ODETerm(drift), solver, 0.0, alpha[-1], 0.01, jnp.array(start), max_steps=10**7,
            saveat=diffrax.SaveAt(ts=alpha), stepsize_controller=diffrax.PIDController(tolerance, tolerance / 100),
        ).ys.sum(1)  # fmt: skip
        return jax.vmap(lambda y: oracle.eps_g(y[:, :K], y[:, K:], T, jnp))(states)

    return jax.jit(solve)


def jax_training(scenario, N, steps, replicas, train_size=None):
    """A function that trains every replica for `steps`. Any training sets are drawn beforehand."""
    (Q, R, T), K, single = scenario.overlaps(), scenario.K, jnp.float32
    vectors = jnp.array(np.linalg.cholesky(np.block([[Q, R], [R.T, T]])) @ np.eye(len(Q) + len(T), N), single)
    B, keys = vectors[K:], jax.random.split(jax.random.key(0), replicas)
    betas = 1 - (scenario.momentum_rate or N) / N, 1 - scenario.adam_rate / N
    adamw = optax.adamw(scenario.eta / N, *betas, weight_decay=scenario.gamma / scenario.eta)

    def g(x):
        return jax.scipy.special.erf(x / 2**0.5)

    def train(key, inputs, labels):
        def step(carry, key):
            J, state = carry
            if train_size:
                index = jax.random.randint(key, (), 0, train_size, jnp.int32)
                example, label = inputs[index], labels[index]
            else:
                example = jax.random.normal(key, (N,), single)
                label = g(B @ example).sum()
            x = J @ example
            downhill = jnp.outer((2 / np.pi) ** 0.5 * jnp.exp(-(x**2) / 2) * (label - g(x).sum()), example)
            if scenario.optimizer == "sgd":
                return ((1 - scenario.gamma / N) * J + scenario.eta / N * downhill, state), None
            update, state = adamw.update(-downhill, state, J)
            return (optax.apply_updates(J, update), state), None

        state = () if scenario.optimizer == "sgd" else adamw.init(vectors[:K])
        return jax.lax.scan(step, (vectors[:K], state), jax.random.split(key, steps))[0][0]

    inputs = jax.random.normal(jax.random.key(1), (replicas, train_size or 1, N), single)
    labels, train_all = g(inputs @ B.T).sum(-1), jax.jit(jax.vmap(train))
    return lambda: train_all(keys, inputs, labels).block_until_ready()


def jax_chain(scenario, N, steps, replicas):
    """The overlaps as a Markov chain, by a Cholesky factor. It takes double precision, as C is nearly singular."""
    (Q, R, T), K = scenario.overlaps(), scenario.K
    (start, s), kept = oracle.covariance(Q, R, T), np.r_[[1 - scenario.gamma / N] * K, np.ones(len(T))]

    def step(C, draws):
        z, outside = draws
        u = jnp.linalg.cholesky(C + 1e-14 * np.eye(len(C))) @ z
        miss = s @ jax.scipy.special.erf(u / 2**0.5)
        push = scenario.eta / N * (s < 0) * (2 / np.pi) ** 0.5 * jnp.exp(-(u**2) / 2) * miss
        cross = jnp.outer(push, kept * u)
        return np.outer(kept, kept) * C + cross + cross.T + jnp.outer(push, push) * (z @ z + outside), None

    def train(key):
        first, second = jax.random.split(key)
        draws = jax.random.normal(first, (steps, len(start))), jax.random.chisquare(second, N - len(start), (steps,))
        return jax.lax.scan(step, jnp.array(start), draws)[0]

    train_all, keys = jax.jit(jax.vmap(train)), jax.random.split(jax.random.key(0), replicas)
    return lambda: train_all(keys).block_until_ready()


def _runge_kutta(drift, y, h):
    a = drift(y)
    b = drift(y + h / 2 * a)
    c = drift(y + h / 2 * b)
    return y + h / 6 * (a + 2 * b + 2 * c + drift(y + h * c))


def jax_objective(scenario, alpha_end, intervals, steps):
    """ln ε_g and its gradient by (η, γ), of shape (2, intervals), with `steps` of RK4 an interval."""
    (Q, R, T), K, h = scenario.overlaps(), scenario.K, alpha_end / intervals / steps

    def objective(rates):
        def step(y, now):
            def drift(y):
                return jnp.hstack(oracle.drift(y[:, :K], y[:, K:], T, *now, scenario.sigma2, jnp))

            return _runge_kutta(drift, y, h), None

        y = jax.lax.scan(step, jnp.hstack([Q, R]), jnp.repeat(rates.T, steps, axis=0))[0]
        return jnp.log(oracle.eps_g(y[:, :K], y[:, K:], T, jnp))

    return jax.jit(jax.value_and_grad(objective))


def casadi_objective(scenario, alpha_end, intervals, steps):
    """As `jax_objective`, from scalar expressions that use every symmetry."""
    (Q, R, T), K = scenario.overlaps(), scenario.K
    P, upper = K + len(T), [(i, b) for i in range(K) for b in range(i, K + len(T))]
    y, now, s = casadi.SX.sym("y", len(upper)), casadi.SX.sym("rates", 2), [-1] * K + [1] * len(T)
    start = np.block([[Q, R], [R.T, T]])
    C = casadi.SX(start)
    for n, (i, b) in enumerate(upper):
        C[i, b] = C[b, i] = y[n]

    def mean_square(S):
        scale = 1 / casadi.sqrt(1 + casadi.diag(S))
        terms = (
            (2 - (a == b)) * s[a] * s[b] * casadi.asin(S[a, b] * scale[a] * scale[b])
            for a in range(P)
            for b in range(a + 1)
        )
        return 2 / np.pi * sum(terms)

    d = 1 + casadi.diag(C)
    determinant = d[:K] @ d.T - C[:K, :] ** 2
    A = 2 / np.pi * np.tile(s, (K, 1)) / casadi.sqrt(determinant)
    F = A @ C - casadi.diag(casadi.sum2(A * C[:K, :]) / d[:K]) @ C[:K, :]
    drift = []
    for i, k in upper:
        if k >= K:
            drift.append(now[0] * F[i, k] - now[1] * C[i, k])
            continue
        on_i, on_k = ((d[b] * C[:, a] - C[i, k] * C[:, b]) / determinant[i, k] for a, b in ((i, k), (k, i)))
        v = (
            2
            / np.pi
            / casadi.sqrt(determinant[i, k])
            * (scenario.sigma2 + mean_square(C - on_i @ C[i, :] - on_k @ C[k, :]))
        )
        drift.append(now[0] * (F[i, k] + F[k, i]) + now[0] ** 2 * v - 2 * now[1] * C[i, k])
    right_side = casadi.Function("drift", [y, now], [casadi.vertcat(*drift)], {"cse": True})
    step = casadi.Function(
        "step", [y, now], [_runge_kutta(lambda y: right_side(y, now), y, alpha_end / intervals / steps)]
    )
    rates = casadi.MX.sym("rates", 2, intervals)
    final = step.fold(intervals * steps)([start[index] for index in upper], casadi.kron(rates, np.ones((1, steps))))
    value = casadi.log(casadi.Function("error", [y], [mean_square(C) / 2])(final))
    return casadi.Function("objective", [rates], [value, casadi.gradient(value, rates)])


def search(objective, scenario, intervals, bounds, iterations, callback=None):
    """L-BFGS-B over the controls named in `bounds`, with the scaling and memory that suit the problem."""
    rows = [row for row, name in enumerate(("eta", "gamma")) if name in bounds]
    scales = scenario.eta * np.array([[0.2], [0.01]])[rows]

    def rates_of(x):
        rates = np.repeat([[scenario.eta], [0.0]], intervals, axis=1)
        rates[rows] = x.reshape(-1, intervals) * scales
        return rates

    def scaled(x):
        value, gradient = objective(rates_of(x))
        if not np.isfinite(float(value)):
            return 50.0, np.zeros_like(x)
        return float(value), (np.asarray(gradient)[rows] * scales).ravel()

    limits = np.repeat(np.array([bounds[name] for name in sorted(bounds)]) / scales, intervals, axis=0)
    start = (np.array([[scenario.eta], [0.0]])[rows] / scales).repeat(intervals)
    options = {"maxiter": iterations, "maxcor": 100, "ftol": 1e-11}
    report = callback and (lambda x: callback(rates_of(x)))
    minimize(scaled, start, jac=True, method="L-BFGS-B", bounds=limits, options=options, callback=report)


def ridge(N, p, decays, sigma2, replicas, solver):
    rng, errors = np.random.default_rng(0), []
    for _ in range(replicas):
        teacher, inputs = rng.standard_normal(N), rng.normal(scale=N**-0.5, size=(p, N))
        targets = np.tile(inputs @ teacher + np.sqrt(sigma2) * rng.standard_normal(p), (len(decays), 1)).T
        weights = Ridge(alpha=decays, fit_intercept=False, solver=solver, copy_X=False).fit(inputs, targets).coef_
        errors.append(((weights - teacher) ** 2).mean(axis=1))
    return np.array(errors)


def torch_epoch(words, rate, momentum, decay, sparse):
    """A function that makes one update for each of the encoded words."""
    active = torch.tensor(np.where(words.active_inputs < 0, 182, words.active_inputs))
    inputs = active if sparse else torch.nn.functional.one_hot(active, 183).sum(1)[:, :182].double()
    lengths = np.diff(words.first_letter).tolist()
    pairs = list(zip(inputs.split(lengths), torch.tensor(words.codes[words.target, :26]).split(lengths), strict=True))
    first = torch.nn.EmbeddingBag(183, 40, mode="sum", padding_idx=182) if sparse else torch.nn.Linear(182, 40)
    net = torch.nn.Sequential(first, torch.nn.Sigmoid(), torch.nn.Linear(40, 26)).double()
    optimiser = torch.optim.SGD(net.parameters(), rate, momentum, weight_decay=decay, fused=True)

    def epoch():
        for inputs, targets in pairs:
            optimiser.zero_grad()
            torch.nn.functional.binary_cross_entropy_with_logits(net(inputs), targets, reduction="sum").backward()
            optimiser.step()

    return epoch
