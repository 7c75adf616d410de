"""The speed of what runs a transformer. Run these on a machine that does nothing else."""

import pickle
import subprocess
import sys
from functools import partial

import numpy as np
from sklearn.frozen import FrozenEstimator

import sklearn_sentemb as sentemb
from sklearn_sentemb._text import language

from . import data, peers
from .classification import CASCADE_SETS, cascade
from .measure import race, seeds, show, speed_up, timed, transposed, warm_race
from .speed import one_by_one

OURS = (
    "import sklearn_sentemb as s; s.SentenceBERTEmbedder({!r}, backend={!r}).fit_transform(['a'])"
)
THEIRS = "import sentence_transformers as s; s.SentenceTransformer({!r}).encode(['a'])"


def speed_ups(functions):
    """Each one's over the first, which is the peer."""
    times = warm_race(functions)
    theirs = times.pop(next(iter(times)))
    return {name: speed_up(theirs, own) for name, own in times.items()}


def in_new_process(code, *values):
    command = [sys.executable, "-c", code.format(language.ENGLISH, *values)]
    return partial(subprocess.run, command, check=True, capture_output=True)


def transformer_speed():
    # We encode a repeated text once. Distinct texts leave that gain out.
    texts = list(dict.fromkeys(data.flat(data.pairs("stsb_test")[0])))
    encoders = {"peer": peers.sentence_transformer().encode}
    for name in ("torch", "onnx", "onnx-int8"):
        embedder = sentemb.SentenceBERTEmbedder(backend=name, device="cpu")
        encoders[f'`"{name}"`'] = embedder.fit(texts).transform
    if peers.is_installed("fastembed"):
        encoders["fastembed, int8"] = peers.fastembed_encoder()
    singles = [[text] for text in texts[::20]]
    starts = {f'`"{name}"`': in_new_process(OURS, name) for name in ("onnx", "onnx-int8")}
    rows = {
        "a batch": speed_ups({name: partial(one, texts) for name, one in encoders.items()}),
        "one text": speed_ups({name: one_by_one(one, singles) for name, one in encoders.items()}),
        "a new process": speed_ups({"peer": in_new_process(THEIRS)} | starts),
    }
    show("speed-up", rows)


def hybrid_speed():
    encode, columns = peers.sentence_transformer().encode, {}
    for name in CASCADE_SETS:
        texts, labels, test_texts, test_labels = data.labelled(name)
        hybrids = [sentemb.HybridClassifier(random_state=seed) for seed in seeds()]
        sentemb.HybridClassifier().fit(*data.sample(texts, labels, 50))  # It compiles and loads.
        unfitted = iter(hybrids)
        fits = {"peer": partial(encode, texts), "fit": partial(fit_next, unfitted, texts, labels)}
        times = race(fits)[0]
        cascades = [
            sentemb.CascadeClassifier(slow=FrozenEstimator(hybrid), share=0.2, random_state=seed)
            for seed, hybrid in enumerate(hybrids)
        ]
        scores = [one.fit(texts, labels).score(test_texts, test_labels) for one in cascades]
        predictors = {"peer": encode, "`predict`": hybrids[0].predict}
        predictors["the cascade's `predict`"] = cascades[0].predict
        columns[name] = {
            "`fit`": speed_up(*times.values()),
            **speed_ups({title: partial(one, test_texts) for title, one in predictors.items()}),
            "the cascade's accuracy": 100 * np.mean(scores),
            "MB of a stored hybrid": len(pickle.dumps(hybrids[0])) / 1e6,
        }
    show("", transposed(columns))


def fit_next(models, texts, labels):
    return next(models).fit(texts, labels)


def the_ladder():
    def figures(name):
        texts, labels, test_texts, _ = data.labelled(name)
        models = {"DAN": sentemb.DANClassifier(), "hybrid": sentemb.HybridClassifier()}
        for model in models.values():
            model.fit(
                *data.sample(texts, labels, 50)
            )  # Kernels compile, and the transformer loads.
        fits = {title: timed(model.fit, texts, labels)[0] for title, model in models.items()}
        models["cascade"], fits["fine-tuned"] = cascade(name, None)
        models["fine-tuned"] = models["cascade"].slow_
        times = warm_race(
            {title: partial(one.predict, test_texts) for title, one in models.items()}
        )
        return {
            title: (fits.get(title, np.nan), np.median(times[title]) / len(test_texts))
            for title in ("DAN", "hybrid", "fine-tuned", "cascade")
        }

    by_set, rows = list(map(figures, CASCADE_SETS)), {}
    for title in by_set[0]:
        fit, per_text = np.mean([one[title] for one in by_set], axis=0)
        rows[title] = {
            "seconds to fit": fit,
            "texts a second": f"{float(f'{1 / per_text:.2g}'):.0f}",
        }
    show("", rows)


SECTIONS = [transformer_speed, hybrid_speed, the_ladder]
