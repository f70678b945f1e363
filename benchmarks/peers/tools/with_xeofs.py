"""xeofs with its default solver, which is randomized, on a field held in memory."""

import numpy as np
import xarray as xr
from xeofs.single import EOF

from peers.job import Job
from peers.modes import Modes
from peers.tools.in_process import run_peer
from peers.tools.labelled import open_field, root_weights


def load(job: Job) -> xr.DataArray:
    return open_field(job).load()


def solve(field: xr.DataArray, job: Job) -> Modes:
    model = EOF(n_modes=job.modes, random_state=0)
    model.fit(field, dim="time", weights=root_weights(field, job))
    space = [name for name in field.dims if name != "time"]
    # xeofs sorts each axis, so the patterns are put back in the order of the input.
    patterns = model.components().reindex({name: field[name] for name in space})
    u = patterns.transpose(*space, "mode").values.reshape(-1, job.modes)
    v = model.scores(normalized=True).transpose("time", "mode").values
    return Modes(u[~np.isnan(u[:, 0])], model.singular_values().values, v)


if __name__ == "__main__":
    run_peer("xeofs", load, solve)
