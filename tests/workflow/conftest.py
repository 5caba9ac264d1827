"""Running Snakemake in a throwaway folder."""

import pytest
from runner import Workflow


@pytest.fixture
def workflow(tmp_path):
    return Workflow(tmp_path / "résultats du labo")
