"""The tests' servers, cameras and media, for the benchmarks that need the same."""

# ruff: noqa: F401

import sys
from pathlib import Path

sys.path.append(str(Path(__file__).parents[1] / "tests"))

import media
import oddities
from cameras import MediaMtx, Publisher, WebCamera
from ray_cluster import ENVIRONMENT, local_cluster, replicas
from running import Collected, Server, eventually, paced
