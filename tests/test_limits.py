"""Past a limit there is a quick refusal, in a process that could not afford the work."""

import os
import sys

import pytest

import sklearn_sentemb as sentemb
from sklearn_sentemb._utils import errors as limits
from tests.samples import run_python

UNDER_A_CAP = """
import gzip, json, resource, sys
import numpy as np, psutil
from sklearn_sentemb import *

def bomb(start, filler, n_noisy=0):
    with open(path := sys.argv[1] + "/bomb.gz", "wb") as file:
        file.write(gzip.compress(start) + gzip.compress(filler * (2**22 // len(filler))) * 40)
        file.write(gzip.compress(np.random.default_rng(0).bytes(n_noisy)))
    return path

def native(*shape):
    text = json.dumps({"values": {}, "arrays": [["vectors", "<f4", shape]]}).encode()
    return b"\\x93SENTEMB" + len(text).to_bytes(8, "little") + text

words, wide = [f"w{i}" for i in range(10_000)], {"a": np.ones(2**16)}
y, mean = np.arange(10_000) % 2, MeanEmbedder({"a": [1]}).fit(["a"])
resource.setrlimit(resource.RLIMIT_AS, (psutil.Process().memory_info().vms + 2**30, -1))
for work in sys.argv[2:]:
    try:
        print(repr(eval(work))[:50])
    except ValueError as error:
        print(error)
"""
REFUSALS = {
    "Word2VecVectorizer(65536).fit(words)": "vector_size=65536, training 10,000 words",
    "Word2VecVectorizer(8000).fit([f'w{i}' for i in range(10**5)] * 2)": "this process may have",
    "Word2VecVectorizer(9000, char_ngram_range=(1, 9)).fit(words)": "char_ngram_range=(1, 9)",
    "SIFSentenceEmbedder(Word2VecVectorizer(65536)).fit(words)": "vector_size=65536",
    "SIFSentenceEmbedder(wide).fit(['a'])": "n_removed_components=0",
    "MeanEmbedder(wide).fit_transform(words * 10)": "100,000 rows and 65,536 columns",
    "Doc2VecTransformer(65536).fit(words)": "vector_size=65536",
    "Doc2VecTransformer(architecture='dm-concat', window=5000).fit(words)": "window=5000",
    "DANClassifier(vector_size=65536).fit(words, y)": "vector_size=65536",
    "DANClassifier(hidden_layer_sizes=[65536] * 2).fit(words, y)": "sizes=(65536, 65536)",
    "DANClassifier(min_count=1).fit(words, range(10_000))": "10,000 outputs",
    "mean.transform(TextFiles(bomb(b'', b'a', 2**20)))": "line of more than",
    "mean.transform(TextFiles(bomb(b'', b'a' * 999 + b'\\n')))": "expands to more than",
    "WordVectors.load(bomb(native(750, 2**20), b'0'))": "If it is whole, unpack it",
}


@pytest.mark.skipif(sys.platform != "linux", reason="Only Linux enforces the cap.")
def test_refusals_under_a_cap_on_memory(tmp_path):
    answers = run_python(UNDER_A_CAP, tmp_path, *REFUSALS).splitlines()
    for expected, answer in zip(REFUSALS.values(), answers, strict=True):
        assert expected in answer


def test_usual_settings_may_take_what_the_machine_has(monkeypatch):
    monkeypatch.setattr(limits, "usable_memory", lambda: 2**36)
    limits.check_memory(2 * 3_000_000 * 1000, "training", vector_size=1000)
    limits.check_memory(2 * 1000 * 65536, "training", vector_size=65536)
    with pytest.raises(ValueError, match=r"74\.5 GiB of memory, but this process may have 64\.0"):
        limits.check_memory(2 * 10**7 * 1000, "training", vector_size=1000)


def test_doc2vec_infers_the_same_in_small_batches(monkeypatch):
    model = sentemb.Doc2VecTransformer(8, loss="hierarchical", epochs=1).fit(["a b c", "b c"])
    expected = model.transform(["a b", "c", "b"])
    monkeypatch.setattr("sklearn_sentemb._word2vec.doc2vec._VISITS_AT_ONCE", 2)
    assert (model.transform(["a b", "c", "b"]) == expected).all()


def test_disabling_numba_is_named():
    with pytest.raises(AssertionError, match="Unset NUMBA_DISABLE_JIT"):
        run_python(
            "from sklearn_sentemb import Tokenizer", env=os.environ | {"NUMBA_DISABLE_JIT": "1"}
        )
