import pickle

import numpy as np
import pytest
from gensim.models.fasttext import ft_ngram_hashes
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_allclose, assert_array_equal

from sklearn_sentemb import MeanEmbedder, Tokenizer, Word2VecVectorizer, WordVectors
from sklearn_sentemb._text.lookups.subwords import CharNgrams
from sklearn_sentemb._text.tokens import Tokens
from sklearn_sentemb._vectors.word_vectors import table_of
from tests.registry import EMBEDDERS
from tests.samples import same_topic_share, topic_texts

STEMS = [
    ["kitten", "puppy", "hamster", "rabbit", "parrot"],
    ["interest", "mortgage", "dividend", "payroll", "invoice"],
    ["thunder", "drizzle", "blizzard", "cyclone", "monsoon"],
]
RNG = np.random.default_rng(0)
TEXTS = [" ".join(RNG.choice(STEMS[i % 3], 8)) for i in range(300)]
TYPOS = [stem[:-2] + stem[-1] + "s" for stems in STEMS for stem in stems]


def subword_model(**settings):
    defaults = {"char_ngram_range": (3, 6), "subsample": 0, "epochs": 10, "random_state": 0}
    return Word2VecVectorizer(16, **defaults | settings)


def typo_purity(table):
    assert not any(typo in table for typo in TYPOS)
    return same_topic_share(np.array([table[typo] for typo in TYPOS]), np.repeat(range(3), 5))


@given(st.lists(st.text(max_size=9), max_size=4), st.integers(1, 4), st.integers(0, 3))
def test_buckets_equal_gensim_s(words, shortest, more):
    ngrams = CharNgrams(shortest, shortest + more, 2_000_000)
    expected = [bucket for word in words for bucket in ft_ngram_hashes(word, *ngrams)]
    assert ngrams.of(Tokens.listed([words])).ids.tolist() == expected
    assert ngrams.of_bytes([word.encode() for word in words]).ids.tolist() == expected


@pytest.mark.parametrize("n_jobs", [None, 2])
@pytest.mark.parametrize("loss", ["negative", "hierarchical", "softmax"])
@pytest.mark.parametrize("architecture", ["skipgram", "cbow"])
def test_typos_land_in_their_topic(architecture, loss, n_jobs):
    model = subword_model(architecture=architecture, loss=loss, n_jobs=n_jobs)
    rows = model.fit_transform(TEXTS)
    assert typo_purity(model.word_vectors_) == 1
    assert_array_equal(model.fit_transform(TEXTS), rows)


def test_texts_and_words_get_the_same_vectors(tmp_path):
    model = subword_model().set_params(normalize=False).fit(TEXTS)
    table = model.word_vectors_
    expected = (table["kitten"] + table["kittens"]) / 2
    assert (len(table), table.vectors.shape) == (15, (15, 16))
    table.save(tmp_path / "table")
    readers = (
        model,
        pickle.loads(pickle.dumps(model)),
        MeanEmbedder(tmp_path / "table", normalize=False).fit(["a"]),
    )
    for reader in readers:
        assert_allclose(reader.transform(["Kitten KITTENS"])[0], expected, atol=1e-6)
    assert_array_equal(WordVectors.load(tmp_path / "table", limit=2)["kittens"], table["kittens"])


def test_a_cased_table_spells_unknown_words_as_written():
    table = subword_model(tokenizer=Tokenizer(lowercase=False)).fit(["Ab cd"]).word_vectors_
    rows = MeanEmbedder(table, tokenizer=Tokenizer(), normalize=False).fit_transform(
        ["Kit\ufe0ften"]
    )
    assert_allclose(rows[0], table["Kitten"], atol=1e-7)


@pytest.mark.parametrize(
    "case",
    [case for case in EMBEDDERS if "vectors" in case.new().get_params()],
    ids=lambda c: c.name,
)
def test_every_estimator_tells_unknown_words_apart(case):
    texts, labels = topic_texts()
    model = case.new(vectors=subword_model().fit(texts + TEXTS).word_vectors_).fit(texts, labels)
    assert not np.allclose(*model.transform(["kittens", "thundery"]), atol=1e-4)


def test_buckets_suit_the_corpus_and_grow_with_it():
    model = subword_model(epochs=1).fit(TEXTS)
    small, more = model.word_vectors_, [" ".join(map(str, range(10_000, 12_000)))]
    assert table_of(small).lookup.ngrams.n_buckets < 1000
    grown = model.set_params(freeze_known=True).partial_fit(more).word_vectors_
    assert table_of(grown).lookup.ngrams.n_buckets > 10_000
    assert_array_equal(grown["kittens"], small["kittens"])


def test_partial_fit_goes_on_from_the_same_vectors():
    model = subword_model().fit(TEXTS)
    before = model.word_vectors_
    after = model.set_params(learning_rate=1e-9).partial_fit(TEXTS).word_vectors_
    assert_allclose(after.vectors, before.vectors, atol=1e-5)
    assert typo_purity(model.set_params(learning_rate=0.02).partial_fit(TEXTS).word_vectors_) == 1
    # Typos are taught at a rate of their own, which moves an unknown word a little.
    moved = np.linalg.norm(after["kittens"] - before["kittens"])
    assert moved < 0.1 * np.linalg.norm(before["kittens"])


def test_a_plain_table_gains_subwords():
    plain = subword_model(char_ngram_range=None).fit(TEXTS).word_vectors_
    table = subword_model(vectors=plain, freeze_known=True).fit(["kitten new"]).word_vectors_
    assert_array_equal(table.vectors[:15], plain.vectors)
    assert typo_purity(table) == 1


@pytest.mark.parametrize("settings", [{}, {"window": 40}, {"learning_rate": 0.1}], ids=str)
@pytest.mark.parametrize("architecture", ["skipgram", "cbow"])
def test_words_that_share_most_ngrams_converge(architecture, settings):
    numbers = np.random.default_rng(0).zipf(1.1, (150, 80)) % 500
    texts = [" ".join(f"aaaaaaaaproduct{n}{i % 5}" for n in row) for i, row in enumerate(numbers)]
    model = subword_model(architecture=architecture, epochs=3, **settings).fit(texts)
    assert model.loss_curve_[-1] < 4


@pytest.mark.parametrize("pair", [(6, 3), (0, 3), (3,), (3, 4, 5), (3, 1000), 3, "36"], ids=str)
def test_bad_ranges_are_named(pair):
    with pytest.raises(ValueError, match="char_ngram_range"):
        subword_model(char_ngram_range=pair).fit(TEXTS)


@pytest.mark.parametrize(("first", "then"), [(None, (3, 6)), ((3, 6), None), ((3, 6), (2, 6))])
def test_the_range_cannot_change(first, then):
    model = subword_model(char_ngram_range=first, epochs=1).fit(TEXTS)
    with pytest.raises(ValueError, match="char_ngram_range"):
        model.set_params(char_ngram_range=then).partial_fit(TEXTS)


def test_a_word_less_a_letter_is_drawn_to_the_word(monkeypatch):
    def distance(table):
        pairs = [(word, word[:3] + word[4:]) for word in table.words]
        return np.mean([np.linalg.norm(table[word] - table[typo]) for word, typo in pairs])

    taught = subword_model().fit(TEXTS).word_vectors_
    monkeypatch.setattr("sklearn_sentemb._word2vec.subwords._RATE", 0.0)
    plain = subword_model().fit(TEXTS).word_vectors_
    assert_array_equal(taught.vectors, plain.vectors)
    assert distance(taught) < 0.6 * distance(plain)
