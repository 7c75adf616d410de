"""sentemb export"""

from argparse import ArgumentParser, Namespace
from pathlib import Path

from ..._export.folder import DTYPES, to_onnx
from .. import options
from ..inputs import note
from ..saved_model import load


def add_export(parser: ArgumentParser) -> None:
    parser.add_argument("model", help="a file that compare or label has saved with --portable")
    parser.add_argument("folder", help="a new or empty folder")
    parser.add_argument("--dtype", choices=DTYPES, help="int8 takes half of the room, or less")
    options.add_trust(parser)


def export(args: Namespace) -> None:
    model = load(args.model, trust_pickle=args.trust_pickle)
    to_onnx(model, args.folder, dtype=args.dtype)
    files = sorted(Path(args.folder).expanduser().iterdir())
    megabytes = sum(file.stat().st_size for file in files) / 10**6
    note(f"Wrote {', '.join(file.name for file in files)} to {args.folder} ({megabytes:.1f} MB).")
    if len(columns := getattr(model, "columns", [])) > 1:
        note(f"Its text is the cells of {', '.join(columns)}, joined by spaces.")
