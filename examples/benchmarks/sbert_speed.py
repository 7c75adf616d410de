"""all-MiniLM-L6-v2 on two STS sets beside sentence-transformers; a cached search; Chinese."""

import tempfile
from functools import partial

import numpy as np
from common import classification, pairs, race_times, show, speed_up, timed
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
    both = [text for row in rows for text in row]
    texts = list(dict.fromkeys(both))  # We encode a repeated text once; that gain is left out.
    places = np.array([texts.index(text) for text in both]).reshape(-1, 2).T
    encoders = {"encode": SentenceTransformer(name, device="cpu").encode}
    for backend in backends:
        encoders[backend] = (
            SentenceBERTEmbedder(name, backend=backend, device="cpu").fit(["a"]).transform
        )
    alone = {
        key: np.vstack([encode([text]) for text in texts[::20]]) for key, encode in encoders.items()
    }
    times, vectors = race_times(
        {key: partial(encode, texts) for key, encode in encoders.items()}, repeats
    )
    report = {
        key: {
            "texts a second": len(texts) / np.median(times[key]),
            "speed-up": speed_up(times["encode"], times[key]),
            "Spearman": 100 * spearmanr(cosines(*found[places]), scores).statistic,
            "largest difference": abs(found - vectors["encode"]).max(),
            "lowest cosine, alone and in a batch": cosines(alone[key], found[::20]).min(),
        }
        for key, found in vectors.items()
    }
    show(report, 6)


for data in ("stsb_test", "sick_test"):
    compare(SentenceBERTEmbedder().model, data, ["torch", "onnx", "onnx-int8"], repeats=3)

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
