"""The whole model for N → ∞: dc/dα = L c + c Lᵀ + D in each shell, as docs/methods.md states it."""

from itertools import pairwise, product

import numpy as np
from scipy.integrate import DOP853

from .gaussian import OutOfReach, averages
from .settings import ADAM_EPSILON, activation_names, knots_of, rates_at, shells_of, split_decay, teachers_at

START = 1e-13  # Adam's corrections for its start are 0/0 at α = 0, so they are taken this much later


class Equations:
    """A state holds the overlaps c of students, teachers and momenta in each shell, and then four rows of K numbers.

    Those are the output weights, their momenta, and Adam's mean squares for the hidden and the output layer.
    """

    def __init__(self, scenario):
        self.scenario, self.names, self.K = scenario, activation_names(scenario), scenario.K
        (Q, R, self.T), (v, self.u) = scenario.overlaps(), scenario.output_weights()
        self.values, self.shares = (column[:, None, None] for column in shells_of(scenario))
        self.P = self.K + len(self.T)
        self.size = self.P + self.K * bool(scenario.momentum_rate)
        c = self.shares * np.pad(np.block([[Q, R], [R.T, self.T]]), (0, self.size - self.P))
        self.start = np.concatenate([c.ravel(), v, np.zeros(3 * self.K)])
        self.kept = np.array([*product([0, 1], repeat=self.K)]) if scenario.dropout != 0 else np.ones((1, self.K))

    def split(self, state):
        return state[: -4 * self.K].reshape(-1, self.size, self.size), *state[-4 * self.K :].reshape(4, -1)

    def covariance(self, state):
        return (self.values * self.split(state)[0]).sum(axis=0)

    def read(self, alpha, state):
        K, C, v = self.K, self.covariance(state), self.split(state)[1]
        teachers = teachers_at(self.scenario, alpha, "left")
        fields, s = np.r_[:K, K + teachers], np.r_[-v, self.u[teachers]]
        eps_g = s @ averages(*self.names, C[np.ix_(fields, fields)], K).gg @ s / 2
        return {"eps_g": eps_g, "Q": C[:K, :K], "R": C[:K, K : self.P], "v": v}

    def gradient(self, C, v, teachers, dropout, output_noise):
        """G, V, and the mean and the mean square of the output weights' gradient, averaged over the dropout masks."""
        scenario, K = self.scenario, self.K
        fields = np.r_[:K, K + teachers]
        noisy = C[np.ix_(fields, fields)] + np.diag((fields >= K) * scenario.hidden_sigma2)
        mean = averages(*self.names, noisy, K, output_noise)
        chance, gain = np.where(self.kept, 1 - dropout, dropout).prod(axis=1), self.kept / (1 - dropout)
        out = gain * v
        s = np.hstack([-out, np.tile(self.u[teachers], (len(out), 1))])  # Δ = Σ s_a g_a + noise, for each mask
        paired = np.einsum("m,mi,mc->ic", chance, out, s)
        G = np.zeros((K, self.size))
        G[:, fields] = paired * mean.slopes
        G[:, :K] += np.diag((paired * mean.curvature).sum(axis=1))
        square = np.einsum("ikab,ma,mb->mik", mean.noise, s, s) + scenario.sigma2 * mean.slopes[:, :K]
        V = np.einsum("m,mi,mk,mik->ik", chance, out, out, square) / scenario.batch
        F = chance @ (gain * (s @ mean.gg[:, :K]))
        if not output_noise:
            return G, V, F, F**2
        square = np.einsum("iab,ma,mb->mi", mean.output_noise, s, s) + scenario.sigma2 * mean.gg.diagonal()[:K]
        return G, V, F, chance @ (gain**2 * square)

    def drift(self, alpha, state):
        scenario, K, P = self.scenario, self.K, self.P
        c, v, v_momentum, squares, v_squares = self.split(state)
        eta, gamma, eta_v, gamma_v, dropout = rates_at(scenario, alpha)
        adam, mu, b = scenario.optimizer != "sgd", scenario.momentum_rate, scenario.adam_rate
        G, V, F, F_square = self.gradient(
            self.covariance(state), v, teachers_at(scenario, alpha), dropout, adam and scenario.eta_v != 0
        )
        (l2, shrink), (l2_v, shrink_v) = split_decay(scenario, eta, gamma), split_decay(scenario, eta_v, gamma_v)
        students = np.eye(K, self.size)
        pull, pull_v = self.values * G - l2 * students, F - l2_v * v
        step, step_v, change = np.full(K, eta), np.full(K, eta_v), np.zeros((4, K))

        if adam:
            now = (self.values * self.shares).sum() * V.diagonal(), (F_square - F**2) / scenario.batch + pull_v**2
            change[2:] = b * (np.array(now) - [squares, v_squares])
            corrected = (np.array([squares, v_squares]) + b * START * np.array(now)) / -np.expm1(-b * (alpha + START))
            step, step_v = np.array([step, step_v]) / (np.sqrt(np.abs(corrected)) + ADAM_EPSILON)
            change[3] *= scenario.eta_v != 0

        L, D = np.zeros((2, *c.shape))
        if mu:
            correction = -1 / np.expm1(-mu * (alpha + START)) if adam else 1.0
            L[:, :K, P:] = np.diag(correction * step)
            L[:, P:] = mu * (pull - np.eye(K, self.size, P))
            D[:, P:, P:] = mu**2 * self.shares * self.values * V
            change[:2] = correction * step_v * v_momentum, mu * (pull_v - v_momentum) * (scenario.eta_v != 0)
        else:
            L[:, :K] = step[:, None] * pull
            D[:, :K, :K] = np.outer(step, step) * self.shares * self.values * V
            change[0] = step_v * pull_v
        L[:, :K] -= shrink * students
        change[0] -= shrink_v * v
        L[:, K:P, K:P] = -scenario.teacher_drift * np.eye(P - K)
        D[:, K:P, K:P] = 2 * scenario.teacher_drift * self.shares * self.T
        return np.concatenate([(L @ c + (L @ c).mT + D).ravel(), change.ravel()])

    def sizes(self, state):
        """A size for each entry, against which its error is measured as it passes through zero."""
        c, v, v_momentum, squares, v_squares = self.split(state)
        lengths = np.sqrt(np.abs(np.diagonal(c, axis1=1, axis2=2)))
        along = np.abs(c[:, :, self.K : self.P]).max(axis=(0, 2))  # how much of each vector the teachers see
        sizes = lengths[:, :, None] * lengths[:, None, :]
        sizes[:, :, self.K : self.P] = along[:, None]
        sizes[:, self.K : self.P, :] = along
        own = np.abs(v) + along[: self.K]
        return np.concatenate([sizes.ravel(), own, own + np.abs(v_momentum), np.abs(squares), np.abs(v_squares)])

    def path(self, alpha_end, rtol):
        """SciPy's solver after each of its steps. No part of the tolerance is absolute, so tiny weights count fully."""
        state, edges = self.start, [0.0, *(knot for knot in knots_of(self.scenario) if 0 < knot < alpha_end), alpha_end]
        for alpha, stop in pairwise(edges):
            step, margin = 1e-4 * (stop - alpha), 1e-6 * (stop - alpha)

            def drift(alpha, state, first=alpha + (margin if alpha else 1e-30), last=stop - margin):
                """The rates are taken within the segment, since they can jump at its ends."""
                return self.drift(min(max(alpha, first), last), state)

            while alpha < stop:
                step = min(step, stop - alpha)
                sizes = self.sizes(state)
                # A quantity that starts from nothing is measured against what one step makes of it.
                ahead = self.sizes(state + step * drift(alpha + step / 2, state + step / 2 * drift(alpha, state)))
                atol = 0.01 * rtol * np.where(sizes > 0, sizes, ahead) + 1e-290
                solver = DOP853(drift, alpha, state, stop, rtol=rtol, atol=atol, first_step=step)
                while solver.status == "running":
                    if solver.step():
                        return
                    yield solver
                    now = self.sizes(solver.y)
                    if (now > 30 * sizes + 1e-280).any() or (sizes > 30 * now + 1e-280).any():
                        break
                alpha, state, step = solver.t, solver.y, 2 * solver.step_size


