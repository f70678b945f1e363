import pytest
from installation import BUILD, CMAKE, commands_in, run


@pytest.fixture(autouse=True)
def in_empty_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


@pytest.fixture(scope="session")
def prefix(tmp_path_factory):
    """An installation that is no longer where it was installed."""
    folder = tmp_path_factory.mktemp("installation")
    run(CMAKE, "--install", BUILD, "--prefix", folder / "first")
    return (folder / "first").rename(folder / "moved")


@pytest.fixture(scope="session")
def program(prefix):
    return prefix / "bin/eofkit"


@pytest.fixture(scope="session")
def helps(program):
    """The help of each command."""
    commands = commands_in(run(program, "--help").stdout)
    assert {"eof", "synth"} <= set(commands)
    return {command: run(program, command, "--help").stdout for command in commands}
