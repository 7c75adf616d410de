"""The structured self-attentive sentence embedding as a classifier."""

from dataclasses import KW_ONLY
from typing import Any

import numpy as np

from .._base.estimator import parameters
from .._base.heat_map import Explanation, Explanations
from .._text.containers import Texts, read_texts
from .._utils.params import NOT_NEGATIVE, SIZE
from .word_network import NetworkClassifier


@parameters
class SelfAttentiveClassifier(NetworkClassifier):
    """Classify texts by several hops of attention over a BiLSTM (Lin et al., 2017).

    It trains from scratch and ships no weights; it needs the ``neural`` extra. ``transform``
    gives the matrix M = A H, flattened.

    Departures from the paper: AdamW for SGD, and a head of 128 units for 2,000 or more. The paper
    has ``hidden_size=300, attention_size=350, n_hops=30``.

    Parameters
    ----------
    vectors : path, WordVectors, KeyedVectors, mapping, estimator or None, default=None
        Pretrained word vectors. None learns them. Words that the table lacks are learnt too. An
        estimator that yields ``word_vectors_`` is cloned and fitted on the same texts, unless it is
        frozen.
    hidden_size : int, default=128
        Units in each direction.
    attention_size : int, default=128
        The hidden units of the network that scores the tokens.
    n_hops : int, default=4
        How many weightings of the tokens there are. Each adds ``2 * hidden_size`` columns.
    attention_penalty : float, default=0.01
        The weight of the squared Frobenius norm of ``A A' - I``, which keeps the hops apart.
        The authors' code takes the mean of the squares, so its 1 is ``1 / n_hops**2`` here.
    dropout : float, default=0.5
        On the word vectors and in the head.
    freeze_vectors : bool, default=False
        Leave the vectors of ``vectors`` as they are.
    class_weight : "balanced", dict or None, default=None
        How much each label's rows count. "balanced" gives every class the same total.
    vector_size : int, default=128
        The size of learnt word vectors, without ``vectors``.
    min_count : int or "auto", default="auto"
        Rarer words share one vector, as do all but the 20,000 most frequent. "auto" is 1 below
        20,000 tokens, else 2.
    max_length : int, default=200
        The most tokens that the network reads at once.
    long_texts : {"chunk", "cut"}, default="chunk"
        "chunk" reads a longer text in consecutive windows, and takes their mean, weighted by
        length. "cut" keeps its start, with a warning.
    epochs : int or "auto", default="auto"
        "auto" is about 1,000 steps, in 1 to 30 epochs.
    batch_size : int, default=50
        Examples in each step of training.
    learning_rate : float, default=2e-3
        AdamW's peak rate. It rises for a tenth of the steps, then falls linearly.
    early_stopping : bool, default=False
        Keep the epoch with the best validation loss, and stop after three worse ones.
    validation_fraction : float, default=0.1
        The share of the examples that ``early_stopping`` sets aside.
    device : str, default="auto"
        "auto" takes a GPU if there is one. A stored model opens on any device.
    n_jobs : int, default=None
        PyTorch's threads; None takes its own number. Both stay within the environment's limits.
        On a CPU, a seed gives the same model for the same number of threads.
    tokenizer : "whitespace", "jieba", Tokenizer, callable or None, default=None
        What cuts a text. None takes the settings that ``vectors`` were trained with, else a default
        ``Tokenizer``.
    normalize : bool, default=False
        Scale each row of ``transform`` to length 1.
    memory : path or joblib.Memory, default=None
        Keep the table that an estimator in ``vectors`` trains here, for other fits on the same
        texts.
    random_state : int, generator or None, default=None
        Seeds the first weights, the order of the examples and any dropout.
    verbose : bool, default=False
        Show a progress bar.

    Attributes
    ----------
    classes_ : ndarray
    loss_curve_, validation_loss_curve_ : list of float
    epochs_, min_count_ : int
    tokenizer_ : callable

    Examples
    --------
    Train once, and reuse the model without training it again:

    >>> from sklearn.frozen import FrozenEstimator
    >>> model = SelfAttentiveClassifier(random_state=0).fit(["good film", "bad film"], [1, 0])
    >>> tokens, weights = model.attention(["bad film"])[0]
    >>> tokens, weights.shape
    (['bad', 'film'], (4, 2))
    >>> FrozenEstimator(model).transform(["good"]).shape
    (1, 1024)
    """

    _rules = {
        "attention_size": SIZE,
        "n_hops": SIZE,
        "attention_penalty": NOT_NEGATIVE,
    }
    _auto_steps = 1000, 30
    _architecture = "self-attentive"

    _: KW_ONLY
    hidden_size: int = 128
    attention_size: int = 128
    n_hops: int = 4
    attention_penalty: float = 0.01
    dropout: float = 0.5
    freeze_vectors: bool = False
    class_weight: Any = None
    batch_size: int = 50

    def _fit(self, texts: Texts, y: Any) -> None:
        texts = list(texts)
        targets, weights = self._learn_classes(y, len(texts))

        def objectives(network: Any, sentences: Any) -> Any:
            from .._torch.objectives import AttentiveClassification

            columns = np.arange(len(texts))[:, None]
            objective = AttentiveClassification(
                network["encoder"], sentences, columns, network["head"], targets, weights
            )
            objective.penalty = self.attention_penalty
            return [objective]

        sizes = [int(self.hidden_size), int(self.attention_size), int(self.n_hops)]
        config = {"sizes": sizes, "n_classes": len(self.classes_), "dropout": float(self.dropout)}
        self._learn(texts, config, objectives, self.freeze_vectors)

    def attention(self, X: Any) -> Explanations:
        """Return ``(tokens, weights)`` for each text, with weights of shape (n_hops, n_tokens).

        A notebook shows the list as a heat map, and its ``save(path)`` writes that as HTML. It
        covers a text's first ``max_length`` tokens.
        """
        self._check_fitted()
        lookup = self._lookup
        texts = self._starts(read_texts(X), lookup, self.tokenizer_)
        spelled = lookup.map(lookup.spell, texts, self.tokenizer_, keeps_spelling=True)
        tokens = [text[: self._max_length_] for batch in spelled for text in batch]
        result = {}
        with self._inference(texts, reads_whole=False) as (network, sentences):
            from .._torch.runtime import inference_batches

            for rows in inference_batches(sentences.lengths):
                weights = network["encoder"].attend(sentences.take(rows))[1].cpu().numpy()
                for row, hops in zip(rows, weights, strict=True):
                    result[row] = Explanation(tokens[row], hops[:, : len(tokens[row])].copy())
        return Explanations(result[row] for row in range(len(tokens)))
