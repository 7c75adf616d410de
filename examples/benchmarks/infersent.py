"""InferSent on the SNLI sample with GloVe-50: its defaults, and each encoder's first epoch."""

from common import GLOVE, pairs, probe, show, trained

from sklearn_sentemb import InferSentEmbedder, MeanEmbedder, PairFeatures

ENCODERS = ["bilstm-max", "bilstm-mean", "bigru-last", "lstm", "gru", "attention", "convnet"]
train, dev, test = (pairs(f"snli_{split}", "label") for split in ("train_sample", "dev", "test"))
models = {
    "defaults": InferSentEmbedder(GLOVE, random_state=0),
    "mean vectors, logistic regression": probe(PairFeatures(MeanEmbedder(GLOVE))),
    **{
        f"{name}, one epoch": InferSentEmbedder(
            GLOVE, encoder=name, hidden_size=128, epochs=1, random_state=0
        )
        for name in ENCODERS
    },
}
for name, model in models.items():
    seconds, _ = trained(model.fit, *train)
    show(
        {
            name: {
                "dev": 100 * model.score(*dev),
                "test": 100 * model.score(*test),
                "seconds": seconds,
            }
        }
    )
