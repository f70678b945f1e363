"""Reading from a web server."""

import os
import re
import ssl
import subprocess
import threading
import time
from pathlib import Path

import h5py
import numpy as np
import pytest
from kit import ROOT, capped, check_modes, eofkit, output, refusal, signal, with_a_fixed_cap
from served import field, in_every_format, unreliable
from servers import Reply, Server


@pytest.fixture
def few_tries(monkeypatch):
    monkeypatch.setenv("AWS_MAX_ATTEMPTS", "3")


def only(path, reply):
    return lambda request, serve: reply if request.path.endswith(path) else serve()


@pytest.mark.parametrize("ranks", [1, 3])
def test_every_format(web, ranks):
    x, names = in_every_format()
    os.rename("v2.zarr", "a störe")
    for name in [*names[:3], "a störe", "a%20st%C3%B6re/", "v3.zarr"]:
        check_modes([f"{web.url}/{name}"], x, ranks=ranks)
    assert {request.method for request in web.log} == {"GET"}


def test_shards_and_chunks_that_take_many_requests(web):
    x = signal(60, 100, 120)
    np.save("x.npy", x)
    script = """
import numpy, xarray
data = xarray.DataArray(numpy.load("x.npy"), dims=("time", "y", "x"), name="t").to_dataset()
data.to_zarr("shards.zarr", encoding={"t": {"chunks": (5, 50, 60), "shards": (30, 100, 60)}})
data.to_zarr("large.zarr", encoding={"t": {"chunks": data.t.shape, "compressors": None}})
"""
    subprocess.run([ROOT / "scripts/zarr-python", "-W", "ignore", "-c", script], check=True)
    for name in ("shards.zarr", "large.zarr"):
        check_modes([f"{web.url}/{name}", "--memory", "1000M"], x)


def test_twenty_runs_on_an_unreliable_server(web):
    x, names = in_every_format()
    for seed in range(20):
        web.tamper = unreliable(seed)
        check_modes([f"{web.url}/{names[seed % len(names)]}"], x, ranks=1 + seed % 2)


def test_every_command(web):
    x = signal(40, 30, 60)
    field("in.nc", x, (5, 15, 30))
    field("mask.nc", (x[:1] > 50).astype("f8"))
    Path("sites.csv").write_text("name,lat,lon\nhere,10,20\nthere,-30,200\n")
    eofkit("eof", "in.nc", "-o", "modes.nc")
    for words, name in (
        (["stats", "{}in.nc{}"], "std"),
        (["extract", "{}in.nc{}", "--stations", "{}sites.csv{}"], "t"),
        (["extract", "{}in.nc{}", "--mean", "--mask", "{}mask.nc{}:t"], "t"),
        (["rechunk", "{}in.nc{}", "--chunks", "eof"], "t"),
        (["project", "{}modes.nc{}", "{}in.nc{}"], "pc"),
        (["reconstruct", "{}modes.nc{}"], "t"),
        (["eof", "{}in.nc{}", "--multiply", "{}in.nc{}:t", "--mask", "{}mask.nc{}:t"], "pc"),
    ):
        eofkit(*(word.format("", "") for word in words), "-o", "local.nc")
        web.tamper = lambda request, serve: serve() if request.query == "sig=hush" else Reply(403, {})
        done = eofkit(*(word.format(web.url + "/", "?sig=hush") for word in words), "-o", "out.nc", ranks=2)
        np.testing.assert_allclose(output(name), output(name, "local.nc"), rtol=1e-9, atol=1e-9)
        assert b"hush" not in Path("out.nc").read_bytes() + (done.stdout + done.stderr).encode()


@pytest.mark.parametrize("words", [["eof"], ["eof", "--resample", "month"], ["stats"], ["extract", "--mean"],
                                   ["extract", "--at", "10,20"], ["rechunk", "--chunks", "eof"]])  # fmt: skip
def test_requests_overlap_and_none_is_made_twice(web, words):
    field("in.nc", signal(120, 100, 200))
    eofkit("rechunk", "in.nc", "--chunks", "time=1", "--codec", "none", "-o", "in.zarr")
    waiting, most, lock = set(), [0], threading.Lock()

    def slowly(request, serve):
        with lock:
            waiting.add(id(request))
            most[0] = max(most[0], len(waiting))
        time.sleep(0.1)
        waiting.remove(id(request))
        return serve()

    web.tamper = slowly
    eofkit(words[0], f"{web.url}/in.zarr", *words[1:], "--threads", 1, "-o", "out.nc")
    chunks = [request.path for request in web.log if "/t/c/" in request.path]
    assert most[0] >= 24
    assert len(set(chunks)) == 120
    assert len(chunks) <= 130


