"""Sentence-BERT: pretrained transformers, frozen or fine-tuned."""

from collections.abc import Sequence
from dataclasses import KW_ONLY
from typing import Any, Self

import numpy as np

from .._base.embedder import FEATURE_NAMES
from .._base.estimator import parameters
from .._text.containers import Text, check_has_texts, read_texts, read_texts_or_columns
from .._utils.params import NONE, Rule, auto, generator, integer, is_number, options, sequence
from .base import FEWEST_STEPS, TransformerEstimator

_Y_RANGE = Rule(
    "a pair (lowest, highest)",
    lambda pair: (
        sequence(Rule("", is_number)).accepts(pair)
        and len(pair) == 2
        and -np.inf < pair[0] < pair[1] < np.inf
    ),
)


@parameters
class SentenceBERTEmbedder(TransformerEstimator):
    """Embed texts with a pretrained transformer, and fine-tune it (Reimers and Gurevych, 2019).

    It needs the ``onnx`` extra, which runs BERT, RoBERTa, XLM-R, DistilBERT and MPNet without
    PyTorch. Fine-tuning, a GPU and other architectures need the ``sbert`` extra. A checkpoint's
    own pooling, normalisation and default prompt apply; code that comes with one is never run. A
    model loads once in a process, and each distinct text is encoded once in a call. A frozen hub
    model is stored as its name and commit; any other is stored whole.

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
    layers : "all" or sequence of int, default=None
        Give these layers' vectors side by side, each pooled like the last one's. They are better
        features for a classifier. The first layer is 1, the last is also -1, and 0 is the
        embedding layer, which "all" leaves out. None is the last layer alone.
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
        What runs ``transform``. "auto" is "torch" on a GPU, and otherwise "onnx", which gives the
        same vectors. "onnx-int8" changes them slightly, and is faster. In all of them, no row
        depends on its batch. A checkpoint that only PyTorch can run always takes "torch".
    prompt : str, default=None
        Put before each text, for models that need one, such as ``"query: "`` for e5. None takes
        the checkpoint's default prompt, if it has one.
    max_length : int, default=None
        The most tokens that the model reads at once. None takes the checkpoint's own.
    long_texts : {"chunk", "cut"}, default="chunk"
        "chunk" reads a longer text in consecutive windows, and takes their mean, weighted by
        length. "cut" keeps its start, with a warning.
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
        Threads. None takes every core, within the environment's limits.
        On a CPU, a seed gives the same model for the same number of threads.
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
    layers_ : list of int
        Given ``layers``, their numbers from 0.
    max_length_ : int
    loss_curve_, validation_loss_curve_ : list of float
        After fine-tuning.

    Examples
    --------
    >>> SentenceBERTEmbedder().fit_transform(["A man plays the guitar."]).shape
    (1, 384)
    """

    _rules = {
        "layers": NONE | options("all") | sequence(integer(-999, 999)),
        "objective": NONE | options("classification", "regression", "triplet", "contrastive"),
        "y_range": NONE | _Y_RANGE,
        "pair_features": FEATURE_NAMES,
    }

    _: KW_ONLY
    layers: Sequence[int] | str | None = None
    objective: str | None = None
    y_range: tuple[float, float] | None = None
    pair_features: Sequence[str] = ("u", "v", "abs_difference")
    batch_size: int = 16

    @property
    def learns_from_pairs(self) -> bool:
        """Whether an estimator of pairs fits it on the pairs and ``y``, or on single texts."""
        return self.objective is not None

    def fit(self, X: Any, y: Any = None) -> Self:
        """Load the model and, given an ``objective``, fine-tune a copy of it on X and y."""
        with self._fitting(X):
            texts, width = read_texts_or_columns(X) if self.objective else (read_texts(X), 1)
            check_has_texts(texts)
            self._open(texts, layers=np.asarray(self.layers).tolist())  # As plain data.
            if self.layers is not None:
                self.layers_ = self.plain_model().runner().layers
            if self.objective:
                self._fine_tune(list(texts), width, y)
        return self

    def _fine_tune(self, texts: list[Text], width: int, y: Any) -> None:
        rng = generator(self.random_state)
        with self._tuning(texts) as (encoder, sentences, places, device):
            from .._torch.fine_tuning import make_objective
            from .._torch.runtime import seeded

            columns = places.reshape(-1, width)
            with seeded(rng, device):
                objective = make_objective(self, encoder, sentences, columns, y, rng)
            if self.objective == "contrastive" and width == 1:
                self._train([objective], device, rng, auto(self.learning_rate, 1e-4), FEWEST_STEPS)
            else:
                self._train([objective], device, rng, auto(self.learning_rate, 2e-5))
