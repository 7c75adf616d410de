"""Python handles Ctrl-C only between calls into compiled code, so those must stay short."""

import signal
import time

import numpy as np
import pytest
from sklearn.base import clone

import sklearn_sentemb as sentemb
from tests.registry import CASES
from tests.samples import topic_texts

pytestmark = pytest.mark.skipif(not hasattr(signal, "setitimer"), reason="It needs a CPU timer.")

TEXTS, LABELS = topic_texts(3000)
ONE_LONG_TEXT = [" ".join(map(str, np.random.default_rng(0).integers(3000, size=300_000))), "1 2"]
ENDLESS = [
    *((case.new(epochs=10**4), TEXTS, LABELS) for case in CASES if hasattr(case.new(), "epochs")),
    (sentemb.Word2VecVectorizer(loss="softmax"), ONE_LONG_TEXT, None),
    (sentemb.Word2VecVectorizer(500, window=50, negative=200, n_jobs=2), ONE_LONG_TEXT, None),
    (sentemb.Doc2VecTransformer(500, architecture="dm-concat", epochs=999), ONE_LONG_TEXT, None),
    (sentemb.SIFSentenceEmbedder(sentemb.Word2VecVectorizer(epochs=10**4)), TEXTS, None),
]


@pytest.mark.parametrize(("model", "X", "y"), ENDLESS, ids=[type(m).__name__ for m, *_ in ENDLESS])
def test_ctrl_c_stops_a_fit(model, X, y):
    """The clock is this thread's CPU time, which a busy machine does not stretch."""
    if isinstance(model, sentemb.SentenceBERTEmbedder):
        model.set_params(objective="classification")
    brief = {name: 1 for name in model.get_params() if name.endswith("epochs")}
    clone(model).set_params(**brief).fit(TEXTS[:30], LABELS[:30])  # Compiles.
    old = signal.signal(signal.SIGVTALRM, signal.default_int_handler)
    start = time.thread_time()
    signal.setitimer(signal.ITIMER_VIRTUAL, 0.5)
    try:
        with pytest.raises(KeyboardInterrupt):
            model.fit(X, y)
    finally:
        signal.setitimer(signal.ITIMER_VIRTUAL, 0)
        signal.signal(signal.SIGVTALRM, old)
    assert time.thread_time() - start < 0.5 + 2
    assert not [name for name in vars(model) if name.endswith("_")]
