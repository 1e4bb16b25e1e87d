"""What Ray adds to a stream's latency, and how soon a stream goes on when its replica is killed."""

import argparse
import queue
import time
from pathlib import Path

import numpy as np

from earsight import Answer, Ask, Caption, Client
from earsight_server.runtime.bundle import default_folder
from tests.support import media
from tests.support.cameras import WebCamera
from tests.support.ray_cluster import ENVIRONMENT, local_cluster
from tests.support.ray_cluster import replicas as running_replicas
from tests.support.running import Collected, Server, eventually, paced

CAT = media.jpeg(media.photo("chelsea"))
SETTINGS = "threads = 1\ncapacity = 0\n"


def latency(name: str, server: Server) -> None:
    """A question with no picture is answered by the pipeline without any model."""
    outbox: queue.Queue[Ask | None] = queue.Queue()
    trips, starts = [], []
    with Client(server.address) as client:
        answers = (
            e for e in client.stream(iter(outbox.get, None), live=True) if isinstance(e, Answer)
        )
        for _ in range(100):
            time.sleep(0.11)
            began = time.monotonic()
            outbox.put(Ask())
            next(answers)
            trips.append(1000 * (time.monotonic() - began))
        outbox.put(None)
        for _ in range(20):
            began = time.monotonic()
            list(client.stream([], live=True))
            starts.append(1000 * (time.monotonic() - began))
    trip = f"median {np.median(trips):.1f} ms, p95 {np.percentile(trips, 95):.1f} ms"
    print(f"{name}: there and back, {trip}; an empty call, {np.median(starts):.0f} ms")


def failovers(server: Server, rounds: int) -> None:
    with Client(server.address) as client:
        calls = {
            "stream": Collected(client.stream(paced(CAT), live=True, video="jpeg")),
            "camera": Collected(client.subscribe("door")),
        }
        for told in calls.values():
            told.wait(Caption)
        for _ in range(rounds):
            eventually(lambda: len(running_replicas()) == 2, 60)
            time.sleep(3)
            marks, killed = {name: len(told) for name, told in calls.items()}, time.monotonic()
            min(running_replicas(), key=lambda each: each.create_time()).kill()
            time.sleep(0.5)
            for name, told in calls.items():
                if told[marks[name] :]:
                    told.wait(Caption, marks[name], final=False)
                    print(f"A {name} had a caption again within {time.monotonic() - killed:.1f} s")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--models", type=Path, default=default_folder(), metavar="DIR")
    args = parser.parse_args()
    with Server(args.models, config=SETTINGS) as server:
        latency("One process", server)
    with local_cluster(nodes=2, cpus=2) as address, WebCamera(media.photo("coffee")) as camera:
        config = f'{SETTINGS}[ray]\naddress = "{address}"\n[cameras.door]\nurl = "{camera.url}"'
        with Server(args.models, config=config, env=ENVIRONMENT) as server:
            time.sleep(3)
            latency("Ray", server)
            failovers(server, 4)


if __name__ == "__main__":
    main()
