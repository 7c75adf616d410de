"""Quick-Thoughts vectors."""

from dataclasses import KW_ONLY
from typing import Any

from .._base.estimator import parameters
from .._text.containers import Texts
from .._utils.params import integer
from .context import CONTEXT, running_text
from .word_network import WordNetwork


@parameters
class QuickThoughtsEmbedder(WordNetwork):
    """Embed a sentence by two GRUs trained to pick its neighbours (Logeswaran and Lee, 2018).

    It trains from scratch on running text and ships no weights; it needs the ``neural`` extra.
    Among a batch of consecutive sentences, ``f(s) . g(c)`` scores each candidate c as a
    neighbour of s. ``transform`` gives ``[f; g]``. The paper has ``hidden_size=1200,
    vector_size=620, batch_size=400`` and 45 million sentences.

    Parameters
    ----------
    vectors : path, WordVectors, KeyedVectors, mapping, estimator or None, default=None
        Word vectors that both encoders start from, and tune. An estimator that yields
        ``word_vectors_`` is cloned and fitted on the same texts, unless it is frozen.
    hidden_size : int, default=256
        The units of each encoder, split between two directions.
    context : {"auto", "sentences", "rows"}, default="auto"
        What a neighbour is. "sentences" splits each row and stays inside it. "rows" takes
        consecutive rows, an empty row ending a document. "auto" picks the first if half the rows or
        more hold several sentences, else the second, with a warning.
    max_length : int, default=100
        Texts with more tokens are cut, with a warning.
    epochs : int or "auto", default="auto"
        "auto" is about 1,000 steps, in 1 to 20 epochs.
    batch_size : int, default=256
        At least 3, since the batch holds the candidates.
    learning_rate : float, default=4e-3
        AdamW's peak rate. It rises for a tenth of the steps, then falls linearly.
    vector_size : int, default=128
        The size of learnt word vectors, without ``vectors``.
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

    Examples
    --------
    Train once, and reuse the encoders in any pipeline without training them again:

    >>> from sklearn.frozen import FrozenEstimator
    >>> model = QuickThoughtsEmbedder(hidden_size=8).fit(["It rained. We stayed in. We read."])
    >>> FrozenEstimator(model).transform(["It rained."]).shape
    (1, 16)
    """

    _rules = {"context": CONTEXT, "batch_size": integer(3)}
    _auto_steps = 1000, 20
    _architecture = "quick_thoughts"

    _: KW_ONLY
    hidden_size: int = 256
    context: str = "auto"
    max_length: int = 100
    batch_size: int = 256
    learning_rate: float = 4e-3

    def _fit(self, texts: Texts, y: Any) -> None:
        text = running_text(texts, self.context)
        assert text is not None

        def objectives(network: Any, sentences: Any) -> Any:
            from .nets.objectives.neighbours import Neighbours

            f, g = network["encoder"].parts
            return [Neighbours(f, g, sentences, text.documents)]

        self._learn(text.sentences, {"hidden_size": int(self.hidden_size)}, objectives)
