"""The whole model at finite N: weight vectors that are trained example by example, as PyTorch would."""

import numpy as np

from .gaussian import ACTIVATIONS, averages
from .settings import ADAM_EPSILON, activation_names, rates_at, shells_of, split_decay, teachers_at


def _root(overlaps):
    values, vectors = np.linalg.eigh(overlaps)
    return vectors * np.sqrt(np.maximum(values, 0))


def _frames(rng, replicas, count, N):
    """For each replica, `count` orthonormal rows of length N that point at random."""
    frames, triangles = np.linalg.qr(rng.standard_normal((replicas, N, count)))
    return (frames * np.sign(np.diagonal(triangles, axis1=1, axis2=2))[:, None]).mT


def _first_weights(scenario, N, replicas, rng):
    """The students, the teachers, and the matrix that gives white inputs their covariance."""
    (Q, R, T), (values, shares), K = scenario.overlaps(), shells_of(scenario), scenario.K
    C = np.block([[Q, R], [R.T, T]])
    lengths = np.sqrt(C.diagonal()) + 1e-300  # so that tiny students keep their digits
    coordinates = lengths[:, None] * _root(C / lengths / lengths[:, None])
    sizes = np.diff(np.rint(np.cumsum(shares) * N).astype(int), prepend=0)
    parts = [np.sqrt(w) * coordinates @ _frames(rng, replicas, len(C), n) for w, n in zip(shares, sizes, strict=True)]
    # Adam scales each input by itself, and the model then takes the eigenvectors to point at random.
    basis = _frames(rng, replicas, N, N) if scenario.spectrum and scenario.optimizer != "sgd" else np.eye(N)
    weights = np.concatenate(parts, axis=2) @ basis
    return weights[:, :K], weights[:, K:], np.sqrt(values.repeat(sizes))[:, None] * basis


class Optimiser:
    """SGD or Adam for one layer."""

    def __init__(self, scenario, N):
        self.scenario, self.N, self.momentum, self.square = scenario, N, 0.0, 0.0

    def step(self, weights, downhill, eta, gamma, update):
        scenario, N = self.scenario, self.N
        l2, shrink = split_decay(scenario, eta, gamma)
        gradient = downhill - l2 * weights
        beta1, beta2 = 1 - (scenario.momentum_rate or N) / N, 1 - scenario.adam_rate / N
        direction = self.momentum = beta1 * self.momentum + (1 - beta1) * gradient
        if scenario.optimizer != "sgd":
            self.square = beta2 * self.square + (1 - beta2) * gradient**2
            direction = direction / (1 - beta1**update) / (np.sqrt(self.square / (1 - beta2**update)) + ADAM_EPSILON)
        return (1 - shrink / N) * weights + eta / N * direction


def simulate(scenario, alpha, N, replicas, seed=0, inputs="gaussian", train_size=None):
    """ε_g, Q, R and v of each replica at the single time `alpha`. ε_g is given for erf units only."""
    rng, K, batch, names = np.random.default_rng(seed), scenario.K, scenario.batch, activation_names(scenario)
    (g, slope), (teacher_g, _) = (ACTIVATIONS[name] for name in names)
    J, B, colour = _first_weights(scenario, N, replicas, rng)
    v, u = scenario.output_weights()
    v, T_root = np.tile(v, (replicas, 1)), _root(scenario.overlaps().T)
    hidden, output = Optimiser(scenario, N), Optimiser(scenario, N)

    def draw(count):
        """Inputs, and the noises on the teachers' fields and on the label."""
        shape = replicas, count, N
        white = rng.standard_normal(shape) if inputs == "gaussian" else rng.choice([-1.0, 1.0], shape)
        on_fields = np.sqrt(scenario.hidden_sigma2) * rng.standard_normal((replicas, count, len(u)))
        return white @ colour, on_fields, np.sqrt(scenario.sigma2) * rng.standard_normal((replicas, count))

    training_set, everyone = train_size and draw(train_size), np.arange(replicas)
    for update in range(1, round(alpha * N) + 1):
        eta, gamma, eta_v, gamma_v, dropout = rates_at(scenario, (update - 1) / N)
        teachers, downhill, downhill_v = teachers_at(scenario, (update - 1) / N), 0.0, 0.0
        for _ in range(batch):
            if scenario.teacher_drift:
                kept = np.exp(-scenario.teacher_drift / (N * batch))
                B = kept * B + np.sqrt((1 - kept**2) / N) * T_root @ rng.standard_normal(B.shape)
            examples, chosen = (training_set, rng.integers(train_size, size=replicas)) if train_size else (draw(1), 0)
            xi, on_fields, on_label = (part[everyone, chosen] for part in examples)
            x, y = np.einsum("rin,rn->ri", J, xi), np.einsum("rin,rn->ri", B, xi) + on_fields
            gain = (rng.random(x.shape) >= dropout) / (1 - dropout)
            error = (teacher_g(y[:, teachers]) @ u[teachers] + on_label - (gain * v * g(x)).sum(axis=1))[:, None]
            downhill = downhill + (gain * v * slope(x) * error)[:, :, None] * xi[:, None] / batch
            downhill_v = downhill_v + gain * g(x) * error / batch
        J, v = hidden.step(J, downhill, eta, gamma, update), output.step(v, downhill_v, eta_v, gamma_v, update)

    seen = np.concatenate([J, B], axis=1) @ colour.mT
    C = seen @ seen.mT
    result = {"Q": C[:, :K, :K], "R": C[:, :K, K:], "v": v}
    if names == ["erf", "erf"]:
        teachers = teachers_at(scenario, alpha, "left")
        fields, s = np.r_[:K, K + teachers], np.hstack([-v, np.tile(u[teachers], (replicas, 1))])
        result["eps_g"] = np.array(
            [s @ averages(*names, C[np.ix_(fields, fields)], K).gg @ s / 2 for C, s in zip(C, s, strict=True)]
        )
    return result
