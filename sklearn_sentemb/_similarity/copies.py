"""Find the texts that say the same, so that all but one of them are safe to delete."""

import re
import unicodedata
from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator, Sequence
from functools import cache, partial
from itertools import compress, groupby, islice, product
from typing import NamedTuple, Self

import numpy as np

from .._features.terms import string_hashes
from .._text.characters import normalise
from .._text.containers import Text, number_distinct
from .._text.language import english_words
from .._utils.arrays import Array, State, Undo, number_by_first

_SHORTEST_WORD, _LONGEST_WORD = 6, 30  # In a shorter word, one letter often changes the meaning.
_SHORTEST_FOREIGN_WORD = 8
_MOST_READINGS = 32  # Of one text's typos.

_WORD = re.compile(r"(?<![\w@#])[^\W\d_]+(?![\w@])")
_EXPONENT = re.compile("[²³¹¼-¾⁰-⁹]+")  # Normalised, 10² would be 102.
_NEGATION = re.compile(
    r"\b(?:no|not|nor|none|never|neither|nobody|nothing|nowhere|cannot|without"
    r"|(?:ai|are|ca|could|did|do|does|had|has|have|is|must|should|was|were|wo|would)n'?t)\b"
)
# These are kept whole, although they may hold punctuation or need the space beside them.
_MEANINGFUL = re.compile(
    r"((?<![\w.,])[-–−.]?\d+(?:[-–.,:/]\d+)*|\d+(?:[-–.,:/]\d+)*"  # Numbers.
    r"|[:;]'?-?[()]|!=|(?<=\b[a-z])-(?!\s?\w))"  # Emoticons, "!=", and a grade such as "A-".
)


@cache
def _spaces_and_punctuation() -> dict[int, None]:
    """A table for `str.translate`. Symbols, such as emoji and currencies, are no punctuation."""
    kinds = "P", "Z", "Cc", "Cf"
    marks = (
        char for char in map(chr, range(2**16)) if unicodedata.category(char).startswith(kinds)
    )
    return dict.fromkeys(map(ord, {*marks, "`", "\ufe0f"} - set("%‰#&@")))


def _normalised(text: str) -> str:
    return normalise(_EXPONENT.sub(r"^\g<0>", text))


def _key(text: str) -> str:
    """What remains of a normalised text without its case, spacing and punctuation."""
    parts = _MEANINGFUL.split(folded := text.casefold())
    parts[::2] = (part.translate(_spaces_and_punctuation()) for part in parts[::2])
    if not any(parts):
        return "".join(folded.split())  # "?" and "!" differ.
    # Without spaces, "not able" would be "notable".
    return " ".join([*parts, str(len(_NEGATION.findall(folded)))])


def _shortened(word: str) -> set[str]:
    """The word, and the word without each of its letters. Words one edit apart share one."""
    return {word, *(word[:i] + word[i + 1 :] for i in range(len(word)))}


def _is_one_edit(typo: str, word: str) -> bool:
    """Whether a letter was dropped, added or replaced, or two neighbours were swapped."""
    while typo and typo[:1] == word[:1]:
        typo, word = typo[1:], word[1:]
    is_swap = typo[:2] == word[1::-1] and typo[2:] == word[2:]
    return is_swap or typo[1:] == word or typo == word[1:] or typo[1:] == word[1:]


def _has_same_letters(typo: str, word: str) -> bool:
    """Whether only the order or the doubling of letters differs, and neither end does."""
    is_doubling = [key for key, _ in groupby(typo)] == [key for key, _ in groupby(word)]
    has_same_ends = (typo[0], typo[-2:]) == (word[0], word[-2:])
    return has_same_ends and (is_doubling or sorted(typo) == sorted(word))


