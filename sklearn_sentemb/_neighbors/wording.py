"""Write a text in one standard form, by removing the differences that are known to be harmless.

Whatever is not listed here counts: signs, operators, brackets, addresses and all else stay exactly
as they are. Stored indexes hold hashes of the results, so a change here changes the format.
"""

import re
from collections.abc import Iterable, Iterator
from functools import lru_cache
from itertools import chain, filterfalse, islice, product, repeat

from .._text.characters import normalise
from .spelling import corrections, dictionary

_MOST_READINGS = 32  # Of a text with all its typos corrected, and as many with only one.
_MOST_OPENINGS = 2**16  # So many texts' first words are remembered.
_SAME_IN_CAPITALS = {"atm", "eu", "id", "ok", "pc", "pin", "tv", "uk"}

_EXPONENT = re.compile("[²³¹¼-¾⁰-ⁿ]+")  # Normalised, 2ⁿ would be 2n.
_TYPOGRAPHY = str.maketrans("‘“”„‐–—−。", '\'"""----.', "\u200b\ufeff\ufe0f")
_TYPOGRAPHIC = re.compile("|".join(map(chr, _TYPOGRAPHY)))  # Quicker than to translate all.
# An assignment, a block or a call. In code, case and indentation count.
_CODE = re.compile(r"\s\S?=\s|[{}]|[A-Za-z]\(")

_LETTER, _UNSPACED = r"[^\W\d_]", r"[\u3040-\u30ff\u3400-\u9fff]"
# A word with only spaces and punctuation around it, which is thus no part of an address or a code.
_WORD = re.compile(
    rf"""(?<!\S)["'(]*+{_LETTER}++(?:['-]{_LETTER}++)*"""
    rf"""(?:/{_LETTER}{{2,}}+|(?<=\b[A-Za-z])\d++)?["'),.:;!?]*+(?!\S)"""
)
_LETTERS, _SPELLED = re.compile(f"{_LETTER}+"), re.compile(f"{_LETTER}+(?:'t)?")
_OTHER_SIGNS, _BYTES = re.compile(r"[^\0-\x7f\w]+"), [bytes([one]) for one in range(256)]
_ASCII_SIGNS = b"".join(one for one in _BYTES[:128] if not one.isalnum())
_LOWER_CASE = b"".join(_BYTES).lower()
_ONLY_LETTERS = b"".join(one if one.isalpha() else b" " for one in _BYTES)
_NO_UNIT = "(?i:a[mnst]|b[ey]|do|i[fnst]|m[ey]|no|o[fnr]|pm|so|to|up|we)"
_NO_DENIAL = r"(?<!\bno.)(?<!not.)(?<!n't.)(?<!never.)"  # Before the mark that was just read.
_OPENING = re.compile(r"([a-z]++)(?:'[a-z]++|\d++)?,(?= )")
_DENIAL = re.compile(
    r"(?:no|non|none|nope|nah|nay|not|nothing|never|cannot|cant|wont|\w+n't|stop|quit|cancel|wait),"
)
# Chinese asks in the word order of a statement, so without such a word only the mark tells.
_CHINESE_STATEMENT = re.compile(
    r"(?!.*[吗呢么哪谁几何啥咋否]|.*多[少久]|.*(.)[不没]\1).*[\u3400-\u9fff]\?+"
)

Rules = list[tuple[re.Pattern[str], str]]


def _rules(*patterns_and_replacements: tuple[str, str]) -> Rules:
    return [(re.compile(pattern), new) for pattern, new in patterns_and_replacements]


