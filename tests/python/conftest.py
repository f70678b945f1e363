import tempfile

import pytest


@pytest.fixture(autouse=True)
def in_a_folder_that_keeps_no_leftovers(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("TMPDIR", str(tmp_path))
    monkeypatch.setattr(tempfile, "tempdir", None)
    yield
    assert not list(tmp_path.glob(".eofkit-*"))
