"""`eof --to-grid 2` on the `ocean` workload, beside plain `eof` and CDO's regridding alone."""

from collections.abc import Iterator
from functools import partial

import numpy as np
import xarray

from targets.figure import Figure, speed_up
from targets.program import Bench, timed

_TWO_DEGREES = "gridtype=lonlat\nxsize=180\nysize=90\nxfirst=1\nxinc=2\nyfirst=-89\nyinc=2\n"


def regridded_modes(bench: Bench) -> Iterator[Figure]:
    """CDO writes its result uncompressed, which is its fastest."""
    grid, theirs = bench.scratch / "grid.txt", bench.scratch / "cdo.nc"
    grid.write_text(_TWO_DEGREES)
    arguments = bench.workload("ocean")
    cdo = ["cdo", "-s", "-O", "-P", bench.cores, "-f", "nc2", f"-remapcon,{grid}", "-cat"]
    plain, regridded, by_cdo = bench.medians(
        {
            "plain": partial(bench.run, "eof", arguments, "plain.nc"),
            "regridded": partial(bench.eof, [*arguments, "--to-grid", 2]),
            "CDO": partial(timed, [*cdo, "[", *bench.files("ocean"), "]", theirs], leftovers=[theirs]),
        }
    ).values()
    with xarray.open_dataset(bench.scratch / "modes.nc") as modes, xarray.open_dataset(theirs) as remapped:
        found, wanted = modes["mean"][7].values, remapped.v[:, 7].astype(float).mean("time").values
    np.testing.assert_allclose(found[np.isfinite(found)], wanted[np.isfinite(found)], rtol=1e-5)
    ratio = regridded.seconds / plain.seconds
    yield Figure(
        "ocean on 2 degrees: time / that of plain eof", ratio, most=1, detail=f"{regridded}, {plain}"
    )
    yield speed_up("ocean on 2 degrees: speed-up on cdo remapcon alone", regridded, by_cdo, least=3)
