"""Eight labels a class among 6,000 texts, or only the classes' names."""

import argparse
import tempfile
from unittest import mock

import numpy as np
from common import classification, race_times, show, speed_up, timed
from sentence_transformers import SentenceTransformer
from sklearn.metrics import f1_score
from sklearn.utils import resample

from sklearn_sentemb import DANClassifier, FewShotClassifier, SentenceBERTClassifier
from sklearn_sentemb._text.language import ENGLISH

parser = argparse.ArgumentParser(description=__doc__)
parser.add_argument("job", choices=["labels", "names", "rank", "speed", "setfit"])
parser.add_argument("--sets", nargs="+", default=["subj", "sst2", "trec", "banking77"])
parser.add_argument("--draws", nargs="+", type=int, default=[0, 1, 2])
parser.add_argument("--memory", default=tempfile.mkdtemp())
arguments = parser.parse_args()


def data(name):
    """At most 6,000 training texts and 1,500 test rows, but all of Banking77's."""
    texts, labels, *test = classification(name)
    sizes = min(6000, len(texts)), min(3080 if name == "banking77" else 1500, len(test[0]))
    return [
        part
        for rows, size in zip([(texts, labels), test], sizes, strict=True)
        for part in resample(*rows, replace=False, n_samples=size, random_state=0)
    ]


def eight_a_class(labels, draw):
    rng = np.random.default_rng(draw)
    by_class = (rng.permutation(np.flatnonzero(labels == one)) for one in np.unique(labels))
    return np.concatenate([rows[:8] for rows in by_class])


def fitted(texts, labels, rows, draw, memory=arguments.memory):
    y = np.where(np.isin(np.arange(len(labels)), rows), labels, None)
    return FewShotClassifier(memory=memory, random_state=draw).fit(texts, y)


def labels(texts, labels, test_texts, truth, draw):
    rows, fit = eight_a_class(labels, draw), SentenceBERTClassifier.fit
    with mock.patch.object(SentenceBERTClassifier, "fit", autospec=True, side_effect=fit) as spy:
        predicted = fitted(texts, labels, rows, draw).predict(test_texts)
    dan = DANClassifier(random_state=draw).fit([texts[row] for row in rows], labels[rows])
    return {
        "DAN": dan.score(test_texts, truth),
        "teacher": spy.call_args.args[0].score(test_texts, truth),
        "few-shot": np.mean(predicted == truth),
        "its macro F1": f1_score(truth, predicted, average="macro"),
    }


def names(texts, labels, test_texts, truth, draw):
    model = FewShotClassifier(sorted(set(labels)), memory=arguments.memory, random_state=draw)
    return {"few-shot": model.fit(texts).score(test_texts, truth)}


def rank(texts, labels, test_texts, truth, draw):
    """What 200 more labels gain."""
    first = fitted(texts, labels, rows := eight_a_class(labels, draw), draw)
    scores = {"before": first.score(test_texts, truth)}
    at_random = np.random.default_rng(draw).permutation(first.label_next_)
    for name, order in {"by rank": first.label_next_, "at random": at_random}.items():
        model = fitted(texts, labels, np.append(rows, order[:200]), draw)
        scores[name] = model.score(test_texts, truth)
    return scores


def setfit(texts, labels, test_texts, truth, draw):
    from datasets import Dataset
    from setfit import SetFitModel, Trainer, TrainingArguments

    rows, model = eight_a_class(labels, draw), SetFitModel.from_pretrained(ENGLISH)
    examples = Dataset.from_dict(
        {"text": [texts[row] for row in rows], "label": list(labels[rows])}
    )
    with tempfile.TemporaryDirectory() as folder:
        settings = TrainingArguments(folder, num_iterations=20, seed=draw, report_to="none")
        Trainer(model, settings, train_dataset=examples).train()
    return {"SetFit": np.mean(np.array(model.predict(test_texts)) == truth)}


def speed(texts, labels, test_texts, truth, draw):
    encode = timed(SentenceTransformer(ENGLISH).encode, texts)[0]
    seconds, model = timed(fitted, texts, labels, eight_a_class(labels, draw), draw, memory=None)
    dan = DANClassifier(random_state=0).fit(texts, labels)
    times = race_times(
        {"DAN": lambda: dan.predict(texts), "ours": lambda: model.predict(texts)}, 9
    )[0]
    print(f"fit: {seconds / encode:.2f} encodings; predict: {speed_up(*times.values())} of the DAN")
    return {}


results = {}
for name in arguments.sets:
    by_draw = [globals()[arguments.job](*data(name), draw) for draw in arguments.draws]
    results[name] = {key: 100 * np.mean([one[key] for one in by_draw]) for key in by_draw[0]}
    print(name, by_draw, flush=True)
show(results)
