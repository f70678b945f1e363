"""Running commands, and reading the installed program's help."""

import os
import re
import subprocess
from pathlib import Path

ROOT = Path(__file__).resolve().parents[2]
BUILD = Path(os.environ.get("EOFKIT_BUILD", ROOT / "build"))
CMAKE = os.environ.get("CMAKE", "cmake")


def run(*words, ranks=1, check=True, **options):
    launcher = [os.environ.get("MPIEXEC", "mpirun"), "-n", str(ranks)] if ranks > 1 else []
    done = subprocess.run([*launcher, *words], capture_output=True, text=True, timeout=300, **options)
    assert not check or done.returncode == 0, done.stdout + done.stderr
    return done


def commands_in(help_text):
    listing = re.search(r"Subcommands:\n(.*?)\n\n", help_text, re.DOTALL | re.IGNORECASE)[1]
    return re.findall(r"^  (\S+)", listing, re.MULTILINE)


def options_in(help_text):
    """Maps each long name to the form of its value, which is empty for a switch."""
    shown = re.findall(r"^  (?:-\w,)?(--[\w-]+) ?(\S*)", help_text, re.MULTILINE)
    default = r"=[^A-Z]*$"
    return {name: re.sub(default, "", form) for name, form in shown}
