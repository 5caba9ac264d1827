"""A quick, seeded part of the random checks of fixed points, branches and the critical decay."""

import pytest
from net.checks import NOT_JUDGED
from net.stationary import CHECKS

# The scenarios of these seeds are cheap to follow and come to rest, so that a trajectory can judge them.
SEEDS = {
    "fixed_point": [11, 17, 25, 27, 35, 49, 53, 67, 73, 78, 81, 84],
    "branch": [5, 8, 21, 27, 28, 33],
    "critical_decay": [2, 5, 10, 13, 17, 20, 25],
}


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize(("kind", "seed"), [(kind, seed) for kind, seeds in SEEDS.items() for seed in seeds])
def test_agrees_with_long_trajectories(kind, seed):
    assert CHECKS[kind](seed) != NOT_JUDGED
