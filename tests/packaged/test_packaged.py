"""What the conda package or the wheel must bring with it. The installation's own Python runs these."""

import importlib.util
import io
import os
import re
import ssl
import subprocess
import sys
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path

import eofkit
import numpy as np
import pandas as pd
import pytest
import xarray as xr

PREFIX = Path(sys.prefix)
PROGRAM, MPIEXEC = PREFIX / "bin/eofkit", PREFIX / "bin/mpiexec"
TIMES = pd.date_range("2001-01-01", periods=24, freq="MS")
VALUES = 280 + np.random.default_rng(0).normal(size=(24, 6, 8))
ANOMALIES = (VALUES - VALUES.mean(0)).reshape(24, -1)
SQUARES = np.linalg.svd(ANOMALIES, compute_uv=False) ** 2
EXPECTED = pytest.approx(SQUARES[:3] / SQUARES.sum(), rel=1e-4)
FIELD = xr.DataArray(
    VALUES,
    {
        "time": TIMES,
        "lat": ("lat", np.arange(6.0), {"units": "degrees_north"}),
        "lon": ("lon", np.arange(8.0), {"units": "degrees_east"}),
    },
    name="t",
    attrs={"units": "K"},
)
OPTIONS = {"modes": 3, "weights": "none"}


@pytest.fixture(autouse=True)
def beside_the_field(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    FIELD.to_netcdf("field.nc", encoding={"t": {"zlib": True}})


def run(*words):
    done = subprocess.run(words, capture_output=True, text=True, timeout=120)
    assert done.returncode == 0, done.stdout + done.stderr
    return done.stdout


def modes_of(path, *launcher):
    run(
        *launcher,
        PROGRAM,
        "eof",
        path,
        "-k",
        "3",
        "--weights",
        "none",
        "-o",
        "modes.nc",
        "--stats",
        "stats.json",
    )
    return xr.load_dataset("modes.nc")


def stats():
    return Path("stats.json").read_text()


def write_grib(packing):
    code = f"""
import eccodes, xarray
with open("field.grib", "wb") as file:
    for step in xarray.load_dataarray("field.nc"):
        message = eccodes.codes_grib_new_from_samples("regular_ll_sfc_grib2")
        eccodes.codes_set_key_vals(message, dict(
            Ni=8, Nj=6, iDirectionIncrementInDegrees=1, jDirectionIncrementInDegrees=1,
            latitudeOfFirstGridPointInDegrees=5, latitudeOfLastGridPointInDegrees=0,
            longitudeOfFirstGridPointInDegrees=0, longitudeOfLastGridPointInDegrees=7,
            dataDate=int(step.time.dt.strftime("%Y%m%d")), bitsPerValue=24))
        eccodes.codes_set_values(message, step.values.ravel())
        eccodes.codes_set(message, "packingType", {packing!r})
        eccodes.codes_write(message, file)
"""
    run(os.environ.get("PYTHON_WITH_ECCODES", sys.executable), "-c", code)


def test_the_command_is_the_program_itself():
    assert PROGRAM.read_bytes().startswith(b"\x7fELF")
    assert modes_of("field.nc").variance_fraction.values == EXPECTED
    assert "OpenBLAS " in stats()
    assert run(sys.executable, "-m", "eofkit", "--version") == run(PROGRAM, "--version")


def test_the_manual_is_installed():
    assert ".TH" in (PREFIX / "share/man/man1/eofkit-eof.1").read_text()
    assert "--weights" in (PREFIX / "share/bash-completion/completions/eofkit").read_text()


@pytest.mark.skipif(not (PREFIX / "conda-meta").exists(), reason="The wheel has no headers.")
def test_conda_has_the_headers_and_one_library():
    assert (PREFIX / "include/eofkit/run.hpp").exists()
    assert "_placehold" not in (PREFIX / "lib/cmake/eofkit/eofkit-config.cmake").read_text()
    assert len({path.resolve() for path in PREFIX.rglob("libeofkit.so*")}) == 1


def test_under_mpiexec():
    assert modes_of("field.nc", MPIEXEC, "--oversubscribe", "-n", "2").variance_fraction.values == EXPECTED
    assert '"ranks": 2' in stats()


@pytest.mark.parametrize("ranks", [None, 2, os.cpu_count() + 1])
def test_from_python(ranks):
    assert eofkit.eof(FIELD, ranks=ranks, stats="stats.json", **OPTIONS).variance_fraction.values == EXPECTED
    assert f'"ranks": {ranks or 1}' in stats()


def test_ranks_fail_with_the_words_of_one():
    messages = set()
    for ranks in (None, 2):
        with pytest.raises(eofkit.InputError, match="no such file") as caught:
            eofkit.eof("absent.nc", ranks=ranks)
        messages.add(str(caught.value))
    assert len(messages) == 1


@pytest.mark.parametrize("imports", ["eofkit._core, mpi4py.MPI", "mpi4py.MPI, eofkit._core"])
def test_on_a_communicator_of_mpi4py(imports):
    options = OPTIONS | {"output": "modes.nc", "stats": "stats.json"}
    call = f"eofkit.eof('field.nc', comm=mpi4py.MPI.COMM_WORLD, **{options})"
    run(MPIEXEC, "--oversubscribe", "-n", "2", sys.executable, "-c", f"import {imports}; {call}")
    assert xr.load_dataset("modes.nc").variance_fraction.values == EXPECTED
    assert '"ranks": 2' in stats()


@pytest.mark.parametrize("packing", ["grid_simple", "grid_ccsds", "grid_jpeg"])
def test_grib(packing):
    write_grib(packing)
    assert modes_of("field.grib").variance_fraction.values == EXPECTED


def test_parquet_with_a_time_zone():
    pd.DataFrame(ANOMALIES).add_prefix("s").assign(time=TIMES.tz_localize("Europe/Oslo")).to_parquet(
        "t.parquet"
    )
    modes = modes_of("t.parquet")
    assert modes.variance_fraction.values == EXPECTED
    assert list(modes.indexes["time"]) == list(TIMES)


def test_units_are_converted():
    modes = eofkit.eof(FIELD, **OPTIONS)
    projected = eofkit.project(modes, (FIELD * 1000).assign_attrs(units="mK"))
    np.testing.assert_allclose(projected.pc, modes.pc, atol=1e-3)


class Ranges(BaseHTTPRequestHandler):
    def do_GET(self):
        whole = Path("field.nc").read_bytes()
        first, last = re.fullmatch(r"bytes=(\d*)-(\d+)", self.headers["Range"]).groups()
        part = range(len(whole))[slice(int(first), int(last) + 1) if first else slice(-int(last), None)]
        self.send_response(206)
        self.send_header("Content-Range", f"bytes {part[0]}-{part[-1]}/{len(whole)}")
        self.send_header("Content-Length", len(part))
        self.end_headers()
        self.wfile.write(whole[part.start : part.stop])


class SignedRanges(Ranges):
    def do_GET(self):
        if not self.headers.get("Authorization", "").startswith("AWS4-HMAC-SHA256 Credential=key/"):
            return self.send_error(403)
        return super().do_GET()


def test_requests_to_a_bucket_are_signed(monkeypatch):
    with ThreadingHTTPServer(("127.0.0.1", 0), SignedRanges) as server:
        threading.Thread(target=server.serve_forever, daemon=True).start()
        monkeypatch.setenv("AWS_ENDPOINT_URL", f"http://127.0.0.1:{server.server_port}")
        monkeypatch.setenv("AWS_ACCESS_KEY_ID", "key")
        monkeypatch.setenv("AWS_SECRET_ACCESS_KEY", "secret")
        assert modes_of("s3://bucket/field.nc").variance_fraction.values == EXPECTED
        server.shutdown()


def test_a_limit_on_file_size_gives_a_message():
    words = ["prlimit", "--fsize=1000", PROGRAM, "eof", "field.nc", "-o", "modes.nc"]
    assert "limit on file size" in subprocess.run(words, capture_output=True, text=True, timeout=120).stderr


@pytest.mark.parametrize("owner", ["trusted", "stranger"])
def test_https_trusts_the_certificates_of_the_system(owner):
    """The root has the first certificate where Red Hat keeps them."""
    context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    context.load_cert_chain(Path(__file__).parents[1] / f"{owner}.pem")
    with ThreadingHTTPServer(("127.0.0.1", 0), Ranges) as server:
        server.socket = context.wrap_socket(server.socket, server_side=True)
        threading.Thread(target=server.serve_forever, daemon=True).start()
        url = f"https://127.0.0.1:{server.server_port}/field.nc"
        if owner == "trusted":
            assert modes_of(url).variance_fraction.values == EXPECTED
        else:
            with pytest.raises(eofkit.Error, match="certificate"):
                eofkit.eof(url)
        server.shutdown()


NEIGHBOURS = {
    "netCDF4": "netCDF4.Dataset('field.nc')['t'][:].size == 1152",
    "h5py": "h5py.File('field.nc')['t'][:].size == 1152",
    "pyarrow.parquet": "pyarrow.parquet.read_table('t.parquet').num_rows == 24",
    "scipy.linalg": "scipy.linalg.svdvals([[3, 4]])[0] == 5",
    "eccodes": "eccodes.codes_get_values(eccodes.codes_grib_new_from_file(open('field.grib'))).size == 48",
}
MAKE_GLOBAL = r"""
import ctypes, re
loaded = re.findall(r"/.*/lib(?:hdf5|netcdf|eccodes|arrow|stdc).*", open("/proc/self/maps").read())
for path in sorted(set(loaded)):
    ctypes.CDLL(path, ctypes.RTLD_GLOBAL)
"""


@pytest.mark.parametrize("order", ["first", "last", "after global libraries"])
def test_beside_other_packages_with_the_same_libraries(order):
    write_grib("grid_simple")
    pd.DataFrame(ANOMALIES).add_prefix("s").assign(time=TIMES).to_parquet("t.parquet")
    present = [name for name in NEIGHBOURS if importlib.util.find_spec(name)]
    assert len(present) == len(NEIGHBOURS) or (PREFIX / "conda-meta").exists()
    theirs = "".join(f"import {name}; assert {NEIGHBOURS[name]}\n" for name in present)
    if order == "after global libraries":
        theirs += MAKE_GLOBAL
    own = "".join(
        f"import eofkit; print(*eofkit.eof({path!r}, **{OPTIONS}).variance_fraction.values)\n"
        for path in ("field.nc", "field.grib", "t.parquet")
    )
    printed = run(sys.executable, "-c", own + theirs + own if order == "first" else theirs + own)
    rows = np.loadtxt(io.StringIO(printed))
    assert len(rows) >= 3
    for row in rows:
        assert row == EXPECTED
