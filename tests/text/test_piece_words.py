import pickle

import pytest
from sklearn.base import clone

from sklearn_sentemb import DANClassifier, MeanEmbedder, Tokenizer
from sklearn_sentemb._text.tokenizer import on_pieces
from tests.samples import run_python


@pytest.mark.parametrize(
    ("text", "words"),
    [
        ("I don’t like 下雨!", ["i", "don", "'", "t", "like", "下", "雨", "!"]),
        ("CAFE\u0301\u00a0Ｃａｆé", ["café", "café"]),
        ("soft\u00adly 😀😀", ["softly", "😀", "😀"]),
        ("a" * 40 + " b", ["a" * 32, "b"]),
        ("\u200b \n", []),
    ],
)
def test_words(text, words):
    assert Tokenizer(segmenter="wordpiece")(text) == words


def test_a_models_own_pieces_are_joined_into_words_and_kept():
    tokenizers = pytest.importorskip("tokenizers")
    vocabulary = {"[UNK]": 0, "un": 1, "##done": 2, ".": 3}
    theirs = tokenizers.Tokenizer(tokenizers.models.WordPiece(vocabulary, unk_token="[UNK]"))
    theirs.pre_tokenizer = tokenizers.pre_tokenizers.BertPreTokenizer()
    ours = on_pieces(theirs.to_str().encode())
    for tokenizer in (ours, clone(ours), pickle.loads(pickle.dumps(ours))):
        assert tokenizer("undone. un x") == ["undone", ".", "un", "\ufffd"]


def test_a_table_finds_the_long_words_that_it_has_learnt():
    embedder = MeanEmbedder({"a" * 32: [1.0]}, tokenizer="wordpiece", normalize=False).fit(["a"])
    assert embedder.transform(["a" * 40, "A" * 33]).tolist() == [[1], [1]]


def test_other_settings_are_refused():
    tokenizer = Tokenizer(segmenter="wordpiece", stop_words="english")
    with pytest.raises(ValueError, match="no other setting"):
        DANClassifier(tokenizer=tokenizer).fit(["a", "b"], [0, 1])


def test_they_need_no_extra():
    code = """
import sys
from sklearn_sentemb import DANClassifier
DANClassifier(tokenizer="wordpiece").fit(["good", "bad"], [1, 0]).predict(["good"])
print("tokenizers" in sys.modules)
"""
    assert run_python(code).strip() == "False"
