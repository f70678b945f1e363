"""delay_relay.py MILLISECONDS HOST_DEVICE:PORT_DEVICE...: cables with a delay, on any kernel.

It makes each pair of tap devices, prints "ready", and copies frames between them. A frame that leaves a host
is held for the delay, so it is added once on the way to any other host.
"""

import contextlib
import fcntl
import os
import select
import struct
import sys
import time
from collections import deque

TUNSETIFF, IFF_TAP, IFF_NO_PI = 0x400454CA, 0x2, 0x1000


def tap(name):
    device = os.open("/dev/net/tun", os.O_RDWR)
    fcntl.ioctl(device, TUNSETIFF, struct.pack("16sH22x", name.encode(), IFF_TAP | IFF_NO_PI))
    return device


def send(device, frame):
    with contextlib.suppress(OSError):  # A device that is not up yet loses frames, as a real one would.
        os.write(device, frame)


def relay(delay, port_of):
    host_of = {port: host for host, port in port_of.items()}
    held = deque()
    while True:
        timeout = max(0, held[0][0] - time.monotonic()) if held else None
        for device in select.select([*port_of, *host_of], [], [], timeout)[0]:
            frame = os.read(device, 1 << 16)
            if device in port_of:
                held.append((time.monotonic() + delay, port_of[device], frame))
            else:
                send(host_of[device], frame)
        while held and held[0][0] <= time.monotonic():
            send(*held.popleft()[1:])


if __name__ == "__main__":
    cables = dict(map(tap, pair.split(":")) for pair in sys.argv[2:])
    # Frames would otherwise wait for busy ranks to give up a core.
    with contextlib.suppress(PermissionError):
        os.sched_setscheduler(0, os.SCHED_FIFO, os.sched_param(1))
    print("ready", flush=True)
    relay(float(sys.argv[1]) / 1000, cables)
