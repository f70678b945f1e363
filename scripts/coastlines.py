"""Writes the report's coastlines from Natural Earth's land polygons, which Debian's libmagics++-data has.

python3 scripts/coastlines.py > src/results/report/page/coastlines.txt
"""

import math
import struct
from collections.abc import Iterator
from itertools import pairwise
from pathlib import Path

Point = tuple[int, int]  # Longitude and latitude, in hundredths of a degree.

SHAPES = Path("/usr/share/magics/50m/ne_50m_land.shp")
TOLERANCE = 1.5
HEADER = """\
# Made with Natural Earth (naturalearthdata.com): 1:50m land, version {version}, in the public domain.
# Written by scripts/coastlines.py. Each line is one coast, as steps in longitude and latitude from (0, 0), in
# hundredths of a degree. A step n is stored as 2n, or -2n - 1 if it is negative, five bits at a time from the
# lowest. A character is 63 plus those bits, plus 32 if more follow."""


def rings(shapefile: bytes) -> Iterator[list[Point]]:
    """The outlines in an ESRI shapefile of polygons."""
    record = 100
    while record < len(shapefile):
        (words,) = struct.unpack_from(">i", shapefile, record + 4)
        parts, count = struct.unpack_from("<2i", shapefile, record + 44)
        starts = struct.unpack_from(f"<{parts}i", shapefile, record + 52)
        degrees = struct.unpack_from(f"<{2 * count}d", shapefile, record + 52 + 4 * parts)
        points = [(round(100 * degrees[i]), round(100 * degrees[i + 1])) for i in range(0, 2 * count, 2)]
        for begin, end in pairwise((*starts, count)):
            yield points[begin:end]
        record += 8 + 2 * words


def coasts(ring: list[Point]) -> Iterator[list[Point]]:
    """Leaves out the cuts along the date line and the south pole."""
    coast = ring[:1]
    for pair in pairwise(ring):
        if all(abs(longitude) >= 17999 or latitude <= -8990 for longitude, latitude in pair):
            yield coast
            coast = []
        coast.append(pair[1])
    yield coast


def simplified(line: list[Point]) -> list[Point]:
    """Douglas and Peucker's method."""
    (x0, y0), (x1, y1) = line[0], line[-1]
    length = math.hypot(x1 - x0, y1 - y0)
    distances = [
        abs((x - x0) * (y1 - y0) - (y - y0) * (x1 - x0)) / length if length else math.hypot(x - x0, y - y0)
        for x, y in line
    ]
    if max(distances) <= TOLERANCE:
        return [line[0], line[-1]]
    furthest = distances.index(max(distances))
    return simplified(line[: furthest + 1])[:-1] + simplified(line[furthest:])


def encoded(step: int) -> str:
    bits = 2 * step if step >= 0 else -2 * step - 1
    text = ""
    while bits >= 32:
        text += chr(63 + 32 + bits % 32)
        bits //= 32
    return text + chr(63 + bits)


def main() -> None:
    print(HEADER.format(version=SHAPES.with_suffix(".VERSION.txt").read_text().strip()))
    for ring in rings(SHAPES.read_bytes()):
        for coast in map(simplified, coasts(ring)):
            if len(set(coast)) > 1:
                steps = pairwise([(0, 0), *coast])
                print("".join(encoded(x1 - x0) + encoded(y1 - y0) for (x0, y0), (x1, y1) in steps))


if __name__ == "__main__":
    main()