def test_the_nodes_of_a_chunk_index_are_asked_for_together(web):
    x = signal(600, 40, 60)
    field("in.nc", x, (1, 40, 60))
    stored = Path("in.nc").read_bytes()
    leaves = [found.start() for found in re.finditer(b"TREE\x01\x00", stored)]
    check_modes([f"{web.url}/in.nc"], x)
    firsts = [int(re.search(r"\d+", request.headers["Range"])[0]) for request in web.log]
    assert len(leaves) > 8
    assert {leaf for leaf in leaves if leaf > 1 << 20} <= set(
        firsts
    )  # The library's own reads would be whole blocks.


def test_a_selection_fetches_little(web):
    x, names = in_every_format((120, 90, 180), (10, 45, 90))
    for name in names:
        web.log.clear()
        check_modes([f"{web.url}/{name}", "--isel", "time=50:60", "--isel", "lat=0:45"], x[50:60, :45])
        assert sum(request.sent for request in web.log) < x.nbytes / 10


@with_a_fixed_cap
def test_the_cap_holds(web):
    field("in.nc", signal(300, 180, 360).astype("f4"), (4, 180, 360))
    for above_least in (0, 200):
        capped("eof", f"{web.url}/in.nc", "-k", 3, "-o", "out.nc", above_least=above_least)


@pytest.mark.parametrize("ranks", [1, 2])
def test_only_404_is_an_absent_chunk(web, few_tries, ranks):
    in_every_format()
    url = f"{web.url}/v3.zarr"
    for reply, status, words in (
        (Reply(403, {}), 2, "403"),
        (Reply(503, {}), 1, "3 attempts"),
        (Reply(200, {}, b"half", 2), 1, "3 attempts"),
        (Reply(204, {}), 2, "204"),
    ):
        web.tamper = only("t/c/3/1/0", reply)
        message = refusal(url, ranks=ranks, status=status)
        assert "t/c/3/1/0" in message
        assert words in message
    x = output("t", "plain.nc")
    x[15:20, 15:, :30] = np.nan
    web.tamper = only("t/c/3/1/0", Reply(404, {}))
    check_modes([url], x, ranks=ranks)


def test_a_server_that_denies_what_it_lacks(web):
    x, _ = in_every_format()
    web.tamper = lambda request, serve: serve() if Path(request.path).is_file() else Reply(403, {})
    check_modes([f"{web.url}/v2.zarr"], x)
    assert "403" in refusal(f"{web.url}/absent.nc")
    Path("v2.zarr/t/.zattrs").unlink()
    assert "t/.zattrs: the server answered 403" in refusal(f"{web.url}/v2.zarr")


def test_a_fault_in_the_index_of_a_file_is_not_taken_for_damage(web, few_tries):
    field("in.nc", signal(400, 30, 60), (1, 30, 60))
    web.tamper = lambda request, serve: (
        serve() if request.headers["Range"].startswith("bytes=0-") else Reply(503, {})
    )
    message = refusal(f"{web.url}/in.nc", status=1)
    assert "503" in message
    assert "damaged" not in message


@pytest.mark.parametrize("ranks", [1, 2])
@pytest.mark.parametrize("tells_tags", [True, False])
def test_a_file_that_changes(web, ranks, tells_tags):
    x = signal(100, 60, 120)
    os.utime(field("in.nc", x), (1e9, 1e9))
    field("newer.nc", 2 * x)

    def replace_after_the_first(request, serve):
        reply = serve()
        if len(web.log) == 1:
            os.rename("newer.nc", "in.nc")
            field("newer.nc", x)
        if not tells_tags:
            reply.headers.pop("ETag", None)
        return reply

    web.tamper = replace_after_the_first
    assert "changed while it was being read" in refusal(f"{web.url}/in.nc", ranks=ranks)


@pytest.mark.parametrize("key", ["t/c/3/1/0", "t/zarr.json"])
def test_a_store_that_changes(web, key):
    in_every_format()

    def rewrite(request, serve):
        if request.path.endswith("t/c/3/1/0"):
            time.sleep(4 if key == "t/c/3/1/0" else 0)  # Dates in HTTP have whole seconds.
            os.utime(f"v3.zarr/{key}")
            if key == "t/c/3/1/0":
                web.tamper = lambda request, serve: serve()
                return Reply(503, {"Retry-After": 1})
        return serve()

    web.tamper = rewrite
    assert "changed while it was being read" in refusal(f"{web.url}/v3.zarr")


