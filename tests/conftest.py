import os
import shutil
import subprocess
import sys
import tempfile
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
# No test may store events among the developer's own.
STATE = tempfile.TemporaryDirectory()
os.environ["XDG_STATE_HOME"] = STATE.name
ALL_CORES = sorted(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else []
# Every test in these files is slow. `make check` does not even import them, since most need torch.
# They run in this order: one worker exports the full bundle, while the other does without it.
SLOW_FILES = (
    "cuda_graphs",
    "teach",
    "cluster",
    "sound_choice",
    "packaging",
    "scores",
    "small_captioners",
    "training",
    "export",
    "external_models",
    "other_vlm",
    "yamnet",
    "export_cleanup",
    "released",
)
# The longest files start first, so that the workers end together.
FIRST_FILES = (*SLOW_FILES, "glasses", "network_cameras", "page", "mqtt", "operation", "cameras")


def short_name(path):
    if path.parent.name == "page":
        return "page"
    return path.stem.removeprefix("test_") if path.parent.name == "integration" else None


def pytest_configure():
    """With cores enough, each worker keeps to its own, so that training makes no live test late."""
    workers = int(os.environ.get("PYTEST_XDIST_WORKER_COUNT", 0))
    if 0 < workers <= len(ALL_CORES):
        number = int(os.environ["PYTEST_XDIST_WORKER"].removeprefix("gw"))
        os.sched_setaffinity(0, ALL_CORES[-1 - number % workers :: -workers])


def pytest_ignore_collect(collection_path, config):
    is_left_out = config.option.markexpr == "not slow" and short_name(collection_path) in SLOW_FILES
    return is_left_out or None  # False would overrule pytest's own reasons to ignore a path.


@pytest.hookimpl(tryfirst=True)  # Before `-m` chooses by the marks.
def pytest_collection_modifyitems(items):
    for item in items:
        if "full_models" in item.fixturenames or short_name(item.path) in SLOW_FILES:
            item.add_marker(pytest.mark.slow)
        if item.path.parent.name == "unit" and {"models", "full_models"} & set(item.fixturenames):
            raise pytest.UsageError(f"{item.nodeid} needs a bundle: move it to tests/integration")
    rank = {name: number for number, name in enumerate(FIRST_FILES)}
    items.sort(key=lambda item: rank.get(short_name(item.path), len(rank)))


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
    return shutil.copytree(models, tmp_path / "bundle")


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


@pytest.fixture
def own_full_models(full_models, tmp_path):
    yield shutil.copytree(full_models, tmp_path / "bundle")
    shutil.rmtree(tmp_path / "bundle")


@pytest.fixture(scope="session")
def full_server(full_models):
    with Server(full_models, "--capacity=0") as running:
        yield running


@pytest.fixture
def full_client(full_server):
    with Client(full_server.address) as connected:
        yield connected


@pytest.fixture(params=["client", pytest.param("full_client", marks=pytest.mark.slow)])
def each_client(request):
    """For a test of the whole path: it runs with the tiny bundle, and again with the full one."""
    return request.getfixturevalue(request.param)


@pytest.fixture(scope="session")
def data():
    if not (folder := os.environ.get("EARSIGHT_DATA")):
        pytest.skip("set EARSIGHT_DATA to a folder of real media: see docs/development.md")
    return Path(folder)
