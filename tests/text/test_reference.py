"""The compiled tokenizer equals a slow one that is written from the rules in docs/input.md."""

import re
import unicodedata

import numpy as np
from hypothesis import example, given, settings
from hypothesis import strategies as st

from sklearn_sentemb import Tokenizer
from sklearn_sentemb._text.tokenizer import Batch

QUOTES, JOINERS = "'`´‘", "\u200c\u200d"
IGNORED = "\u0640\ufe0f"  # A tatweel, and a variation selector.
SIGNS, RAISED, LOWERED, FRACTIONS = "™№", "²³", "₂", "½①"
KEPT = "´" + SIGNS + RAISED + LOWERED + FRACTIONS
ALPHABET = [
    *"aNt1 _.!İıΣσéß\u0301\u0307\n\0\xad\u2060’Ａ，ﬁ猫のｶﾞกะัबि😀👩🏽🇩🇪",
    *QUOTES + JOINERS + IGNORED + KEPT,
]
# A word may hold marks, and a quote before a letter. Symbols join only through a joiner.
TOKEN = re.compile("L(?:[LMJ]|Q(?=L))*|I[MJ]*|FF?[MJ]*|[SQMJ](?:[MJ]|(?<=J)[SQ])*")


def normalised(text):
    """NFKC, but signs and numerals stay apart, unless they are the index of a word."""
    text = text.replace("’", "'").replace("\xad", "").replace("\u2060", "")
    text, result = unicodedata.normalize("NFC", text), ""
    for run in re.finditer(f"[{RAISED}]+|[{LOWERED}]+|[{KEPT}]|[^{KEPT}]+", text):
        before, after = text[: run.start()], text[run.end() : run.end() + 1]
        n_letters = next(i for i, one in enumerate(before[::-1] + " ") if not one.isalpha())
        follows_word = (
            n_letters > 0 if run[0][0] in LOWERED else run[0][0] in RAISED and 0 < n_letters < 3
        )
        is_last = not (after.isdigit() or (after and after in FRACTIONS))
        stays = run[0][0] in KEPT and not (follows_word and is_last)
        result += run[0] if stays else unicodedata.normalize("NFKC", run[0])
    return result


def kind(char):
    category = unicodedata.category(char)
    for name, applies in [
        ("Q", char in QUOTES),
        ("J", char == "\u200d"),
        ("S", char in KEPT),
        ("M", category[0] == "M" or char in "\u200c🏽ะ"),
        ("I", re.match("CJK|HIRAGANA|KATAKANA|THAI", unicodedata.name(char, ""))),
        ("F", char in "🇩🇪"),
        ("L", category[0] in "LN" or char == "_"),
        (" ", category[0] == "Z" or category in ("Cc", "Cf")),
    ]:
        if applies:
            return name
    return "S"


def folded(token):
    token = token.lstrip(JOINERS + IGNORED)
    token = re.sub("(?<=.)Σ$", "ς", token)
    chars = [char.lower()[0] for char in token]
    for i, char in enumerate(token):
        before, after = token[i - 1 : i] if i else "", token[i + 1 : i + 2]
        is_inside = before and after and kind(before) in "LMJ" and kind(after) == "L"
        if char in QUOTES and is_inside:
            chars[i] = "'"
        is_dot_of_i = char == "\u0307" and i and chars[i - 1] == "i"
        if char in IGNORED or is_dot_of_i or (char in JOINERS and after in JOINERS + IGNORED):
            chars[i] = ""
    return "".join(chars)


def reference(text):
    text = normalised(text)
    spans = (found.span() for found in TOKEN.finditer("".join(map(kind, text))))
    return list(filter(None, (folded(text[start:end]) for start, end in spans)))


@settings(max_examples=600)
@example(["Don´t use 3½ km² of CO₂™, İ said", "ΟΔΟΣ 👩\u200d👩 a\u200cb\u200c"])
@given(
    st.lists(st.lists(st.sampled_from(ALPHABET), max_size=12).map("".join), min_size=1, max_size=3)
)
def test_tokens_equal_the_references(texts):
    tokens, expected = Batch(texts, Tokenizer()).tokens(), list(map(reference, texts))
    assert tokens.strings() == [token for text in expected for token in text]
    assert np.diff(tokens.offsets).tolist() == list(map(len, expected))
