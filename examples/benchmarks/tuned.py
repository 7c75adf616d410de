"""The tuned transformer and the cascade, with their defaults. A fit takes minutes on a CPU."""

import argparse
import pickle
import resource
import tempfile
from pathlib import Path

import numpy as np
import torch
from common import (
    calibration_error,
    classification,
    race_times,
    show,
    speed_up,
    tagged,
    timed,
)
from sentence_transformers import SentenceTransformer
from sklearn.frozen import FrozenEstimator
from sklearn.metrics import f1_score
from sklearn.utils import resample
from transformers import AutoModelForSequenceClassification, AutoTokenizer

from sklearn_sentemb import CascadeClassifier, SentenceBERTClassifier
from sklearn_sentemb._text.language import ENGLISH

parser = argparse.ArgumentParser(description=__doc__)
parser.add_argument("job", choices=["accuracy", "predict", "step"])
parser.add_argument("--sets", nargs="+", default=["sst2", "trec", "banking77"])
parser.add_argument("--seeds", nargs="+", type=int, default=[0, 1, 2])
parser.add_argument("--rows", type=int, help="train on a sample of so many")
parser.add_argument("--models", type=Path, default=tempfile.gettempdir(), help="keeps tuned ones")
arguments = parser.parse_args()


def cascade(name, seed, texts, y):
    path = arguments.models / f"tuned-{name}-{seed}-{len(texts)}.pickle"
    if not path.exists():
        seconds, slow = timed(SentenceBERTClassifier(random_state=seed).fit, texts, y)
        print(f"{name} took {seconds:.0f} s for {slow.epochs_} epochs.", flush=True)
        path.write_bytes(pickle.dumps(slow))
    slow = FrozenEstimator(pickle.loads(path.read_bytes()))
    return CascadeClassifier(slow=slow, random_state=seed).fit(texts, y)


def results(name, seed):
    texts, y, test_texts, truth = tagged(name) if name == "goemotions" else classification(name)
    if arguments.rows:
        texts, y = resample(texts, y, replace=False, n_samples=arguments.rows, random_state=seed)
    model = cascade(name, seed, texts, y)
    row = {"sent on": 100 * model.needs_slow(test_texts).mean()}
    for title, one in {"DAN": model.fast_, "tuned": model.slow_, "cascade": model}.items():
        if name == "goemotions":
            row[title] = 100 * f1_score(truth, one.predict(test_texts), average="micro")
        else:
            row[title] = 100 * one.score(test_texts, truth)
            row[f"{title}'s ECE"] = calibration_error(one, test_texts, truth)
    return row


def accuracy():
    rows = {}
    for name in arguments.sets:
        by_seed = [results(name, seed) for seed in arguments.seeds]
        rows[name] = {key: np.mean([row[key] for row in by_seed]) for key in by_seed[0]}
    show(rows, 3)
    print(f"Peak memory: {resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 1e6:.2f} GB")


def predict():
    """Beside the same tuned model under sentence-transformers."""
    for name in arguments.sets:
        texts, labels, test_texts, _ = classification(name)
        model = cascade(name, arguments.seeds[0], texts, labels)
        with tempfile.TemporaryDirectory() as folder:
            model.slow_.save_pretrained(folder)
            peer = SentenceTransformer(folder)
            runs = {"peer": peer.encode, "ours": model.predict}
            runs = {side: lambda run=run, X=test_texts: run(X) for side, run in runs.items()}
            race_times(runs, 1)  # Exports and warms up.
            times = race_times(runs)[0]
        print(name, speed_up(times["peer"], times["ours"]), flush=True)


def step():
    """Thirty steps of 32 texts, beside the usual loop of `transformers`."""
    texts, labels, *_ = classification("sst2")
    rows = np.random.default_rng(0).permutation(len(texts))[:1066]  # A tenth is held out.
    texts, labels = [texts[row] for row in rows], (labels[rows] == "positive").astype(int)
    tokenizer = AutoTokenizer.from_pretrained(ENGLISH)
    network = AutoModelForSequenceClassification.from_pretrained(ENGLISH).train()
    optimiser = torch.optim.AdamW(network.parameters(), 1e-4, fused=True)

    def plain_loop():
        for start in range(0, 960, 32):
            batch = tokenizer(texts[start : start + 32], padding=True, return_tensors="pt")
            network(**batch, labels=torch.tensor(labels[start : start + 32])).loss.backward()
            optimiser.step()
            optimiser.zero_grad()

    class Timed(SentenceBERTClassifier):
        def _train(self, *args, **settings):
            ours.append(timed(super()._train, *args, **settings)[0])

    ours, theirs = [], []
    for _ in range(3):
        Timed(epochs=1, random_state=0).fit(texts, labels)
        theirs.append(timed(plain_loop)[0])
    print(speed_up(theirs, ours))


globals()[arguments.job]()
