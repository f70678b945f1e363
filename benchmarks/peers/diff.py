"""Differences in singular values, and subspace angles, between two results."""

import argparse
import json
import math
import sys
from dataclasses import asdict, dataclass
from pathlib import Path

import numpy as np
from scipy.linalg import subspace_angles

from peers.arguments import positive
from peers.modes import Array, Modes, read_modes


@dataclass(frozen=True)
class Difference:
    """Angles are the principal angles between the spans of the modes, in radians, ascending."""

    singular_values: list[float]
    spatial_angles: list[float]
    temporal_angles: list[float]

    @property
    def largest_angle(self) -> float:
        return max(self.spatial_angles + self.temporal_angles)


def difference(result: Modes, reference: Modes) -> Difference:
    """Compares the modes that both have. Singular values differ relative to the reference's."""
    shapes = [f"{len(modes.u)} by {len(modes.v)}" for modes in (result, reference)]
    if shapes[0] != shapes[1]:
        raise ValueError(f"the results are of different matrices: {shapes[0]} and {shapes[1]}")
    count = min(len(result.s), len(reference.s))
    result, reference = result.leading(count), reference.leading(count)
    if not all(np.isfinite(part).all() for m in (result, reference) for part in (m.u, m.s, m.v)):
        raise ValueError("a result holds NaN or infinite values")
    return Difference(
        singular_values=(np.abs(result.s - reference.s) / reference.s).tolist(),
        spatial_angles=_principal_angles(result.u, reference.u),
        temporal_angles=_principal_angles(result.v, reference.v),
    )


def _principal_angles(first: Array, second: Array) -> list[float]:
    """Dependent columns span too few directions, and each one lost counts as a right angle."""
    angles: list[float] = sorted(subspace_angles(first, second).tolist())
    return angles + [math.pi / 2] * (first.shape[1] - len(angles))


def _print_table(result: Modes, reference: Modes, found: Difference) -> None:
    print(f"{'mode':>4} {'first':>20} {'second':>20} {'relative difference':>20}")
    for index, relative in enumerate(found.singular_values):
        print(f"{index + 1:4} {result.s[index]:20.12g} {reference.s[index]:20.12g} {relative:20.2e}")
    print(f"Largest difference in a singular value: {max(found.singular_values):.2e}")
    print(f"Largest angle between the spatial subspaces (U): {max(found.spatial_angles):.2e} rad")
    print(f"Largest angle between the temporal subspaces (V): {max(found.temporal_angles):.2e} rad")


def main(arguments: list[str]) -> int:
    parser = argparse.ArgumentParser(prog="compare diff", description=__doc__)
    parser.add_argument("first", type=Path, help="eofkit's .nc or .h5, or a peer's .h5")
    parser.add_argument("second", type=Path, help="likewise; differences are relative to this one")
    parser.add_argument("-k", "--modes", type=positive(int), help="compare only this many leading modes")
    parser.add_argument("--tol", type=positive(float), help="exit 1 if a difference or an angle exceeds this")
    parser.add_argument("--json", action="store_true", help="print every difference and angle as JSON")
    options = parser.parse_args(arguments)
    try:
        first, second = read_modes(options.first), read_modes(options.second)
        found = difference(first.leading(options.modes or len(first.s)), second)
    except ValueError as error:
        print(f"compare diff: {error}", file=sys.stderr)
        return 2
    if options.json:
        print(json.dumps(asdict(found), indent=2))
    else:
        _print_table(first, second, found)
    return int(options.tol is not None and max(*found.singular_values, found.largest_angle) > options.tol)


if __name__ == "__main__":
    sys.exit(main(sys.argv[1:]))
