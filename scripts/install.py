"""Makes a virtual environment, and installs pinned versions in it. For make and the Dockerfile."""

import argparse
import re
import subprocess
import sys
import venv
from pathlib import Path

CPU_INDEX = "https://download.pytorch.org/whl/cpu"
# In `pip config list`, which covers pip's files and its environment variables.
OWN_SOURCE = re.compile(
    r"^(global|install|:env:)\.(index-url|extra-index-url|find-links|no-index)='[^']", re.MULTILINE
)


def has_own_sources(pip: list[str]) -> bool:
    return bool(OWN_SOURCE.search(subprocess.check_output([*pip, "config", "list"], text=True)))


def install(pip: list[str], pins: Path, arguments: list[str], cpu_index: str | None) -> int:
    """Returns pip's exit status. One who has set pip's sources is never sent to another."""
    pinned = [*pip, "install", "--constraint", str(pins)]
    if cpu_index and not has_own_sources(pip):
        # These two alone: as an extra index, it could supply any package.
        only = ["--index-url", cpu_index, "--no-deps", "--no-compile", "--retries=1"]
        if subprocess.call([*pinned, *only, "torch", "torchvision"]):
            print("torch's CPU build cannot be had, so its larger one is taken.", file=sys.stderr)
    return subprocess.call([*pinned, *arguments])


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    about = "take torch's CPU build, unless pip's sources are set"
    parser.add_argument("--cpu-torch", action="store_true", help=about)
    parser.add_argument("folder", type=Path, help="of the environment")
    parser.add_argument("pins", type=Path, help="a constraints file")
    parser.add_argument("arguments", nargs=argparse.REMAINDER, help="for `pip install`")
    args = parser.parse_args()
    venv.create(args.folder, symlinks=True, with_pip=True)
    pip = [str(args.folder / "bin/python"), "-m", "pip"]
    # Only on Linux does the usual build bring CUDA's gigabytes.
    cpu_index = CPU_INDEX if args.cpu_torch and sys.platform == "linux" else None
    sys.exit(install(pip, args.pins, args.arguments, cpu_index))


if __name__ == "__main__":
    main()
