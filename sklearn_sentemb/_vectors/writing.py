"""Write word2vec's text and binary formats."""

from collections.abc import Sequence
from typing import IO

from .._utils.typing import Array
from .formats.word2vec import LONGEST_WORD


def _encoded(word: str) -> bytes:
    try:
        data = word.encode()
    except UnicodeEncodeError:  # A lone surrogate.
        data = b""
    if not 0 < len(data) <= LONGEST_WORD or len(data.translate(None, b" \t\r\n")) < len(data):
        raise ValueError(
            f"word2vec's formats cannot hold the word {word!r:.60}: it is empty, too long, not "
            "valid Unicode or has white space. Save to a .sentemb file, which holds any word."
        )
    return data


def write_word2vec(file: IO[bytes], words: Sequence[str], vectors: Array, binary: bool) -> None:
    file.write(b"%d %d\n" % vectors.shape)
    values_format = b" ".join([b"%.9g"] * vectors.shape[1])  # Nine digits restore any float32.
    for word, row in zip(words, vectors, strict=True):
        values = row.astype("<f4").tobytes() if binary else values_format % tuple(row.tolist())
        file.write(b"%s %s\n" % (_encoded(word), values))
