"""The equations against a real PyTorch model, set up as docs/pytorch.md says."""

import numpy as np
import pytest
import xarray as xr
from cases import BASE, worst_deviation

import weightdecay as wd

torch = pytest.importorskip("torch")

N, REPLICAS, ALPHA = 300, 32, [1, 4]
COMMON = {"sigma2": 0.05, "gamma": 0.1, "eta_v": 0.1, "gamma_v": 0.05, "dropout": 0.2, "adam_rate": 0.5}


def optimiser_for(scenario, first, second):
    beta1, beta2 = 1 - (scenario.momentum_rate or N) / N, 1 - scenario.adam_rate / N
    layers = [(first, scenario.eta, scenario.gamma), (second, scenario.eta_v, scenario.gamma_v)]
    share = 1 - beta1 if scenario.optimizer == "sgd" else 1
    groups = [
        {"params": [weights], "lr": share * eta / N, "weight_decay": gamma / eta} for weights, eta, gamma in layers
    ]
    if scenario.optimizer == "sgd":
        return torch.optim.SGD(groups, momentum=beta1)
    return {"adam": torch.optim.Adam, "adamw": torch.optim.AdamW}[scenario.optimizer](groups, betas=(beta1, beta2))


def trained(scenario):
    """The replicas share tensors. That is the same as training each alone, since optimisers go weight by weight."""
    torch.manual_seed(0)
    torch.set_num_threads(1)
    (Q, R, T), rng = scenario.overlaps(), np.random.default_rng(0)
    vectors = np.linalg.cholesky(np.block([[Q, R], [R.T, T]])) @ np.linalg.qr(rng.standard_normal((N, 4))).Q.T
    students, teacher = torch.tensor(vectors, dtype=torch.float32).split(2)
    first, second = students.repeat(REPLICAS, 1, 1).requires_grad_(), torch.ones(REPLICAS, 2, requires_grad=True)
    optimiser, records = optimiser_for(scenario, first, second), []
    for step in range(1, ALPHA[-1] * N + 1):
        inputs = torch.randn(REPLICAS, N)
        labels = torch.erf(inputs @ teacher.T / 2**0.5).sum(1) + scenario.sigma2**0.5 * torch.randn(REPLICAS)
        hidden = torch.erf((first * inputs[:, None]).sum(2) / 2**0.5)
        outputs = (second * torch.nn.functional.dropout(hidden, scenario.dropout)).sum(1)
        optimiser.zero_grad()
        ((labels - outputs) ** 2 / 2).sum().backward()
        optimiser.step()
        if step / N in ALPHA:
            records.append([values.detach().numpy().copy() for values in (first @ first.mT, first @ teacher.T, second)])
    dims = {"Q": ["student", "student2"], "R": ["student", "teacher"], "v": ["student"]}
    columns = zip(dims.items(), zip(*records, strict=True), strict=True)
    return xr.Dataset({name: (["alpha", "replica", *own], np.array(values)) for (name, own), values in columns})


@pytest.mark.parametrize("momentum_rate", [None, 0.7])
@pytest.mark.parametrize(
    ("optimizer", "eta", "other"), [("sgd", 1, "adamw"), ("adam", 0.2, "adamw"), ("adamw", 0.2, "adam")]
)
def test_agrees_and_would_not_with_a_term_dropped(optimizer, eta, other, momentum_rate):
    scenario = BASE.replace(**COMMON, optimizer=optimizer, eta=eta, momentum_rate=momentum_rate)
    simulated = trained(scenario)
    assert worst_deviation(simulated, wd.integrate(scenario, ALPHA)) < 4
    dropped = [{"dropout": 0}, {"gamma": 0}, {"eta_v": 0}, {"optimizer": other}]
    for change in dropped + [{"momentum_rate": None}] * bool(momentum_rate):
        assert worst_deviation(simulated, wd.integrate(scenario.replace(**change), ALPHA)) > 6, change
