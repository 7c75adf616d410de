"""word2vec on 10M tokens of Wikipedia beside gensim: the whole fit, and the vectors' quality."""

import argparse
import re
import statistics
import tempfile
from functools import partial
from pathlib import Path

from common import DATA, lines, race, race_times, show, speed_up, table
from gensim.models import Word2Vec
from scipy.stats import spearmanr

from sklearn_sentemb import Word2VecVectorizer

MODES = ["skipgram-negative", "cbow-negative", "skipgram-hierarchical", "cbow-hierarchical"]
SETTINGS = {"window": 5, "min_count": 5, "epochs": 3}


def quality(vectors):
    questions = str(DATA / "words/questions-words.txt.gz")
    analogy = vectors.evaluate_word_analogies(questions, restrict_vocab=30_000)[0]
    rows = [(a.lower(), b.lower(), score) for a, b, score in table("wordsim353").to_numpy()]
    rows = [
        (vectors.similarity(a, b), score) for a, b, score in rows if a in vectors and b in vectors
    ]
    return {"analogy": 100 * analogy, "wordsim": 100 * spearmanr(rows).statistic}


def ours(texts, mode, size, n_jobs):
    architecture, loss = mode.split("-")
    model = Word2VecVectorizer(size, architecture=architecture, loss=loss, **SETTINGS)
    model.set_params(negative=5, subsample=1e-3, learning_rate=0.025, n_jobs=n_jobs, random_state=0)
    return model.fit(texts)


def gensim(mode, size, **settings):
    loss = {"hs": 1, "negative": 0} if "hierarchical" in mode else {"negative": 5}
    return Word2Vec(
        vector_size=size, sg="skipgram" in mode, workers=2, **loss, **SETTINGS | settings
    )


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--modes", nargs="+", choices=MODES, default=MODES)
    parser.add_argument("--size", type=int, default=100)
    parser.add_argument("--repeats", type=int, default=3)
    parser.add_argument("--epochs", type=int, default=3)
    parser.add_argument("--workers", type=int, help="also score a model from so many")
    options = parser.parse_args()
    SETTINGS["epochs"] = options.epochs

    tokens = [re.findall(r"\w+", line.lower()) for line in lines("enwiki_part1") if line]
    texts = list(map(" ".join, tokens))
    with tempfile.TemporaryDirectory() as folder:
        corpus, sample = Path(folder, "corpus.txt"), Path(folder, "sample.txt")
        corpus.write_text("\n".join(texts), encoding="utf-8")
        sample.write_text("\n".join(texts[:100_000]), encoding="utf-8")
        for mode in options.modes:
            ours(texts[:100], mode, options.size, 1)  # Compiles.
            peer = partial(gensim, mode, options.size)
            # A sample finds gensim's faster way to read; the race is against that one.
            whole = {"sentences": tokens, "corpus_file": str(corpus)}
            part = {"sentences": tokens[:100_000], "corpus_file": str(sample)}
            trial = race({way: partial(peer, epochs=1, **{way: part[way]}) for way in part}, 1)[0]
            way = min(trial, key=trial.get)
            contestants = {
                f"gensim {way}": partial(peer, **{way: whole[way]}),
                "two threads": partial(ours, texts, mode, options.size, 2),
                "one thread": partial(ours, texts, mode, options.size, 1),
            }
            times, models = race_times(contestants, options.repeats)
            if options.workers:  # Only for their quality.
                models[f"{options.workers} workers"] = ours(
                    texts, mode, options.size, options.workers
                )
            rows = {}
            for name, model in models.items():
                vectors = model.wv if "gensim" in name else model.word_vectors_.to_gensim()
                rows[name] = quality(vectors)
                if name in times:
                    rows[name]["seconds"] = statistics.median(times[name])
                    rows[name]["speed-up"] = speed_up(times[f"gensim {way}"], times[name])
            print(mode, options.size, "dimensions; gensim on a sample:", trial)
            print("The second thread:", speed_up(times["one thread"], times["two threads"]))
            show(rows, 2)


if __name__ == "__main__":
    main()
