"""Reading from and writing to a real S3 server."""

import json
import os
import signal as signals
import subprocess
import threading
import time
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import numpy as np
import pytest
from kit import ROOT, check_modes, command, eofkit, output, refusal, signal
from served import field, in_every_format, unreliable
from servers import KEY, REGION, SECRET, Reply, Server


def test_every_format_under_keys_that_need_escaping(bucket):
    x, names = in_every_format()
    Path("v2.zarr/.zmetadata").unlink()
    for number, name in enumerate(names):
        check_modes([bucket.put(name, f"run=1/a b+c%20&é#/{name}")], x, ranks=1 + number % 3)


def test_folders_and_globs_over_many_pages(bucket):
    x = signal(1030, 3, 4)
    paths = [
        field(f"day {day}.nc", x[day : day + 1], format="NETCDF3_CLASSIC", start=day) for day in range(len(x))
    ]
    with ThreadPoolExecutor(4) as pool:
        list(pool.map(lambda path: bucket.put(path, f"all/{path}"), paths))
    check_modes([f"{bucket.url}/all/day *.nc"], x, ranks=2)
    assert len(bucket.front.log) < 2.1 * len(x)
    for day in range(12):
        bucket.put(paths[day], f"years/{day // 4}/{day}.nc")
    bucket.client.put_object(Bucket=bucket.name, Key="years/0/notes.txt", Body=b"no data")
    check_modes([f"{bucket.url}/y*/[01]/?.{{nc,h5}}", f"{bucket.url}/years/2"], x[:12])
    assert "passed over 1 item" in check_modes([f"{bucket.url}/years/0/"], x[:4])
    assert "no file matches" in refusal(f"{bucket.url}/years/*.nc")
    assert "NoSuchBucket" in refusal(f"{bucket.url}-absent/in.nc")


def test_profiles_and_regions(bucket, monkeypatch):
    x = signal(20, 5, 4)
    url = bucket.put(field("in.nc", x))
    for name in [name for name in os.environ if name.startswith("AWS_") and name != "AWS_ENDPOINT_URL"]:
        monkeypatch.delenv(name)
    monkeypatch.setenv("HOME", str(Path.cwd()))
    assert "was not signed" in refusal(url)
    Path(".aws").mkdir()
    Path(".aws/config").write_text(
        "[profile sso]\nsso_session=a\n[profile work]\ns3 =\n  region=x\nregion = us-west-2\n"
        "sts =\n  region=y\n"
    )
    Path(".aws/credentials").write_bytes(
        f"\ufeff[work]\r\n# a\r\nAWS_ACCESS_KEY_ID={KEY}\r\naws_secret_access_key = {SECRET} \r\n".encode()
    )
    for profile, words in (("sso", "sso_session"), ("absent", "no such profile")):
        monkeypatch.setenv("AWS_PROFILE", profile)
        assert words in refusal(url)
    monkeypatch.setenv("AWS_PROFILE", "work")
    bucket.front.log.clear()
    check_modes([url], x, ranks=2)
    regions = [request.headers["Authorization"].split("/")[2] for request in bucket.front.log]
    assert regions[0] == "us-west-2"
    assert regions[-1] == REGION
    monkeypatch.setenv("AWS_ACCESS_KEY_ID", KEY)
    assert "only one of" in refusal(url)
    monkeypatch.setenv("AWS_SECRET_ACCESS_KEY", "wrong-secret")
    message = refusal(url)
    assert "SignatureDoesNotMatch" in message
    assert "wrong-secret" not in message


@pytest.mark.parametrize(("end", "equals"), [("\r", " = "), ("\r\n", ": ")])
def test_a_profile_as_the_aws_cli_takes_it(bucket, monkeypatch, end, equals):
    x = signal(20, 5, 4)
    url = bucket.put(field("in.nc", x))
    monkeypatch.delenv("AWS_ACCESS_KEY_ID")
    monkeypatch.delenv("AWS_SECRET_ACCESS_KEY")
    monkeypatch.setenv("AWS_SHARED_CREDENTIALS_FILE", "keys")
    lines = ["[default]", f"aws_access_key_id{equals}{KEY}", "", f"aws_secret_access_key{equals}{SECRET}"]
    Path("keys").write_bytes(end.join(lines).encode())
    check_modes([url], x)
    Path("keys").write_bytes(end.join(lines[:2]).encode())
    assert "the AWS profile has only one" in refusal(url)


