import pickle
from collections import Counter
from itertools import pairwise

import numpy as np
import pytest
from numpy.testing import assert_allclose

from sklearn_sentemb import MeanEmbedder, Tokenizer, Word2VecVectorizer, WordVectors


def planted(*phrases, n_words=300, n_texts=600):
    rng = np.random.default_rng(0)
    fillers = [[f"w{n}" for n in row] for row in rng.integers(n_words, size=(n_texts, 10))]
    return [
        " ".join([*row[:5], phrases[i % len(phrases)], *row[5:]]) for i, row in enumerate(fillers)
    ]


def learn(texts, **settings):
    return Word2VecVectorizer(
        8, normalize=False, phrases=True, epochs=1, random_state=0, **settings
    ).fit(texts)


def phrases_of(model):
    return {word for word in model.word_vectors_ if "_" in word}


@pytest.mark.parametrize(
    ("phrase", "word", "settings"),
    [
        ("New York", "new_york", {}),
        ("New York", "new_york", {"tokenizer": "whitespace"}),
        ("New York", "New_York", {"tokenizer": str.split}),
        ("北京", "北_京", {}),
        ("Conan O'Brien", "conan_o'brien", {}),
        ("bank of america", "bank_america", {"tokenizer": Tokenizer(stop_words=["of"])}),
        ("New York", "new_york", {"char_ngram_range": (3, 6)}),
    ],
)
def test_a_phrase_is_learnt_and_then_found(phrase, word, settings):
    model = learn(planted(phrase, "w1", ", ;"), **settings)
    assert phrases_of(model) == {word}
    table = model.word_vectors_
    assert table.counts[table.words.index(word)] == 200
    table_reader = MeanEmbedder(table, tokenizer=settings.get("tokenizer"), normalize=False).fit(
        ["w1"]
    )
    for reader in (model, pickle.loads(pickle.dumps(model)), table_reader):
        rows = reader.transform([f"{phrase} w2"])
        assert_allclose(rows[0], (table[word] + table["w2"]) / 2, atol=1e-7)


def test_lists_of_tokens_are_joined_too():
    model = learn([text.split() for text in planted("New York", "w1")])
    rows = model.transform([["New", "York"], [], ["w1", "New"], ["York"]])
    assert_allclose(rows[[0, 2]], [model.word_vectors_[word] for word in ("New_York", "w1")])


def test_equals_word2phrase():
    rng = np.random.default_rng(1)
    rows = rng.zipf(1.2, (4000, 12)) % 3000
    for column in (3, 4):  # Pairs and triples that go together often, but not always.
        rows[:, column] = np.where(
            rng.random(4000) < 0.6, rows[:, column - 1] + 40, rows[:, column]
        )
    texts = [list(map(str, row)) for row in rows]
    words = Counter(word for text in texts for word in text)
    pairs = Counter(pair for text in texts for pair in pairwise(text))
    expected = Counter()
    for text in map(list, texts):
        while text:
            a, b = text.pop(0), text[0] if text else None
            if b and (pairs[a, b] - 5) * rows.size / words[a] / words[b] > 100:
                a = f"{a}_{text.pop(0)}"
            expected[a] += 1
    model = learn(texts, min_count=1)
    assert len(phrases_of(model)) > 5
    assert dict(zip(model.word_vectors_, model.word_vectors_.counts, strict=True)) == expected


def test_partial_fit_keeps_old_phrases_and_learns_new_ones():
    model = learn(planted("new york", "w1"))
    model.partial_fit([*planted("los angeles", "w1"), "new york"])
    counts = dict(zip(model.word_vectors_, model.word_vectors_.counts, strict=True))
    assert (counts["new_york"], counts["los_angeles"], "york" in counts) == (301, 300, False)


def test_phrases_of_a_starting_table_s_words():
    table = WordVectors(["York", "New", "Los_Angeles"], np.eye(3))
    model = learn(planted("new york", "los angeles", "w1"), vectors=table)
    assert phrases_of(model) == {"New_York", "Los_Angeles"}
    assert_allclose(model.transform(["new york"])[0], model.word_vectors_["New_York"])


@pytest.mark.parametrize("texts", [["a"], ["", "a", ""], [[""], ["a", ""]], ["a " * 50]])
def test_tiny_corpora(texts):
    assert np.isfinite(learn(texts).transform(texts)).all()
