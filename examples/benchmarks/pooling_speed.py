"""Raw strings to 300-d vectors, beside CountVectorizer times the same table."""

from functools import partial

import numpy as np
from common import GOOGLE_NEWS, lines, race, show
from sklearn.feature_extraction.text import CountVectorizer

import sklearn_sentemb as sentemb

texts = [line for line in lines("enwiki_part1") if line][:200_000]
table = sentemb.WordVectors.load(GOOGLE_NEWS)
counter = CountVectorizer(vocabulary=table.words, lowercase=False, dtype=np.float32)

contestants = {"CountVectorizer": lambda: counter.transform(texts) @ table.vectors}
for name in ("MeanEmbedder", "TfidfEmbedder", "SIFSentenceEmbedder", "PowerMeanEmbedder"):
    for n_jobs in (1, 2):
        embedder = getattr(sentemb, name)(table, n_jobs=n_jobs).fit(texts[:10_000])
        contestants[f"{name}, n_jobs={n_jobs}"] = partial(embedder.transform, texts)
seconds, _ = race({name: lambda run=run: len(run()) for name, run in contestants.items()}, 5)
show(
    {
        name: {
            "texts a second": round(len(texts) / time),
            "speed-up": seconds["CountVectorizer"] / time,
        }
        for name, time in seconds.items()
    }
)
