import os
import shutil
import subprocess
import sys
from contextlib import contextmanager
from pathlib import Path

import pytest
from filelock import FileLock
from hypothesis import settings

from earsight import Client
from tests.support.paths import ROOT
from tests.support.running import Server, earsight

settings.register_profile("quick", derandomize=True, deadline=None, max_examples=60, database=None)
settings.load_profile("quick")
# No test may try YAMNet's real address, and the tests expect the shipped network's labels. Nothing
# can listen on port 0, so every export falls back at once.
os.environ["EARSIGHT_YAMNET_URL"] = "http://127.0.0.1:0/yamnet.tflite"
ALL_CORES = sorted(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else []
LONGEST_FIRST = ("training", "captioners", "devices", "teach", "export", "foreign", "cluster")


def pytest_configure():
    """Each worker keeps to its own cores, so that training cannot make a live test late."""
    if (worker := os.environ.get("PYTEST_XDIST_WORKER")) and ALL_CORES:
        shares = min(len(ALL_CORES), int(os.environ["PYTEST_XDIST_WORKER_COUNT"]))
        os.sched_setaffinity(0, ALL_CORES[-1 - int(worker[2:]) % shares :: -shares])


@pytest.hookimpl(tryfirst=True)  # Before `-m` chooses by the marks.
def pytest_collection_modifyitems(items):
    for item in items:
        if "full_models" in item.fixturenames:
            item.add_marker(pytest.mark.slow)
    # So that the workers end together, and one trains while another exports.
    rank = {f"test_{name}": number for number, name in enumerate(LONGEST_FIRST)}
    items.sort(key=lambda item: rank.get(item.path.stem, len(rank)))


@contextmanager
def on_cores(cores):
    own = os.sched_getaffinity(0) if cores else None
    own and os.sched_setaffinity(0, cores)
    yield
    own and os.sched_setaffinity(0, own)


@pytest.fixture(scope="session")
def shared_folder(tmp_path_factory):
    """The same for every worker of one run."""
    own = tmp_path_factory.getbasetemp()
    return own.parent if "PYTEST_XDIST_WORKER" in os.environ else own


@pytest.fixture(scope="session")
def models(shared_folder):
    """The tiny bundle: real graphs that hear as the full ones do, and see a few photographs."""
    folder = shared_folder / "tiny"
    with FileLock(shared_folder / "tiny.lock"):
        if not (folder / "manifest.json").exists():
            subprocess.run(
                [sys.executable, "-m", "tests.support.tiny_bundle", folder], cwd=ROOT, check=True
            )
    return folder


@pytest.fixture
def own_models(models, tmp_path):
    """A copy that a test may change."""
    yield shutil.copytree(models, tmp_path / "bundle")
    shutil.rmtree(tmp_path / "bundle")


@pytest.fixture(scope="session")
def server(models):
    with Server(models, "--capacity=0") as running:
        yield running


@pytest.fixture
def client(server):
    with Client(server.address) as connected:
        yield connected


@pytest.fixture
def watch(server):
    return lambda *flags, **options: earsight(
        "watch", "--server", server.address, *flags, **options
    )


@pytest.fixture(scope="session")
def full_models(shared_folder):
    """The default bundle, really exported, without YAMNet. Or the one at EARSIGHT_TEST_MODELS."""
    folder = Path(os.environ.get("EARSIGHT_TEST_MODELS") or shared_folder / "full")
    with FileLock(shared_folder / "full.lock"):
        if not (folder / "manifest.json").exists():
            with on_cores(ALL_CORES), Server(folder):  # Through first use, as a new user gets it.
                pass
    return folder


@pytest.fixture(scope="session")
def full_server(full_models):
    with Server(full_models, "--capacity=0") as running:
        yield running


@pytest.fixture
def full_client(full_server):
    with Client(full_server.address) as connected:
        yield connected


@pytest.fixture(scope="session")
def data():
    if not (folder := os.environ.get("EARSIGHT_DATA")):
        pytest.skip("set EARSIGHT_DATA to a folder of real media: see docs/development.md")
    return Path(folder)
