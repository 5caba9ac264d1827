"""What docs/pytorch.md and docs/settings.md say about schedules, losses, momentum and activations, against PyTorch."""

import re
from pathlib import Path

import numpy as np
import pytest

import weightdecay as wd

torch = pytest.importorskip("torch")

N, REPLICAS, END = 200, 16, 10
SCENARIO = wd.Scenario(K=2, eta=1, sigma2=0.05, start="near_teacher", start_scale=0.3, adam_rate=N * (1 - 0.999))
OPTIMISERS = {"sgd": torch.optim.SGD, "adam": torch.optim.Adam, "adamw": torch.optim.AdamW}
SETTINGS_PAGE = (Path(__file__).parents[1] / "docs/settings.md").read_text("utf-8")
FORMULAS = dict(
    re.findall(r"^\| `(\w+)` \| .* \| `(.*x.*)` \|$", SETTINGS_PAGE.split("### Activations")[1], re.MULTILINE)[:6]
)


def trained_length(optimizer, loss_factor=0.5, drop_at=END, **options):
    """Return the mean Q_ii at the end. The rate drops to a tenth at α = `drop_at`."""
    torch.manual_seed(0)
    torch.set_num_threads(1)
    Q, R, T = SCENARIO.overlaps()
    frame = np.linalg.qr(np.random.default_rng(0).standard_normal((N, 4))).Q.T
    students, teacher = torch.tensor(np.linalg.cholesky(np.block([[Q, R], [R.T, T]])) @ frame).split(2)
    weights = students.repeat(REPLICAS, 1, 1).requires_grad_()
    optimiser = OPTIMISERS[optimizer]([weights], **options)
    scheduler = torch.optim.lr_scheduler.MultiStepLR(optimiser, [drop_at * N], 0.1)
    for _ in range(END * N):
        inputs, noise = torch.randn(REPLICAS, N + 1, dtype=torch.float64).split(N, dim=1)
        labels = torch.erf(inputs @ teacher.T / 2**0.5).sum(1) + SCENARIO.sigma2**0.5 * noise[:, 0]
        outputs = torch.erf((weights * inputs[:, None]).sum(2) / 2**0.5).sum(1)
        optimiser.zero_grad()
        (loss_factor * REPLICAS * torch.nn.MSELoss()(outputs, labels)).backward()
        optimiser.step()
        scheduler.step()
    return weights.detach().square().sum(2).mean().item()


def length(**settings):
    return np.trace(wd.integrate(SCENARIO.replace(**settings), [END]).Q[0]) / 2


def assert_only_the_first_agrees(measured, right, wrong):
    assert measured == pytest.approx(right, rel=0.03)
    assert measured != pytest.approx(wrong, rel=0.1)


@pytest.mark.parametrize("optimizer", OPTIMISERS)
def test_a_schedule_of_the_rate_scales_the_decay(optimizer):
    eta, gamma = (wd.Schedule.steps([0, 2], [first, first / 10]) for first in (0.2, 0.04))
    assert_only_the_first_agrees(
        trained_length(optimizer, drop_at=2, lr=0.2 / N, weight_decay=0.2),
        length(optimizer=optimizer, eta=eta, gamma=gamma),
        length(optimizer=optimizer, eta=eta, gamma=0.04),
    )


@pytest.mark.parametrize(("optimizer", "eta", "gamma"), [("sgd", 0.4, 0.04), ("adam", 0.2, 0.02), ("adamw", 0.2, 0.04)])
def test_what_mse_loss_changes(optimizer, eta, gamma):
    assert_only_the_first_agrees(
        trained_length(optimizer, loss_factor=1, lr=0.2 / N, weight_decay=0.2),
        length(optimizer=optimizer, eta=eta, gamma=gamma),
        length(optimizer=optimizer, eta=0.4, gamma=0.08 if optimizer != "adamw" else 0.02),
    )


def test_a_short_momentum_only_lengthens_the_steps_of_sgd():
    assert_only_the_first_agrees(
        trained_length("sgd", lr=0.05 / N, momentum=0.9, weight_decay=0.1),
        length(eta=0.5, gamma=0.05),
        length(eta=0.05, gamma=0.005),
    )


@pytest.mark.parametrize("name", ["erf", "tanh", "relu", "gelu", "linear", "square"])
def test_each_activation_is_the_function_that_the_docs_give(name):
    """A student with the output weight 0 has the error ⟨g²⟩/2, and one opposite to its teacher ⟨(g(x) - g(-x))²⟩/2."""
    x = torch.linspace(-12, 12, 24_001, dtype=torch.float64)
    g, density = eval(FORMULAS[name], {"torch": torch, "x": x}), torch.softmax(-(x**2) / 2, 0)
    opposite = wd.Scenario(K=1, eta=1, activation=name, Q0=[[1]], R0=[[-1]])
    for v0 in (0, 1):
        expected = (density @ (g - v0 * g.flip(0)) ** 2 / 2).item()
        assert wd.integrate(opposite.replace(v0=v0), [0]).eps_g.item() == pytest.approx(expected, rel=1e-4, abs=1e-9)
