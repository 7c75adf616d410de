"""The lines of a table file that is text."""

import io
import re
import warnings
from collections.abc import Iterator
from functools import partial
from itertools import islice

from .._utils.extras import require
from .._utils.files import open_decompressed

LONGEST_LINE = 2**25
_FIRST_LINES, _LATER_LINES, _BYTES_OF_A_LINE = 4, 2000, 2**14  # What chardet sees.
_DOS_END_MARK = "\x1a"
_UNDECODED = re.compile("[\udc80-\udcff]")  # Where "surrogateescape" has met a bad byte.


def detect_encoding(path: str) -> str:
    chardet = require("chardet", "cli")
    with open_decompressed(path) as file:
        lines = iter(partial(file.readline, _BYTES_OF_A_LINE), b"")
        # Plain ASCII hints at the language, but much of it drowns the bytes that tell.
        sample = list(islice(lines, _FIRST_LINES))
        sample += islice((line for line in lines if not line.isascii()), _LATER_LINES)
    texts = [line.decode(errors="surrogateescape") for line in sample if not line.isascii()]
    if 2 * sum(not _UNDECODED.search(text) for text in texts) > len(texts):
        return "utf-8"  # The other lines are faults, which reading them will name.
    found = chardet.detect(
        b"".join(sample),
        encoding_era=chardet.EncodingEra.MODERN_WEB,
        exclude_encodings=["cp1257", "cp1258"],  # Rare, and short French passes for them.
        prefer_superset=True,
        compat_names=False,
    )
    encoding: str = found["encoding"] or "utf-8"
    if texts and not encoding.startswith("utf"):
        warnings.warn(f"The file was read as {encoding}; --encoding names another.", stacklevel=1)
    return encoding


def read_pieces(path: str, encoding: str) -> Iterator[str]:
    """Lines with their ends. One longer than LONGEST_LINE comes in pieces."""
    with open_decompressed(path) as file:
        try:
            with io.TextIOWrapper(file, encoding, "surrogateescape", newline="") as text:
                for number, piece in enumerate(
                    iter(partial(text.readline, LONGEST_LINE + 2), ""), 1
                ):
                    if not piece.isascii() and _UNDECODED.search(piece):
                        raise ValueError(
                            f"line {number} is not {encoding} text. Mend it or, if the whole file "
                            "has another encoding, name that with --encoding."
                        )
                    yield piece.removeprefix("\ufeff").removesuffix(_DOS_END_MARK)
        except (LookupError, UnicodeError) as error:
            raise ValueError(f"it is not {encoding} text ({error}). Check --encoding.") from None


def read_lines(path: str, encoding: str) -> Iterator[str]:
    for number, line in enumerate(read_pieces(path, encoding), 1):
        if len(line) > LONGEST_LINE:
            raise ValueError(f"line {number} is longer than {LONGEST_LINE:,} characters.")
        yield line
