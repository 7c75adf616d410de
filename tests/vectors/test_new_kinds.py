"""A new kind of look-up or of rows is one class, and every estimator can use it."""

import pickle

import numpy as np
import pytest
from numpy.testing import assert_allclose

from sklearn_sentemb import MeanEmbedder, Tokenizer, WordVectors
from sklearn_sentemb._text.lookups.words import WordLookup
from sklearn_sentemb._text.tokens import Corpus
from sklearn_sentemb._vectors.rows import Rows
from sklearn_sentemb._vectors.table import Table
from sklearn_sentemb._vectors.word_vectors import table_of, wrap
from tests.registry import EMBEDDERS
from tests.samples import WORDS, table, topic_texts

TEXTS, LABELS = topic_texts()


class Compounds(WordLookup):
    """An unknown word is the mean of the words between its underscores."""

    kind, has_parts = "compounds", True

    def _match(self, batch):
        match = super()._match(batch)
        unknown = match.tokens.select(match.corpus.ids < 0).strings()
        parts = [word.split("_") for word in unknown]
        found = WordLookup(self.vocabulary).match(parts, None).corpus
        return match._replace(parts=Corpus(*found.known()))


class Doubles(Rows):
    kind = "float64"

    def take(self, index):
        return self.values[index].astype(np.float32)


def new_table():
    plain = table()
    return wrap(Table(Compounds(table_of(plain).lookup.vocabulary), Doubles(plain.vectors)))


@pytest.mark.parametrize(
    "case",
    [case for case in EMBEDDERS if "vectors" in case.new().get_params()],
    ids=lambda case: case.name,
)
def test_every_estimator_reads_them(case):
    model = pickle.loads(pickle.dumps(case.new(vectors=new_table()).fit(TEXTS, LABELS)))
    assert_allclose(
        model.transform(TEXTS), case.new(vectors=table()).fit_transform(TEXTS, LABELS), atol=1e-5
    )
    if not case.name.startswith("Word2Vec"):
        assert not np.allclose(*model.transform(["the cat_dog", "the tax_rain"]), atol=1e-3)


def test_parts_make_one_word(tmp_path):
    new_table().save(tmp_path / "table")
    loaded = WordVectors.load(tmp_path / "table")
    compound = (loaded["cat"] + loaded["dog"]) / 2
    assert_allclose(loaded["cat_dog"], compound, rtol=1e-6)
    rows = MeanEmbedder(loaded, normalize=False).fit_transform(["tax cat_dog zzz"])
    assert_allclose(rows[0], (loaded["tax"] + compound) / 2, atol=1e-6)
    assert loaded.words == tuple(WORDS)


def test_a_subclass_of_the_tokenizer_is_called_only_if_it_cuts_in_its_own_way():
    class Same(Tokenizer):
        pass

    class Backwards(Tokenizer):
        def __call__(self, text):
            return super().__call__(text[::-1])

    words = {"Paris": [1], "北京": [3], "pots": [5]}
    assert MeanEmbedder(words, tokenizer=Same(), normalize=False).fit_transform(["paris北京"]) == 2
    assert MeanEmbedder(words, tokenizer=Backwards(), normalize=False).fit_transform(["stop"]) == 5
