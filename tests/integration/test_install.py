"""The bounds, the pins, and the scripts that use them. Every index here is a folder."""

import os
import re
import runpy
import subprocess
import sys
import tomllib
import zipfile

import pytest
from packaging.requirements import Requirement

from tests.support.paths import ROOT

INSTALL = runpy.run_path(ROOT / "scripts/install.py")


def requirements():
    project = tomllib.loads((ROOT / "pyproject.toml").read_text())["project"]
    groups = (project["dependencies"], *project["optional-dependencies"].values())
    listed = [Requirement(line) for group in groups for line in group]
    return [each for each in listed if each.name != "earsight"]


def test_every_dependency_is_bounded_and_pinned_within_its_bounds():
    _, *lines = (ROOT / "constraints.txt").read_text().splitlines()
    assert [line for line in lines if not re.fullmatch(r"[a-z0-9-]+==[\w.]+", line)] == []
    pins = dict(line.split("==") for line in lines)
    for each in requirements():
        assert {bound.operator for bound in each.specifier} == {">=", "<"}, each
        assert pins[each.name] in each.specifier, each


def test_the_gpu_extra_brings_cudas_libraries():
    [runtime] = [each for each in requirements() if each.name == "onnxruntime-gpu"]
    assert runtime.extras == {"cuda", "cudnn"}


def index(folder, *packages):
    """Of empty wheels, each given as a name, a version, and what it requires."""
    for name, version, *needs in packages:
        (folder / name).mkdir(parents=True, exist_ok=True)
        about = f"Metadata-Version: 2.1\nName: {name}\nVersion: {version}\n"
        about += "".join(f"Requires-Dist: {each}\n" for each in needs)
        files = {"METADATA": about, "WHEEL": "Wheel-Version: 1.0\n", "RECORD": ""}
        path = folder / name / f"{name}-{version}-py3-none-any.whl"
        with zipfile.ZipFile(path, "w") as wheel:
            for file, text in files.items():
                wheel.writestr(f"{name}-{version}.dist-info/{file}", text)
        with (folder / name / "index.html").open("a") as page:
            page.write(f'<a href="{path.name}">{path.name}</a>')
    return folder.as_uri()


@pytest.fixture
def unconfigured(monkeypatch):
    for name in [name for name in os.environ if name.startswith("PIP_")]:
        monkeypatch.delenv(name)
    monkeypatch.setenv("PIP_CONFIG_FILE", os.devnull)  # pip then reads no file at all.
    monkeypatch.setenv("PIP_DISABLE_PIP_VERSION_CHECK", "1")


@pytest.fixture
def installed(unconfigured, tmp_path):
    """Installs torchvision, given an index of CPU builds, and says which packages came."""
    subprocess.run([sys.executable, "-m", "venv", "--without-pip", tmp_path / "env"], check=True)
    pip = [sys.executable, "-m", "pip", "--python", str(tmp_path / "env/bin/python")]
    usual = [("torch", "2.0", "cuda"), ("torchvision", "1.0", "torch"), ("cuda", "1.0")]
    arguments = ["--index-url", index(tmp_path / "usual", *usual), "torchvision"]
    (pins := tmp_path / "pins.txt").write_text("cuda==1.0\ntorch==2.0\ntorchvision==1.0\n")

    def install(*cpu_builds):
        assert INSTALL["install"](pip, pins, arguments, index(tmp_path / "cpu", *cpu_builds)) == 0
        return sorted(path.stem for path in (tmp_path / "env").rglob("*.dist-info"))

    return install


CPU_BUILDS = [("torch", "2.0+cpu"), ("torch", "3.0+cpu"), ("torchvision", "1.0+cpu", "torch")]
USUAL_BUILDS = ["cuda-1.0", "torch-2.0", "torchvision-1.0"]


@pytest.mark.slow
def test_the_pinned_cpu_build_is_taken_and_brings_no_cuda(installed):
    assert installed(*CPU_BUILDS) == ["torch-2.0+cpu", "torchvision-1.0+cpu"]


@pytest.mark.slow
def test_a_user_with_sources_of_their_own_is_sent_to_no_other(installed, monkeypatch, tmp_path):
    monkeypatch.setenv("PIP_FIND_LINKS", str(tmp_path))
    assert installed(*CPU_BUILDS) == USUAL_BUILDS


@pytest.mark.slow
def test_the_usual_build_is_taken_where_the_cpu_build_cannot_be_had(installed, capsys):
    assert installed() == USUAL_BUILDS
    assert "CPU build cannot be had" in capsys.readouterr().err


@pytest.mark.parametrize(
    ("variable", "value", "own"),
    [
        ("PIP_INDEX_URL", "file:///mirror", True),
        ("PIP_EXTRA_INDEX_URL", "file:///mirror", True),
        ("PIP_NO_INDEX", "1", True),
        ("PIP_INDEX_URL", "", False),
        ("PIP_DEFAULT_TIMEOUT", "60", False),
    ],
)
def test_only_a_source_counts_as_one(unconfigured, monkeypatch, variable, value, own):
    monkeypatch.setenv(variable, value)
    assert INSTALL["has_own_sources"]([sys.executable, "-m", "pip"]) == own


def test_a_source_in_pips_file_counts(unconfigured, monkeypatch, tmp_path):
    (tmp_path / "pip.conf").write_text("[install]\nindex_url = file:///mirror\n")
    monkeypatch.setenv("PIP_CONFIG_FILE", str(tmp_path / "pip.conf"))
    assert INSTALL["has_own_sources"]([sys.executable, "-m", "pip"])


@pytest.mark.slow
def test_new_pins_are_the_newest_within_the_bounds_and_fit_any_build(unconfigured, tmp_path):
    versions = [("torch", version, "Some_Part") for version in ("2.0+cpu", "2.1+cpu", "3.0+cpu")]
    url = index(tmp_path, *versions, ("Some_Part", "1.0"))
    (tmp_path / "Some_Part").rename(tmp_path / "some-part")
    script = [sys.executable, ROOT / "scripts/newest_pins.py", "--index-url", url, "torch<3"]
    lines = subprocess.check_output(script, text=True).splitlines()
    assert lines[1:] == ["some-part==1.0", "torch==2.1"]


@pytest.mark.parametrize("runtime", ["cpu", "gpu"])
def test_make_installs_the_pins_and_leaves_cuda_to_those_who_ask_for_it(runtime):
    make = ["make", "--dry-run", "--always-make", "demo", f"RUNTIME={runtime}"]
    plan = subprocess.check_output(make, cwd=ROOT, text=True, env={"PATH": os.environ["PATH"]})
    assert re.search(r"install\.py .*\.venv constraints\.txt", plan)
    assert ("--cpu-torch" in plan) == (runtime == "cpu")
