"""Skip-Thought vectors."""

from dataclasses import KW_ONLY
from typing import Any

import numpy as np

from .._base.estimator import parameters
from .._text.containers import Texts
from .._utils.params import auto, options
from .context import ContextNetwork, running_text

_DECODER_UNITS = 64


@parameters
class SkipThoughtEmbedder(ContextNetwork):
    """Embed a sentence by a GRU trained to write its neighbours (Kiros et al., 2015).

    It trains on running text and ships no weights; it needs the ``neural`` extra. Two GRU
    decoders are conditioned on the sentence's vector at every step.

    Departures from the paper: the vector begins with a bag, the centred sum of the table's
    vectors. The GRUs read that table, frozen, so no vocabulary expansion is needed; a word that it
    lacks gets a hashed vector. The condition is added to a decoder's first state, inputs and
    outputs, not to its gates. The softmax is adaptive: exact, but it seldom scores the rare words.
    The paper has 2,400 units, learnt word vectors and 74 million sentences.

    Parameters
    ----------
    vectors : path, WordVectors, KeyedVectors, mapping, estimator or None, default=None
        The word vectors to start from. None first trains word2vec on the same text. An estimator
        that yields ``word_vectors_`` is cloned and fitted on the same texts, unless it is frozen.
    encoder : {"uni", "bi", "combine"}, default="uni"
        "bi" splits the units between two directions. "combine" trains both models, and
        concatenates their vectors at length 1.
    hidden_size : int or "auto", default="auto"
        The length of a text's vector, of which the bag takes at most half, and each decoder's
        units. "auto" is the table's width for the bag, 128 for the GRU, and 64 for a decoder.
    context : {"auto", "sentences", "rows"}, default="auto"
        What a neighbour is. "sentences" splits each row and stays inside it. "rows" takes
        consecutive rows, an empty row ending a document. "auto" picks the first if half the
        rows or more hold several sentences, else the second, with a warning.
    max_length : int, default=100
        The most tokens that the network reads at once.
    long_texts : {"chunk", "cut"}, default="chunk"
        "chunk" reads a longer text in consecutive windows, and takes their mean, weighted by
        length. "cut" keeps its start, with a warning.
    epochs : int or "auto", default="auto"
        "auto" is about 1,000 steps, in 1 to 20 epochs.
    batch_size : int, default=128
        Examples in each step of training.
    learning_rate : float, default=4e-3
        AdamW's peak rate. It rises for a tenth of the steps, then falls linearly.
    vector_size : int, default=128
        The size of the word2vec vectors, without ``vectors``.
    min_count : int or "auto", default="auto"
        Nothing is learnt for rarer words, nor for any but the 20,000 most frequent. "auto" is 1
        below 20,000 tokens, else 2. Without ``vectors``, word2vec gets it too.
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

    _rules = {"encoder": options("uni", "bi", "combine")}
    _auto_steps = 1000, 20
    _architecture = "skip-thought"

    _: KW_ONLY
    encoder: str = "uni"
    max_length: int = 100
    batch_size: int = 128
    learning_rate: float = 4e-3

    def _fit(self, texts: Texts, y: Any) -> None:
        text = running_text(texts, self.context)
        assert text is not None
        neighbours = text.neighbours()
        centres = np.flatnonzero(neighbours.max(axis=1) >= 0)

        def objectives(network: Any, sentences: Any) -> Any:
            from .._torch.context_objectives import Decoders, Generation
            from .._torch.words import N_SPECIAL, TableWords

            n_words, width = N_SPECIAL + len(self._learnt_), self._config_["size"]
            units = auto(self.hidden_size, _DECODER_UNITS)
            return [
                Generation(
                    part,
                    Decoders(TableWords(width), n_words, part.size, units),
                    sentences,
                    centres,
                    neighbours[centres],
                )
                for part in network["encoder"].parts
            ]

        self._learn(text.sentences, {"encoder": self.encoder}, objectives)
