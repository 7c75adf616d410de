"""One short text takes a way of its own, which must give the very row that a batch gives."""

import pickle
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_array_equal

from sklearn_sentemb import (
    MeanEmbedder,
    PowerMeanEmbedder,
    SIFSentenceEmbedder,
    TfidfEmbedder,
    Tokenizer,
    Word2VecVectorizer,
    WordVectors,
)
from sklearn_sentemb._base.averaging import LONGEST_SHORT_TEXT
from sklearn_sentemb.exceptions import UnknownTokensWarning

WORDS = ["the", "cat", "Cat", "e-mail", "New_York", "do", "n't", "北京", "北", "straße", "fi", "❤"]
TABLE = WordVectors(WORDS, np.random.default_rng(0).normal(size=(len(WORDS), 43)))
SPELLINGS = [*WORDS, "New York", "don’t", "STRASSE", "ﬁ", "zzz", "\ud83d", "\u200d", ",", " ", " "]
TEXT = st.lists(st.sampled_from(SPELLINGS), max_size=90).map(" ".join)
TRAINING = [" ".join(WORDS[i % 12 :]) for i in range(60)]


@pytest.fixture(
    scope="module",
    params=[
        MeanEmbedder(TABLE),
        MeanEmbedder(TABLE.astype("int8"), normalize=True),
        MeanEmbedder(TABLE, tokenizer="whitespace"),
        SIFSentenceEmbedder(TABLE.astype("float16")),
        SIFSentenceEmbedder(TABLE, weighting="usif"),
        MeanEmbedder(TABLE, unknown="hash"),
        TfidfEmbedder(TABLE, unknown="hash", normalize=True),
        PowerMeanEmbedder(
            [TABLE, WordVectors(WORDS[::-1], TABLE.vectors[:, :3])], standardize=True
        ),
        Word2VecVectorizer(8, epochs=1, random_state=0),
    ],
)
def model(request):
    return request.param.fit(TRAINING)


@pytest.mark.filterwarnings("ignore::sklearn_sentemb.exceptions.UnknownTokensWarning")
@given(TEXT)
def test_equals_its_row_in_a_batch(model, text):
    assert_array_equal(model.transform([text])[0], model.transform(["cat", text])[1])


def test_one_text_leaves_the_stored_model_as_it_was(model):
    before = pickle.dumps(model)
    model.transform(["the cat"])
    assert pickle.dumps(model) == before


@pytest.mark.parametrize("text", ["ﬁ " * (LONGEST_SHORT_TEXT // 2), "cat " * LONGEST_SHORT_TEXT])
def test_a_text_that_is_or_grows_too_long_is_read_whole(text):
    model = MeanEmbedder(TABLE).fit(TRAINING)
    assert_array_equal(model.transform([text])[0], model.transform([text, ""])[0])


def test_stop_words_and_warnings_still_count():
    model = MeanEmbedder(TABLE, tokenizer=Tokenizer(stop_words=["the"]), normalize=False).fit(
        TRAINING
    )
    assert_array_equal(model.transform(["the cat"])[0], TABLE["cat"])
    with pytest.warns(UnknownTokensWarning):
        MeanEmbedder(TABLE).fit(TRAINING).transform(["cat" + " zzz" * 40])


def test_follows_further_training():
    model = Word2VecVectorizer(8, normalize=False, random_state=0).fit(["the cat sat"])
    model.transform(["cat"])
    assert_array_equal(
        model.partial_fit(["cat nap"]).transform(["cat"])[0], model.word_vectors_["cat"]
    )


def test_threads_get_their_own_rows(model):
    with ThreadPoolExecutor(4) as pool:
        rows = list(pool.map(lambda text: model.transform([text])[0], TRAINING[:10] * 50))
    assert_array_equal(rows, model.transform(TRAINING[:10] * 50))
