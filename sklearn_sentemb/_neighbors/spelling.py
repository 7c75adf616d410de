"""An English dictionary, and the words that a misspelt one may stand for.

Stored indexes rely on the dictionary, so the package has its own. Unlike the one that tells
languages apart, it has British spellings, and it tells names from other words by their capitals.
"""

import lzma
from bisect import bisect_left
from functools import cache, lru_cache
from importlib.resources import files
from itertools import filterfalse, groupby, takewhile
from operator import eq
from string import ascii_lowercase
from typing import NamedTuple

_SHORTEST_WORD, _LONGEST_WORD = 6, 30  # In a shorter word, one letter often changes the meaning.


class Dictionary(NamedTuple):
    """All in lower case. "miller" is both an ordinary word and a name."""

    ordinary: frozenset[str]
    names: frozenset[str]
    rare: frozenset[str]  # They are never corrected, and nothing is corrected to them.

    def has(self, word: str) -> bool:
        return word in self.ordinary or word in self.names

    def unknown(self, words: list[str]) -> list[str]:
        others = filterfalse(self.ordinary.__contains__, words)  # Most need no Python.
        return [word for word in others if not self.has(word.lower())]


@cache
def dictionary() -> Dictionary:
    folder = files(__package__) / "words"
    words, rare = (
        lzma.decompress((folder / name).read_bytes()).decode().split()
        for name in ("scowl.txt.xz", "rare.txt.xz")
    )
    words += (folder / "recent.txt").read_text("utf-8").split()
    names = (word.lower() for word in words if not word.islower())
    return Dictionary(frozenset(filter(str.islower, words)), frozenset(names), frozenset(rare))


def _trigrams(word: str) -> set[str]:
    padded = f" {word} "
    return {padded[start : start + 3] for start in range(len(word))}


@cache
def _english_trigrams() -> set[str]:
    return _trigrams(" ".join(dictionary().ordinary | dictionary().names))


@cache
def _sorted_words(direction: int) -> list[str]:
    return sorted(word[::direction] for word in dictionary().ordinary | dictionary().names)


def _n_shared(typo: str, direction: int) -> int:
    """How many of its first letters begin some word or, for -1, of its last ones end one."""
    words, letters = _sorted_words(direction), typo[::direction]
    place = bisect_left(words, letters, lo=1)
    nearest = words[place - 1 : place + 1]
    return max(sum(takewhile(bool, map(eq, letters, word))) for word in nearest)


def _edits(typo: str) -> list[str]:
    """Swap two neighbours, or drop, replace or add a letter, wherever that may give a word."""
    found = []
    for place in range(max(len(typo) - _n_shared(typo, -1) - 2, 0), _n_shared(typo, 1) + 1):
        head, tail = typo[:place], typo[place:]
        found += [head + tail[1::-1] + tail[2:], head + tail[1:]]
        found += [f"{head}{one}{rest}" for rest in (tail, tail[1:]) for one in ascii_lowercase]
    return found


@lru_cache(2**18)
def corrections(spelled: str, is_first: bool) -> list[str]:
    """The words that an unknown one may be a typo of, unless it may well be a word itself."""
    words, typo = dictionary(), spelled.lower()
    if typo in words.rare or not (
        typo.isascii() and _SHORTEST_WORD - 1 <= len(typo) <= _LONGEST_WORD
    ):
        return []
    could_be_english = _trigrams(typo) <= _english_trigrams()
    is_capitalised = spelled[0].isupper()
    # Names have many spellings. So they are corrected only where no word has such letters.
    if could_be_english and is_capitalised and not is_first:
        return []
    edits = _edits(typo)
    found, names = words.ordinary.intersection(edits), words.names.intersection(edits)
    if not could_be_english:
        found |= names
    elif is_capitalised:
        found -= names
    return sorted(
        word for word in found if len(word) >= _SHORTEST_WORD and not _may_derive(typo, word)
    )


def _may_derive(typo: str, word: str) -> bool:
    """Whether it may be a new word, made by changing a start or an end, as "esports" was."""
    is_doubling = [key for key, _ in groupby(typo)] == [key for key, _ in groupby(word)]
    if is_doubling and word in dictionary().ordinary:
        return False
    return word in (typo[1:], typo[:-1], f"{typo}s") or typo[:-1] == word[:-1]
