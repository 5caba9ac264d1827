"""The quick version of the random comparison with the oracle. See `net/__init__.py`."""

from itertools import combinations

import pytest
from net import checks
from net.scenarios import FACTORS, covering_seeds, levels_of, pairs_in

SEEDS = covering_seeds()


def test_every_pair_of_settings_meets():
    met = set().union(*(pairs_in(levels_of(seed)) for seed in SEEDS))
    assert len(met) == sum(len(first) * len(second) for first, second in combinations(FACTORS.values(), 2))


@pytest.mark.parametrize("seed", SEEDS)
def test_integrate_agrees_with_the_oracle(seed):
    checks.check_integrate(seed, patience=0.25)


@pytest.mark.parametrize("seed", SEEDS)
def test_simulate_agrees_with_sgd_in_numpy(seed):
    checks.check_simulate(seed)
