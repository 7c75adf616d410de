"""What docs/word_vectors.md says of gensim."""

import inspect
import re
from pathlib import Path

import numpy as np
import pytest
from gensim.models import Doc2Vec, FastText, KeyedVectors, Phrases, Word2Vec
from gensim.models.doc2vec import TaggedDocument
from numpy.testing import assert_allclose, assert_array_equal

from sklearn_sentemb import MeanEmbedder, Word2VecVectorizer, WordVectors

PAGE = (Path(__file__).parents[2] / "docs/word_vectors.md").read_text(encoding="utf-8")
TEXTS = [text.split() for text in ["the cat sat on a mat", "a dog ran to the cat"] * 20]
SMALL = {"vector_size": 8, "min_count": 1, "workers": 1, "sample": 0}


def default(kind, name):
    return inspect.signature(kind).parameters[name].default


def test_the_page_has_gensims_defaults():
    stated = dict(re.findall(r"^\| `(\w+)`(?: of `Phrases`)? \| ([\d.,e-]+)[ ;]", PAGE, re.M))
    owners = {"dbow_words": Doc2Vec, "bucket": FastText, "threshold": Phrases}
    assert len(stated) == 15
    for name, value in stated.items():
        assert default(owners.get(name, Word2Vec), name) == float(value.replace(",", "")), name
    assert [default(Word2Vec, name) for name in ("sg", "hs")] == [0, 0]
    assert [default(Doc2Vec, name) for name in ("dm", "dm_concat", "epochs")] == [1, 0, 10]
    assert [default(FastText, name) for name in ("min_n", "max_n")] == [3, 6]
    assert default(KeyedVectors.evaluate_word_analogies, "restrict_vocab") == 300_000


@pytest.mark.parametrize(("kind", "settings"), [(Word2Vec, {}), (FastText, {"bucket": 500})])
def test_queries_agree(kind, settings):
    theirs = kind(TEXTS, **SMALL, **settings).wv
    ours = WordVectors.from_gensim(theirs)
    assert ours.similarity("cat", "dog") == pytest.approx(theirs.similarity("cat", "dog"), abs=1e-6)
    words, cosines = zip(*theirs.most_similar(["cat", "ran"], ["sat"], topn=5), strict=True)
    found = ours.most_similar(["cat", "ran"], 5, negative=["sat"])
    assert found == ours.analogy("sat", "cat", "ran", 5)
    assert [word for word, _ in found] == list(words)
    assert_allclose([cosine for _, cosine in found], cosines, atol=1e-5)

    text = ["the", "cat", "cats"]
    row = MeanEmbedder(ours, normalize=False).fit_transform([text])[0]
    assert_allclose(row, theirs.get_mean_vector(text, pre_normalize=False), atol=1e-6)
    assert not np.allclose(row, theirs.get_mean_vector(text), atol=1e-3)
    assert ("cats" in theirs, "cats" in ours) == (kind is FastText, False)


def test_gensim_ignores_the_end_of_a_long_text():
    text = ["a", "b"] * 5_000 + ["x", "y"] * 50
    theirs = Word2Vec(**SMALL, epochs=1)
    theirs.build_vocab([text])
    before = theirs.wv["x"].copy()
    theirs.train([text], total_examples=1, epochs=1)
    assert_array_equal(theirs.wv["x"], before)
    brief, longer = (Word2VecVectorizer(8, epochs=n, subsample=0, random_state=0) for n in (1, 2))
    assert not np.allclose(*(model.fit([text]).word_vectors_["x"] for model in (brief, longer)))


def test_gensim_infers_another_vector_each_time():
    model = Doc2Vec([TaggedDocument(text, [i]) for i, text in enumerate(TEXTS)], **SMALL)
    assert not np.array_equal(model.infer_vector(TEXTS[0]), model.infer_vector(TEXTS[0]))


def test_gensim_takes_only_the_corpus_s_words_from_a_file(tmp_path):
    WordVectors(["cat", "emu"], np.eye(2, 8)).save(path := tmp_path / "table.txt")
    theirs = Word2Vec(TEXTS, **SMALL).wv
    theirs.vectors_lockf = np.ones(len(theirs), np.float32)
    theirs.intersect_word2vec_format(str(path))
    assert_array_equal(theirs["cat"], np.eye(8)[0])
    assert "emu" not in theirs
    assert "emu" in Word2VecVectorizer(vectors=path, epochs=1).fit(TEXTS).word_vectors_
