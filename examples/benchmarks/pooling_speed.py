"""Raw strings to vectors: beside CountVectorizer times a table, and beside model2vec.

Both sides have two threads. Chunks of text that StaticEmbedder has met before are remembered.
"""

import os

os.environ["RAYON_NUM_THREADS"] = "2"

from functools import partial

import numpy as np
from common import GOOGLE_NEWS, lines, model2vec_folder, race_times, show, speed_up
from model2vec import StaticModel
from sklearn.feature_extraction.text import CountVectorizer

import sklearn_sentemb as sentemb


def report(title, encoders, texts, one_by_one=False):
    """The speed-up is over the first of the encoders."""

    def run(encode):
        for batch in [[text] for text in texts] if one_by_one else [texts]:
            encode(batch)

    times, _ = race_times({name: partial(run, encode) for name, encode in encoders.items()}, 5)
    peer = next(iter(times.values()))
    print(title)
    show(
        {
            name: {
                "µs a text": 1e6 * np.median(own) / len(texts),
                "speed-up": speed_up(peer, own),
            }
            for name, own in times.items()
        },
        2,
    )


def beside_model2vec(texts):
    """The table has every word that recurs, since a skipped word would cost nothing."""
    table = (
        sentemb.Word2VecVectorizer(256, epochs=1, min_count=2, n_jobs=2).fit(texts).word_vectors_
    )
    folder, embedders = model2vec_folder(), {}
    for dtype in ("float32", "int8"):
        embedders[f"mean, {dtype}"] = sentemb.MeanEmbedder(table.astype(dtype))
        embedders[f"SIF, {dtype}"] = sentemb.SIFSentenceEmbedder(table.astype(dtype))
        embedders[f"static, {dtype}"] = sentemb.StaticEmbedder(folder, dtype=dtype)
    embedders["uSIF"] = sentemb.SIFSentenceEmbedder(table, weighting="usif")
    embedders["TF-IDF"] = sentemb.TfidfEmbedder(table)
    embedders["power mean"] = sentemb.PowerMeanEmbedder(table)
    return {
        "model2vec": StaticModel.from_pretrained(folder).encode,
        "model2vec, int8": StaticModel.from_pretrained(folder, quantize_to="int8").encode,
        **{
            name: embedder.set_params(n_jobs=2).fit(texts[:10_000]).transform
            for name, embedder in embedders.items()
        },
    }


corpora = {
    name: list(filter(None, lines(name)))[:200_000]
    for name in ("enwiki_part1", "novels_en", "zhwiki")
}
news = sentemb.WordVectors.load(GOOGLE_NEWS)
counter = CountVectorizer(vocabulary=news.words, lowercase=False, dtype=np.float32)
encoders = {
    "CountVectorizer": lambda texts: counter.transform(texts) @ news.vectors,
    "mean": sentemb.MeanEmbedder(news, n_jobs=2).fit(["a"]).transform,
}
report("GoogleNews, 300-d", encoders, corpora["enwiki_part1"])
for name, texts in corpora.items():
    encoders = beside_model2vec(texts)
    report(f"{name}, 256-d", encoders, texts)
    if name == "enwiki_part1":
        short = [text for text in texts if 30 < len(text) < 60][:2000]
        report("One short text a call", encoders, short, one_by_one=True)
