import os

import pytest


@pytest.fixture(autouse=True)
def in_empty_folder(tmp_path, monkeypatch):
    """The site's scratch is scratch/, and its other settings are the defaults."""
    assert "SLURM_CONF" in os.environ, "run these tests with scripts/test-cluster"
    monkeypatch.chdir(tmp_path)
    (tmp_path / "scratch").mkdir()
    monkeypatch.setenv("SCRATCH", str(tmp_path / "scratch"))
