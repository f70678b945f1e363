"""A folder as a read-only S3 server on loopback that answers late. It prints its address.

It shares the cores with what is measured, so it does without http.server.
"""

import os
import re
import sys
import time
from pathlib import Path
from socketserver import StreamRequestHandler, ThreadingTCPServer
from urllib.parse import parse_qsl, unquote
from xml.sax.saxutils import escape

_RANGE = re.compile(rb"range: bytes=(\d+)-(\d+)", re.IGNORECASE)


class _Server(ThreadingTCPServer):
    request_queue_size = 1024
    daemon_threads = True

    def __init__(self, root: str, latency: float) -> None:
        super().__init__(("127.0.0.1", 0), _Handler)
        self.root, self.latency = root, latency


class _Handler(StreamRequestHandler):
    disable_nagle_algorithm = True
    server: _Server

    def handle(self) -> None:
        request = b""
        while more := self.connection.recv(65536):
            request += more
            if not request.endswith(b"\r\n\r\n"):
                continue
            time.sleep(self.server.latency)
            method, target, _ = request.split(b" ", 2)
            key, _, query = target.decode().partition("?")
            path = self.server.root + unquote(key)
            if "list-type" in query:
                self._list(Path(path), dict(parse_qsl(query)))
            elif os.path.isfile(path):
                self._send(path, _RANGE.search(request), has_body=method == b"GET")
            else:
                self._start(404, 0)
            request = b""

    def _start(self, status: int, length: int, headers: str = "") -> None:
        self.connection.sendall(f"HTTP/1.1 {status} -\r\nContent-Length: {length}\r\n{headers}\r\n".encode())

    def _send(self, path: str, wanted: re.Match[bytes] | None, has_body: bool) -> None:
        with open(path, "rb", buffering=0) as file:
            status = os.fstat(file.fileno())
            headers = f'ETag: "{status.st_mtime_ns}"\r\n'
            part = range(status.st_size)
            if wanted:
                part = part[int(wanted[1]) : int(wanted[2]) + 1]
                headers += f"Content-Range: bytes {part.start}-{part.stop - 1}/{status.st_size}\r\n"
            self._start(206 if wanted else 200, len(part), headers)
            while has_body and part:
                part = part[os.sendfile(self.connection.fileno(), file.fileno(), part.start, len(part)) :]

    def _list(self, bucket: Path, query: dict[str, str]) -> None:
        """The first page, of one folder."""
        prefix = query.get("prefix", "")
        folder = bucket / prefix
        entries = ""
        for name in sorted(os.listdir(folder))[: int(query.get("max-keys", 1000))] if folder.is_dir() else []:
            key, status = escape(prefix + name), (folder / name).stat()
            facts = f"<Key>{key}</Key><Size>{status.st_size}</Size><ETag>{status.st_mtime_ns}</ETag>"
            if (folder / name).is_file():
                entries += f"<Contents>{facts}</Contents>"
            else:
                entries += f"<CommonPrefixes><Prefix>{key}/</Prefix></CommonPrefixes>"
        body = f"<ListBucketResult>{entries}</ListBucketResult>".encode()
        self._start(200, len(body))
        self.connection.sendall(body)


if __name__ == "__main__":
    with _Server(sys.argv[1], float(sys.argv[2])) as running:
        print(f"http://127.0.0.1:{running.server_address[1]}", flush=True)
        running.serve_forever()
