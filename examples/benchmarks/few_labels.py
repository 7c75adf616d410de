"""Tune all-MiniLM-L6-v2 on a few labels a class, beside the frozen model and SetFit."""

import argparse
import tempfile

import numpy as np
import pandas as pd
from common import classification, show, trained
from sklearn.linear_model import LogisticRegression

from sklearn_sentemb import SentenceBERTEmbedder

TASKS = ["sst2:8", "cr:8", "trec:8", "sst2:32", "cr:32", "trec:32", "banking77:8"]
parser = argparse.ArgumentParser(description=__doc__)
parser.add_argument("tasks", nargs="*", default=TASKS, help="set:examples a class")
parser.add_argument("--methods", nargs="+", default=["frozen", "tuned"], help="also: setfit")
parser.add_argument("--seeds", nargs="+", type=int, default=[0, 1, 2])
parser.add_argument("--test-rows", type=int, default=700)
parser.add_argument("--pairs", type=int, default=20, help="SetFit's num_iterations; 0 takes all")
parser.add_argument("--dev", action="store_true", help="score the rows kept for tuning")
options = parser.parse_args()
CACHE = tempfile.TemporaryDirectory()


def frozen(texts, labels, seed):
    return SentenceBERTEmbedder(memory=CACHE.name).fit(texts).transform


def tuned(texts, labels, seed):
    model = SentenceBERTEmbedder(objective="contrastive", random_state=seed)
    return model.fit(texts, labels).transform


def setfit(texts, labels, seed):
    """Only its encoder is trained, since all methods get the same classifier."""
    model = SetFitModel.from_pretrained(SentenceBERTEmbedder.model, device="cpu")
    with tempfile.TemporaryDirectory() as folder:
        settings = TrainingArguments(
            folder,
            num_iterations=options.pairs or None,
            seed=seed,
            save_strategy="no",
            report_to="none",
            show_progress_bar=False,
        )
        numbers = np.unique(labels, return_inverse=True)[1].tolist()
        Trainer(model, settings).train_embeddings(texts, numbers, args=settings)
    return model.encode


def run(method, task, seed):
    name, size = task.split(":")
    texts, labels, test_texts, test_labels = map(np.array, classification(name, options.dev))
    rng = np.random.default_rng(seed)
    classes = (np.flatnonzero(labels == label) for label in np.unique(labels))
    few = np.concatenate([rng.permutation(rows)[: int(size)] for rows in classes])
    test = np.random.default_rng(0).permutation(len(test_texts))[: options.test_rows]
    seconds, encode = trained(globals()[method], texts[few].tolist(), labels[few], seed)
    classifier = LogisticRegression(C=10, max_iter=300).fit(
        encode(texts[few].tolist()), labels[few]
    )
    accuracy = 100 * classifier.score(encode(test_texts[test].tolist()), test_labels[test])
    print(f"{task}, seed {seed}, {method}: {accuracy:.1f} in {seconds:.1f} s", flush=True)
    return {"task": task, "method": method, "accuracy": accuracy, "seconds": seconds}


if "setfit" in options.methods:
    from setfit import SetFitModel, Trainer, TrainingArguments
SentenceBERTEmbedder().fit(["Imports and downloads are not timed."])
results = pd.DataFrame(
    run(method, task, seed)
    for seed in options.seeds
    for task in options.tasks
    for method in options.methods
)
for figure in ("accuracy", "seconds"):
    show(results.pivot_table(figure, "task", "method", sort=False).to_dict(), mean=True)
