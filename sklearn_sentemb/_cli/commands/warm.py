"""sentemb warm"""

from argparse import ArgumentParser, Namespace

from ..._kernels import warming
from ..inputs import note


def add_warm(parser: ArgumentParser) -> None:
    parser.add_argument("--jobs", type=int, default=-1, help="processes (default: one a core)")


def warm(args: Namespace) -> None:
    note(f"The compiled code is in {warming.warm(args.jobs)}.")
