"""Zarr stores in zip archives."""

import shutil
import struct
import zipfile
from pathlib import Path

import pytest
from kit import check_modes, eofkit, gridded, refusal, save, signal

X = signal(12, 5, 4)
CHUNK = "t/c/1/0/0"


@pytest.fixture(scope="module")
def store(tmp_path_factory):
    folder = tmp_path_factory.mktemp("zipped")
    save(folder / "in.nc", gridded(X))
    eofkit("rechunk", "in.nc", "--chunks", "time=5,lat=3", "--codec", "none", "-o", "in.zarr", cwd=folder)
    return folder / "in.zarr"


def zipped(store, name="in.zip", method=zipfile.ZIP_STORED, top=""):
    with zipfile.ZipFile(name, "w", method) as archive:
        archive.comment = b"Some archives end in a comment."
        for path in sorted(store.rglob("*")):
            archive.write(path, top + str(path.relative_to(store)))
    return Path(name)


@pytest.mark.parametrize(
    ("method", "top", "ranks"), [(zipfile.ZIP_STORED, "", 1), (zipfile.ZIP_DEFLATED, "data/in.zarr/", 2)]
)
def test_an_archive_reads_as_its_store(store, method, top, ranks):
    check_modes([zipped(store, method=method, top=top)], X, ranks=ranks)


def test_zip64(store, monkeypatch):
    monkeypatch.setattr(zipfile, "ZIP64_LIMIT", 10)
    path = zipped(store, method=zipfile.ZIP_DEFLATED)
    data = bytearray(path.read_bytes())
    assert b"PK\6\6" in data
    struct.pack_into("<HHII", data, data.rindex(b"PK\5\6") + 8, 0xFFFF, 0xFFFF, 0xFFFFFFFF, 0xFFFFFFFF)
    path.write_bytes(data)
    check_modes([path], X)


@pytest.mark.filterwarnings("ignore:Duplicate name")
def test_a_member_that_was_written_again_counts(store):
    """zarr-python appends to an archive, and leaves the older member."""
    with zipfile.ZipFile("in.zip", "w") as archive:
        archive.writestr(CHUNK, bytes((store / CHUNK).stat().st_size))
        archive.writestr("__MACOSX/._zarr.json", "")
        for path in store.rglob("*"):
            archive.write(path, path.relative_to(store))
    check_modes(["in.zip"], X)


@pytest.mark.parametrize("method", [zipfile.ZIP_STORED, zipfile.ZIP_DEFLATED])
def test_a_damaged_member_is_named(store, method):
    path = zipped(store, method=method)
    data = bytearray(path.read_bytes())
    data[data.index(CHUNK.encode()) + len(CHUNK) + 60] ^= 1
    path.write_bytes(data)
    message = refusal(path, ranks=2)
    assert "in.zip" in message
    assert CHUNK in message


def test_archives_that_cannot_be_read_say_why(store):
    path = zipped(store)
    path.write_bytes(path.read_bytes()[:-200])
    assert "truncated" in refusal(path)
    assert "zip method 12" in refusal(zipped(store, method=zipfile.ZIP_BZIP2))
    with zipfile.ZipFile(path, "w") as archive:
        archive.write(store.with_name("in.nc"), "in.nc")
    assert "holds no Zarr store" in refusal(path)
    with zipfile.ZipFile(path, "a") as archive:
        for name in ("a.zarr/.zgroup", "b.zarr/.zgroup"):
            archive.writestr(name, "{}")
    assert "a.zarr/ and b.zarr/" in refusal(path)
    with zipfile.ZipFile(path, "w") as archive:
        for name in ("lat/.zarray", "t/.zarray"):
            archive.writestr(name, "{}")
    assert "not their store's .zgroup" in refusal(path)


def test_a_folder_takes_only_archives_that_are_named_like_stores(store):
    Path("data").mkdir()
    shutil.copy(zipped(store, "data/in.zarr.zip"), "data/backup.zip")
    assert "backup.zip" in check_modes(["data"], X)
