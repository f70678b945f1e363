"""Servers on loopback: MinIO, and one that serves a folder or stands before MinIO, with faults on request."""

import contextlib
import http.client
import os
import re
import socket
import ssl
import subprocess
import threading
import time
from dataclasses import dataclass
from email.message import Message
from email.utils import formatdate
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path
from urllib.parse import unquote

import boto3
import pytest
from kit import ROOT

KEY, SECRET, REGION = "tester", "an-invented-secret", "eu-north-1"


@dataclass
class Request:
    method: str
    path: str
    query: str
    headers: Message
    sent: int = 0


@dataclass
class Reply:
    status: int
    headers: dict
    body: bytes = b""
    cut: int | None = None  # The connection ends after so many bytes of the body, or if negative at once.
    has_length: bool = True


class Server(ThreadingHTTPServer):
    """`tamper(request, serve)` returns the reply, and may call `serve()` for the proper one."""

    request_queue_size = 256

    def __init__(self, upstream=None, certificate=None):
        super().__init__(("127.0.0.1", 0), _Handler)
        if certificate:
            context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
            context.load_cert_chain(certificate)
            self.socket = context.wrap_socket(self.socket, server_side=True)
        self.url = f"http{'s' * bool(certificate)}://127.0.0.1:{self.server_address[1]}"
        self.root, self.upstream, self.log = Path.cwd(), upstream, []
        self.tamper = lambda request, serve: serve()
        threading.Thread(target=self.serve_forever, args=(0.02,), daemon=True).start()

    def __exit__(self, *error):
        self.shutdown()
        self.server_close()


class _Handler(BaseHTTPRequestHandler):
    protocol_version = "HTTP/1.1"
    disable_nagle_algorithm = True

    def log_message(self, *message):
        pass

    def handle(self):
        with contextlib.suppress(ConnectionError, ssl.SSLError):
            super().handle()

    def answer(self):
        path, _, query = self.path.partition("?")
        request = Request(self.command, unquote(path)[1:], query, self.headers)
        body = self.rfile.read(int(self.headers.get("Content-Length", 0)))
        self.server.log.append(request)
        reply = self.server.tamper(
            request, lambda: self.relay(body) if self.server.upstream else self.file(request)
        )
        self.close_connection = reply.cut is not None
        if reply.cut is not None and reply.cut < 0:
            return
        self.send_response_only(reply.status)
        for name, value in (
            {"Date": formatdate(usegmt=True)} | reply.headers | {"Content-Length": len(reply.body)}
        ).items():
            if reply.has_length or name != "Content-Length":
                self.send_header(name, str(value))
        self.end_headers()
        request.sent = len(reply.body)
        self.wfile.write(reply.body[: reply.cut])

    do_GET = do_PUT = do_POST = do_DELETE = answer

    def relay(self, body):
        with contextlib.closing(http.client.HTTPConnection(self.server.upstream)) as connection:
            headers = {name: value for name, value in self.headers.items() if name != "Expect"}
            connection.request(self.command, self.path, body, headers)
            reply = connection.getresponse()
            kept = {name: value for name, value in reply.getheaders() if name != "Transfer-Encoding"}
            return Reply(reply.status, kept, reply.read())

    def file(self, request):
        path = self.server.root / request.path
        if path.is_dir():
            return Reply(200, {"Content-Type": "text/html"}, b"<html>An index</html>")
        if not path.is_file():
            return Reply(404, {})
        status = path.stat()
        headers = {
            "ETag": f'"{status.st_mtime_ns}"',
            "Last-Modified": formatdate(status.st_mtime, usegmt=True),
        }
        if "Range" not in request.headers:
            return Reply(200, headers, path.read_bytes())
        first, last = re.fullmatch(r"bytes=(\d*)-(\d+)", request.headers["Range"]).groups()
        part = range(status.st_size)[slice(int(first), int(last) + 1) if first else slice(-int(last), None)]
        if not part:
            return Reply(416, {"Content-Range": f"bytes */{status.st_size}"})
        with path.open("rb") as file:
            body = os.pread(file.fileno(), len(part), part[0])
        return Reply(206, headers | {"Content-Range": f"bytes {part[0]}-{part[-1]}/{status.st_size}"}, body)


@contextlib.contextmanager
def running_minio(folder):
    """Gives its address and a client."""
    found = subprocess.run([ROOT / "scripts/minio"], capture_output=True, text=True)
    if found.returncode == 3:
        pytest.skip(found.stderr)
    assert found.returncode == 0, found.stderr
    with socket.create_server(("127.0.0.1", 0)) as free:
        address = f"127.0.0.1:{free.getsockname()[1]}"
    settings = {"ROOT_USER": KEY, "ROOT_PASSWORD": SECRET, "SITE_REGION": REGION}
    settings |= dict.fromkeys(("UPDATE", "BROWSER", "CALLHOME_ENABLE"), "off")
    env = {"HOME": str(folder)} | {f"MINIO_{name}": value for name, value in settings.items()}
    command = [found.stdout.strip(), "server", "--quiet", "--address", address, folder / "disk"]
    with subprocess.Popen(command, env=env, stdout=subprocess.DEVNULL) as process:
        try:
            while not _is_ready(address):
                assert process.poll() is None
                time.sleep(0.05)
            credentials = {"aws_access_key_id": KEY, "aws_secret_access_key": SECRET}
            yield address, boto3.client("s3", REGION, endpoint_url=f"http://{address}", **credentials)
        finally:
            process.kill()


def _is_ready(address):
    with (
        contextlib.suppress(OSError),
        contextlib.closing(http.client.HTTPConnection(address, timeout=5)) as connection,
    ):
        connection.request("GET", "/minio/health/cluster")
        return connection.getresponse().status == 200
    return False


class Bucket:
    """A new bucket, which eofkit reaches through `front`."""

    def __init__(self, client, name, front):
        self.client, self.name, self.front, self.url = client, name, front, f"s3://{name}"
        client.create_bucket(Bucket=name, CreateBucketConfiguration={"LocationConstraint": REGION})

    def put(self, path, key=None):
        """A file or a folder."""
        path, key = Path(path), key or str(path)
        for file in [path] if path.is_file() else filter(Path.is_file, path.rglob("*")):
            self.client.put_object(
                Bucket=self.name, Key=str(key / file.relative_to(path)), Body=file.read_bytes()
            )
        return f"{self.url}/{key}"

    def listing(self):
        pages = self.client.get_paginator("list_objects_v2").paginate(Bucket=self.name)
        return [entry["Key"] for page in pages for entry in page.get("Contents", [])]

    def get(self, key):
        return self.client.get_object(Bucket=self.name, Key=key)["Body"].read()