def test_credentials_go_to_the_endpoint_alone(bucket, monkeypatch):
    x = signal(20, 5, 4)
    Path(bucket.name).mkdir()
    field(f"{bucket.name}/in.nc", x)
    monkeypatch.setenv("AWS_SESSION_TOKEN", "a-token")
    with Server() as other:
        bucket.front.tamper = lambda request, serve: Reply(302, {"Location": f"{other.url}/{request.path}"})
        monkeypatch.setenv("STORAGE_EMULATOR_HOST", other.url.removeprefix("http://"))
        for url in (bucket.url, f"gs://{bucket.name}", f"{other.url}/{bucket.name}"):
            check_modes([f"{url}/in.nc"], x)
        assert not any(
            "a-token" in str(request.headers) or KEY in str(request.headers) for request in other.log
        )
    assert all(request.headers["x-amz-security-token"] == "a-token" for request in bucket.front.log)


def test_a_signed_url(bucket):
    x = signal(60, 30, 60)
    bucket.put(field("in.nc", x))
    url = bucket.client.generate_presigned_url("get_object", {"Bucket": bucket.name, "Key": "in.nc"})
    check_modes([url], x, ranks=2)
    assert b"Signature" not in Path("out.nc").read_bytes()


def test_outputs_through_an_unreliable_server(bucket):
    x = signal(100, 90, 180)  # Three parts of an upload.
    field("in.nc", x)
    bucket.front.tamper = unreliable(1, share=0.15)
    for name in ("a b+c=d.zarr", "a b+c=d.nc"):
        eofkit("rechunk", "in.nc", "--chunks", "time=25,lat=30", "-o", f"{bucket.url}/{name}", ranks=2)
        check_modes([f"{bucket.url}/{name}"], x)
    eofkit("eof", "in.nc", "--weights", "none", "-k", 3, "-o", f"{bucket.url}/modes.nc", "--stats",
           f"{bucket.url}/stats.json", "--report", f"{bucket.url}/modes.html", ranks=2)  # fmt: skip
    Path("modes.nc").write_bytes(bucket.get("modes.nc"))
    np.testing.assert_allclose(output("eof", "modes.nc"), output("eof"), atol=1e-5)
    assert json.loads(bucket.get("stats.json"))["ranks"] == 2
    assert b"</html>" in bucket.get("modes.html")
    assert not any(".eofkit" in key for key in bucket.listing() + os.listdir())


@pytest.mark.parametrize("version", [2, 3])
def test_xarray_opens_the_store(bucket, version):
    x = signal(20, 5, 4)
    np.save("x.npy", x)
    eofkit(
        "rechunk",
        field("in.nc", x),
        "--chunks",
        "time=7",
        "--zarr-format",
        version,
        "-o",
        f"{bucket.url}/s.zarr",
    )
    script = f"""
import numpy, xarray
data = xarray.open_zarr("{bucket.url}/s.zarr", chunks=None, consolidated=True)
assert (data.t.values == numpy.load("x.npy")).all() and str(data.time.values[-1]).startswith("2001-01-20")
"""
    env = os.environ | {"AWS_ENDPOINT_URL": bucket.client.meta.endpoint_url, "AWS_DEFAULT_REGION": REGION}
    subprocess.run([ROOT / "scripts/zarr-python", "-c", script], check=True, env=env)


