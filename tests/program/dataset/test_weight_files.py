"""Files of regridding weights: eofkit's own, CDO's and ESMF's."""

import os
import shutil
import subprocess
from pathlib import Path

import netCDF4
import numpy as np
import pytest
from kit import ROOT, eofkit, output, refusal, save, signal
from spheres import globe, on_axes, on_cells, regridded, tripolar

same = np.testing.assert_allclose
LAT, LON = globe(15)
X = signal(6, 12, 24)
COAST = np.where(np.random.default_rng(0).random((12, 24)) < 0.4, np.nan, X)


def with_weights(variables, path, to=20, ranks=1):
    words = save("in.nc", variables), "--to-grid", to, "--regrid-weights", path
    eofkit("prepare", *words, "-o", "again.nc", ranks=ranks)
    return output("t", "again.nc")


def by_cdo(operator, variables, norm="fracarea"):
    words = f"{operator},{save('target.nc', on_axes(*globe(20)))}", save("cdo_in.nc", variables), "cdo.nc"
    subprocess.run(["cdo", "-s", *words], check=True, env=os.environ | {"CDO_REMAP_NORM": norm})
    return "cdo.nc"


def test_the_file_is_esmfs_and_the_same_on_any_ranks():
    j, i = np.ogrid[0.5:21, -0.5:49]
    variables = on_cells(tripolar(j, i))
    expected = regridded(variables)
    saved = Path("map.nc").read_bytes()
    regridded(variables, ranks=3)
    assert Path("map.nc").read_bytes() == saved
    with netCDF4.Dataset("map.nc") as file:
        names = {
            f"{name}_{side}" for name in ("xc", "yc", "xv", "yv", "mask", "area", "frac") for side in "ab"
        }
        assert set(file.variables) == names | {"row", "col", "S", "src_grid_dims", "dst_grid_dims"}
        assert (file.normalization, file.map_method) == ("destarea", "Conservative remapping")
        assert file["src_grid_dims"][:].tolist() == [50, 21]
        same(file["frac_a"][:], file["mask_a"][:], atol=1e-10)
        same(np.bincount(file["row"][:] - 1, file["S"][:], 162), file["frac_b"][:], atol=1e-14)
        same(file["area_b"][:].sum(), 4 * np.pi)
    assert np.array_equal(with_weights(variables, "map.nc", ranks=2), expected, equal_nan=True)


def test_weights_of_format_1():
    stored = ROOT / "tests/program/stored"
    eofkit("prepare", stored / "field.nc", "--to-grid", 20, "-o", "out.nc")
    words = "--to-grid", 20, "--regrid-weights", stored / "weights_1/conservative.nc"
    eofkit("prepare", stored / "field.nc", *words, "-o", "again.nc")
    same(output("t", "again.nc"), output("t"), rtol=1e-12)


@pytest.mark.parametrize("norm", ["fracarea", "destarea", "none"])
def test_each_normalisation_keeps_the_cover(norm):
    variables = on_axes(LAT, LON) | {"t": ("time lat lon", COAST, {"_FillValue": np.nan})}
    expected = regridded(variables, "--min-cover", 0.45)
    path = by_cdo("gencon", variables, norm)
    eofkit(
        "prepare", "in.nc", "--to-grid", 20, "--regrid-weights", path, "--min-cover", 0.45, "-o", "again.nc"
    )
    same(output("t", "again.nc"), expected, rtol=1e-9)


@pytest.mark.parametrize("operator", ["bil", "nn", "dis"])
def test_cdos_interpolations_also_serve_longitude_first(operator):
    variables = on_axes(LAT + 1, LON + 2, X)
    expected = output("t", by_cdo(f"remap{operator}", variables))
    turned = variables | {"t": ("time lon lat", X.transpose(0, 2, 1), {})}
    same(with_weights(turned, by_cdo(f"gen{operator}", variables)), expected, rtol=1e-6)


def test_links_in_any_order_and_split():
    expected = regridded(on_axes(LAT, LON, COAST))
    with netCDF4.Dataset("map.nc") as file:
        variables = {name: (" ".join(v.dimensions), v[:], v.__dict__) for name, v in file.variables.items()}
    order = np.random.default_rng(1).permutation(np.repeat(np.arange(len(variables["S"][1])), 2))
    for name in ("row", "col", "S"):
        variables[name] = ("n_s", variables[name][1][order] / (2 if name == "S" else 1), {})
    same(with_weights(on_axes(LAT, LON, COAST), save("mixed.nc", variables)), expected, rtol=1e-12)
    path = save("bare.nc", {name: variables[name] for name in ("row", "col", "S")})
    assert "bare.nc: it lacks the centres" in refusal("in.nc", "--to-grid", 20, "--regrid-weights", path)


def test_other_grids_of_the_same_size_are_refused():
    regridded(on_axes(LAT, LON))
    lat, lon = globe(20)
    for source, target, side in (
        ((LAT[::-1], LON), (lat, lon), "source"),
        ((LAT, LON + 0.01), (lat, lon), "source"),
        ((LAT, LON), (lat, lon - 180), "target"),
    ):
        words = save("other.nc", on_axes(*source)), "--to-grid", save("target.nc", on_axes(*target))
        assert f"map.nc: it is for another {side} grid" in refusal(*words, "--regrid-weights", "map.nc")
    assert "target of 162 cells" in refusal("in.nc", "--to-grid", 30, "--regrid-weights", "map.nc", ranks=2)


def test_damaged_files_and_higher_orders_are_refused():
    regridded(on_axes(LAT, LON))

    def error(path):
        message = refusal("in.nc", "--to-grid", 20, "--regrid-weights", path)
        assert path in message
        return message

    for name, value, message in (
        ("col", 289, "col holds 289"),
        ("row", 0, "row holds 0"),
        ("S", np.nan, "a weight of nan"),
        ("S", -0.2, "a weight of -0.2"),
        ("ESMF_regrid_method", "Second-order Conservative", "Second-order"),
        ("normalization", "other", "normalization"),
        ("eofkit_weights_version", 2, "format version 2"),
    ):
        with netCDF4.Dataset(shutil.copy("map.nc", "bad.nc"), "a") as file:
            if name in file.variables:
                file[name][5] = value
            else:
                file.setncattr(name, value)
        assert message in error("bad.nc")
    assert "no regridding weights" in error("out.nc")
    for operator in ("gencon2", "genbic", "genlaf"):
        assert "its method is" in error(by_cdo(operator, on_axes(LAT, LON)))
    assert "it holds weights" in refusal("in.nc", "--to-grid", "map.nc")
