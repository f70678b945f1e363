"""Under scripts/local-hosts, prints the median seconds to host2 and back, timing refused connections."""

import contextlib
import socket
import statistics
import time


def round_trip(address):
    with socket.socket() as call, contextlib.suppress(ConnectionRefusedError):
        call.settimeout(10)
        start = time.perf_counter()
        call.connect((address, 1))
    return time.perf_counter() - start


if __name__ == "__main__":
    address = socket.gethostbyname("host2")
    print(statistics.median(round_trip(address) for _ in range(21)))
