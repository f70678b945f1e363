"""What the conda recipe and the citation repeat."""

import re
import tomllib

import pytest
from installation import ROOT, run

RECIPE = ROOT / "packaging/conda/recipe.yaml"


@pytest.mark.parametrize("path", [RECIPE, ROOT / "CITATION.cff"], ids=lambda path: path.name)
def test_the_version_is_the_program_s(program, path):
    version = re.search(r"^ *version: (.+)", path.read_text(), re.MULTILINE)[1]
    assert version in run(program, "--version").stdout.split()


def test_conda_installs_what_pip_does():
    needed = tomllib.loads((ROOT / "pyproject.toml").read_text())["project"]["dependencies"]
    listed = re.findall(r"- (.+)", RECIPE.read_text().partition("\n  run:\n")[2])
    assert {name.lower() for name in needed} <= {name.replace(" ", "") for name in listed}
