"""Tell English from other languages by a dictionary, and choose a pretrained model by that."""

import os
import re
from functools import cache
from itertools import islice

import numpy as np
from spellchecker import SpellChecker

from .._utils.files import PathLike
from .characters import END_OF_LATIN, normalise
from .containers import Text, Texts, count_texts, joined

ENGLISH = "sentence-transformers/all-MiniLM-L6-v2"
MULTILINGUAL = "sentence-transformers/paraphrase-multilingual-MiniLM-L12-v2"

_TEXTS_READ, _CHARACTERS_READ = 500, 400
# In scripts without spaces, two characters stand for a word.
_UNSPACED = r"\u0e00-\u0eff\u3040-\u9fff"
_WORD = re.compile(rf"[{_UNSPACED}]{{1,2}}|[^\W\d_{_UNSPACED}]{{2,}}(?:'[a-z]+)?")
_ADDRESS = re.compile(r"\S*(?:://|www\.|[@#]\w)\S*")
# The dictionary lacks up to a fifth of the words of text messages and product lists, and over
# half of those of other languages.
_MOST_UNKNOWN = 0.3
_MOST_FOREIGN_TEXTS = 0.1
_CAPITALISED_WEIGHT = 0.7  # Up to a third of the words of English titles are unknown names.
# The dictionary has these, but they are far more frequent in French, German, Spanish, Italian,
# Portuguese or Dutch.
_FOREIGN_FUNCTION_WORDS = frozenset(
    """al ami ans au aus bis bon ce che chez ci con de del dem den di dir dis dit dos du el en er
    es este et eu gut haar heb hun io ja kan la le les li lo ma mai mas mes mi mich mir mit moi mon
    ne ni nog non nous nu om ont os oui par para pas que sans se sem si sind sur ta te ti tout tu
    una va vas wat wo""".split()  # noqa: SIM905
)


@cache
def english_words() -> frozenset[str]:
    """In lower case, with inflections, contractions and common names."""
    return frozenset(SpellChecker("en").word_frequency.keys())


def _foreignness(word: str) -> float:
    """A foreign function word says more than an unknown word, which may be jargon."""
    weight = 2 if word.lower() in _FOREIGN_FUNCTION_WORDS else word.lower() not in english_words()
    return weight * (1 if word.islower() else _CAPITALISED_WEIGHT)


def _count_words(text: Text) -> tuple[float, int, int]:
    """How many words are not English, how many are not even Latin, and how many there are.

    Among words in lower case, a capitalised one may be a name, which says nothing
    of the language. In a title or a subject line, every word counts.
    """
    text = normalise(joined(text)[:_CHARACTERS_READ])
    words = _WORD.findall(_ADDRESS.sub("", text))
    latin = [word for word in words if word[0] < END_OF_LATIN]
    n_other_script = len(words) - len(latin)
    if any(word.islower() for word in latin):
        latin = list(filter(str.islower, latin))
    n_unknown = sum(map(_foreignness, latin))
    return n_unknown + n_other_script, n_other_script, len(latin) + n_other_script


def needs_multilingual(texts: Texts) -> bool:
    """Whether the texts, or a good part of them, are in another language than English."""
    sample = islice(texts, 0, None, count_texts(texts) // _TEXTS_READ + 1)
    unknown, other_script, words = np.reshape(list(map(_count_words, sample)), (-1, 3)).T
    n_foreign_texts = np.count_nonzero((unknown > 1) & (unknown > 0.6 * words))
    return bool(
        # Texts that are mostly names have too few other words to judge them by.
        unknown.sum() > _MOST_UNKNOWN * max(words.sum(), len(words)) + 1
        or 2 * other_script.sum() > words.sum()
        or n_foreign_texts > _MOST_FOREIGN_TEXTS * len(words) + 1
    )


def choose_model(model: PathLike, revision: str | None, *collections: Texts) -> str:
    """The model that the user named, or the default that can read all these collections of texts.

    A revision belongs to one model, so with one the default is always the English model.
    """
    if model != "auto":
        return os.fspath(model)
    is_foreign = revision is None and any(map(needs_multilingual, collections))
    return MULTILINGUAL if is_foreign else ENGLISH
