"""A container's share of a large host, in the layouts that Linux's control groups have."""

import math
import os

import pytest

from earsight_server.runtime import device
from earsight_server.runtime.cpu_quota import cpu_quota

V1 = "4:memory:/other\n3:cpuset:/other\n2:cpu,cpuacct:{}\n0::/"


def v1(folder, quota):
    return {f"{folder}/cpu.cfs_quota_us": quota, f"{folder}/cpu.cfs_period_us": "100000"}


@pytest.mark.parametrize(
    ("groups", "mounted", "files", "cores"),
    [
        ("0::/", ("cgroup2", "/"), {"cpu.max": "200000 100000"}, 2),
        ("0::/", ("cgroup2", "/"), {"cpu.max": "max 100000"}, math.inf),
        ("0::/", ("cgroup2", "/"), {}, math.inf),
        ("0::/", ("cgroup2", "/"), {"cpu.max": "unknown"}, math.inf),
        # A pod's limit, or a systemd slice's, lies above the process's own group.
        (
            "0::/pod/own",
            ("cgroup2", "/"),
            {"pod/cpu.max": "75000 50000", "pod/own/cpu.max": "400000 100000"},
            1.5,
        ),
        (V1.format("/docker/a"), ("cgroup", "/docker/a"), v1(".", "200000"), 2),
        (V1.format("/docker/a"), ("cgroup", "/"), v1(".", "-1") | v1("docker/a", "50000"), 0.5),
        (V1.format("/"), ("cgroup", "/"), v1(".", "-1") | v1("other", "50000"), math.inf),
    ],
)
def test_the_quota_is_the_least_of_the_groups_that_hold_the_process(
    tmp_path, groups, mounted, files, cores
):
    (system, root), point = mounted, tmp_path / "fs"
    (tmp_path / "cgroup").write_text(f"{groups}\n")
    (tmp_path / "mountinfo").write_text(
        "1 0 0:1 / / rw - overlay overlay rw\n"
        f"2 1 0:2 {root} {point} rw shared:4 - {system} cgroup rw\n"
    )
    for name, text in files.items():
        (point / name).parent.mkdir(parents=True, exist_ok=True)
        (point / name).write_text(f"{text}\n")
    assert cpu_quota(tmp_path) == cores


def test_a_system_without_control_groups_has_no_quota(tmp_path):
    assert cpu_quota(tmp_path) == math.inf


@pytest.mark.parametrize(("quota", "cores"), [(2, 2), (1.5, 2), (0.1, 1), (99, 64), (math.inf, 64)])
def test_the_usable_cores_of_a_large_host_are_the_quota(monkeypatch, quota, cores):
    monkeypatch.setattr(os, "sched_getaffinity", lambda _: range(64), raising=False)
    monkeypatch.setattr(device, "cpu_quota", lambda: quota)
    assert device.usable_cores() == cores