def test_a_failed_run_leaves_the_older_output(bucket):
    x = signal(100, 90, 180)
    field("old.nc", x[:20])
    field("new.nc", 2 * x)
    for name, refused in (("out.zarr", "t/c/3/0/0"), ("out.nc", "partNumber=2")):
        url = f"{bucket.url}/{name}"
        bucket.front.tamper = lambda request, serve: serve()
        eofkit("rechunk", "old.nc", "--chunks", "time=2", "-o", url)
        before = bucket.listing()
        bucket.front.tamper = lambda request, serve, refused=refused: (
            Reply(403, {}) if request.method == "PUT" and refused in request.path + request.query else serve()
        )
        assert "403" in refusal("new.nc", "--chunks", "time=25", run="rechunk", to=url, ranks=2)
        assert bucket.listing() == before
        assert "Uploads" not in bucket.client.list_multipart_uploads(Bucket=bucket.name)
        check_modes([url], x[:20])
        bucket.front.tamper = lambda request, serve: serve()
        eofkit("rechunk", "new.nc", "--chunks", "time=25", "-o", url)
        check_modes([url], 2 * x)
        os.remove("out.nc")
    assert sum("/t/c/" in key for key in bucket.listing()) == 4


def test_a_store_that_cannot_be_put_in_place_is_kept(bucket):
    x = signal(20, 5, 4)
    bucket.front.tamper = lambda request, serve: (
        Reply(403, {}) if request.method == "PUT" and "/out.zarr/t/" in request.path else serve()
    )
    message = refusal(field("in.nc", x), "--chunks", "time=5", run="rechunk", to=f"{bucket.url}/out.zarr")
    check_modes([message.split("is whole in ")[1].removesuffix(".")], x)
    assert "out.zarr/zarr.json" not in bucket.listing()
    assert "was stopped" in refusal(f"{bucket.url}/out.zarr")


def test_a_document_is_there_only_with_all_that_it_describes(bucket):
    """The older store is one array, whose chunks lie beside its document."""
    for key in (".zarray", ".zattrs", "0.0", "1.0"):
        bucket.client.put_object(Bucket=bucket.name, Key=f"out.zarr/{key}", Body=b"{}")
    listings = []

    def look(request, serve):
        name = request.path.split("/")[-1]
        if request.method != "GET" and "/out.zarr/" in request.path:
            if (request.method, name) in (("DELETE", ".zarray"), ("PUT", ".zattrs")):
                time.sleep(0.2)
            listings.append({key.removeprefix("out.zarr/") for key in bucket.listing()})
        return serve()

    bucket.front.tamper = look
    x = signal(20, 5, 4)
    url = f"{bucket.url}/out.zarr"
    eofkit("rechunk", field("in.nc", x), "--chunks", "time=10", "--zarr-format", 2, "-o", url)
    check_modes([url], x)
    final = {key.removeprefix("out.zarr/") for key in bucket.listing()}
    assert {".zarray", "t/.zarray"} <= set().union(*listings)
    for keys in listings:
        assert ".zarray" not in keys or {".zattrs", "0.0", "1.0"} <= keys
        assert "t/.zarray" not in keys or {key for key in final if key.startswith("t/")} <= keys
        assert ".zgroup" not in keys or final - {".zmetadata"} <= keys


@pytest.mark.parametrize("key", [".eofkit-unfinished", "t/c/0/0/0", "t/c/9/0/0"])
def test_a_store_that_another_run_writes_to_is_not_finished(bucket, key):
    def intrude(request, serve):
        if request.method == "PUT" and request.path.endswith("/out.zarr/t/zarr.json"):
            other = bucket.get("out.zarr/t/c/1/0/0")
            bucket.client.put_object(Bucket=bucket.name, Key=f"out.zarr/{key}", Body=other)
        return serve()

    bucket.front.tamper = intrude
    words = [field("in.nc", signal(20, 5, 4)), "--chunks", "time=5", "--codec", "none"]
    assert "another run is writing" in refusal(*words, run="rechunk", to=f"{bucket.url}/out.zarr", status=1)
    assert "out.zarr/zarr.json" not in bucket.listing()


def test_a_key_that_looks_like_a_pattern(bucket):
    x = signal(20, 5, 4)
    bucket.put(field("s1.nc", 2 * x))
    check_modes([bucket.put(field("s[1].nc", x))], x)


