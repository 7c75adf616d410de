"""Doc2vec: its defaults on the eight sets, and its speed beside gensim on bbc_news."""

from concurrent.futures import ThreadPoolExecutor

import numpy as np
from common import EIGHT, accuracy, classification, peer_tokens, probe, race_times, show, speed_up
from gensim.models.doc2vec import Doc2Vec, TaggedDocument
from joblib import Parallel, delayed
from sklearn.metrics.pairwise import cosine_similarity

from sklearn_sentemb import Doc2VecTransformer

SETTINGS = {"vector_size": 100, "window": 5, "negative": 5, "min_count": 2, "epochs": 20}

texts, labels, test_texts, test_labels = classification("bbc_news")
tokens = list(map(peer_tokens, texts + test_texts))
strings, n_train = list(map(" ".join, tokens)), len(texts)
tagged = [TaggedDocument(words, [i]) for i, words in enumerate(tokens[:n_train])]


def compare(architecture):
    ours = Doc2VecTransformer(architecture=architecture, **SETTINGS, n_jobs=2, random_state=0)
    ours.set_params(subsample=1e-3, learning_rate=0.025, train_words=False, tokenizer="whitespace")
    ours.fit_transform(strings[:9])  # Compiles.
    training, models = race_times(
        {
            "gensim": lambda: Doc2Vec(tagged, dm=architecture == "dm", workers=2, **SETTINGS),
            "ours": lambda: ours.fit(strings[:n_train]),
        }
    )
    with ThreadPoolExecutor(2) as pool:
        inference, inferred = race_times(
            {
                "gensim": lambda: np.array(list(pool.map(models["gensim"].infer_vector, tokens))),
                "ours": lambda: ours.transform(strings),
            }
        )
    trained, rows = {"gensim": models["gensim"].dv.vectors, "ours": ours.document_vectors_}, {}
    for name, vectors in inferred.items():
        nearest = cosine_similarity(vectors[:n_train], trained[name]).argmax(axis=1)
        rows[f"{name}, {architecture}"] = {
            "training s": np.median(training[name]),
            "speed-up": speed_up(training["gensim"], training[name]),
            "inference s": np.median(inference[name]),
            "its speed-up": speed_up(inference["gensim"], inference[name]),
            "accuracy": 100
            * probe().fit(vectors[:n_train], labels).score(vectors[n_train:], test_labels),
            "finds itself": 100 * np.mean(nearest == np.arange(n_train)),
            "or its copy": 100 * np.mean([strings[i] == strings[j] for i, j in enumerate(nearest)]),
        }
    return rows


show(compare("dbow") | compare("dm"), 2)
scores = Parallel(-1)(
    delayed(accuracy)(probe(Doc2VecTransformer(random_state=0)), name) for name in EIGHT
)
show({"defaults": dict(zip(EIGHT, scores, strict=True))}, mean=True)
