"""A slow, lossy link to a network namespace: real packets, carried between two TUN devices."""

import fcntl
import heapq
import os
import random
import select
import struct
import subprocess
import threading
import time
from itertools import count

from tests.support.running import needs, tool

TUNSETIFF, TUN_WITHOUT_HEADER = 0x400454CA, 0x1001
NEAR, FAR = "192.0.2.1", "192.0.2.2"
MAX_QUEUED_SECONDS = 1.0


class BadLink:
    """Each end is a namespace of its own, in which `inside` runs a command. `delay` is each way."""

    def __init__(self, delay, loss, bits):
        needs(
            "root, for a network namespace,", os.geteuid() == 0 and os.path.exists("/dev/net/tun")
        )
        self.cut, self.sent = False, 0  # The bytes that the far end has sent.
        self._delay, self._loss, self._bits = delay, loss, bits
        self._ip, self._ended = tool("ip"), False
        self._names = {NEAR: f"earsight{os.getpid()}a", FAR: f"earsight{os.getpid()}b"}
        self._thread = threading.Thread(target=self._carry, daemon=True)

    def inside(self, address):
        return [self._ip, "netns", "exec", self._names[address]]

    def __enter__(self):
        self._near, self._far = self._device(NEAR, FAR), self._device(FAR, NEAR)
        self._thread.start()
        return self

    def __exit__(self, *_):
        self._ended = True
        self._thread.join()
        os.close(self._near)
        os.close(self._far)
        for name in self._names.values():
            subprocess.run([self._ip, "netns", "delete", name], check=True)

    def _device(self, address, peer):
        name, device = self._names[address], os.open("/dev/net/tun", os.O_RDWR)
        link = name.replace("earsight", "e")
        fcntl.ioctl(device, TUNSETIFF, struct.pack("16sH", link.encode(), TUN_WITHOUT_HEADER))
        for line in (
            f"netns add {name}",
            f"link set {link} netns {name}",
            f"-n {name} address add {address} peer {peer} dev {link}",
            f"-n {name} link set {link} up",
            f"-n {name} link set lo up",
        ):
            subprocess.run([self._ip, *line.split()], check=True)
        return device

    def _carry(self):
        rng, order, flying = random.Random(0), count(), []
        other = {self._near: self._far, self._far: self._near}
        free = dict.fromkeys(other, 0.0)  # When each direction has sent all that it holds.
        while not self._ended:
            for device in select.select(other, [], [], 0.005)[0]:
                packet, now = os.read(device, 2**16), time.monotonic()
                self.sent += len(packet) * (device == self._far)
                full = free[device] - now > MAX_QUEUED_SECONDS
                if not (self.cut or full or rng.random() < self._loss):
                    free[device] = max(free[device], now) + 8 * len(packet) / self._bits
                    due = free[device] + self._delay
                    heapq.heappush(flying, (due, next(order), other[device], packet))
            while flying and flying[0][0] <= time.monotonic():
                os.write(*heapq.heappop(flying)[2:])
