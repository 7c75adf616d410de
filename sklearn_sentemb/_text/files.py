"""Texts that stay on disk."""

import io
import math
import os
import re
from collections.abc import Iterable, Iterator
from pathlib import Path

from .._utils.errors import MOST_EXPANSION, NeedsSetting, most_unpacked
from .._utils.files import PathLike, open_decompressed, unicode_codec

LONGEST_LINE = 2**27  # The corpus text8 is one line of 100 million characters.
TAR_SIGNATURE = re.compile(rb".{257}ustar(\x0000|  \x00)", re.DOTALL)


class TextFiles:
    """The lines of some files, as texts that can be read again and again without being held.

    Pass it as ``X``. ``Word2VecVectorizer`` and the pooling embedders then fit in memory that
    is bounded by the vocabulary. An empty line is an empty text.

    Parameters
    ----------
    paths : path, or iterable of paths
        Files, plain or compressed with gzip, bz2, xz or zip. A folder stands for the files
        below it in sorted order, hidden ones aside.
    encoding : str, default=None
        None is UTF-8, or what a byte order mark says.

    Attributes
    ----------
    files : list of Path
    """

    __module__ = "sklearn_sentemb"  # As pickles name it.

    def __init__(self, paths: PathLike | Iterable[PathLike], encoding: str | None = None) -> None:
        paths = [paths] if isinstance(paths, str | os.PathLike) else list(paths)
        self.files = [file for path in paths for file in _files_at(Path(path).expanduser())]
        self.encoding = encoding
        if not self.files:
            raise ValueError(f"There are no files in {list(map(str, paths))}.")

    def __iter__(self) -> Iterator[str]:
        for file in self.files:
            with open_decompressed(file) as stream:
                if TAR_SIGNATURE.match(head := stream.peek(512)):
                    raise ValueError(f"{file} is a tar archive. Unpack it first.")
                encoding = self.encoding or unicode_codec(head) or "utf-8-sig"
                try:
                    with io.TextIOWrapper(stream, encoding) as text:
                        yield from _lines(text, file)
                except UnicodeError as error:
                    raise NeedsSetting(
                        f"{file} is not {encoding.removesuffix('-sig')} text. Name its encoding, "
                        'such as encoding="cp1252" or encoding="gb18030".',
                        "encoding",
                    ) from error

    def __repr__(self) -> str:
        return f"<TextFiles: {len(self.files)} files, from {self.files[0]}>"


def _lines(text: io.TextIOWrapper, file: Path) -> Iterator[str]:
    is_packed = not isinstance(text.buffer, io.BufferedReader)
    room = most = most_unpacked(file.stat().st_size) if is_packed else math.inf
    while line := text.readline(LONGEST_LINE + 1):
        if (room := room - len(line)) < 0:
            raise ValueError(
                f"{file} expands to more than {most:,} characters (the limit is {MOST_EXPANSION} "
                "times its size). Unpack it first."
            )
        if len(line := line.removesuffix("\n")) > LONGEST_LINE:
            raise ValueError(
                f"{file} has a line of more than {LONGEST_LINE:,} characters. Each line is one "
                "text, so break it up."
            )
        yield line


def _files_at(path: Path) -> list[Path]:
    if path.is_file():
        return [path.absolute()]
    if not path.is_dir():
        raise FileNotFoundError(f"There is no file or folder at {str(path)!r}.")
    children = sorted(child for child in path.iterdir() if not child.name.startswith("."))
    return [file for child in children for file in _files_at(child)]
