"""StaticEmbedder's fit beside its teacher's encode, and its first transform beside model2vec's.

Both sides have two threads. A first call finds nothing remembered; `pooling_speed.py` times the
later ones.
"""

import os

os.environ["RAYON_NUM_THREADS"] = "2"

import argparse
from functools import partial

import torch
from common import lines, model2vec_folder, pairs, race_times, speed_up, timed
from model2vec import StaticModel
from sentence_transformers import SentenceTransformer

from sklearn_sentemb import StaticEmbedder
from sklearn_sentemb._text.word_pieces import word_pieces
from sklearn_sentemb._torch import transformer
from sklearn_sentemb._utils.cache import RecentCache

TEACHER = StaticEmbedder().model
parser = argparse.ArgumentParser(description=__doc__)
parser.add_argument("part", choices=["fit", "transform"])
options = parser.parse_args()
torch.set_num_threads(2)
sentences = list(dict.fromkeys(text for pair in pairs("stsb_train")[0] for text in pair))[:10_000]


def fit():
    transformer._runners = RecentCache(1)  # Each fit pays for its export, as in a new process.
    return StaticEmbedder(n_jobs=2).fit(sentences)


def first_call(folder, texts):
    word_pieces.cache_clear()
    encoders = (
        StaticModel.from_pretrained(folder).encode,
        StaticEmbedder(folder, n_jobs=2).fit(["a"]).transform,
    )
    for encode in encoders:
        encode(["a", "é"])  # Loads the kernels.
    return [timed(encode, texts)[0] for encode in encoders]


if options.part == "fit":
    StaticEmbedder(epochs=0).fit(sentences)  # The token rows now exist.
    encode = partial(SentenceTransformer(TEACHER).encode, sentences)
    times, _ = race_times({"encode": encode, "fit": fit})
    print("Seconds:", times)
    print("A fit costs so many encodings:", speed_up(times["fit"], times["encode"]))
else:
    for name in ("enwiki_part1", "novels_en", "zhwiki"):
        texts = list(filter(None, lines(name)))[:200_000]
        runs = [first_call(model2vec_folder(), texts) for _ in range(5)]
        print(name, speed_up(*zip(*runs, strict=True)))
