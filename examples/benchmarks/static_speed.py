"""StaticEmbedder's fit beside its teacher's encode, and its transform beside model2vec's.

Both sides have two threads. A first call finds no chunk of text remembered, so it is timed apart.
"""

import os

os.environ["RAYON_NUM_THREADS"] = "2"

import argparse
import tempfile
from functools import partial
from pathlib import Path

import torch
from common import lines, pairs, race, show, timed
from model2vec import StaticModel
from model2vec.distill import distill
from sentence_transformers import SentenceTransformer

from sklearn_sentemb import StaticEmbedder
from sklearn_sentemb._pretrained.bert import inference
from sklearn_sentemb._text.word_pieces import word_pieces

TEACHER = StaticEmbedder().model
parser = argparse.ArgumentParser(description=__doc__)
parser.add_argument("part", choices=["fit", "transform"])
parser.add_argument("--folder", type=Path, help="keeps the two static models between runs")
options = parser.parse_args()
torch.set_num_threads(2)
sentences = list(dict.fromkeys(text for pair in pairs("stsb_train")[0] for text in pair))[:10_000]


def fit():
    inference._runners.clear()  # Each fit pays for its export to ONNX, as in a new process.
    return StaticEmbedder(n_jobs=2).fit(sentences)


def compare_transform(folder, texts):
    word_pieces.cache_clear()
    StaticEmbedder(folder, n_jobs=2).fit(["a"]).transform(["a"])  # Loads the kernels.
    encoders = {
        "model2vec": StaticModel.from_pretrained(folder).encode,
        "ours": StaticEmbedder(folder, n_jobs=2).fit(["a"]).transform,
    }
    encoders["model2vec"](["a"])
    first = {name: timed(encode, texts)[0] for name, encode in encoders.items()}
    later, _ = race({name: partial(encode, texts) for name, encode in encoders.items()}, 5)
    return {
        **{f"{name}, texts a second": round(len(texts) / time) for name, time in later.items()},
        "speed-up": later["model2vec"] / later["ours"],
        "in the first call": first["model2vec"] / first["ours"],
    }


if options.part == "fit":
    StaticEmbedder(epochs=0).fit(sentences)  # The token rows now exist.
    encode = partial(SentenceTransformer(TEACHER).encode, sentences)
    seconds, _ = race({"encode": encode, "fit": fit})
    show({"seconds": seconds | {"ratio": seconds["fit"] / seconds["encode"]}}, 2)
else:
    corpora = {name: [line for line in lines(name) if line] for name in ("enwiki_part1", "zhwiki")}
    with tempfile.TemporaryDirectory() as scratch:
        root = options.folder or Path(scratch)
        if not (root / "model2vec").exists():
            distill(TEACHER, pca_dims=256).save_pretrained(root / "model2vec")
        if not (root / "ours").exists():
            fit().save_pretrained(root / "ours")
        results = {
            f"{title}, {name}": compare_transform(root / folder, texts[:200_000])
            for folder, title in [("model2vec", "256-d float16"), ("ours", "384-d float32")]
            for name, texts in corpora.items()
        }
    show(results, 2)