@pytest.mark.parametrize("before", ["", "services = own\n[services own]\n"])
def test_an_endpoint_that_is_nested_in_the_profile(bucket, web, monkeypatch, before):
    x = signal(20, 5, 4)
    Path("config").write_text(f"[default]\n{before}s3 =\n  endpoint_url = {bucket.front.url}\n")
    monkeypatch.setenv("AWS_CONFIG_FILE", "config")
    monkeypatch.delenv("AWS_ENDPOINT_URL")
    monkeypatch.setenv("https_proxy", web.url)  # A request to Amazon would end there.
    check_modes([bucket.put(field("in.nc", x))], x)


def test_outputs_replace_nothing_else(bucket):
    in_every_format()
    store, file = bucket.put("v3.zarr"), bucket.put("plain.nc")
    bucket.put("plain.nc", "mine.zarr/precious.nc")
    before = bucket.listing()
    for source, target, words in (
        (file, file, "also the input"),
        (store, store + "/", "also the input"),
        (store, f"{store}/t/copy.nc", "inside the input"),
        (file, f"{bucket.url}/mine.zarr", "not a Zarr store"),
        (file, f"{bucket.url}/new/", "a folder"),
        (file, f"gs://{bucket.name}/out.nc", "only s3://"),
    ):
        assert words in refusal(source, "--chunks", "eof", run="rechunk", to=target, ranks=2)
    assert bucket.listing() == before


@pytest.mark.parametrize(
    ("method", "moment"),
    [("GET", "in.zarr/t/c/55/"), ("PUT", ".partial/t/c/6/"), ("PUT", "/out.zarr/t/c/6/")],
)
def test_rechunk_between_buckets_resumes_after_a_kill(bucket, method, moment):
    x = signal(60, 180, 360)
    eofkit("rechunk", field("in.nc", x), "--chunks", "time=1", "-o", f"{bucket.url}/in.zarr")
    words = ["rechunk", f"{bucket.url}/in.zarr", "--chunks", "time=2", "--threads", 1, "--checkpoint", "kept",
             "--checkpoint-interval", 0, "-o", f"{bucket.url}/out.zarr"]  # fmt: skip
    reached, killed = threading.Event(), threading.Event()

    def hold(request, serve):
        if request.method == method and moment in request.path and not killed.is_set():
            reached.set()
            killed.wait()
            return Reply(500, {}, cut=-1)
        return serve()

    bucket.front.tamper = hold
    with subprocess.Popen(command(*words)) as process:
        assert reached.wait(100)
        while sum(log.stat().st_size for log in Path("kept").iterdir()) < 2 << 20:
            assert process.poll() is None
        process.send_signal(signals.SIGKILL)
    killed.set()
    assert "out.zarr/zarr.json" not in bucket.listing()
    assert "chunks are done" in eofkit(*words).stderr
    check_modes([f"{bucket.url}/out.zarr"], x)
    assert not any(".eofkit" in key for key in bucket.listing() + os.listdir())


def test_a_store_that_changes_between_runs_or_within_one(bucket):
    field("in.nc", signal(200, 20, 30))
    url = f"{bucket.url}/in.zarr"
    eofkit("rechunk", "in.nc", "--chunks", "time=50", "-o", url)

    def swap(source):
        bucket.client.put_object(
            Bucket=bucket.name, Key="in.zarr/t/c/1/0/0", Body=bucket.get(f"in.zarr/t/c/{source}/0/0")
        )

    words = [url, "--solver", "block", "--max-passes", 2, "--tol", 1e-12, "-k", 12, "--checkpoint", "kept"]
    eofkit("eof", *words, "--checkpoint-interval", 0, "-o", "out.nc", status=3)
    swap(0)
    assert "has changed since" in refusal(*words)
    bucket.front.tamper = lambda request, serve: (request.path.endswith("t/c/3/0/0") and swap(2), serve())[1]
    assert "changed while it was being read" in refusal(url)
