"""Quick-Thoughts vectors."""

from dataclasses import KW_ONLY
from typing import Any

from .._base.estimator import parameters
from .._text.containers import Texts
from .._utils.params import integer, options
from .context import ContextNetwork, running_text


@parameters
class QuickThoughtsEmbedder(ContextNetwork):
    """Embed a sentence by encoders trained to pick its neighbours (Logeswaran and Lee, 2018).

    It trains on running text and ships no weights; it needs the ``neural`` extra. The cosine of
    f(s) and g(c) scores each sentence c of a batch as a neighbour of s. ``transform`` gives
    ``[f; g]``.

    Departures from the paper: f and g both begin with one shared bag, the centred sum of the
    table's vectors under a learnt weight for each word. The table stays frozen, and a word that it
    lacks gets a hashed vector. Scores are cosines times 10, not dot products. A batch joins
    runs of up to 16 sentences from anywhere. The paper has 1,200 units, batches of 400
    consecutive sentences, and 45 million sentences.

    Parameters
    ----------
    vectors : path, WordVectors, KeyedVectors, mapping, estimator or None, default=None
        The word vectors to start from. None first trains word2vec on the same text. An estimator
        that yields ``word_vectors_`` is cloned and fitted on the same texts, unless it is frozen.
    encoder : {"gru", "bow", "two-channel"}, default="gru"
        "gru" is a bidirectional GRU over the table. "bow" sums word vectors of its own, and is
        several times faster. "two-channel" has one GRU over the table, and one over its own.
    hidden_size : int or "auto", default="auto"
        The length of f, and of g. "auto" is the table's width for the bag, and 64 for the encoder.
        Of a number, the bag takes at most half.
    context : {"auto", "sentences", "rows"}, default="auto"
        What a neighbour is. "sentences" splits each row and stays inside it. "rows" takes
        consecutive rows, an empty row ending a document. "auto" picks the first if half the rows or
        more hold several sentences, else the second, with a warning.
    max_length : int, default=100
        The most tokens that the network reads at once.
    long_texts : {"chunk", "cut"}, default="chunk"
        "chunk" reads a longer text in consecutive windows, and takes their mean, weighted by
        length. "cut" keeps its start, with a warning.
    epochs : int or "auto", default="auto"
        "auto" is about 1,000 steps, in 1 to 20 epochs.
    batch_size : int, default=256
        At least 3, since the batch holds the candidates.
    learning_rate : float, default=4e-3
        AdamW's peak rate. It rises for a tenth of the steps, then falls linearly.
    vector_size : int, default=128
        The size of the word2vec vectors, without ``vectors``, and of the second channel's.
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

    Examples
    --------
    Train once, and reuse the encoders in any pipeline without training them again:

    >>> from sklearn.frozen import FrozenEstimator
    >>> model = QuickThoughtsEmbedder(hidden_size=8).fit(["It rained. We stayed in. We read."])
    >>> FrozenEstimator(model).transform(["It rained."]).shape
    (1, 16)
    """

    _rules = {"encoder": options("gru", "bow", "two-channel"), "batch_size": integer(3)}
    _auto_steps = 1000, 20
    _architecture = "quick-thoughts"

    _: KW_ONLY
    encoder: str = "gru"
    max_length: int = 100
    batch_size: int = 256
    learning_rate: float = 4e-3

    def _fit(self, texts: Texts, y: Any) -> None:
        text = running_text(texts, self.context)
        assert text is not None

        def objectives(network: Any, sentences: Any) -> Any:
            from .._torch.context_objectives import Neighbours

            return [Neighbours(network["encoder"], sentences, text.documents)]

        config = {"encoder": self.encoder, "vector_size": int(self.vector_size)}
        self._learn(text.sentences, config, objectives)
