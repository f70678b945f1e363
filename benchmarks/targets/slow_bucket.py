"""A folder as a read-only S3 server on loopback that answers late. It prints its address."""

import re
import sys
import time
from email.utils import formatdate
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path
from urllib.parse import parse_qsl, unquote, urlsplit
from xml.sax.saxutils import escape


class _Server(ThreadingHTTPServer):
    request_queue_size = 1024

    def __init__(self, root: Path, latency: float) -> None:
        super().__init__(("127.0.0.1", 0), _Handler)
        self.root, self.latency = root, latency


class _Handler(BaseHTTPRequestHandler):
    protocol_version = "HTTP/1.1"
    disable_nagle_algorithm = True
    server: _Server

    def log_message(self, format: str, *args: object) -> None:
        pass

    def do_GET(self) -> None:
        time.sleep(self.server.latency)
        url = urlsplit(self.path)
        path = self.server.root / unquote(url.path).strip("/")
        if "list-type" in url.query:
            self._list(path, dict(parse_qsl(url.query)))
        elif path.is_file():
            self._send(path)
        else:
            self._start(404, 0, {})

    do_HEAD = do_GET

    def _start(self, status: int, length: int, headers: dict[str, str]) -> None:
        self.send_response(status)
        for name, value in {"Content-Length": str(length), **headers}.items():
            self.send_header(name, value)
        self.end_headers()

    def _send(self, path: Path) -> None:
        status = path.stat()
        headers = {
            "ETag": f'"{status.st_mtime_ns}"',
            "Last-Modified": formatdate(status.st_mtime, usegmt=True),
        }
        part = range(status.st_size)
        if wanted := re.fullmatch(r"bytes=(\d+)-(\d+)", self.headers.get("Range", "")):
            part = part[int(wanted[1]) : int(wanted[2]) + 1]
            headers["Content-Range"] = f"bytes {part.start}-{part.stop - 1}/{status.st_size}"
        self._start(206 if wanted else 200, len(part), headers)
        if self.command == "GET":
            with path.open("rb") as file:
                self.connection.sendfile(file, part.start, len(part))

    def _list(self, bucket: Path, query: dict[str, str]) -> None:
        """One page, of one folder."""
        folder = bucket / query.get("prefix", "")
        entries = []
        for path in sorted(folder.iterdir())[: int(query.get("max-keys", 1000))] if folder.is_dir() else []:
            key, status = escape(str(path.relative_to(bucket))), path.stat()
            facts = f"<Key>{key}</Key><Size>{status.st_size}</Size><ETag>{status.st_mtime_ns}</ETag>"
            is_file = path.is_file()
            entries.append(
                f"<Contents>{facts}</Contents>"
                if is_file
                else f"<CommonPrefixes><Prefix>{key}/</Prefix></CommonPrefixes>"
            )
        body = f"<ListBucketResult>{''.join(entries)}</ListBucketResult>".encode()
        self._start(200, len(body), {})
        self.wfile.write(body)


if __name__ == "__main__":
    with _Server(Path(sys.argv[1]), float(sys.argv[2])) as running:
        print(f"http://127.0.0.1:{running.server_address[1]}", flush=True)
        running.serve_forever()
