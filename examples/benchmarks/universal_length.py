"""The two Universal Sentence Encoders' time and peak memory for one text, as it grows."""

import numpy as np
from common import race, show
from torch.profiler import profile

from sklearn_sentemb import UniversalSentenceEmbedder


def peak_megabytes(function):
    with profile(profile_memory=True) as profiler:
        function()
    events = [e for e in profiler.profiler.kineto_results.events() if e.name() == "[memory]"]
    return np.cumsum([e.nbytes() for e in sorted(events, key=lambda e: e.start_ns())]).max() / 2**20


rows = {}
for encoder in ("dan", "transformer"):
    model = UniversalSentenceEmbedder(encoder=encoder, max_length=4096).fit(["It rained. We read."])
    for length in (16, 64, 256, 1024, 4096):
        n_texts = 8192 // length  # One full batch.

        def run(model=model, texts=["we " * length] * n_texts):
            model.transform(texts)

        milliseconds = 1000 * race({"": run}, 5)[0][""] / n_texts
        rows.setdefault(length, {}).update(
            {f"{encoder} ms": milliseconds, f"{encoder} MB": peak_megabytes(run) / n_texts}
        )
show(rows, 2)
