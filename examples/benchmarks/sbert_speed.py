"""all-MiniLM-L6-v2 on STS-B test beside sentence-transformers; a cached search; Chinese."""

import tempfile
from functools import partial

import numpy as np
from common import classification, pairs, race, show, timed
from scipy.stats import spearmanr
from sentence_transformers import SentenceTransformer
from sklearn.linear_model import LogisticRegression
from sklearn.model_selection import GridSearchCV
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import normalize

from sklearn_sentemb import SentenceBERTEmbedder

MULTILINGUAL = "sentence-transformers/paraphrase-multilingual-MiniLM-L12-v2"


def cosines(u, v):
    return (normalize(u) * normalize(v)).sum(axis=1)


def compare(name, data, backends, repeats):
    rows, scores = pairs(data)
    texts = [text for row in rows for text in row]
    encoders = {"encode": SentenceTransformer(name, device="cpu").encode}
    for backend in backends:
        encoders[backend] = (
            SentenceBERTEmbedder(name, backend=backend, device="cpu").fit(["a"]).transform
        )
    alone = {
        key: np.vstack([encode([text]) for text in texts[::20]]) for key, encode in encoders.items()
    }
    seconds, vectors = race(
        {key: partial(encode, texts) for key, encode in encoders.items()}, repeats
    )
    report = {
        key: {
            "texts a second": len(texts) / seconds[key],
            "speed-up": seconds["encode"] / seconds[key],
            "Spearman": 100 * spearmanr(cosines(found[::2], found[1::2]), scores).statistic,
            "largest difference": abs(found - vectors["encode"]).max(),
            "lowest cosine, alone and in a batch": cosines(alone[key], found[::20]).min(),
        }
        for key, found in vectors.items()
    }
    show(report, 6)


compare(SentenceBERTEmbedder().model, "stsb_test", ["torch", "onnx", "onnx-int8"], repeats=3)

texts, labels, *_ = classification("trec")
values = [0.01, 0.1, 1, 10, 100, 1000]
encoding, vectors = timed(SentenceBERTEmbedder().fit_transform, texts)
classifying, _ = timed(GridSearchCV(LogisticRegression(), {"C": values}).fit, vectors, labels)
with tempfile.TemporaryDirectory() as folder:
    pipeline = make_pipeline(SentenceBERTEmbedder(memory=folder), LogisticRegression())
    search, _ = timed(GridSearchCV(pipeline, {"logisticregression__C": values}).fit, texts, labels)
print(f"Search {search:.1f} s; one encoding {encoding:.1f} s; classifiers {classifying:.1f} s.")
print(f"Beyond the classifiers, it costs {(search - classifying) / encoding:.2f} encodings.\n")

compare(MULTILINGUAL, "stsb_zh_mt_test", ["torch"], repeats=1)
