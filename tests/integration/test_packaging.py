"""The built wheel and a git URL's install, outside the checkout."""

import json
import shutil
import subprocess
import sys

from tests.support import media
from tests.support.paths import ROOT


def run(*command, **options):
    result = subprocess.run([*map(str, command)], capture_output=True, text=True, **options)
    assert result.returncode == 0, result.stderr
    return result.stdout


def test_a_wheel_gives_the_client_alone_and_then_a_server_without_torch(server, models, tmp_path):
    run(sys.executable, "-m", "pip", "wheel", "--no-deps", "--wheel-dir", tmp_path, ROOT)
    run(sys.executable, "-m", "venv", "--without-pip", tmp_path / "env")
    pip = (sys.executable, "-m", "pip", "--python", tmp_path / "env/bin/python")
    [wheel] = tmp_path.glob("*.whl")
    run(*pip, "install", "--no-compile", wheel)
    installed = {each["name"].lower() for each in json.loads(run(*pip, "list", "--format=json"))}
    assert not installed & {"torch", "onnxruntime", "numpy"}
    assert list((tmp_path / "env").rglob("earsight_server/transports/page/static/index.html"))
    (tmp_path / "a.ts").write_bytes(media.container("mpegts", media.still("chelsea", 2)))
    watch = (tmp_path / "env/bin/earsight", "watch", "a.ts")
    (home := tmp_path / "home").mkdir()
    bare = {"cwd": tmp_path, "env": {"HOME": str(home)}}
    assert "cat" in run(*watch, "--server", server.address, **bare)

    # Without transformers beside it, the server gets other versions of what they share.
    run(*pip, "install", "--no-compile", f"{wheel}[cpu]")
    assert "cat" in run(*watch, "--models", models, **bare)
    assert "torch" not in run(*pip, "list")
    assert list(home.iterdir()) == []  # ONNX Runtime's telemetry would have left an id here.


def test_a_git_url_installs_without_pins_and_describes_a_file(models, tmp_path):
    """As a user gets it: only what git holds, with the newest versions that the bounds allow."""
    source, elsewhere = tmp_path / "source", tmp_path / "elsewhere"
    listed = run("git", "ls-files", "-z", "--cached", "--others", "--exclude-standard", cwd=ROOT)
    for name in (name for name in listed.split("\0") if (ROOT / name).is_file()):
        (source / name).parent.mkdir(parents=True, exist_ok=True)
        shutil.copy(ROOT / name, source / name)
    git = ("git", "-C", source, "-c", "user.name=Test", "-c", "user.email=test@example.invalid")
    run(*git, "init")
    run(*git, "add", ".")
    run(*git, "commit", "--no-gpg-sign", "--no-verify", "--message=All")

    run(sys.executable, "-m", "venv", "--without-pip", elsewhere / "env")
    pip = (sys.executable, "-m", "pip", "--python", elsewhere / "env/bin/python")
    url = source.as_uri().replace("file://", "git+file://localhost")  # Older pips want a host.
    run(*pip, "install", "--no-compile", f"earsight[cpu] @ {url}", cwd=elsewhere)
    shutil.rmtree(source)
    (elsewhere / "a.mp4").write_bytes(media.container("mp4", media.still("chelsea", 2)))
    watch = (elsewhere / "env/bin/earsight", "watch", "a.mp4", "--models", models)
    assert "cat" in run(*watch, cwd=elsewhere, env={"HOME": str(elsewhere)})