@pytest.mark.parametrize(("ranks", "is_deleted"), [(1, False), (1, True), (3, False)])
def test_a_chunk_that_differs_when_it_is_read_again(web, ranks, is_deleted):
    """Neither its date nor the store's metadata show the change."""
    field("in.nc", signal(40, 180, 360))
    eofkit("rechunk", "in.nc", "--chunks", "time=1", "--codec", "none", "-o", "in.zarr")
    # Several ranks probe some chunks first, and one rank reads them again for the factor.
    words = [f"{web.url}/in.zarr", *(["--multiply", f"{web.url}/in.zarr:t"] if ranks == 1 else [])]
    seen, changed = set(), {}

    def swap(request, serve):
        reply = serve()
        is_again = request.path in seen and "/t/c/" in request.path
        if is_again and changed.setdefault("key", request.path) == request.path:
            reply.body = bytes(8) + reply.body[8:]
            return Reply(404, {}) if is_deleted else reply
        seen.add(request.path)
        return reply

    web.tamper = swap
    assert "in.zarr: it changed while it was being read" in refusal(*words, ranks=ranks)


def make_certificate(name, host):
    words = f"req -x509 -newkey ec -pkeyopt ec_paramgen_curve:P-256 -nodes -subj /CN={name} -keyout -"
    made = subprocess.run(
        ["openssl", *words.split(), "-addext", f"subjectAltName={host}"], capture_output=True
    )
    Path(f"{name}.pem").write_bytes(made.stdout)


@with_a_fixed_cap
def test_the_cap_holds_over_https(monkeypatch):
    field("in.nc", signal(300, 90, 180).astype("f4"))
    eofkit("rechunk", "in.nc", "--chunks", "time=1", "-o", "in.zarr")
    make_certificate("own", "IP:127.0.0.1")
    usual = Path(ssl.get_default_verify_paths().cafile or os.devnull).read_bytes()
    Path("bundle.pem").write_bytes(usual + Path("own.pem").read_bytes())
    monkeypatch.setenv("CURL_CA_BUNDLE", "bundle.pem")
    with Server(certificate="own.pem") as own:
        own.tamper = lambda request, serve: (time.sleep(0.02), serve())[1]
        for above_least in (0, 200):
            capped("eof", f"{own.url}/in.zarr", "-k", 3, "-o", "out.nc", above_least=above_least)


def test_certificates_are_checked(web, monkeypatch):
    x = signal(20, 5, 4)
    field("in.nc", x)
    make_certificate("own", "IP:127.0.0.1")
    make_certificate("other", "DNS:other.invalid")
    with Server(certificate="own.pem") as own, Server(certificate="other.pem") as other:
        assert "certificate is not trusted" in refusal(f"{own.url}/in.nc")
        monkeypatch.setenv("CURL_CA_BUNDLE", "other.pem")
        assert "certificate is not trusted" in refusal(f"{other.url}/in.nc")
        monkeypatch.setenv("CURL_CA_BUNDLE", "own.pem")
        check_modes([f"{own.url}/in.nc"], x)
        own.tamper = lambda request, serve: Reply(302, {"Location": f"{web.url}/in.nc"})
        assert "not secure" in refusal(f"{own.url}/in.nc")
        assert not web.log
        assert not other.log


def test_redirects(web):
    x = signal(60, 30, 60)
    field("in.nc", x)
    with Server() as mirror:
        web.tamper = lambda request, serve: Reply(307, {"Location": f"{mirror.url}/in.nc?its=own"})
        check_modes([web.url.replace("//", "//name:hush@") + "/moved.nc?sig=hush"], x)
        assert all("Authorization" in request.headers for request in web.log)
        assert all(
            request.query == "its=own" and "Authorization" not in request.headers for request in mirror.log
        )
    assert b"hush" not in Path("out.nc").read_bytes()
    for target, words in ((f"{web.url}/in.nc", "circle"), (Path("in.nc").resolve().as_uri(), "not secure")):
        web.tamper = lambda request, serve, target=target: Reply(302, {"Location": target})
        assert words in refusal(f"{web.url}/in.nc")


def test_a_server_without_ranges(web):
    x, names = in_every_format()
    field("large.nc", signal(100, 90, 180))
    web.tamper = lambda request, serve: (request.headers.__delitem__("Range"), serve())[1]
    for name in names:
        check_modes([f"{web.url}/{name}"], x)
    assert "does not send parts of files" in refusal(f"{web.url}/large.nc")


