"""Raw strings to vectors: beside CountVectorizer times a table, and beside model2vec."""

from functools import partial

import numpy as np
from common import GOOGLE_NEWS, lines, race, show
from model2vec import StaticModel
from sklearn.feature_extraction.text import CountVectorizer
from transformers import AutoModel, AutoTokenizer

import sklearn_sentemb as sentemb

MINI_LM = "sentence-transformers/all-MiniLM-L6-v2"
KINDS = ["MeanEmbedder", "TfidfEmbedder", "SIFSentenceEmbedder", "PowerMeanEmbedder"]


def report(title, peers, table, texts, kinds=KINDS, one_by_one=False):
    """The speed-up is over the fastest of the peers."""
    encoders = dict(peers)
    for name in kinds:
        for n_jobs in (1, 2):
            embedder = getattr(sentemb, name)(table, n_jobs=n_jobs).fit(texts[:10_000])
            encoders[f"{name}, n_jobs={n_jobs}"] = embedder.transform

    def run(encode):
        for batch in [[text] for text in texts] if one_by_one else [texts]:
            encode(batch)

    seconds, _ = race({name: partial(run, encode) for name, encode in encoders.items()}, 5)
    best = min(seconds[name] for name in peers)
    print(title)
    show(
        {
            name: {"texts a second": round(len(texts) / time), "speed-up": best / time}
            for name, time in seconds.items()
        },
        2,
    )


def covering(texts):
    """A 256-d table with every word that recurs, since a skipped word would cost nothing."""
    return sentemb.Word2VecVectorizer(256, epochs=1, min_count=2, n_jobs=2).fit(texts).word_vectors_


english, chinese = ([line for line in lines(name) if line] for name in ("enwiki_part1", "zhwiki"))
news = sentemb.WordVectors.load(GOOGLE_NEWS)
counter = CountVectorizer(vocabulary=news.words, lowercase=False, dtype=np.float32)
peer = {"CountVectorizer": lambda texts: counter.transform(texts) @ news.vectors}
report("GoogleNews, 300-d", peer, news, english[:200_000], KINDS[:1])

# The tokenizer and the shape of a distilled model. Its speed does not depend on the values.
rows = AutoModel.from_pretrained(MINI_LM).get_input_embeddings().weight.detach().numpy()
tokenizer = AutoTokenizer.from_pretrained(MINI_LM).backend_tokenizer
peer = {"model2vec": StaticModel(rows[:, :256].copy(), tokenizer, normalize=False).encode}
table = covering(english[:100_000])
report("English, 256-d", peer, table, english[:100_000])
report("Chinese, 256-d", peer, covering(chinese[:100_000]), chinese[:100_000])
short = [text for text in english if 30 < len(text) < 60][:2000]
report("One short text a call", peer, table, short, one_by_one=True)
