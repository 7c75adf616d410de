"""NearestTexts: its duplicates, its rankings, and its speed and memory."""

import argparse
import os
import subprocess
import sys
import tempfile
from functools import partial
from pathlib import Path

import bm25s
import numpy as np
import pandas as pd
from common import lines, pairs, race_times, show, speed_up, table, timed
from sklearn.frozen import FrozenEstimator
from sklearn.metrics import average_precision_score, precision_recall_fscore_support
from sklearn.neighbors import NearestNeighbors
from Stemmer import Stemmer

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


def collection(name, queries=""):
    """Documents, queries, and whether each document is relevant to each query."""
    documents, asked = table(f"{name}_docs"), table(f"{name}{queries}_queries")
    judged = table(f"{name}{queries}_qrels")
    is_relevant = np.array(
        [documents.id.isin(judged.doc[judged["query"] == one]) for one in asked.id]
    )
    return list(documents.text), list(asked.text), is_relevant


def ndcg(rows, is_relevant):
    discounts = 1 / np.log2(np.arange(2, 12))
    gains = (np.take_along_axis(is_relevant, rows, 1) & (rows >= 0)) @ discounts
    return 100 * np.mean(gains / discounts.cumsum()[is_relevant.sum(1).clip(max=10) - 1])


class Peer:
    """bm25s with stemming and its fastest back end."""

    def _tokens(self, texts):
        return bm25s.tokenize(
            texts, stopwords="en", stemmer=Stemmer("english"), show_progress=False
        )

    def fit(self, texts):
        self.index = bm25s.BM25(backend="numba")
        self.index.index(self._tokens(texts), show_progress=False)
        return self

    def search(self, queries, count):
        rows, scores = self.index.retrieve(self._tokens(queries), k=count, show_progress=False)
        return scores, rows


def retrieval(args):
    """nDCG@10 x 100."""
    for name, queries in (("scifact", "_train"), ("scifact", ""), ("cisi", "")):
        documents, asked, is_relevant = collection(name, queries)
        both = NearestTexts(StaticEmbedder(memory=args.memory, random_state=0)).fit(documents)
        found = {
            "bm25s": Peer().fit(documents).search(asked, 10),
            "BM25": NearestTexts().fit(documents).search(asked, 10),
            "the table": both.kneighbors(asked, 10),
            "both": both.search(asked, 10),
        }
        show({name + queries: {key: ndcg(one[1], is_relevant) for key, one in found.items()}}, 2)


def bm25(args):
    """From raw texts to an index, and from raw queries to ten rows, on one thread."""
    documents, asked, _ = collection("scifact", "_train")
    sentences = list(filter(None, lines("enwiki_part1")))[: args.texts]
    for texts, queries in ((documents, asked), (sentences, sentences[::200])):
        indexes = {"bm25s": Peer(), "ours": NearestTexts()}
        fits = {name: partial(one.fit, texts) for name, one in indexes.items()}
        searches = {name: partial(one.search, queries, 10) for name, one in indexes.items()}
        for job, runs in {"index": fits, "query": searches}.items():
            race_times(runs, 1)
            print(f"{len(texts):,} texts, {job}:", speed_up(*race_times(runs)[0].values()))


def abt_buy(args):
    """Each product of one shop is looked for among the other's, by its name and description."""
    products = table("abt_buy").assign(text=lambda rows: rows["name"] + " " + rows.description)
    abt, buy = (products[products.shop == shop] for shop in ("abt", "buy"))
    static = StaticEmbedder(memory=args.memory, random_state=0)
    methods = {
        "BM25": None,
        "and n-grams": NgramVectorizer(ngram_range=(1, 1)),
        "and a table": static,
    }
    for name, embedder in methods.items():
        rows = NearestTexts(embedder).fit(buy.text).search(abt.text, 5)[1]
        is_match = (buy.group.to_numpy()[rows] == abt.group.to_numpy()[:, None]) & (rows >= 0)
        show(
            {name: {"first": 100 * is_match[:, 0].mean(), "in five": 100 * is_match.any(1).mean()}}
        )


def many_sentences(count):
    """Wikipedia and novels. Beyond those, each joins one sentence's start to another's end."""
    texts = list(dict.fromkeys(filter(None, [*lines("enwiki_part1"), *lines("novels_en")])))
    rng = np.random.default_rng(0)
    for first, second in rng.integers(len(texts), size=(max(count - len(texts), 0), 2)):
        start, end = texts[first].split(), texts[second].split()
        texts.append(" ".join(start[: len(start) // 2 + 1] + end[len(end) // 2 :]))
    return [texts[row] for row in rng.permutation(len(texts))[:count]]


def approximate(args):
    """The share of the exact search's ten neighbours, and the speed-up over it."""
    texts = many_sentences(args.texts + 1000)
    queries, embedder = texts[:1000], StaticEmbedder(memory=args.memory, random_state=0)
    index = NearestTexts(FrozenEstimator(embedder.fit(texts[-5000:]))).fit(texts[1000:])

    def find(algorithm):
        return index.set_params(algorithm=algorithm).kneighbors(queries, 10)[1]

    print(f"The first approximate search took {timed(find, 'approximate')[0]:.0f} s.")
    times, found = race_times({name: partial(find, name) for name in ("exact", "approximate")})
    share = np.mean([np.isin(*rows) for rows in zip(*found.values(), strict=True)])
    print(f"{share:.1%} of the neighbours, {speed_up(*times.values())}")


def dedupe(args):
    """The whole command, in a process of its own, on a tenth of the texts and on all."""
    texts = many_sentences(args.texts)
    with tempfile.TemporaryDirectory() as folder:
        StaticEmbedder(memory=args.memory).fit(texts[-5000:]).save_pretrained(f"{folder}/table")
        by_meaning = f"--method static --hub-model {folder}/table --threshold 0.9 --approximate"
        for options in ("", by_meaning):
            for count in (1000, len(texts) // 10, len(texts)):  # The first compiles.
                pd.DataFrame({"text": texts[:count]}).to_csv(f"{folder}/in.csv", index=False)
                line = f"dedupe {folder}/in.csv --text text -o {folder}/out.csv --quiet {options}"
                command = [Path(sys.executable).with_name("sentemb"), *line.split()]
                seconds, (*_, usage) = timed(os.wait4, subprocess.Popen(command).pid, 0)
                print(
                    f"{count:,} rows: {seconds:.1f} s, {usage.ru_maxrss / 1e6:.2f} GB", flush=True
                )


PARTS = lcqmc, wikiqa, retrieval, abt_buy, bm25, neighbours, approximate, dedupe
PARTS = {part.__name__: part for part in PARTS}
parser = argparse.ArgumentParser(description=__doc__)
parser.add_argument("part", choices=PARTS, help="the last four are timed")
parser.add_argument("--texts", type=int, default=200_000)
parser.add_argument("--memory", help="a folder for the transformers' vectors")
args = parser.parse_args()
PARTS[args.part](args)
