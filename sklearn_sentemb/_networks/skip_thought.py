"""Skip-Thought vectors."""

from dataclasses import KW_ONLY
from typing import Any, ClassVar

import numpy as np

from .._base.estimator import parameters
from .._text.containers import Texts
from .._utils.params import Rule, options
from .._utils.typing import Array
from .context import CONTEXT, running_text
from .word_network import Config, WordNetwork

_DIRECTIONS = {"uni": [1], "bi": [2], "combine": [1, 2]}


@parameters
class SkipThoughtEmbedder(WordNetwork):
    """Embed a sentence by a GRU trained to write its neighbours (Kiros et al., 2015).

    It trains from scratch on running text and ships no weights; it needs the ``neural`` extra.
    Two GRU decoders, conditioned on the sentence at every step, share an adaptive softmax,
    which is exact but seldom scores the rare words. The paper has ``hidden_size=2400,
    vector_size=620``, a full softmax and 74 million sentences.

    Parameters
    ----------
    vectors : as for :class:`MeanEmbedder`, default=None
        For vocabulary expansion: after training, a least-squares map from this table gives
        vectors to the words that only it has.
    encoder : {"uni", "bi", "combine"}, default="uni"
        "bi" splits the units between two directions. "combine" trains both models, and
        concatenates their vectors at length 1.
    hidden_size : int, default=256
    context : {"auto", "sentences", "rows"}, default="auto"
        What a neighbour is. "sentences" splits each row and stays inside it. "rows" takes
        consecutive rows, an empty row ending a document. "auto" picks the first if half the
        rows or more hold several sentences, else the second, with a warning.
    max_length : int, default=100
    epochs : int or "auto", default="auto"
        "auto" is about 1,000 steps, in 1 to 20 epochs.
    batch_size : int, default=128
    learning_rate : float, default=4e-3
    vector_size, min_count, early_stopping, validation_fraction, device, n_jobs
        As for :class:`SelfAttentiveClassifier`.
    tokenizer, normalize, memory, random_state, verbose
        As for :class:`MeanEmbedder`.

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

    _rules: ClassVar[dict[str, Rule]] = {"encoder": options(*_DIRECTIONS), "context": CONTEXT}
    _auto_steps: ClassVar[tuple[int, int]] = 1000, 20

    _: KW_ONLY
    encoder: str = "uni"
    hidden_size: int = 256
    context: str = "auto"
    max_length: int = 100
    batch_size: int = 128
    learning_rate: float = 4e-3

    @staticmethod
    def _build(config: Config) -> Any:
        from torch import nn

        from .nets.encoders.recurrent import Recurrent
        from .nets.encoders.side_by_side import SideBySide
        from .nets.objectives.generation import Decoders
        from .nets.words import ExpandedWords

        size, sizes = (
            config["hidden_size"],
            (config["n_learnt"], config["vector_size"], config["size"]),
        )
        parts = [
            Recurrent(ExpandedWords(*sizes), "gru", -(-size // directions), directions)
            for directions in _DIRECTIONS[config["encoder"]]
        ]
        decoders = nn.ModuleList(Decoders(part.words, part.size, size) for part in parts)
        return nn.ModuleDict(
            {"encoder": SideBySide([*parts], len(parts) > 1), "decoders": decoders}
        )

    def _fit(self, texts: Texts, y: Any) -> None:
        text = running_text(texts, self.context)
        assert text is not None
        neighbours = text.neighbours()
        centres = np.flatnonzero(neighbours.max(axis=1) >= 0)

        def objectives(network: Any, sentences: Any) -> Any:
            from .nets.objectives.generation import Decoding

            models = zip(network["encoder"].parts, network["decoders"], strict=True)
            return [Decoding(*model, sentences, centres, neighbours[centres]) for model in models]

        sizes = {"hidden_size": int(self.hidden_size), "vector_size": int(self.vector_size)}
        self._learn(text.sentences, {"encoder": self.encoder, **sizes}, objectives)

    def _finish(self, network: Any) -> None:
        from .nets.words import N_SPECIAL

        if self._is_pretrained_:
            shared = np.flatnonzero(self._learnt_ >= 0)
            for part in network["encoder"].parts:
                part.words.expand(shared + N_SPECIAL, self._table_.vectors[self._learnt_[shared]])

    def _next_log_likelihoods(self, sentences: list[str], candidates: list[str]) -> Array:
        """log p(candidate comes next | sentence), for each sentence and candidate."""
        with self._inference(sentences + candidates) as (network, store):
            from .nets.objectives.generation import NEXT, log_likelihood

            encoder, decoders = network["encoder"].parts[0], network["decoders"][0]
            thoughts = encoder(store.take(np.arange(len(sentences))))
            columns = [
                log_likelihood(
                    encoder, decoders, thoughts, store, np.full(len(sentences), row), NEXT
                )
                for row in range(len(sentences), len(store.lengths))
            ]
            return np.column_stack([column.cpu().numpy() for column in columns])
