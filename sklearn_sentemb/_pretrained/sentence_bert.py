"""Sentence-BERT: pretrained transformers, frozen or fine-tuned."""

import os
from collections.abc import Sequence
from dataclasses import KW_ONLY
from pathlib import Path
from typing import TYPE_CHECKING, Any, Self

import numpy as np

from .._base.embedder import FEATURE_NAMES
from .._base.estimator import parameters
from .._networks.base import NeuralEmbedder, warn_if_cut
from .._text.containers import (
    Text,
    Texts,
    check_has_texts,
    number_distinct,
    read_texts,
    read_texts_or_columns,
)
from .._text.language import MULTILINGUAL, choose_model
from .._text.lookups.base import FEWEST_UNKNOWN
from .._utils.arrays import Array, State
from .._utils.cache import cache_folder
from .._utils.errors import require, warn
from .._utils.files import PathLike, new_folder
from .._utils.hub import locate_model
from .._utils.params import (
    AUTO,
    NONE,
    PATH,
    POSITIVE,
    Rule,
    auto,
    generator,
    instance,
    integer,
    is_number,
    options,
    sequence,
)
from .._utils.threads import cached_property
from ..exceptions import UnknownTokensWarning

if TYPE_CHECKING:
    from .._torch.transformer import Transformer

_FEWEST_STEPS = 15
_Y_RANGE = Rule(
    "a pair (lowest, highest)",
    lambda pair: (
        sequence(Rule("", is_number)).accepts(pair)
        and len(pair) == 2
        and -np.inf < pair[0] < pair[1] < np.inf
    ),
)


