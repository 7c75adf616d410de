"""StaticEmbedder's quality: similarity, and as features with all labels or with eight a class."""

import argparse

import numpy as np
from common import ENGLISH, classification, lines, pairs, show, tfidf_svm
from sklearn.frozen import FrozenEstimator
from sklearn.linear_model import LogisticRegression

from sklearn_sentemb import PairSimilarity, StaticEmbedder

MULTILINGUAL = "sentence-transformers/paraphrase-multilingual-MiniLM-L12-v2"
N_DRAWS = 10

parser = argparse.ArgumentParser(description=__doc__)
parser.add_argument("part", choices=["sts", "general", "chinese", "features"])
parser.add_argument("--dev", action="store_true", help="score the rows kept for tuning")
parser.add_argument("--memory", help="a folder for the teacher's vectors")
options = parser.parse_args()


def distilled(texts, seed=0, **settings):
    return StaticEmbedder(memory=options.memory, random_state=seed, **settings).fit(texts)


def sentences(name, target="score"):
    return [text for pair in pairs(name, target)[0] for text in pair]


def general_sentences():
    """45,000 of Wikipedia, 10,000 of the novels and 15,000 of SNLI, none of them in STS-B."""
    rng = np.random.default_rng(0)

    def some(rows, count):
        rows = [row for row in dict.fromkeys(rows) if row]
        return [rows[i] for i in rng.choice(len(rows), count, replace=False)]

    in_sts = {text for part in ("train", "dev", "test") for text in sentences(f"stsb_{part}")}
    snli = [text for text in sentences("snli_train_sample", "label") if text not in in_sts]
    chosen = some(lines("enwiki_part1"), 45_000) + some(lines("novels_en"), 10_000)
    return [text for text in chosen if text not in in_sts] + some(snli, 15_000)


def similarity(name, texts, variants, **shared):
    X, y = pairs(f"{name}_{'dev' if options.dev else 'test'}")

    def score(seed, settings):
        model = FrozenEstimator(distilled(texts, seed, **shared, **settings))
        return 100 * PairSimilarity(model).fit(X).score(X, y)

    show(
        {str(one): {f"seed {seed}": score(seed, one) for seed in range(3)} for one in variants},
        2,
        True,
    )


def features(name):
    """With eight labels a class, the other training texts are the corpus: the table is the same."""
    texts, labels, test_texts, test_labels = classification(name, options.dev)
    model, rng = distilled(texts), np.random.default_rng(0)
    rows, test_rows = model.transform(texts), model.transform(test_texts)

    def table_accuracy(chosen):
        classifier = LogisticRegression(C=10, max_iter=300).fit(rows[chosen], labels[chosen])
        return 100 * classifier.score(test_rows, test_labels)

    def tfidf_accuracy(chosen):
        classifier = tfidf_svm().fit([texts[i] for i in chosen], labels[chosen])
        return 100 * classifier.score(test_texts, test_labels)

    members = [np.flatnonzero(labels == label) for label in np.unique(labels)]
    draws = [
        np.concatenate([rng.choice(m, 8, replace=False) for m in members]) for _ in range(N_DRAWS)
    ]
    return {
        "all labels": table_accuracy(slice(None)),
        "8 a class": np.mean([table_accuracy(draw) for draw in draws]),
        "8 a class, TF-IDF": np.mean([tfidf_accuracy(draw) for draw in draws]),
    }


if options.part == "sts":
    variants = {}, {"vector_size": 256, "dtype": "int8"}, {"epochs": 0}
    similarity("stsb", sentences("stsb_train"), variants)
elif options.part == "general":
    similarity("stsb", general_sentences(), [{}])
elif options.part == "chinese":
    similarity("stsb_zh_mt", sentences("stsb_zh_mt_train"), [{}], model=MULTILINGUAL)
else:
    results = {name: features(name) for name in ENGLISH}
    show({key: {name: results[name][key] for name in ENGLISH} for key in results["mr"]}, 2, True)
