import os
import shutil
from pathlib import Path

import pytest
from hypothesis import settings

from earsight import Client
from running import Server, earsight

settings.register_profile("quick", derandomize=True, deadline=None, max_examples=60, database=None)
settings.load_profile("quick")


@pytest.fixture(scope="session")
def models(tmp_path_factory):
    """The default bundle, really exported. EARSIGHT_TEST_MODELS names one to reuse."""
    folder = Path(os.environ.get("EARSIGHT_TEST_MODELS") or tmp_path_factory.mktemp("bundle"))
    if not (folder / "manifest.json").exists():
        # Through first use, as a new user gets it.
        with Server(folder):
            pass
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
def data():
    if not (folder := os.environ.get("EARSIGHT_DATA")):
        pytest.skip("set EARSIGHT_DATA to a folder of real media: see docs/development.md")
    return Path(folder)
