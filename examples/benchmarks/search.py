"""NearestTexts: its duplicates on LCQMC, its ranking on WikiQA, and its speed and memory."""

import argparse
import resource
import tempfile

import numpy as np
from common import lines, pairs, race, race_times, show, speed_up, table, timed
from sklearn.frozen import FrozenEstimator
from sklearn.metrics import average_precision_score, precision_recall_fscore_support
from sklearn.neighbors import NearestNeighbors

from sklearn_sentemb import NearestTexts, NgramVectorizer, SentenceBERTEmbedder, StaticEmbedder


def flat(rows):
    return [text for pair in rows for text in pair]


def pair_scores(index, same, threshold):
    """A pair counts as found if its two texts fall into one group."""
    groups = index.duplicates(threshold)
    found = groups[::2] == groups[1::2]
    scores = precision_recall_fscore_support(same, found, average="binary", zero_division=0)
    return dict(zip(["precision", "recall", "F1"], 100 * np.array(scores[:3]), strict=True))


def lcqmc(args):
    """Embedders are fitted on 3,000 pairs of dev, on which the threshold is chosen too."""
    (dev, dev_same), (test, same) = (pairs(f"zh_lcqmc_{one}", "label") for one in ("dev", "test"))
    dev, dev_same = dev[:3000], dev_same[:3000]
    static = StaticEmbedder(memory=args.memory, random_state=0)
    for name, embedder in {"TF-IDF": NgramVectorizer(ngram_range=(1, 1)), "static": static}.items():
        index = NearestTexts(FrozenEstimator(embedder.fit(flat(dev)))).fit(flat(dev))
        tried = {
            one: pair_scores(index, dev_same, one)["F1"] for one in np.arange(60, 100, 5) / 100
        }
        threshold = max(tried, key=tried.get)
        show(
            {name: {"threshold": threshold, **pair_scores(index.fit(flat(test)), same, threshold)}},
            2,
        )


def wikiqa(args):
    """Questions that have an answer: among their own candidates, and among all questions'."""
    rows = table("wikiqa_test")
    rows = rows[rows.groupby("sentence1").label.transform("max") == 1].reset_index(drop=True)
    questions, answers = list(rows.sentence1.unique()), list(rows.sentence2)
    embedders = {
        "TF-IDF": NgramVectorizer(ngram_range=(1, 1)),
        "static": StaticEmbedder(memory=args.memory, random_state=0),
        "Sentence-BERT": SentenceBERTEmbedder(
            backend="onnx", long_texts="chunk", memory=args.memory
        ),
    }
    for name, embedder in embedders.items():
        distances, found = NearestTexts(embedder).fit(answers).kneighbors(questions, len(answers))
        scores = []
        for question, distance, order in zip(questions, distances, found, strict=True):
            is_own = rows.sentence1.to_numpy()[order] == question
            is_right = is_own & (rows.label.to_numpy()[order] == 1)
            precision = average_precision_score(is_right[is_own], -distance[is_own])
            scores.append((precision, 1 / (is_right[is_own].argmax() + 1), is_right[:5].any()))
        names = ["MAP", "MRR", f"in the top 5 of {len(answers):,}"]
        show({name: dict(zip(names, 100 * np.mean(scores, axis=0), strict=True))})


def sentences_and_table(count):
    texts = list(filter(None, lines("enwiki_part1")))[:count]
    with tempfile.TemporaryDirectory() as folder:
        StaticEmbedder(epochs=0).fit(texts[:2000]).save_pretrained(folder)
        return texts, FrozenEstimator(StaticEmbedder(folder).fit(texts[:1]))


def neighbours(args):
    """From raw queries to their ten neighbours, beside scikit-learn's brute force."""
    texts, embedder = sentences_and_table(args.texts // 2)
    for n_texts, n_queries in (
        (len(texts) // 10, len(texts) // 10),
        (len(texts), 1000),
        (len(texts), 1),
    ):
        fitted, queries = texts[:n_texts], texts[-n_queries:]
        ours = NearestTexts(embedder, n_neighbors=10).fit(fitted)
        theirs = NearestNeighbors(n_neighbors=10, metric="cosine", algorithm="brute")
        theirs.fit(embedder.transform(fitted))
        times, found = race_times(
            {
                "ours": lambda index=ours, X=queries: index.kneighbors(X),
                "scikit-learn": lambda index=theirs, X=queries: index.kneighbors(
                    embedder.transform(X)
                ),
            }
        )
        difference = np.abs(found["ours"][0] - found["scikit-learn"][0]).max()
        result = {
            "seconds": np.median(times["ours"]),
            "speed-up": speed_up(times["scikit-learn"], times["ours"]),
            "largest difference": difference,
        }
        show({f"{n_queries:,} among {n_texts:,}": result}, 7)


def duplicates(args):
    """Each pair counts once. The peak is the whole process's, PyTorch and the corpus included."""
    texts, embedder = sentences_and_table(args.texts)
    index = NearestTexts(embedder).fit(texts)
    seconds, groups = timed(index.duplicates, 0.9)
    square = np.ones((4096, 4096), np.float32)
    product = 2 * 4096**3 / race({"product": lambda: square @ square})[0]["product"]
    rate = len(texts) * (len(texts) - 1) * index.vectors_.shape[1] / seconds
    result = {
        "seconds": seconds,
        "GFLOPS": rate / 1e9,
        "of the product's rate": rate / product,
        "peak GB": resource.getrusage(resource.RUSAGE_SELF).ru_maxrss * 1024 / 1e9,
        "duplicates": len(texts) - groups.max() - 1,
    }
    show({f"{len(texts):,} texts": result}, 2)


PARTS = {part.__name__: part for part in (lcqmc, wikiqa, neighbours, duplicates)}
parser = argparse.ArgumentParser(description=__doc__)
parser.add_argument("part", choices=PARTS, help="the last two are timed")
parser.add_argument("--texts", type=int, default=200_000)
parser.add_argument("--memory", help="a folder for the transformers' vectors")
args = parser.parse_args()
PARTS[args.part](args)
