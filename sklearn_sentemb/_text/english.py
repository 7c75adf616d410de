"""A dictionary, which tells English from other languages, and a typo from another word."""

from collections.abc import Container
from functools import cache

from spellchecker import SpellChecker


@cache
def english_words() -> Container[str]:
    """In lower case, with inflections, contractions and common names."""
    return frozenset(SpellChecker("en").word_frequency.keys())
