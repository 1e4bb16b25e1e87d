"""`earsight import`"""

import argparse
from pathlib import Path

from .motion.network import from_sports1m


def main(parser: argparse.ArgumentParser, argv: list[str]) -> None:
    parser.add_argument("model", choices=["c3d"], help="a full-width C3D, trained on Sports-1M")
    parser.add_argument("weights", type=Path, metavar="FILE", help="a torch state dict")
    parser.add_argument("--out", type=Path, required=True, metavar="FILE", help="the checkpoint")
    args = parser.parse_args(argv)
    from_sports1m(args.weights).save(args.out)
