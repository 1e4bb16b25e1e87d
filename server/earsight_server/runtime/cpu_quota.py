"""Reads the CPU time that Linux's control groups allow, as `docker run --cpus` sets it."""

import math
from collections.abc import Iterator
from functools import cache
from pathlib import Path, PurePosixPath


@cache
def cpu_quota(process: Path = Path("/proc/self")) -> float:
    """In cores, or infinite. A group is also bound by each group above it."""
    try:
        return min(map(_quota_of, _groups(process)), default=math.inf)
    except (OSError, ValueError):  # This is not Linux, or a sandbox hides the files.
        return math.inf


def _groups(process: Path) -> Iterator[Path]:
    """The folders of the process's groups and of their ancestors, in versions 1 and 2."""
    own: dict[str, PurePosixPath] = {}
    for line in (process / "cgroup").read_text(errors="replace").splitlines():
        _, controllers, path = line.split(":", 2)
        if not controllers or "cpu" in controllers.split(","):
            own["cgroup" if controllers else "cgroup2"] = PurePosixPath(path)
    for line in (process / "mountinfo").read_text(errors="replace").splitlines():
        mount, _, system = line.partition(" - ")
        if group := own.get(system.partition(" ")[0]):
            root, point = mount.split()[3:5]
            # A container may be shown only its own part of the tree.
            inner = group.relative_to(root) if group.is_relative_to(root) else PurePosixPath()
            yield from (Path(point, each) for each in (inner, *inner.parents))


def _quota_of(group: Path) -> float:
    for files in (["cpu.max"], ["cpu.cfs_quota_us", "cpu.cfs_period_us"]):
        try:
            quota, period = " ".join((group / name).read_text() for name in files).split()
        except OSError:
            continue
        return math.inf if quota in ("max", "-1") else int(quota) / int(period)
    return math.inf
