"""The networks beside other threads, on huge texts, and with absurd sizes."""

import threading
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal

from sklearn_sentemb import InferSentEmbedder, QuickThoughtsEmbedder, SelfAttentiveClassifier
from sklearn_sentemb._networks.base import NeuralEmbedder
from sklearn_sentemb._networks.word_network import WordNetwork
from sklearn_sentemb._text.tokenizer import CompiledTokenizer
from sklearn_sentemb.exceptions import TruncatedTextWarning
from tests.registry import EMBEDDERS, TUNING
from tests.samples import table, topic_texts

TEXTS, LABELS = topic_texts()


def each(kind):
    cases = [case for case in EMBEDDERS if isinstance(case.estimator, kind)]
    return pytest.mark.parametrize("case", cases, ids=lambda case: case.name)


@each(NeuralEmbedder)
def test_fits_in_threads_equal_a_fit_alone(case):
    settings = TUNING if case.name == "SentenceBERTEmbedder" else {}
    together = threading.Barrier(3)

    def rows(wait):
        wait()
        return case.new(n_jobs=1, **settings).fit_transform(TEXTS, LABELS)

    alone = rows(lambda: None)
    with ThreadPoolExecutor(3) as pool:
        assert_array_equal(list(pool.map(rows, [together.wait] * 3)), [alone] * 3)


@each(WordNetwork)
@pytest.mark.parametrize("vectors", [None, table()], ids=["own words", "table"])
def test_only_the_start_of_a_huge_text_is_tokenised(case, vectors, monkeypatch):
    lengths, pack = [], CompiledTokenizer.pack
    monkeypatch.setattr(
        CompiledTokenizer,
        "pack",
        lambda self, texts: lengths.extend(map(len, texts)) or pack(self, texts),
    )
    huge = " " * 500 + "cat dog " * 50_000
    model = case.new(vectors=vectors, max_length=10, long_texts="cut")
    with pytest.warns(TruncatedTextWarning, match="1 of"):
        model.fit([*TEXTS, huge], [*LABELS, "pets"])
    with pytest.warns(TruncatedTextWarning, match="1 of 2"):
        assert_allclose(*model.transform([huge, "cat dog " * 5]), atol=1e-5)
    assert 0 < max(lengths) < 5000


@pytest.mark.parametrize("kind", [SelfAttentiveClassifier, InferSentEmbedder])
def test_training_reads_the_end_of_a_long_text(kind):
    texts = ["rain sun " * 5 + end for end in ("cat cat", "tax tax")]
    model = kind(max_length=5, hidden_size=8, epochs=30, batch_size=8, learning_rate=0.02)
    model.set_params(random_state=0).fit(texts * 8, [0, 1] * 8)
    assert (np.diag(model.predict_proba(texts)) > 0.9).all()


@pytest.mark.filterwarnings("ignore::sklearn_sentemb.exceptions.TruncatedTextWarning")
def test_a_users_tokenizer_sees_the_whole_text():
    model = SelfAttentiveClassifier(tokenizer=lambda text: text.split()[::-1], max_length=2)
    model.set_params(epochs=1).fit(TEXTS, LABELS)
    assert model.attention(["cat " * 1000 + "tax sun"])[0][0] == ["sun", "tax"]


@each(WordNetwork)
def test_an_absurd_size_is_refused_by_name(case):
    model = case.new(hidden_size=65536)
    if "Universal" in case.name:
        model.set_params(encoder="transformer")
    with pytest.raises(ValueError, match=r"hidden_size=65536.* GiB"):
        model.fit(TEXTS, LABELS)


def test_an_absurd_batch_is_refused_by_name():
    model = QuickThoughtsEmbedder(table(), context="rows", batch_size=50_000)
    with pytest.raises(ValueError, match=r"batch_size=50000.* GiB"):
        model.fit(["cat"] * 50_000)
