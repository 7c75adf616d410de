"""Quick-Thoughts vectors."""

from dataclasses import KW_ONLY
from typing import Any, ClassVar

from .._base.estimator import parameters
from .._text.containers import Texts
from .._utils.params import Rule, integer
from .context import CONTEXT, running_text
from .word_network import Config, WordNetwork


@parameters
class QuickThoughtsEmbedder(WordNetwork):
    """Embed a sentence by two GRUs trained to pick its neighbours (Logeswaran and Lee, 2018).

    It trains from scratch on running text and ships no weights; it needs the ``neural`` extra.
    Among a batch of consecutive sentences, ``f(s) . g(c)`` scores each candidate c as a
    neighbour of s. ``transform`` gives ``[f; g]``. The paper has ``hidden_size=1200,
    vector_size=620, batch_size=400`` and 45 million sentences.

    Parameters
    ----------
    vectors : as for :class:`MeanEmbedder`, default=None
        Word vectors that both encoders start from, and tune.
    hidden_size : int, default=256
        The units of each encoder, split between two directions.
    context : {"auto", "sentences", "rows"}, default="auto"
        As for :class:`SkipThoughtEmbedder`.
    max_length : int, default=100
    epochs : int or "auto", default="auto"
        "auto" is about 1,000 steps, in 1 to 20 epochs.
    batch_size : int, default=256
        At least 3, since the batch holds the candidates.
    learning_rate : float, default=4e-3
    vector_size, min_count, early_stopping, validation_fraction, device, n_jobs
        As for :class:`SelfAttentiveClassifier`.
    tokenizer, normalize, memory, random_state, verbose
        As for :class:`MeanEmbedder`.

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

    _rules: ClassVar[dict[str, Rule]] = {"context": CONTEXT, "batch_size": integer(3)}
    _auto_steps: ClassVar[tuple[int, int]] = 1000, 20

    _: KW_ONLY
    hidden_size: int = 256
    context: str = "auto"
    max_length: int = 100
    batch_size: int = 256
    learning_rate: float = 4e-3

    @staticmethod
    def _build(config: Config) -> Any:
        from torch import nn

        from .nets.encoders.recurrent import Recurrent
        from .nets.encoders.side_by_side import SideBySide

        size = -(-config["hidden_size"] // 2)
        f, g = (Recurrent(WordNetwork._words(config), "gru", size, directions=2) for _ in range(2))
        return nn.ModuleDict({"encoder": SideBySide([f, g])})

    def _fit(self, texts: Texts, y: Any) -> None:
        text = running_text(texts, self.context)
        assert text is not None

        def objectives(network: Any, sentences: Any) -> Any:
            from .nets.objectives.neighbours import Neighbours

            f, g = network["encoder"].parts
            return [Neighbours(f, g, sentences, text.documents)]

        self._learn(text.sentences, {"hidden_size": int(self.hidden_size)}, objectives)
