"""The tests' servers, cameras and media, for the benchmarks that need the same."""

import sys
from pathlib import Path

sys.path.append(str(Path(__file__).parents[1] / "tests"))


__all__ = [
    *("ENVIRONMENT", "Collected", "MediaMtx", "Publisher", "Server", "WebCamera"),
    *("eventually", "local_cluster", "media", "paced", "replicas"),
]
