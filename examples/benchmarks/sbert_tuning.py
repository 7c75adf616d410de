"""Fine-tune a two-layer BERT on STS-B and on the SNLI sample; Spearman on STS-B."""

from common import pairs, show, trained
from sklearn.frozen import FrozenEstimator

from sklearn_sentemb import PairSimilarity, SentenceBERTEmbedder

sts, nli = pairs("stsb_train"), pairs("snli_train_sample", "label")
regression = {"objective": "regression", "epochs": 4}
classification = {"objective": "classification", "epochs": 1, "batch_size": 64}
runs = {
    "raw": ({}, (["a"],)),
    **{
        f"regression, {name}": (regression | {"pooling": name}, sts)
        for name in ("mean", "max", "cls")
    },
    "classification, [u; v; |u-v|]": (classification, nli),
    "classification, [u; v]": (classification | {"pair_features": ["u", "v"]}, nli),
}
for name, (settings, data) in runs.items():
    model = SentenceBERTEmbedder(
        "google/bert_uncased_L-2_H-128_A-2", batch_size=32, learning_rate=3e-4
    )
    seconds, _ = trained(model.set_params(random_state=0, **settings).fit, *data)
    similarity = PairSimilarity(FrozenEstimator(model)).fit([("a", "a")])
    scores = {split: 100 * similarity.score(*pairs(f"stsb_{split}")) for split in ("dev", "test")}
    show({name: {**scores, "seconds": seconds}})
