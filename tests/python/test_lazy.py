"""Lazy arrays are computed once, only where they are selected, in bounded memory, and with no file."""

import os
import signal
import threading
import time
from collections import Counter
from pathlib import Path

import dask
import dask.array
import eofkit
import numpy as np
import pytest
import xarray as xr
from eofkit import _dask_graph, _lazy
from eofkit._mpi import MPIEXEC
from samples import AS_ANYONE, assert_same, python, sst, start_python

pytestmark = pytest.mark.filterwarnings("ignore::eofkit.Notice")


def counted(field, **chunks):
    """The field in dask, and how often each of its chunks has been computed."""
    calls = Counter()

    def count(block, block_id):
        calls[block_id] += 1
        return block.copy()

    field = field.chunk(chunks)
    return field.copy(data=field.data.map_blocks(count, meta=field.data._meta)), calls


def wide(steps=96):
    """Each map takes 64 KiB."""
    values = np.random.default_rng(0).normal(size=(steps, 64, 128)) * np.linspace(1, 3, steps)[:, None, None]
    places = {"lat": np.linspace(-60, 60, 64), "lon": np.arange(128) * 2.0}
    return xr.DataArray(values, {"time": sst(steps=steps).time, **places}, name="sst")


@pytest.fixture
def little_room(monkeypatch):
    """For three chunks, as under a tight cap. Returns the most that the store has held beyond that."""
    monkeypatch.setattr(_lazy, "_LEAST_STORE", 0)
    monkeypatch.setattr(
        _lazy.DaskValues, "useful_memory", property(lambda self: self.least_memory, lambda *_: None), False
    )
    monkeypatch.setattr(_dask_graph, "_KEPT_AT_REST", 0)
    seen = {"held": 0, "spilled": 0}
    put = _dask_graph.ChunkStore.put

    def watched(store, *arguments):
        put(store, *arguments)
        seen["held"] = max(seen["held"], store.used)
        seen["spilled"] = max(seen["spilled"], sum(path.stat().st_size for path in Path().glob(".*/chunk-*")))

    monkeypatch.setattr(_dask_graph.ChunkStore, "put", watched)
    return seen


CHUNKS = {
    "steps": {"time": 8},
    "uneven steps": {"time": (5, 31, 1, 30, 29)},
    "series": {"lat": 16, "lon": 32},
    "uneven blocks": {"time": (3, 40, 41, 12), "lat": (7, 30, 27), "lon": 50},
    "one": {"time": -1},
    "tiny": {"time": 1, "lat": 8},
}


