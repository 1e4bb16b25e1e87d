"""Where the repository keeps what tests read."""

from pathlib import Path

ROOT = Path(__file__).parents[2]
DEPLOY = ROOT / "deploy"
NODE_CLIENT = ROOT / "clients/node"
RELEASED = ROOT / "tests/released"
