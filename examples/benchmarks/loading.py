"""Vector files: time and memory beside gensim, and the native format at a million words."""

import lzma
import tempfile
import tracemalloc
from functools import partial
from pathlib import Path

import numpy as np
from common import GLOVE, GOOGLE_NEWS, race_times, show, speed_up, timed
from gensim.models import KeyedVectors

from sklearn_sentemb import MeanEmbedder, WordVectors


def load(path):
    return WordVectors.load(path).vectors.nbytes  # The table is dropped, so it is read each time.


with tempfile.TemporaryDirectory() as folder:
    glove, news, large = (Path(folder, name) for name in ("glove.txt", "news.txt", "v.sentemb"))
    glove.write_bytes(b"100000 50\n" + lzma.decompress(GLOVE.read_bytes()))  # Spares gensim a pass.
    WordVectors.load(GOOGLE_NEWS).save(news)
    load(glove)  # Compiles.
    rows = {}
    for path in (glove, news):
        times, _ = race_times(
            {
                "gensim": partial(KeyedVectors.load_word2vec_format, path),
                "ours": partial(load, path),
            }
        )
        tracemalloc.start()
        size = load(path)
        peak = tracemalloc.get_traced_memory()[1]
        tracemalloc.stop()
        rows[path.name] = {
            "seconds": np.median(times["ours"]),
            "speed-up": speed_up(times["gensim"], times["ours"]),
            "peak / table": peak / size,
        }
    show(rows, 2)

    vectors = np.random.default_rng(0).random((10**6, 300), np.float32)
    WordVectors(map("Word{}".format, range(10**6)), vectors).save(large)
    MeanEmbedder(glove).fit_transform(["the"])  # Compiles.
    seconds, _ = timed((model := MeanEmbedder(large)).fit_transform, ["word5 word999999"])
    print(f"Opening 1,000,000 x 300 in the native format and embedding a text: {seconds:.3f} s")
    seconds, _ = timed(getattr, model.word_vectors_, "vectors")
    print(f"Checking all of its rows, as a process does at most once: {seconds:.3f} s")