@pytest.mark.parametrize("ranks", [None, 2])
@pytest.mark.parametrize("kind", CHUNKS)
def test_each_chunk_is_computed_once(kind, ranks, little_room):
    field, calls = counted(wide(), **CHUNKS[kind])
    assert_same(eofkit.eof(field, modes=3, ranks=ranks), eofkit.eof(wide(), modes=3))
    assert len(calls) == field.data.npartitions
    # Two ranks may come to the chunk between their shares at different times.
    assert sum(calls.values()) - len(calls) <= (0 if ranks is None else len(calls) // 3 + 1)


def test_what_is_not_selected_is_not_computed():
    field, calls = counted(wide(), time=1, lat=32)
    other, other_calls = counted(wide() + 1, time=1)
    data = xr.Dataset({"sst": field, "other": other, "index": other.mean(["lat", "lon"])})
    options = {"var": "sst", "modes": 3, "lat": (10, 50), "months": [1, 7], "time": ("2003", None)}
    assert_same(eofkit.eof(data, **options), eofkit.eof(wide(), **options))
    assert calls == {(step, 1, 0): 1 for step in range(24, 96, 6)}
    assert not other_calls

    calls.clear()
    eofkit.extract(field, at=(-30, 20), time=(None, "2001"))
    assert calls == {(step, 0, 0): 1 for step in range(12)}


def test_chunks_that_are_selected_in_part_are_let_go(little_room):
    field, calls = counted(wide(480), time=12)
    assert_same(eofkit.eof(field, modes=3, months=[6], threads=1), eofkit.eof(wide(480), modes=3, months=[6]))
    assert set(calls.values()) == {1}
    assert little_room["spilled"] == 0


def by_month(field):
    return field.groupby("time.month") - field.groupby("time.month").mean()


SHARED = {  # With the most times that a chunk is computed, and whether scratch may hold much.
    "less its mean": (lambda x: x - x.mean("time"), 2, False),
    "less its climatology": (by_month, 2, True),
    "standardised": (lambda x: (y := x - x.mean("time")) / y.std("time"), 2, True),
    "running mean": (lambda x: x.rolling(time=3, center=True, min_periods=1).mean(), 4, False),
    "rechunked": (lambda x: x.chunk(time=-1, lat=2), 4, True),
}


@pytest.mark.parametrize("kind", SHARED)
def test_work_that_chunks_share_is_not_repeated_for_each(kind, little_room):
    derive, most_runs, may_spill = SHARED[kind]
    field, calls = counted(wide(), time=4)
    with dask.config.set({"array.chunk-size": "260KiB"}):  # Or a rechunking merges them all.
        derived = derive(field)
    assert_same(eofkit.eof(derived, modes=3), eofkit.eof(derive(wide()).compute(), modes=3))
    assert max(calls.values()) <= most_runs
    assert little_room["held"] < field.nbytes / 4
    assert may_spill or little_room["spilled"] < field.nbytes / 2


@pytest.mark.parametrize("kind", SHARED)
def test_nor_at_all_while_there_is_room(kind):
    field, calls = counted(wide(), time=4)
    eofkit.stats(SHARED[kind][0](field))
    assert set(calls.values()) == {1}


COMMANDS = {
    "regress": lambda x, **how: eofkit.regress(sst()[:, 0, 0].drop_vars(["lat", "lon"]), x, **how),
    "mca": lambda x, **how: eofkit.mca(x, x[:, :4] ** 2, modes=2, **how),
    "project": lambda x, **how: eofkit.project(eofkit.eof(sst(1), modes=2), x, **how),
    "prepare": lambda x, **how: eofkit.prepare(x, anomaly="monthly", **how),
    "means": lambda x, **how: eofkit.prepare(x, resample="year", **how),
    "extract": lambda x, **how: eofkit.extract(x, at=[(0, 30), (50, 300)], **how),
    "stats": lambda x, **how: eofkit.stats(x, **how),
}


@pytest.mark.parametrize("command", COMMANDS)
def test_every_command_gives_the_result_of_the_values(command):
    sst().to_netcdf("sst.nc", encoding={"sst": {"chunksizes": (5, 4, 6), "zlib": True}})
    expected = COMMANDS[command](sst())
    assert_same(COMMANDS[command](sst().chunk(time=7, lon=5)), expected)
    with xr.open_dataarray("sst.nc") as unread:
        assert_same(COMMANDS[command](unread, ranks=2), expected)
        assert not unread.variable._in_memory


def test_masks_weights_grids_and_modes_may_be_lazy():
    weights = (1 + 0 * sst()[0].drop_vars("time")) * np.arange(1, 13)
    modes = eofkit.eof(sst(), modes=3, weights=weights, mask=weights > 3)
    lazy = weights.chunk(lat=3)
    assert_same(eofkit.eof(sst().chunk(time=9), modes=3, weights=lazy, mask=lazy > 3), modes)
    assert_same(eofkit.project(modes.chunk(mode=1), sst()), eofkit.project(modes, sst()))
    assert_same(eofkit.reconstruct(modes.chunk(lon=5), ranks=2), eofkit.reconstruct(modes))

    lat, lon = xr.broadcast(sst().lat, sst().lon)
    curved = sst().rename(lat="y", lon="x").drop_vars(["y", "x"])
    curved = curved.assign_coords(
        lat=(("y", "x"), lat.data, lat.attrs), lon=(("y", "x"), lon.data, lon.attrs)
    )
    assert_same(eofkit.eof(curved.chunk(y=3), lat=(-30, 80)), eofkit.eof(curved, lat=(-30, 80)))


def test_many_files_opened_by_xarray_beside_one_that_eofkit_reads():
    for year in range(4):
        sst()[12 * year : 12 * year + 12].to_netcdf(f"{year}.nc")
    with xr.open_mfdataset(["0.nc", "1.nc", "2.nc"]) as opened:
        assert_same(eofkit.eof([opened, "3.nc"], modes=3), eofkit.eof("?.nc", modes=3))


@pytest.mark.parametrize("ranks", [None, 2])
def test_a_chunks_own_exception_reaches_the_caller(ranks):
    def broken(block, block_id):
        return block / (1 / (block_id[0] - 3))

    field = sst().chunk(time=6)
    field.data = field.data.map_blocks(broken, meta=field.data._meta)
    with pytest.raises(ZeroDivisionError) as raised:
        eofkit.eof(field, ranks=ranks, output="never.nc")
    assert raised.traceback[-1].name == "broken"
    assert not os.listdir()
    assert not [thread for thread in threading.enumerate() if "eofkit" in thread.name]


def test_a_chunk_of_the_wrong_shape_is_refused():
    field = sst().chunk(time=6)
    field.data = field.data.map_blocks(lambda block: block[:5], meta=field.data._meta)
    with pytest.raises(ValueError, match=r"\(5, 7, 12\) to a chunk of the shape \(6, 7, 12\)"):
        eofkit.eof(field)


def test_an_array_of_unknown_shape_is_refused():
    values = dask.array.ones((30, 20), chunks=5)
    with pytest.raises(eofkit.InputError, match="compute_chunk_sizes"):
        eofkit.eof(values[values[:, 0] > 0], time_dim=0)


@pytest.mark.parametrize("scheduler", ["threads", "synchronous"])
def test_a_chunk_that_calls_eofkit_is_refused_and_does_not_wait_for_ever(scheduler):
    field = sst().chunk(time=24)
    doubled = field.map_blocks(lambda block: eofkit.prepare(block, multiply=2).sst, template=field)
    with dask.config.set(scheduler=scheduler):
        with pytest.raises(eofkit.InputError, match="cannot call eofkit"):
            eofkit.eof(doubled)
        np.testing.assert_allclose(doubled, 2 * sst())


def test_the_users_scheduler_does_the_work():
    runs = []

    def scheduler(tasks, keys, **_):
        runs.append(keys)
        return dask.get(tasks, keys)

    with dask.config.set(scheduler=scheduler):
        assert_same(eofkit.eof(sst().chunk(time=1), modes=3), eofkit.eof(sst(), modes=3))
    assert sum(map(len, runs)) == 48
    assert len(runs) < 24  # Many small chunks go together.


def test_on_a_cluster(little_room):
    from distributed import Client, get_worker

    def on_a_worker(block):
        get_worker().log_event("computed", 1)
        return block

    field = wide().chunk(time=12)
    field.data = field.data.map_blocks(on_a_worker, meta=field.data._meta)
    with Client(
        n_workers=2, processes=False, protocol="tcp", host="127.0.0.1", dashboard_address=None
    ) as client:
        expected = eofkit.eof(wide(), modes=3)
        assert_same(
            eofkit.eof(field - field.mean("time"), modes=3).drop_vars("mean"), expected.drop_vars("mean")
        )
        assert 0 < len(client.get_events("computed")) <= 8
        assert_same(eofkit.eof(field.persist(), modes=3), expected)
        with dask.config.set({"array.rechunk.method": "p2p"}):
            assert_same(eofkit.eof(field.chunk(time=-1, lat=8), modes=3), expected)


def test_ranks_need_no_copy_and_no_short_path(tmp_path):
    scratch = tmp_path / ("long" * 40)
    scratch.mkdir()
    sizes = []

    def look(block):
        sizes.append(sum(path.stat().st_size for path in scratch.rglob("*")))
        return block

    field = wide().chunk(time=8)
    field.data = field.data.map_blocks(look, meta=field.data._meta)
    found = eofkit.eof([wide().rename("held"), field], modes=2, ranks=2, scratch=scratch)
    assert_same(found, eofkit.eof([wide().rename("held"), wide()], modes=2))
    assert max(sizes) < 64 << 10


def test_on_a_communicator_each_rank_computes_its_share():
    code = """
        from mpi4py import MPI
        import eofkit, pytest
        from samples import assert_same
        from test_lazy import counted, wide
        world = MPI.COMM_WORLD
        field, calls = counted(wide(), time=4)
        assert_same(eofkit.eof(field, modes=3, comm=world), eofkit.eof(wide(), modes=3))
        assert sum(calls.values()) <= 12 + 2

        with pytest.raises(eofkit.InputError, match="different data"):
            eofkit.eof((wide() + world.rank).chunk(time=4), comm=world)
        def broken(block, block_id):
            return block * (1 / (block_id[0] - 23))
        field.data = field.data.map_blocks(broken, meta=field.data._meta)
        with pytest.raises(ZeroDivisionError if world.rank == 1 else eofkit.Error, match="division by zero"):
            eofkit.eof(field, comm=world)
        print(end=".")
    """
    assert python(code, MPIEXEC, "-n", "2", **AS_ANYONE) == ".."


@pytest.mark.parametrize("ranks", [None, 2])
def test_ctrl_c_ends_a_long_reduction(ranks):
    code = f"""
        import os, time, dask, eofkit, samples
        def slowly(block):
            os.write(1, b"computing\\n")
            time.sleep(0.2)
            return block
        dask.config.set(num_workers=1)
        field = samples.sst(steps=480).chunk(time=1)
        field.data = field.data.map_blocks(slowly, meta=field.data._meta)
        try:
            eofkit.eof(field - field.mean("time"), ranks={ranks})
        except KeyboardInterrupt:
            print("interrupted", os.listdir(), eofkit.eof(samples.sst().chunk(time=5)).mode.size)
    """
    with start_python(code) as process:
        assert process.stdout.readline() == "computing\n"
        time.sleep(0.3)
        process.send_signal(signal.SIGINT)
        printed = process.stdout.read()
    assert printed.count("computing") < 240
    assert printed.endswith("interrupted [] 10\n")


def test_a_checkpoint_resumes_only_with_the_same_values():
    def fail(field):
        eofkit.eof(field, modes=3, solver="block", max_passes=2, checkpoint="saved")

    for _ in range(2):
        with pytest.raises(eofkit.ConvergenceError):
            fail(wide())
    for other in (wide() + 1, wide().chunk(time=8)):
        with pytest.raises(eofkit.InputError, match="checkpoint of another run: the input DataArray"):
            fail(other)
