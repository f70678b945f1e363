"""The `eofkit` command, which hands its process over to the compiled program."""

import os
import signal
import sys
from typing import NoReturn

from eofkit._mpi import PROGRAM


def main() -> NoReturn:
    signal.signal(signal.SIGPIPE, signal.SIG_DFL)  # Python ignores it, and the program would inherit that.
    os.execv(PROGRAM, ["eofkit", *sys.argv[1:]])


if __name__ == "__main__":
    main()