def test_lists_braces_and_addresses_that_differ_only_in_their_queries(web):
    x = signal(30, 5, 4)
    for part in range(3):
        field(f"{part}.nc", x[10 * part :][:10], start=10 * part)
    check_modes([f"{web.url}/{{0,1,2}}.nc"], x)
    Path("relative.txt").write_text("2.nc\n0.nc\n1.nc\n")
    check_modes([f"@{web.url}/relative.txt"], x)
    Path("local.txt").write_text(f"{Path('0.nc').resolve()}\n")
    assert "cannot name the local file" in refusal(f"@{web.url}/local.txt")

    def by_query(request, serve):
        request.path = request.query.removeprefix("hush=")
        return serve()

    web.tamper = by_query
    Path("list.txt").write_text("".join(f"{web.url}/get?hush={part}.nc\n" for part in range(3)))
    check_modes(["@list.txt"], x, ranks=3)
    assert b"hush" not in Path("out.nc").read_bytes()


def test_names_that_come_from_another_keep_its_secrets(web):
    x = signal(20, 5, 4)
    for part in range(2):
        field(f"{part}.nc", x[10 * part :][:10], start=10 * part)
    Path("list.txt").write_text("0.nc?sig=hush\n1.nc?sig=hush\n")
    home = web.url.replace("//", "//name:hush@")
    for name in (f"{home}/{{0,1}}.nc?sig=hush", f"@{home}/list.txt?sig=hush"):
        check_modes([name], x, ranks=2)
    assert all(request.query == "sig=hush" and "Authorization" in request.headers for request in web.log)
    assert "2.nc" in refusal(f"{web.url}/{{0,1,2}}.nc")
    assert "saves no query" in refusal(f"{web.url}/0.nc?sig=hush", run="catalog", to="all.json")
    for words in (
        ["0.nc", "--mask", f"{web.url}/1.nc?until=00:00:00Z&sig=hush"],
        [web.url.replace("//", "//name:hu/hush@") + "/absent.nc"],
        [web.url.upper() + "/absent.nc?sig=hush"],
    ):
        assert "hush" not in eofkit("eof", *words, "-o", "out.nc", status=2).stderr


def test_a_query_chooses_the_data(web):
    x = signal(200, 20, 30)
    field("1.nc", x)
    field("2.nc", x[::-1].copy())

    def by_query_and_without_marks(request, serve):
        request.path = request.query or "2.nc"
        reply = serve()
        reply.headers = {"Content-Range": reply.headers["Content-Range"]}
        return reply

    web.tamper = by_query_and_without_marks
    check_modes([f"{web.url}/get?1.nc", "--multiply", f"{web.url}/get:t"], x * x[::-1])
    words = ["--solver", "block", "--max-passes", 2, "--tol", 1e-12, "-k", 12, "--checkpoint", "kept"]
    eofkit("eof", f"{web.url}/get?1.nc", *words, "--checkpoint-interval", 0, "-o", "out.nc", status=3)
    assert "has changed since" in refusal(f"{web.url}/get?2.nc", *words)


def test_a_cut_in_a_reply_without_a_length(web):
    x = signal(60, 4)
    text = "time,a,b,c,d\n" + "".join(
        f"{1950 + i}-01-01,{','.join(map(str, row))}\n" for i, row in enumerate(x)
    )
    web.tamper = lambda request, serve: Reply(
        200, {}, text.encode(), len(text) // (2 if len(web.log) == 1 else 1), has_length=False
    )
    check_modes([f"{web.url}/in.csv"], x, rtol=1e-5)


def test_what_is_no_data(web):
    in_every_format()
    Path("v2.zarr/.zmetadata").unlink()
    Path("folder").mkdir()
    with h5py.File("linked.h5", "w") as file:
        file.create_dataset("t", (20, 10), "f8", external=[(str(Path("plain.nc").resolve()), 0, 1600)])
    for name, words in (("absent.nc", "no such file"), ("*.nc", "cannot be listed"), ("folder", "a web page"),
                        ("v2.zarr", "consolidated"), ("linked.h5", "may not name")):  # fmt: skip
        message = refusal(f"{web.url}/{name}?sig=hush", ranks=2)
        assert words in message
        assert name in message
        assert "hush" not in message
    assert "hush" not in eofkit("report", "a", f"{web.url}/b?sig=hush", status=2).stderr
    assert "only s3://" in refusal("plain.nc", to=f"{web.url}/out.nc")