# They are applied in order, to a text with single spaces.
_SPACING = _rules(
    (r" (?:(?<=[$€£¥] )(?=\d)|(?<=\d )(?=%))", ""),
    # A unit joins its number, and so keeps its case: 5 mW are not 5 MW.
    (rf" (?<=\d )(?=[A-Za-zμΩ]{{1,2}}\b)(?!{_NO_UNIT}\b)", ""),
    # Chinese needs no spaces. After a negation, though, one may stand for a comma.
    (rf" (?<!不 )(?:(?<={_UNSPACED} )|(?={_UNSPACED}))", ""),
    # Spaces beside a sentence's marks. After only two words, a dot may be a folder: "git add ."
    (r" (?<=\w )(?=[,!?]+(?!\S))", ""),
    (r"( \w+ \w+) \.(?!\S)", r"\1."),
    (rf",(?<={_LETTER}{{2}},)(?=[A-Za-z]{{2}})", ", "),
)
# These follow the folding of case. First go a text's final marks, but for a factorial's.
_FINAL_MARKS = re.compile(rf"""(?!\b[knx]!)({_LETTER}\d*+|["')%])[.!?,]++$|(?<=\d)[.?]++$""")
_PUNCTUATION = _rules(
    # The kind of stop between sentences.
    (rf"[.!](?<={_LETTER}.)[.!]*+(?= |{_UNSPACED})", "."),
    # A pause before a word that marks one anyway.
    (rf"[,.](?<=[a-z].){_NO_DENIAL}(?= (?:and|but|or|so|because|please|thanks|thank you)\b)", ""),
    # Two spellings of one word.
    (r"'(?:(?<=[a-z]n')(?=t\b)|(?<=\bi')(?=m\b|ve\b))", ""),
    (r"\b(can(?= not\b)|e(?=-mail)|(?:log|sign|check|set|top)(?=.(?:in|out|up)\b))[ -]", r"\1"),
)

_NUMBER = r"\d+(?:[-.,:/]\d+)*"
_NEGATION = re.compile(
    r"\b(?:no|not|nor|none|never|neither|nobody|nothing|nowhere|cannot|without"
    r"|(?:ai|are|ca|could|did|do|does|had|has|have|is|must|should|was|were|wo|would)n'?t)\b"
)
_PLAIN_PROSE = re.compile(
    rf"(?>(?:{_NUMBER}(?![a-z]?[A-Z])|{_LETTER}+(?:(?:['-]| - ){_LETTER}+)*"
    rf"""|[ $€£¥%&+~\U0001f300-\U0001faff]|(?<!\d)"|(?<!不)[.,?!:;、]+(?=[ "]|{_LETTER}|$))+)"""
)


def _replaced(text: str, rules: Rules) -> str:
    for pattern, replacement in rules:
        text = pattern.sub(replacement, text)
    return text


def _folded(letters: re.Match[str]) -> str:
    """In lower case, unless the capitals may make it another word, as in "US" and "mW"."""
    word, lower = letters[0], letters[0].lower()
    is_in_capitals = word.removesuffix("s").isupper()
    is_harmless = (
        word[1:] == lower[1:]
        or lower.removesuffix("s") in _SAME_IN_CAPITALS
        or (word.isupper() and len(word) > 3)  # For emphasis.
        or (is_in_capitals and len(word) > 2 and lower not in dictionary().ordinary)
        or (len(word) > 4 and dictionary().has(lower))  # As "iPhone" is.
    )
    return lower if is_harmless else word


def _without_case(text: str) -> str:
    is_shouted = text.isupper() and len(text) > 2  # Then capitals tell nothing.

    def fold(word: str) -> str:
        if word.islower() or not _WORD.fullmatch(word):
            return word
        return word.lower() if is_shouted else _LETTERS.sub(_folded, word)

    return " ".join(map(fold, text.split(" ")))


def _without_first_comma(text: str) -> str:
    """One after an English text's first word is harmless, unless that word denies: "No, thanks"."""
    opening = _OPENING.match(text)
    is_harmless = opening and opening[1] in dictionary().ordinary and not _DENIAL.match(text)
    return text.replace(",", "", 1) if is_harmless else text


def _words(text: str) -> list[str]:
    if text.isascii() and "'" not in text:
        return text.encode().translate(_ONLY_LETTERS).decode().split()
    return _SPELLED.findall(text)


def _typos(text: str) -> dict[str, list[str]]:
    """Those of an English text with their corrections, as the standard form spells them."""
    words = _words(text)
    unknown = dictionary().unknown(words)
    if 3 * (len(words) - len(unknown)) < 2 * (len(words) - 1):
        return {}
    return {
        word.lower().replace("'", ""): [one.replace("'", "") for one in found]
        for word in unknown
        if (found := corrections(word, word == words[0]))
    }


