"""Decode a text file, taking a legacy encoding only where the bytes leave little doubt."""

import re
import warnings
from contextlib import suppress

from .._utils.files import unicode_codec


def _is_chinese(content: bytes) -> bool:
    """Western accents also decode as GB18030, but by swallowing the letter after them."""
    try:
        others = re.findall(r"[^\x00-\x7f]", content.decode("gb18030"))[:10_000]
    except UnicodeError:
        return False
    codes = [character.encode("gb18030") for character in others]
    return sum(len(code) == 4 or min(code) > 0xA0 for code in codes) > 0.8 * len(codes)


def _is_western(content: bytes) -> bool:
    """There, bytes above ASCII come alone or in twos, and seldom form UTF-8."""
    runs = re.findall(rb"[\x80-\xff]+", content)
    crowded = sum(len(run) for run in runs if len(run) > 2 or run.decode(errors="ignore"))
    return crowded < 0.2 * sum(map(len, runs)) and not re.search(
        rb"[\x81\x8d\x8f\x90\x9d]", content
    )


def decode(content: bytes, encoding: str | None) -> str:
    if encoding := encoding or unicode_codec(content):
        try:
            return content.decode(encoding).removeprefix("\ufeff")
        except (LookupError, UnicodeError) as error:
            raise ValueError(f"it is not {encoding} text ({error}). Check --encoding.") from None
    if content.count(0) > len(content) / 50:
        raise ValueError("it is no text, or is UTF-16 without a BOM: pass --encoding utf-16-le.")
    with suppress(UnicodeError):
        return content.decode("utf-8-sig")
    for guess, fits in (("gb18030", _is_chinese), ("cp1252", _is_western)):
        if fits(content):
            warnings.warn(f"The file was read as {guess}; --encoding names another.", stacklevel=1)
            return content.decode(guess)
    raise ValueError("it is not UTF-8. Name its encoding, as in --encoding gb18030.")