@parameters
class SentenceBERTEmbedder(NeuralEmbedder):
    """Embed texts with a pretrained transformer, and fine-tune it (Reimers and Gurevych, 2019).

    It needs the ``sbert`` extra. A checkpoint's own pooling, normalisation and default prompt
    apply; code that comes with one is never run. A model loads once in a process, and each
    distinct text is encoded once in a call. A frozen hub model is stored as its name and commit;
    any other is stored whole.

    Parameters
    ----------
    model : str or path, default="auto"
        A name on the Hugging Face Hub, or a folder. "auto" follows the language of the texts in
        ``fit``: "sentence-transformers/all-MiniLM-L6-v2" for English, and otherwise
        "sentence-transformers/paraphrase-multilingual-MiniLM-L12-v2".
    revision : str, default=None
        A branch, tag or commit of a hub model.
    pooling : {"mean", "max", "cls"}, default=None
        None takes the checkpoint's own, else the mean.
    objective : {"classification", "regression", "triplet", "contrastive"}, default=None
        None leaves the model frozen. "classification" takes labelled pairs, "regression" scored
        pairs, "triplet" rows of (anchor, positive, negative), and "contrastive" alike pairs or
        triplets. Each also takes single texts with labels, where one label means alike. On those,
        "contrastive" draws each class together around a centre, which suits a few labels a class.
    y_range : (float, float), default=None
        The scores that stand for cosines 0 and 1. None takes the lowest and highest in ``y``.
    pair_features : sequence of str, default=("u", "v", "abs_difference")
        What "classification" sees of a pair; "product" is also available.
    backend : {"auto", "torch", "onnx", "onnx-int8"}, default="auto"
        What runs ``transform``. The last two need the ``onnx`` extra and use the CPU. "auto" is
        "onnx" on a CPU if that extra is installed and gives PyTorch's vectors, else "torch".
        "onnx-int8" quantises each text alone, so that no row depends on its batch.
    prompt : str, default=None
        Put before each text, for models that need one, such as ``"query: "`` for e5. None takes
        the checkpoint's default prompt, if it has one.
    max_length : int, default=None
        The most tokens that the model reads at once. None takes the checkpoint's own.
    long_texts : {"chunk", "cut"}, default="chunk"
        "chunk" reads a longer text in consecutive windows, and takes their mean, weighted by
        length. "cut" keeps its start, with a warning. Fine-tuning always cuts.
    memory : path or joblib.Memory, default=None
        Keep each text's vector here, for every later call, process and run. A model that was
        stored uses this cache only if it still exists.
    epochs : int or "auto", default="auto"
        "auto" is about 1,500 steps, in 1 to 4 epochs; for "contrastive" on labelled texts, at
        least 15 steps.
    batch_size : int, default=16
        For fine-tuning.
    learning_rate : float or "auto", default="auto"
        AdamW's peak rate. "auto" is 2e-5, or 1e-4 for "contrastive" on labelled texts.
    early_stopping : bool, default=False
        Keep the epoch with the best validation loss, and stop after three worse ones.
    validation_fraction : float, default=0.1
        The share of the examples that ``early_stopping`` sets aside.
    normalize : bool, default=False
        Scale each row of ``transform`` to length 1.
    device : str, default="auto"
        A PyTorch device. "auto" takes a GPU if there is one. A stored model opens on any device.
    n_jobs : int, default=None
        PyTorch's threads; None leaves them alone. On a CPU, a seed gives the same model for the
        same number of threads.
    random_state : int, generator or None, default=None
        Seeds fine-tuning. A frozen model does not depend on it.
    verbose : bool, default=False
        Show a progress bar.

    Attributes
    ----------
    model_ : str
        The name or the folder of the model in use.
    revision_ : str or None
        The commit that a hub model resolved to.
    max_length_ : int
    loss_curve_, validation_loss_curve_ : list of float
        After fine-tuning.

    Examples
    --------
    >>> SentenceBERTEmbedder().fit_transform(["A man plays the guitar."]).shape
    (1, 384)
    """

    _rules = {
        "model": PATH,
        "revision": NONE | instance("a string", str),
        "pooling": NONE | options("mean", "max", "cls"),
        "objective": NONE | options("classification", "regression", "triplet", "contrastive"),
        "y_range": NONE | _Y_RANGE,
        "pair_features": FEATURE_NAMES,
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
    objective: str | None = None
    y_range: tuple[float, float] | None = None
    pair_features: Sequence[str] = ("u", "v", "abs_difference")
    backend: str = "auto"
    prompt: str | None = None
    max_length: int | None = None
    batch_size: int = 16
    learning_rate: float | str = "auto"

    @property
    def learns_from_pairs(self) -> bool:
        """Whether an estimator of pairs fits it on the pairs and ``y``, or on single texts."""
        return self.objective is not None

    def fit(self, X: Any, y: Any = None) -> Self:
        """Load the model and, given an ``objective``, fine-tune a copy of it on X and y."""
        with self._fitting():
            texts, width = read_texts_or_columns(X) if self.objective else (read_texts(X), 1)
            check_has_texts(texts)
            if self.backend.startswith("onnx"):
                require("onnxruntime.quantization", "onnx")
            self.model_ = choose_model(self.model, self.revision, texts)
            with self._running():
                from .._torch.transformer import Transformer

                address = locate_model(self.model_, self.revision)
                settings = self.pooling, self.backend, self.prompt, self.max_length, self.long_texts
                transformer = Transformer.open(address, *settings)
            self._checkpoint_, self._settings_ = transformer.checkpoint, transformer.settings
            self.revision_, self.max_length_ = address.commit, self._settings_["max_length"]
            if self.objective:
                self._fine_tune(list(texts), width, y)
        return self

    @property
    def _transformer(self) -> "Transformer":
        require(*self._extra)
        from .._torch.transformer import Transformer

        return Transformer(self._checkpoint_, self._settings_)

    def _fine_tune(self, texts: list[Text], width: int, y: Any) -> None:
        from .._torch.checkpoints import snapshot
        from .._torch.fine_tuning import make_objective
        from .._torch.inputs import Encoder, Prompted, private_copy
        from .._torch.runtime import seeded

        model = private_copy(self._transformer.model())
        distinct, places = number_distinct(texts)
        rng = generator(self.random_state)
        with self._running() as device:
            sentences = Prompted(model, distinct, self._settings_, device)
            self._warn(sentences.counts[places], is_cutting=True)
            shape = self._n_features, sentences, places.reshape(-1, width)
            tuned = Encoder(model).to(device)
            with seeded(rng, device):
                objective = make_objective(self, tuned, *shape, y, rng)
            if self.objective == "contrastive" and width == 1:
                # Rows for words would only learn the few texts by heart.
                model[0].auto_model.get_input_embeddings().requires_grad_(False)
                self._train([objective], device, rng, auto(self.learning_rate, 1e-4), _FEWEST_STEPS)
            else:
                self._train([objective], device, rng, auto(self.learning_rate, 2e-5))
        model.requires_grad_().zero_grad()
        self._checkpoint_ = snapshot(model.cpu().eval())
        self._settings_["pooling"] = None  # It is now the checkpoint's own.

    def _warn(self, counts: Array, is_cutting: bool) -> None:
        lengths, tokens, unknown = counts.T
        if is_cutting:
            warn_if_cut((lengths > self.max_length_).sum(), len(counts), self.max_length_)
        # Without counts, so that Python shows a repeated warning once.
        if unknown[2 * unknown > tokens].sum() >= FEWEST_UNKNOWN:
            warn(
                f"In some texts, most tokens are unknown to {self.model_}, so their vectors mean "
                f'little. For other languages than English, try model="{MULTILINGUAL}".',
                UnknownTokensWarning,
            )

    @property
    def _n_features(self) -> int:
        return int(self._settings_["width"])

    def _embed(self, texts: Texts, out: Array) -> None:
        distinct, places = number_distinct(texts)
        with self._running() as device:
            records = self._transformer.embed(distinct, device, self._cache_folder(), self.verbose)
        np.take(records["vector"], places, axis=0, out=out, mode="clip")
        self._warn(records["counts"][places], is_cutting=self._settings_["long_texts"] != "chunk")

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

        Those are the "torch" back end's vectors, before this estimator's own ``normalize``.
        """
        self._check_fitted()
        with new_folder(folder) as draft:
            self._transformer.save(draft)
