"""InferSent: an encoder trained on natural language inference, or any labels."""

from dataclasses import KW_ONLY
from typing import Any, Self

import numpy as np

from .._base.estimator import parameters
from .._text.containers import check_has_texts, read_texts_or_columns
from .._utils.params import options
from .word_network import NetworkClassifier

_ENCODERS = "bilstm-max", "bilstm-mean", "bigru-last", "lstm", "gru", "attention", "convnet"


@parameters
class InferSentEmbedder(NetworkClassifier):
    """Embed texts with an encoder trained on labelled pairs (Conneau et al., 2017).

    It trains from scratch and ships no weights; it needs the ``neural`` extra. Both texts of a
    pair pass through one encoder, and ``[u; v; |u - v|; u * v]`` feeds a classifier. Given single
    texts with labels, it trains on those.

    Departures from the paper: AdamW for SGD, 512 ReLU units for a linear head, dropout on the
    word vectors, and no boundary tokens. The paper has frozen GloVe vectors, ``hidden_size=2048``
    and 570,000 pairs.

    Parameters
    ----------
    encoder : str, default="bilstm-max"
        "bilstm-max", "bilstm-mean", "bigru-last", "lstm", "gru", "attention" or "convnet".
    hidden_size : int, default=256
        Units in each direction, or in each of the ConvNet's four layers.
    dropout : float, default=0.1
        The share of the word vectors' values that each step drops.
    freeze_vectors : bool, default=True
        Leave the vectors of ``vectors`` as they are.
    epochs : int or "auto", default="auto"
        "auto" is about 2,500 steps, in 1 to 20 epochs.
    batch_size : int, default=64
        Examples in each step of training.
    vectors : path, WordVectors, KeyedVectors, mapping, estimator or None, default=None
        Pretrained word vectors. None learns them, as are words that the table lacks. An estimator
        that yields ``word_vectors_`` is cloned and fitted on the same texts, unless it is frozen.
    learning_rate : float, default=0.002
        AdamW's peak rate. It rises for a tenth of the steps, then falls linearly.
    vector_size : int, default=128
        The size of learnt word vectors, without ``vectors``.
    min_count : int or "auto", default="auto"
        Rarer words learn no vector of their own, nor do any but the 20,000 most frequent. "auto" is
        1 below 20,000 tokens, else 2.
    max_length : int, default=200
        The most tokens that the network reads at once.
    long_texts : {"chunk", "cut"}, default="chunk"
        "chunk" reads a longer text in consecutive windows, and takes their mean, weighted by
        length. "cut" keeps its start, with a warning.
    class_weight : "balanced", dict or None, default=None
        How much each label's rows count. "balanced" gives every class the same total.
    early_stopping : bool, default=False
        Keep the epoch with the best validation loss, and stop after three worse ones.
    validation_fraction : float, default=0.1
        The share of the examples that ``early_stopping`` sets aside.
    tokenizer : "whitespace", "jieba", Tokenizer, callable or None, default=None
        What cuts a text. None takes the settings that ``vectors`` were trained with, else a default
        ``Tokenizer``.
    normalize : bool, default=False
        Scale each row of ``transform`` to length 1.
    memory : path or joblib.Memory, default=None
        Keep the table that an estimator in ``vectors`` trains here, for other fits on the same
        texts.
    device : str, default="auto"
        A PyTorch device. "auto" takes a GPU if there is one. A stored model opens on any device.
    n_jobs : int, default=None
        PyTorch's threads; None takes its own number. Both stay within the environment's limits.
        On a CPU, a seed gives the same model for the same number of threads.
    random_state : int, generator or None, default=None
        Seeds the first weights, the order of the examples and any dropout.
    verbose : bool, default=False
        Show a progress bar.

    Attributes
    ----------
    classes_ : ndarray
        ``predict`` and ``predict_proba`` take what ``fit`` took: pairs, or single texts.
    loss_curve_, validation_loss_curve_ : list of float

    Examples
    --------
    Train once, and reuse the encoder in any pipeline without training it again:

    >>> from sklearn.frozen import FrozenEstimator
    >>> pairs = [("a dog runs", "an animal moves"), ("a dog runs", "a dog sleeps")]
    >>> model = InferSentEmbedder(hidden_size=8).fit(pairs, ["entailment", "contradiction"])
    >>> FrozenEstimator(model).transform(["a dog sleeps"]).shape
    (1, 16)
    """

    _rules = {"encoder": options(*_ENCODERS)}
    learns_from_pairs = True
    _architecture = "infersent"

    _: KW_ONLY
    encoder: str = "bilstm-max"
    hidden_size: int = 256
    dropout: float = 0.1
    freeze_vectors: bool = True
    class_weight: Any = None

    def fit(self, X: Any, y: Any = None) -> Self:
        """Learn from pairs of shape (n_pairs, 2), or from single texts, and their labels."""
        with self._fitting(X):
            texts, width = read_texts_or_columns(X)
            check_has_texts(texts)
            if width > 2:
                raise ValueError(f"Expected single texts or pairs, not rows of {width} texts.")
            columns = np.arange(len(texts)).reshape(-1, width)
            targets, weights = self._learn_classes(y, len(columns))

            def objectives(network: Any, sentences: Any) -> Any:
                from .._torch.objectives import Classification

                encoder, head = network["encoder"], network["head"]
                return [Classification(encoder, sentences, columns, head, targets, weights)]

            config = {
                "encoder": self.encoder,
                "hidden_size": int(self.hidden_size),
                "dropout": float(self.dropout),
                "width": width,
                "n_classes": len(self.classes_),
            }
            self._learn(texts, config, objectives, self.freeze_vectors)
        return self
