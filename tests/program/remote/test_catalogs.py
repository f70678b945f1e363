"""Catalogs, references and zipped stores on servers, and of files on servers."""

import json
import os
import shutil
import threading
import time
from pathlib import Path

import pytest
from kit import check_modes, eofkit, gridded, refusal, save, signal, statistics
from servers import Reply

X = signal(24, 5, 4)


def days(steps=2):
    Path("data").mkdir()
    variables = gridded(X)
    return [
        save(
            f"data/day {first:02}.nc",
            gridded(X[first : first + steps], time=variables["time"][1][first : first + steps]),
        )
        for first in range(0, 24, steps)
    ]


def references(name, target_of):
    """Those of a catalog of the days, with other targets."""
    eofkit("catalog", "data", "-o", "local.json")
    refs = json.loads(Path("local.json").read_text())["refs"]
    for value in refs.values():
        if isinstance(value, list):
            value[0] = target_of(os.path.relpath(value[0]))
    Path(name).parent.mkdir(exist_ok=True)
    Path(name).write_text(json.dumps(refs))
    return name


def test_a_catalog_in_a_bucket_asks_only_for_what_is_selected(bucket):
    files = days()
    folder, catalog = bucket.put("data"), f"{bucket.url}/all.json"
    eofkit("catalog", folder, "-o", catalog, ranks=2)
    assert json.loads(bucket.get("all.json"))["refs"]["t/0.0.0"][0] == f"{bucket.url}/{files[0]}"
    bucket.front.log.clear()
    check_modes([catalog, "--time", "2001-01-09:2001-01-16"], X[8:16], ranks=2)
    asked = {request.path.removeprefix(f"{bucket.name}/") for request in bucket.front.log}
    assert asked == {"all.json", *files[4:8]}

    bucket.put(save(files[5], gridded(2 * X[10:12], time=[10.0, 11.0])))
    assert f"{files[5]}: " in refusal(catalog, ranks=2)
    bucket.front.log.clear()
    assert statistics("catalog", folder, "-o", catalog)["files_read"] == 1
    assert {request.path for request in bucket.front.log if request.path.endswith(".nc")} == {
        f"{bucket.name}/{files[5]}"
    }
    changed = X.copy()
    changed[10:12] *= 2
    check_modes([catalog], changed)
    assert "cannot list the local file" in refusal("data", run="catalog", to=f"{bucket.url}/other.json")


@pytest.mark.parametrize("kind", ["catalog", "references"])
def test_requests_for_many_files_overlap(web, kind):
    files = days(1)
    if kind == "catalog":
        eofkit("catalog", *(f"{web.url}/{path}" for path in files), "-o", "in.json")
    else:
        references("in.json", lambda path: f"{web.url}/{path}")
    waiting, most, lock = set(), [0], threading.Lock()

    def slowly(request, serve):
        with lock:
            waiting.add(id(request))
            most.append(len(waiting))
        time.sleep(0.1)
        waiting.remove(id(request))
        return serve()

    web.tamper = slowly
    web.log.clear()
    check_modes(["in.json", "--threads", 1], X)
    assert max(most) >= 8
    assert len(web.log) <= len(files)


def test_signed_targets_are_read_and_never_shown(web):
    days()
    web.tamper = lambda request, serve: serve() if request.query == "sig=hush" else Reply(403, {})
    references("in.json", lambda path: f"{web.url}/{path.replace(' ', '%20')}?sig=hush")
    assert "hush" not in check_modes(["in.json"], X, ranks=2)
    assert b"hush" not in Path("out.nc").read_bytes()
    os.remove("data/day 04.nc")
    message = refusal("in.json", ranks=2)
    assert "04.nc, which does not exist" in message
    assert "hush" not in message


def test_what_is_fetched_names_no_local_file(web):
    days()
    check_modes([f"{web.url}/" + references("refs/in.json", lambda path: f"../{path}")], X)
    for spelling in (f"{os.getcwd()}/", f"file://{os.getcwd()}/", f"FILE:{os.getcwd()}/", "local://", "~/"):
        name = references("refs/in.json", lambda path, start=spelling: start + path)
        assert "local file" in refusal(f"{web.url}/{name}")
    # A relative target stays on the server, however far it climbs.
    name = references("refs/in.json", lambda path: "../" * 20 + os.path.abspath(path))
    assert "does not exist" in refusal(f"{web.url}/{name}")
    assert "local file" in refusal(f"{web.url}/local.json", ranks=2)


def test_a_zipped_store_on_a_server(web):
    eofkit("rechunk", save("in.nc", gridded(X)), "--chunks", "time=2", "-o", "in.zarr")
    shutil.make_archive("in.zarr", "zip", ".", "in.zarr")
    check_modes([f"{web.url}/in.zarr.zip"], X, ranks=2)
