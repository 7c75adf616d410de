"""The Universal Sentence Encoder on a sixteenth of the novels and the SNLI sample."""

import argparse
import warnings

from common import as_rows, novels, pairs, show, trained, untrained
from sklearn.base import clone
from sklearn.frozen import FrozenEstimator

from sklearn_sentemb import PairSimilarity, UniversalSentenceEmbedder
from sklearn_sentemb.exceptions import TruncatedTextWarning

warnings.simplefilter("ignore", TruncatedTextWarning)
parser = argparse.ArgumentParser(description=__doc__)
parser.add_argument("encoder", choices=["dan", "transformer"])
model = UniversalSentenceEmbedder(
    encoder=parser.parse_args().encoder, context="rows", epochs=2, random_state=0
)
rows, nli = as_rows(novels()[0][::16]), pairs("snli_train_sample", "label")
# There are no dialogues, so an entailed hypothesis stands in for a premise's reply.
entailed = [pair for pair, label in zip(*nli, strict=True) if label == "entailment"]
tasks = {"nli": nli, "responses": entailed}

runs = {
    "all tasks": lambda: clone(model).fit(rows, tasks=tasks),
    "neighbours alone": lambda: clone(model).fit(rows),
    "untrained": lambda: untrained(model, rows, tasks=tasks),
}
for name, run in runs.items():
    seconds, fitted = trained(run)
    sts = PairSimilarity(FrozenEstimator(fitted)).fit([("a", "a")])
    scores = {
        split: 100 * sts.score(*pairs(split)) for split in ("stsb_dev", "sick_train", "sick_test")
    }
    show({f"{model.encoder}, {name}": {**scores, "seconds": seconds}})
