import os
import uuid
from unittest import mock

import pytest
from browser import Browser
from servers import KEY, REGION, SECRET, Bucket, Server, running_minio


@pytest.fixture(autouse=True)
def in_empty_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


@pytest.fixture(scope="session")
def browser(tmp_path_factory):
    chromium = Browser(tmp_path_factory.mktemp("profile"))
    yield chromium
    chromium.close()


@pytest.fixture(autouse=True)
def without_cloud(monkeypatch):
    """No test sees the user's credentials or proxies, and a bucket that it has not set up leads nowhere."""
    for name in [name for name in os.environ if name.startswith("AWS_") or name.lower().endswith("_proxy")]:
        monkeypatch.delenv(name)
    for name in ("AWS_CONFIG_FILE", "AWS_SHARED_CREDENTIALS_FILE"):
        monkeypatch.setenv(name, os.devnull)
    for name in ("AWS_ENDPOINT_URL", "STORAGE_EMULATOR_HOST"):
        monkeypatch.setenv(name, "none://nowhere")
    monkeypatch.setenv("AWS_EC2_METADATA_DISABLED", "true")


@pytest.fixture
def web(in_empty_folder):
    """Serves the test's folder."""
    with Server() as server:
        yield server


@pytest.fixture(scope="session")
def minio(tmp_path_factory):
    quiet = {"AWS_EC2_METADATA_DISABLED": "true", "NO_PROXY": "*"}
    with mock.patch.dict(os.environ, quiet), running_minio(tmp_path_factory.mktemp("minio")) as running:
        yield running


@pytest.fixture
def bucket(minio, monkeypatch, without_cloud):
    address, client = minio
    with Server(upstream=address) as front:
        settings = {
            "ENDPOINT_URL": front.url,
            "ACCESS_KEY_ID": KEY,
            "SECRET_ACCESS_KEY": SECRET,
            "REGION": REGION,
        }
        for name, value in settings.items():
            monkeypatch.setenv(f"AWS_{name}", value)
        yield Bucket(client, f"test-{uuid.uuid4().hex}", front)
