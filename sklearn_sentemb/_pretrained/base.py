"""What the estimators that run a pretrained transformer share."""

import os
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import KW_ONLY
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from .._base.estimator import parameters
from .._networks.base import NeuralEmbedder, warn_if_cut
from .._text.containers import Text, Texts, number_distinct
from .._text.language import MULTILINGUAL, choose_model
from .._text.lookups.base import FEWEST_UNKNOWN
from .._transformer.windows import TokenStates
from .._utils.arrays import Array, State
from .._utils.cache import cache_folder
from .._utils.errors import warn
from .._utils.files import PathLike, new_folder
from .._utils.hub import locate_model
from .._utils.params import AUTO, NONE, PATH, POSITIVE, instance, integer, options
from .._utils.threads import cached_property
from ..exceptions import UnknownTokensWarning
from .transformer import Transformer

FEWEST_STEPS = 15  # Of the few-label recipe.


class Tuning(NamedTuple):
    encoder: Any  # A copy of the model, to train.
    sentences: Any  # The distinct texts.
    texts: Array  # Each given text's number among those.
    device: Any


@parameters
class TransformerEstimator(NeuralEmbedder):
    """Subclasses call `_open` in `fit`, and may then train within `_tuning`."""

    _rules = {
        "model": PATH,
        "revision": NONE | instance("a string", str),
        "pooling": NONE | options("mean", "max", "cls"),
        "backend": options("auto", "torch", "onnx", "onnx-int8"),
        "prompt": NONE | instance("a string", str),
        "learning_rate": AUTO | POSITIVE,
        "max_length": NONE | integer(3),
    }
    _stored = {"checkpoint": "_checkpoint_", "settings": "_settings_"}
    _extra = "sentence_transformers", "sbert"
    _auto_steps = 1500, 4
    _clip = 1.0

    model: PathLike = "auto"
    _: KW_ONLY
    revision: str | None = None
    pooling: str | None = None
    backend: str = "auto"
    prompt: str | None = None
    max_length: int | None = None
    learning_rate: float | str = "auto"

    def _open(self, texts: Texts, **more: Any) -> None:
        self.model_ = choose_model(self.model, self.revision, texts)
        address = locate_model(self.model_, self.revision, extra="onnx")
        names = "pooling", "backend", "prompt", "max_length", "long_texts"
        settings = {name: getattr(self, name) for name in names} | more
        transformer = Transformer.open(address, self.device, self.n_jobs, **settings)
        self._checkpoint_, self._settings_ = transformer.checkpoint, transformer.settings
        self.revision_, self.max_length_ = address.commit, self._settings_["max_length"]

    def plain_model(self) -> Transformer:
        """Return the transformer apart from its estimator, for ``to_onnx``. Its type is private."""
        self._check_fitted()
        return Transformer(self._checkpoint_, self._settings_, self.device, self.n_jobs)

    @contextmanager
    def _tuning(self, texts: list[Text]) -> Iterator[Tuning]:
        """Yield a copy of the model, which becomes this estimator's once it is trained."""
        runner = self.plain_model().torch_runner()
        from .._torch.checkpoints import snapshot
        from .._torch.transformer import Encoder, TuningTexts

        model, (distinct, places) = runner.private_copy(), number_distinct(texts)
        # A short last window would weigh too little for training to learn from a text's end.
        self._settings_["even_windows"] = True
        with self._running() as device:
            sentences = TuningTexts(runner, distinct, self._settings_)
            self._warn(sentences.counts[places])
            yield Tuning(Encoder(model).to(device), sentences, places, device)
        model.zero_grad()
        self._checkpoint_ = snapshot(model.cpu())
        self._settings_["pooling"] = None  # It is now the checkpoint's own.

    def _warn(self, counts: Array) -> None:
        lengths, tokens, unknown = counts.T
        if self._settings_["long_texts"] != "chunk":
            warn_if_cut((lengths > self.max_length_).sum(), len(counts), self.max_length_)
        # The message has no counts, so that Python shows it only once.
        if unknown[2 * unknown > tokens].sum() >= FEWEST_UNKNOWN:
            warn(
                f"In some texts, most tokens are unknown to {self.model_}, so their vectors mean "
                f'little. For other languages than English, fit anew with model="{MULTILINGUAL}", '
                "which a hybrid calls embedder__model.",
                UnknownTokensWarning,
            )

    @property
    def _n_features(self) -> int:
        return int(self._settings_["width"])

    def _embed(self, texts: Texts, out: Array) -> None:
        distinct, places = number_distinct(texts)
        records = self.plain_model().embed(distinct, self._cache_folder(), self.verbose)
        np.take(records["vector"], places, axis=0, out=out, mode="clip")
        self._warn(records["counts"][places])

    def token_states(self, texts: list[str]) -> TokenStates | None:
        """Return each token's vector in context, for the pair models. Its type is private."""
        if (windows := self.plain_model().windows_on_onnx(texts)) is None:
            return None
        self._warn(windows.counts)
        return windows.embed_with_states(self.n_jobs)

    def _embed_one(self, text: str) -> Array | None:
        is_plain = self.memory is None and not self.verbose
        return self.plain_model().embed_short(text) if is_plain else None

    @cached_property
    def _inherited_cache_(self) -> Path | None:
        """The cache that `memory` named when a stored model was opened. It is never stored."""
        return None

    def __setstate__(self, stored: State) -> None:
        super().__setstate__(stored)
        if "_checkpoint_" in vars(self):
            self._inherited_cache_ = cache_folder(self.memory)

    def _cache_folder(self) -> Path | None:
        folder = cache_folder(self.memory)
        is_gone = (
            folder is not None and folder == self._inherited_cache_ and not os.path.isdir(folder)
        )
        return None if is_gone else folder

    def save_pretrained(self, folder: PathLike) -> None:
        """Write a new folder that sentence-transformers or ``model=`` opens, with equal vectors.

        Those are the "torch" back end's vectors of the last layer, before this estimator's own
        ``normalize``. This needs the ``sbert`` extra.
        """
        runner = self.plain_model().torch_runner()
        with new_folder(folder) as draft:
            runner.save(draft, self._settings_)
