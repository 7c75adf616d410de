"""Write the stored fixtures of a new format version: python -m tests.stored.fixtures NUMBER

Those of a released version stand for users' files, so they are never written again.
"""

import lzma
import pickle
import sys
from pathlib import Path

import numpy as np
import skops.io
from sklearn.pipeline import make_pipeline

import sklearn_sentemb as sentemb
from tests.registry import EMBEDDERS, TUNING
from tests.samples import table, tickets, topic_pairs, topic_texts

VARIANTS = {
    "Word2VecVectorizer": [
        {"loss": "hierarchical", "tokenizer": "whitespace"},
        {"char_ngram_range": (3, 3), "phrases": True, "vector_size": 8},
        {"vectors": table(), "tokenizer": sentemb.Tokenizer(simplify_chinese=True)},
    ],
    "MeanEmbedder": [{"vectors": table().astype("float16")}],
    "SIFSentenceEmbedder": [{"weighting": "usif", "unknown": "hash"}, {"vectors": None}],
    "TfidfEmbedder": [{"unknown": "hash", "tokenizer": sentemb.Tokenizer(stop_words="english")}],
    "PowerMeanEmbedder": [{"vectors": [table(), None], "powers": [-1, 3], "standardize": True}],
    "Doc2VecTransformer": [
        {"architecture": "dm+dbow", "loss": "hierarchical"},
        {"architecture": "dm-concat", "window": 2},
    ],
    "DANClassifier": [{"vectors": table()}, {"linear_path": False}, {"tokenizer": "wordpiece"}],
    "InferSentEmbedder": [
        {"encoder": name, "vectors": table()}
        for name in ("bilstm-mean", "bigru-last", "lstm", "gru", "attention", "convnet")
    ],
    "SkipThoughtEmbedder": [{"encoder": "combine", "vectors": table()}],
    "QuickThoughtsEmbedder": [
        {"encoder": name, "vectors": table()} for name in ("bow", "two-channel")
    ],
    "UniversalSentenceEmbedder": [{"encoder": "transformer"}],
    "SentenceBERTEmbedder": [TUNING],
    "StaticEmbedder": [{"dtype": "int8", "vector_size": 8}],
}
PROBES = [*topic_texts(4, seed=1)[0], "The CAT doesn’t like the zzzq ｓｎｏｗ, the 猫狗雨!", ""]


def outputs(model, texts):
    """The results of each method that the model has, side by side."""
    if isinstance(model, sentemb.NearestTexts):
        has_vectors = model.embedder is not None
        return model.kneighbors(list(texts))[0] if has_vectors else model.search(list(texts))[0]
    is_pairs = type(model).__name__.startswith("Pair")
    X = list(zip(texts, texts[::-1], strict=True)) if is_pairs else texts
    if hasattr(model, "column_kinds_"):
        X = tickets(len(texts), seed=1)[0].assign(body=texts)
    if isinstance(model, sentemb.FrameVectorizer):
        return model.transform(X).toarray()
    methods = [name for name in ("transform", "predict_proba") if hasattr(model, name)]
    if isinstance(model, sentemb.DANRegressor | sentemb.HybridRegressor):
        methods.append("predict")
    return np.column_stack([getattr(model, name)(X) for name in methods or ["predict"]])


def fitted_models():
    for case in EMBEDDERS:
        for number, settings in enumerate([{}, *VARIANTS.get(case.name, [])]):
            yield f"{case.name}-{number}", case.new(**settings).fit(*topic_texts())
    for kind in (sentemb.PairFeatures, sentemb.PairSimilarity):
        yield f"{kind.__name__}-0", kind(sentemb.MeanEmbedder(table())).fit(*topic_pairs())
    texts, labels = topic_texts()
    yield "NearestTexts-0", sentemb.NearestTexts(sentemb.MeanEmbedder(table())).fit(texts)
    tags = np.column_stack([np.equal(labels, label) for label in sorted(set(labels))])
    numbers = np.column_stack([tags[:, 0] * 100, list(map(len, texts))])
    yield "DANRegressor-0", sentemb.DANRegressor(table(), random_state=0).fit(texts, numbers)
    yield (
        "PairClassifier-0",
        sentemb.PairClassifier(sentemb.HashingEmbedder(16)).fit(*topic_pairs(30)),
    )
    yield (
        "PairRegressor-0",
        sentemb.PairRegressor(sentemb.MeanEmbedder(table())).fit(*topic_pairs(30)),
    )
    yield "Keywords-0", sentemb.NearestTexts().fit(texts).partial_fit(texts[:9])
    yield "FrameVectorizer-0", sentemb.FrameVectorizer().fit(tickets(40)[0])
    yield "Frame-0", sentemb.DANClassifier(vector_size=4, random_state=0).fit(*tickets(60))
    yield "Shrunk-0", sentemb.DANClassifier(random_state=0).fit(texts, labels).shrink(0.05)
    yield "HashingEmbedder-0", sentemb.HashingEmbedder(16).fit(texts)
    baseline = make_pipeline(sentemb.NgramVectorizer(), sentemb.CalibratedSVM(random_state=0))
    yield "CalibratedSVM-0", baseline.fit(texts, tags)
    dan = sentemb.DANClassifier(vector_size=4, hidden_layer_sizes=(), char_ngram_range=None)
    yield (
        "CascadeClassifier-0",
        sentemb.CascadeClassifier(dan, dan, random_state=0).fit(texts, labels),
    )
    few_shot = sentemb.FewShotClassifier(teacher=dan, student=dan, random_state=0)
    yield "FewShotClassifier-0", few_shot.fit(texts, [*labels[:9], *[None] * 51])
    yield "TextTargetEncoder-0", sentemb.TextTargetEncoder(dan, random_state=0).fit(texts, labels)
    mean = sentemb.MeanEmbedder(table())
    yield "HybridClassifier-0", sentemb.HybridClassifier(mean, vector_size=4).fit(texts, labels)
    yield "HybridRegressor-0", sentemb.HybridRegressor(mean, vector_size=4).fit(texts, numbers)
    yield "Removed-0", sentemb.NearestTexts().fit([*texts, "The cat-like CAT5"]).remove([0, 7])
    yield "TextClusterer-0", sentemb.TextClusterer(mean, random_state=0).fit(texts)
    yield "Tags-0", sentemb.DANClassifier(vector_size=8, random_state=0).fit(texts, tags)


if __name__ == "__main__":
    folder = Path(__file__).parent / f"format_{sys.argv[1]}"
    folder.mkdir()
    expected = {}
    for name, model in fitted_models():
        if hasattr(model, "model_"):
            model.model = model.model_ = "tiny-bert"  # In place of a temporary folder.
        (folder / f"{name}.pickle.xz").write_bytes(lzma.compress(pickle.dumps(model)))
        if name.endswith("-0"):
            (folder / f"{name}.skops.xz").write_bytes(lzma.compress(skops.io.dumps(model)))
        expected[name] = outputs(model, PROBES)
    words = sentemb.Word2VecVectorizer(5, tokenizer=sentemb.Tokenizer(stop_words=["the"]))
    words.set_params(normalize=False, random_state=0).fit(topic_texts()[0]).word_vectors_.save(
        folder / "table.sentemb"
    )
    expected |= {"table": words.transform(PROBES), "counts": words.word_vectors_.counts}
    np.savez_compressed(folder / "expected.npz", probes=PROBES, **expected)
