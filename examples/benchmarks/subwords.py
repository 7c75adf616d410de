"""The subword model on Wikipedia beside gensim and fastText: the whole fit, and its quality."""

import argparse
import re
import statistics
import tempfile
from functools import partial
from pathlib import Path

import fasttext
import numpy as np
from common import DATA, lines, race_times, show, speed_up, table
from gensim.models import FastText
from scipy.stats import spearmanr

from sklearn_sentemb import Word2VecVectorizer, WordVectors
from sklearn_sentemb.evaluation import word_analogies

ARCHITECTURES = ["skipgram", "cbow"]
SIZE, WINDOW, MIN_COUNT, NEGATIVE, SUBSAMPLE, RATE = 100, 5, 5, 5, 1e-3, 0.025


def quality(words, vector_of):
    """Analogy among the 30,000 most frequent words; Rare Words with the unknown ones."""
    frequent = WordVectors(words[:30_000], [vector_of(word) for word in words[:30_000]])
    analogy = word_analogies(frequent, DATA / "words/questions-words.txt.gz").accuracy["all"]
    *pairs, scores = table("rare_words").to_numpy().T
    a, b = (np.array([vector_of(word.lower()) for word in side]) for side in pairs)
    cosines = (a * b).sum(axis=1) / np.linalg.norm(a, axis=1) / np.linalg.norm(b, axis=1)
    return {"analogy": 100 * analogy, "rare words": 100 * spearmanr(cosines, scores).statistic}


def ours(texts, architecture, epochs, threads):
    model = Word2VecVectorizer(
        SIZE,
        architecture=architecture,
        char_ngram_range=(3, 6),
        window=WINDOW,
        min_count=MIN_COUNT,
        negative=NEGATIVE,
        subsample=SUBSAMPLE,
        learning_rate=RATE,
        epochs=epochs,
        n_jobs=threads,
        random_state=0,
    )
    vectors = model.fit(texts).word_vectors_
    return vectors.words, vectors.__getitem__


def gensim(corpus, architecture, epochs, threads):
    vectors = FastText(
        corpus_file=corpus,
        sg=architecture == "skipgram",
        vector_size=SIZE,
        window=WINDOW,
        min_count=MIN_COUNT,
        negative=NEGATIVE,
        sample=SUBSAMPLE,
        alpha=RATE,
        epochs=epochs,
        workers=threads,
    ).wv
    return vectors.index_to_key, vectors.__getitem__


def facebook(corpus, architecture, epochs, threads):
    model = fasttext.train_unsupervised(
        corpus,
        model=architecture,
        dim=SIZE,
        ws=WINDOW,
        minCount=MIN_COUNT,
        neg=NEGATIVE,
        t=SUBSAMPLE,
        lr=RATE,
        epoch=epochs,
        thread=threads,
        verbose=0,
    )
    return model.words, model.get_word_vector


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--architectures", nargs="+", choices=ARCHITECTURES, default=ARCHITECTURES)
    parser.add_argument("--peers", nargs="+", default=["gensim", "fastText"])
    parser.add_argument("--repeats", type=int, default=3)
    parser.add_argument("--epochs", type=int, default=1)
    parser.add_argument("--threads", type=int, default=2)
    parser.add_argument("--share", type=float, default=1, help="of the corpus to train on")
    options = parser.parse_args()

    sentences = list(filter(None, lines("enwiki_part1")))
    sentences = sentences[: int(options.share * len(sentences))]
    texts = [" ".join(re.findall(r"\w+", sentence.lower())) for sentence in sentences]
    with tempfile.TemporaryDirectory() as folder:
        corpus = Path(folder, "corpus.txt")
        corpus.write_text("\n".join(texts), encoding="utf-8")
        contestants = {
            "ours": partial(ours, texts),
            "gensim": partial(gensim, str(corpus)),
            "fastText": partial(facebook, str(corpus)),
        }
        for architecture in options.architectures:
            ours(texts[:500], architecture, 1, options.threads)  # Compiles.
            settings = architecture, options.epochs, options.threads
            fits = {
                name: partial(contestants[name], *settings) for name in ["ours", *options.peers]
            }
            times, models = race_times(fits, options.repeats)
            rows = {
                name: {
                    "seconds": statistics.median(times[name]),
                    "our speed-up": speed_up(times[name], times["ours"]),
                    **quality(*model),
                }
                for name, model in models.items()
            }
            print(architecture, options.epochs, "epochs")
            show(rows, 2)


if __name__ == "__main__":
    main()