class _Speller:
    """Corrects typos to words that the texts have in lower case, and that are thus no names."""

    def __init__(self, texts: list[str], earlier_words: Iterable[str]) -> None:
        self._counts = Counter(word for text in texts for word in _WORD.findall(text))
        self._counts.update(earlier_words)
        self._by_shortened: dict[str, list[str]] = defaultdict(list)
        for word in self._counts:
            if word.islower() and _SHORTEST_WORD <= len(word) <= _LONGEST_WORD:
                for shortened in _shortened(word):
                    self._by_shortened[shortened].append(word)
        self._corrections = cache(self._find_corrections)

    def dictionary_words(self) -> list[str]:
        """Those that the typos of later texts may be corrected to."""
        return [word for word in self._counts if word in english_words()]

    def _find_corrections(self, typo: str, is_english: bool) -> list[str]:
        if typo in english_words() or len(typo) > _LONGEST_WORD + 1:
            return []
        near = {word for one in _shortened(typo) for word in self._by_shortened.get(one, ())}
        return sorted(word for word in near - {typo} if self._is_typo(typo, word, is_english))

    def _is_typo(self, typo: str, word: str, is_english: bool) -> bool:
        if not _is_one_edit(typo, word) or typo == f"a{word}":  # As "asocial" is to "social".
            return False
        if word in english_words() and is_english:
            return True
        # No dictionary says that the rarer one is no word, so the edit has to.
        is_rarer = (self._counts[typo], typo) < (self._counts[word], word)
        return is_rarer and len(word) >= _SHORTEST_FOREIGN_WORD and _has_same_letters(typo, word)

    def readings(self, text: str) -> Iterator[str]:
        """Each way to correct the text's typos. A text without typos has none."""
        words = list(_WORD.finditer(text))
        n_english = sum(word[0].lower() in english_words() for word in words)
        is_english = 3 * n_english >= 2 * (len(words) - 1)
        choices, done = [], 0
        for word in words:
            is_name = word[0].istitle() and word is not words[0]
            if not is_name and (corrections := self._corrections(word[0].lower(), is_english)):
                choices += [[text[done : word.start()]], corrections]
                done = word.end()
        if choices:
            yield from islice(map("".join, product(*choices, [text[done:]])), _MOST_READINGS)


def number_copies(texts: Iterable[Text]) -> Array:
    """A number for each text, shared by those that differ only in case, spacing and punctuation."""
    distinct, places = number_distinct(texts)
    numbers: Array = number_distinct(_key(_normalised(text)) for text in distinct)[1][places]
    return numbers


class Said(NamedTuple):
    """What some texts say, without the texts."""

    keys: Array = np.empty(0, np.uint64)  # A hash for each text, which its copies share.
    groups: Array = np.empty(0, np.uint64)  # The same, once its typos are corrected.
    words: Array = np.empty(0, np.uint64)  # The hashes of their English words.

    def with_texts(self, texts: Iterable[Text]) -> "Said":
        distinct, places = number_distinct(texts)
        distinct = list(map(_normalised, distinct))
        english = list(english_words()) if len(self.words) else []
        speller = _Speller(distinct, compress(english, np.isin(string_hashes(english), self.words)))
        keys = string_hashes(list(map(_key, distinct)))
        known = set(keys.tolist()) | set(self.keys.tolist())
        is_corrected = self.keys != self.groups
        corrected = dict(np.column_stack([self.keys, self.groups])[is_corrected].tolist())
        for key, text in zip(keys.tolist(), distinct, strict=True):
            if key not in corrected and (readings := list(map(_key, speller.readings(text)))):
                hashes = string_hashes(readings).tolist()
                corrected[key] = next(filter(known.__contains__, hashes), hashes[0])
        keys = np.append(self.keys, keys[places])
        groups = np.array([corrected.get(key, key) for key in keys.tolist()], np.uint64)
        return Said(keys, groups, np.sort(string_hashes(speller.dictionary_words())))


def number_duplicates(texts: Iterable[Text]) -> Array:
    """As `number_copies`, but a text with typos also shares the number of its correct spelling."""
    return number_by_first(Said().with_texts(texts).groups)


class Duplicates:
    """New texts wait until they are needed, since the rule is slower than most embedders."""

    def __init__(self, said: Said | None = None) -> None:
        self._said, self._waiting = said or Said(), list[str]()
        self._with_waiting = self._said

    def add(self, texts: list[str], undo: Undo) -> None:
        undo.append(partial(self._waiting.__delitem__, slice(len(self._waiting), None)))
        self._waiting += texts

    def _of_all(self) -> Said:
        if len(self._with_waiting.keys) != len(self._said.keys) + len(self._waiting):
            self._with_waiting = self._said.with_texts(self._waiting)
        return self._with_waiting

    def groups(self, more: Sequence[str] = ()) -> Array:
        """A hash for each text and for each of some more, which duplicates share."""
        return (self._said.with_texts([*self._waiting, *more]) if more else self._of_all()).groups

    def to_state(self) -> State:
        return self._of_all()._asdict()

    @classmethod
    def from_state(cls, state: State) -> Self:
        return cls(Said(**state))
