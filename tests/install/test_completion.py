"""The installed completions, in bash, zsh and fish."""

from pathlib import Path

import pytest
import shells
from installation import options_in

FILES = {"sst.nc", "sea ice.nc", "runs"}


@pytest.fixture(params=[shells.bash, shells.zsh, shells.fish])
def check(request, prefix):
    """Takes lines and what each should offer. Shells differ in how they end folders and options."""
    Path("sst.nc").touch()
    Path("sea ice.nc").touch()
    Path("runs").mkdir()

    def check(expected):
        offers = [{word.rstrip("/=") for word in words} for words in request.param(prefix, list(expected))]
        assert dict(zip(expected, offers, strict=True)) == expected

    return check


def test_commands(check, helps):
    check({"eofkit ": set(helps), "eofkit sy": {"synth"}, "eofkit --": {"--help", "--version"}})


def test_every_option_of_every_command(check, helps):
    check({f"eofkit {command} --": set(options_in(text)) for command, text in helps.items()})


def test_words(check):
    check(
        {
            "eofkit eof sst.nc --anomaly ": {"mean", "none", "monthly", "daily"},
            "eofkit eof --lat 20N:80N --detrend --solver a": {"auto", "arpack"},
            "eofkit eof -k ": {"all"},
            "eofkit eof --weights co": {"coslat"},
            "eofkit eof --maps c": {"correlation"},
            "eofkit rechunk --zarr-format ": {"2", "3"},
            "eofkit eof --anomaly=da": {"--anomaly=daily"},
            "eofkit index ": {"nao", "ao", "sam", "pdo"},
            "eofkit index --lat 20N:80N --detrend n": {"nao"},
        }
    )


def test_paths(check):
    check(
        {
            "eofkit eof ": FILES,
            "eofkit eof sst.nc --detrend se": {"sea ice.nc"},
            "eofkit index nao ": FILES,
            "eofkit project sst.nc ss": {"sst.nc"},
            "eofkit synth -o ": FILES,
            "eofkit eof --weights ss": {"sst.nc"},
            "eofkit eof --scratch ": {"runs"},
        }
    )


def test_nothing_where_no_file_or_word_fits(check):
    check({"eofkit eof --tol ": set(), "eofkit eof --anomaly ss": set(), "eofkit synth ss": set()})
