"""Calls that between them reach every kernel, with every type of argument that it can get."""

import importlib
import pkgutil
import tempfile
import warnings
from pathlib import Path
from unittest import mock

import joblib
import numpy as np
import tokenizers
from safetensors.numpy import save_file

import sklearn_sentemb as sentemb
from sklearn_sentemb import _kernels
from sklearn_sentemb._text.word_pieces import WordPieces
from tests.samples import WORDS, table, tickets, topic_pairs, topic_texts

TEXTS, LABELS = topic_texts(120)
TEXTS[0] += " na\u200dïve\ufe0f e.g. 猫狗 don’t"


def use(model, texts=TEXTS):
    model.fit(TEXTS, LABELS)
    with tempfile.TemporaryDirectory(ignore_cleanup_errors=True) as folder:
        joblib.dump(model, path := Path(folder, "model"))
        for one in (model, joblib.load(path, mmap_mode="r")):  # Its arrays are read-only.
            for X in (texts, texts[:1], ["cat"], [text.split() for text in texts]):
                one.transform(X)
    return model


def static_folder(folder):
    pieces = {piece: number for number, piece in enumerate(["[UNK]", *WORDS])}
    tokenizer = tokenizers.BertWordPieceTokenizer(pieces | {"[SEP]": 30, "[CLS]": 31})
    tokenizer.save(str(folder / "tokenizer.json"))
    save_file({"embeddings": np.ones((32, 8), np.float32)}, folder / "model.safetensors")
    (folder / "config.json").write_text("{}")
    return folder


def unigram_pieces():
    tokenizer = tokenizers.Tokenizer(tokenizers.models.Unigram([("▁", -1), ("猫", -1)], 0, False))
    steps = [tokenizers.pre_tokenizers.WhitespaceSplit(), tokenizers.pre_tokenizers.Metaspace()]
    tokenizer.pre_tokenizer = tokenizers.pre_tokenizers.Sequence(steps)
    return WordPieces(tokenizer.to_str().encode())


def run(folder):
    for architecture, loss in (
        ("skipgram", "negative"),
        ("cbow", "hierarchical"),
        ("cbow", "softmax"),
    ):
        for more in ({}, {"char_ngram_range": (3, 4), "phrases": True, "n_jobs": 2}):
            words = sentemb.Word2VecVectorizer(8, architecture=architecture, loss=loss, **more)
            use(words.set_params(epochs=1)).partial_fit(TEXTS)
    many_words = [" ".join(f"w{row}x{place}" for place in range(50)) for row in range(100)]
    with mock.patch("sklearn_sentemb._word2vec.replicas.MOST_BYTES", 1):  # As on a large corpus.
        sentemb.Word2VecVectorizer(8, min_count=1, epochs=1, n_jobs=2).fit(many_words)
    for architecture in ("dbow", "dm", "dm-concat"):
        use(sentemb.Doc2VecTransformer(8, architecture=architecture, epochs=1))
    table().save(folder / "table.vec")
    tables = [table().astype(dtype) for dtype in ("float32", "float16", "int8")]
    tables += [folder / "table.vec", {word: [1.0] * 8 for word in [*WORDS, "e.g.", "猫_狗"]}]
    for vectors in tables:
        use(
            sentemb.MeanEmbedder(
                vectors, unknown="hash", tokenizer=sentemb.Tokenizer(stop_words=["a"])
            )
        )
        use(sentemb.SIFSentenceEmbedder(vectors))
    use(sentemb.PowerMeanEmbedder(table(), powers=[1, 3, float("inf")]))
    use(sentemb.StaticEmbedder(static_folder(folder)))
    unigram_pieces().prepare(TEXTS)()
    for vectors in (None, table()):
        dan = use(sentemb.DANClassifier(vectors, min_count=2)).partial_fit(TEXTS, LABELS)
        for one in (dan, dan.shrink(1)):
            one.predict(TEXTS), one.score_samples(TEXTS), one.explain(TEXTS[:1])
        dan.fit(*tickets(50)).explain(tickets(1)[0]), dan.predict(tickets(3)[0])
    sentemb.Tokenizer(segmenter="wordpiece")(TEXTS[0])
    sentemb.FrameVectorizer().fit(tickets(50)[0])
    sentemb.MeanEmbedder(table(), spelling=0.5).fit(TEXTS).transform(TEXTS[:1])
    sentemb.PairRegressor(sentemb.MeanEmbedder(table())).fit(*topic_pairs())
    for embedder in (None, sentemb.HashingEmbedder()):
        index = sentemb.NearestTexts(embedder).fit(TEXTS).partial_fit(TEXTS)
        index.search(TEXTS), index.duplicates(), index.remove([0]).match(TEXTS)


def compiled_signatures():
    """Run it all, and return the signatures of each kernel that Python can call."""
    with tempfile.TemporaryDirectory() as folder, warnings.catch_warnings(action="ignore"):
        run(Path(folder))
    names = (one.name for one in pkgutil.iter_modules(_kernels.__path__))
    modules = [importlib.import_module(f"{_kernels.__name__}.{name}") for name in names]
    values = (value for module in modules for value in vars(module).values())
    return {one: one.signatures for one in values if "compile" in getattr(one, "__dict__", ())}