def trajectory(scenario, alpha, rtol=1e-11, steps=10**9, largest=1e3):
    """ε_g, Q, R and v at the times `alpha`, and whether the run has passed the size `largest` in Q_ii or v_i².

    The arrays end early if it has, if `steps` steps do not suffice, or if the grid cannot resolve the fields.
    """
    equations, rows, diverged = Equations(scenario), [], False
    try:
        with np.errstate(all="ignore"):
            for _, solver in zip(range(steps), equations.path(alpha[-1], rtol), strict=False):
                Q, v = equations.covariance(solver.y).diagonal()[: scenario.K], equations.split(solver.y)[1]
                if diverged := not max(*Q, *v**2) < largest:
                    break
                for time in (time for time in alpha[len(rows) :] if time <= solver.t):
                    # Interpolation is far less accurate than a step, so one more step goes to that very time.
                    state = solver.y if time == solver.t else _state_at(solver, time)
                    rows.append(equations.read(time, state))
    except (OutOfReach, np.linalg.LinAlgError):  # The second comes from a trial step that has blown up.
        pass
    return {name: np.array([row[name] for row in rows]) for name in ("eps_g", "Q", "R", "v")}, diverged


def _state_at(solver, time):
    if time == solver.t_old:
        return solver.y_old
    again = DOP853(solver.fun, solver.t_old, solver.y_old, time, rtol=1, atol=1, first_step=time - solver.t_old)
    while again.status == "running":
        again.step()
    return again.y
