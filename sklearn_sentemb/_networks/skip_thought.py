"""Skip-Thought vectors."""

from dataclasses import KW_ONLY
from typing import Any

import numpy as np

from .._base.estimator import parameters
from .._text.containers import Texts
from .._utils.params import options
from .context import CONTEXT, running_text
from .word_network import WordNetwork


@parameters
class SkipThoughtEmbedder(WordNetwork):
    """Embed a sentence by a GRU trained to write its neighbours (Kiros et al., 2015).

    It trains from scratch on running text and ships no weights; it needs the ``neural`` extra.
    Two GRU decoders, conditioned on the sentence at every step, share an adaptive softmax,
    which is exact but seldom scores the rare words. The paper has ``hidden_size=2400,
    vector_size=620``, a full softmax and 74 million sentences.

    Parameters
    ----------
    vectors : path, WordVectors, KeyedVectors, mapping, estimator or None, default=None
        For vocabulary expansion: after training, a least-squares map from this table gives vectors
        to the words that only it has. An estimator that yields ``word_vectors_`` is cloned and
        fitted on the same texts, unless it is frozen.
    encoder : {"uni", "bi", "combine"}, default="uni"
        "bi" splits the units between two directions. "combine" trains both models, and
        concatenates their vectors at length 1.
    hidden_size : int, default=256
        The encoder's units, and so the length of a text's vector.
    context : {"auto", "sentences", "rows"}, default="auto"
        What a neighbour is. "sentences" splits each row and stays inside it. "rows" takes
        consecutive rows, an empty row ending a document. "auto" picks the first if half the
        rows or more hold several sentences, else the second, with a warning.
    max_length : int, default=100
        Texts with more tokens are cut, with a warning.
    epochs : int or "auto", default="auto"
        "auto" is about 1,000 steps, in 1 to 20 epochs.
    batch_size : int, default=128
        Examples in each step of training.
    learning_rate : float, default=4e-3
        AdamW's peak rate. It rises for a tenth of the steps, then falls linearly.
    vector_size : int, default=128
        The size of the learnt word vectors.
    min_count : int or "auto", default="auto"
        Rarer words learn no vector of their own, nor do any but the 20,000 most frequent. "auto" is
        1 below 20,000 tokens, else 2.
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
        PyTorch's threads; None leaves them alone. On a CPU, a seed gives the same model for the
        same number of threads.
    random_state : int, generator or None, default=None
        Seeds the first weights, the order of the examples and any dropout.
    verbose : bool, default=False
        Show a progress bar.

    Attributes
    ----------
    loss_curve_, validation_loss_curve_ : list of float
        Each epoch's mean cross-entropy for one token.

    Examples
    --------
    Train once, and reuse the encoder in any pipeline without training it again:

    >>> from sklearn.frozen import FrozenEstimator
    >>> model = SkipThoughtEmbedder(hidden_size=8).fit(["It rained. We stayed in. We read."])
    >>> FrozenEstimator(model).transform(["It rained."]).shape
    (1, 8)
    """

    _rules = {"encoder": options("uni", "bi", "combine"), "context": CONTEXT}
    _auto_steps = 1000, 20
    _architecture = "skip_thought"

    _: KW_ONLY
    encoder: str = "uni"
    hidden_size: int = 256
    context: str = "auto"
    max_length: int = 100
    batch_size: int = 128
    learning_rate: float = 4e-3

    def _fit(self, texts: Texts, y: Any) -> None:
        text = running_text(texts, self.context)
        assert text is not None
        neighbours = text.neighbours()
        centres = np.flatnonzero(neighbours.max(axis=1) >= 0)

        def objectives(network: Any, sentences: Any) -> Any:
            from .nets.objectives.generation import Generation

            examples = sentences, centres, neighbours[centres]
            return [
                Generation(part, self.hidden_size, *examples) for part in network["encoder"].parts
            ]

        sizes = {"hidden_size": int(self.hidden_size), "vector_size": int(self.vector_size)}
        self._learn(text.sentences, {"encoder": self.encoder, **sizes}, objectives)

    def _finish(self, network: Any) -> None:
        from .nets.words import N_SPECIAL

        if self._table_:
            shared = np.flatnonzero(self._learnt_ >= 0)
            pretrained = self._table_._rows.take(self._learnt_[shared])
            for part in network["encoder"].parts:
                part.words.expand(shared + N_SPECIAL, pretrained)
