"""Value types for argparse."""

import argparse
import math
from collections.abc import Callable


def positive(parse: Callable[[str], float]) -> Callable[[str], float]:
    def number(text: str) -> float:
        value = parse(text)
        if not 0 < value < math.inf:
            raise argparse.ArgumentTypeError(f"{text} is not a positive number")
        return value

    return number