def _corrected(form: str, typos: dict[str, list[str]]) -> Iterator[str]:
    """Ways to correct a standard form's typos: all at once, and then one at a time."""
    words = (one for word in _WORD.finditer(form) for one in _LETTERS.finditer(form, *word.span()))
    found = [(word, fixes) for word in words if (fixes := typos.get(word[0].lower()))]
    if len(found) > 1:
        ends = [0, *(word.end() for word, _ in found)]
        choices = (
            ([form[end : word.start()]], fixes)
            for end, (word, fixes) in zip(ends, found, strict=False)
        )
        ways = product(*chain(*choices), [form[ends[-1] :]])
        yield from map("".join, islice(ways, _MOST_READINGS))
    singly = (
        form[: word.start()] + one + form[word.end() :] for word, fixes in found for one in fixes
    )
    yield from islice(singly, _MOST_READINGS)


def _normalised(text: str) -> str:
    if text.isascii():
        return text
    text = normalise(_EXPONENT.sub(r"^\g<0>", text))
    return _TYPOGRAPHIC.sub(lambda sign: sign[0].translate(_TYPOGRAPHY), text)


def skeleton(text: str) -> bytes:
    """Its letters and digits, without case. A text has the same as its standard form."""
    if not text.isascii():
        text = _OTHER_SIGNS.sub("", _normalised(text).casefold())
    return text.encode().translate(_LOWER_CASE, _ASCII_SIGNS)


def may_have_typos(texts: Iterable[str]) -> Iterator[bool]:
    """Quicker than `readings`, which gives no correction where this is False.

    It judges each distinct chunk between two spaces only once.
    """
    unknown = dictionary().unknown

    def has_typo(words: list[str], is_first: bool) -> bool:
        return any(map(corrections, unknown(words), repeat(is_first)))

    @lru_cache(1)  # A Chinese text is often one chunk, which is asked for twice.
    def words_of(chunk: str) -> list[str]:
        return _words(_normalised(chunk))

    @lru_cache(_MOST_OPENINGS)
    def opens_with_typo(chunk: str) -> bool | None:
        """None if it has no word."""
        return has_typo(words[:1], is_first=True) if (words := words_of(chunk)) else None

    harmless: set[str] = set()
    for chunks in map(str.split, texts):
        is_suspect = None
        for is_suspect in map(opens_with_typo, chunks):
            if is_suspect is not None:
                break
        for chunk in filterfalse(harmless.__contains__, chunks):
            if has_typo(words_of(chunk), is_first=False):
                is_suspect = True
            else:
                harmless.add(chunk)
        yield bool(is_suspect)


def readings(text: str) -> Iterator[str]:
    """The text's standard form, and then each way to correct its typos.

    They depend on this text alone. A blank text's standard form is empty.
    """
    if _CODE.search(text := _normalised(text)):
        yield "\n".join(map(str.rstrip, text.strip().splitlines()))
        return
    text = _replaced(" ".join(text.split()), _SPACING)
    start, space, last_word = _without_first_comma(_without_case(text)).rpartition(" ")
    form = _replaced(start + space + _FINAL_MARKS.sub(r"\1", last_word), _PUNCTUATION)
    yield (form := form + "?" * bool(text.endswith("?") and _CHINESE_STATEMENT.fullmatch(text)))
    if typos := _typos(text):
        yield from _corrected(form, typos)


def outline(form: str) -> str | None:
    """A standard form without its spaces and punctuation, or None if that may lose its meaning."""
    if not _PLAIN_PROSE.fullmatch(form):
        return None
    parts = re.split(f"({_NUMBER})", form := form.casefold())
    parts[::2] = (re.sub("[- '\".,?!:;、]", "", part) for part in parts[::2])
    # Without spaces, "not able" would be "notable".
    return " ".join([*parts, str(len(_NEGATION.findall(form)))])
