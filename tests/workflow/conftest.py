"""Running Snakemake in a throwaway folder."""

import pytest
from runner import Workflow


@pytest.fixture
def workflow(tmp_path):
    return Workflow(tmp_path / "résultats du labo")


@pytest.fixture
def project(tmp_path):
    """A user's own folder, with a Snakefile of its own."""
    return Workflow(tmp_path / "mon projet", checkout=tmp_path / "mon projet")
