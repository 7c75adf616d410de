"""A transformer that is tuned end to end on labels or tags."""

import math
from dataclasses import KW_ONLY
from typing import Any, Self

import numpy as np

from .._base.classifier import Classes, ScoringClassifier, read_classes
from .._base.estimator import parameters
from .._base.folds import draw_folds, other_rows
from .._base.held_out import HeldOut
from .._text.containers import read_texts, read_training_texts
from .._utils.arrays import Array, unit_rows
from .._utils.params import AUTO, auto, generator, integer
from .._utils.threads import cached_property
from .base import FEWEST_STEPS, TransformerEstimator, Tuning

FEW_ROWS = 40  # For each class, on average. Up to here, the few-label recipe is the better one.
_EPOCHS, _MOST_EPOCHS, _USUAL_STEPS = 3, 10, 200
_FEW_LABEL_STEPS = 60  # Ten epochs on few rows, as long as they take no more steps than this.
_MOST_TOKENS = 750_000  # For "auto" epochs: some minutes for a small model on two cores.
_GPU_FACTOR = 30
_FEW_HELD_OUT, _MOST_HELD_OUT = 300, 2000


@parameters
class SentenceBERTClassifier(ScoringClassifier, TransformerEstimator):
    """Give texts a label, or any number of tags, with a transformer that is tuned on them.

    It is the most accurate classifier here, and the slowest. Fitting needs the ``sbert`` extra,
    and predicting only ``onnx``. A linear head reads the transformer's vector of a text, and both
    are trained together. With at most 40 rows a class, it draws each class together around a
    centre instead, which needs fewer labels. ``transform`` gives the tuned vectors.

    Parameters
    ----------
    model : str or path, default="auto"
        A name on the Hugging Face Hub, or a folder. "auto" follows the language of the texts in
        ``fit``, as ``SentenceBERTEmbedder`` does.
    revision : str, default=None
        A branch, tag or commit of a hub model.
    pooling : {"mean", "max", "cls"}, default=None
        None takes the checkpoint's own, else the mean.
    prompt : str, default=None
        Put before each text, for models that need one. None takes the checkpoint's default prompt.
    epochs : int or "auto", default="auto"
        "auto" is 3, and up to 15 on few rows. It is fewer where those would read over 750,000
        tokens, or 30 times as many on a GPU, but at least one pass over all rows.
    batch_size : int or "auto", default="auto"
        "auto" is 32, or 16 on few rows. Batches of long texts are smaller.
    learning_rate : float or "auto", default="auto"
        AdamW's peak rate for the transformer. "auto" is 1e-4 for 384 dimensions, and less for a
        wider model.
    class_weight : "balanced", dict or None, default=None
        How much each label's rows count. "balanced" gives every class the same total. Not for tags.
    early_stopping : bool, default=False
        Keep the epoch with the best validation loss, and stop after three worse ones.
    validation_fraction : float, default=0.1
        The share of the rows that ``early_stopping`` sets aside.
    max_length : int, default=None
        The most tokens that the model reads at once. None takes the checkpoint's own.
    long_texts : {"chunk", "cut"}, default="chunk"
        "chunk" learns and predicts from all of a longer text, in consecutive windows. "cut" keeps
        its start, with a warning.
    backend : {"auto", "torch", "onnx", "onnx-int8"}, default="auto"
        What runs the tuned model. "auto" chooses as in ``SentenceBERTEmbedder``.
    normalize : bool, default=False
        Scale each row of ``transform`` to length 1.
    memory : path or joblib.Memory, default=None
        Keep the tuned model's vector of each text here.
    device : str, default="auto"
        A PyTorch device. "auto" takes a GPU if there is one. A stored model opens on any device.
    n_jobs : int, default=None
        Threads. None takes every core, within the environment's limits.
        On a CPU, a seed gives the same model for the same number of threads.
    random_state : int, generator or None, default=None
        Seeds the order of the rows, and the choice of those that are held out for calibration.
    verbose : bool, default=False
        Show a progress bar. Without it, a fit of over a minute logs how long it expects to take.

    Attributes
    ----------
    classes_ : ndarray
        The labels. For tags, a frame's column names, or else the columns' numbers.
    threshold_ : float
        For tags only: the probability from which ``predict`` sets one. You may replace it.
    coef_, intercept_ : ndarray of shape (n_classes, n_features) and (n_classes,)
        They give the log-odds from a text's vector at length 1.
    model_ : str
        The name or the folder of the model that was tuned.
    epochs_ : int
    loss_curve_, validation_loss_curve_ : list of float

    Examples
    --------
    >>> model = SentenceBERTClassifier(random_state=0)
    >>> model = model.fit(["My card is lost.", "I want a refund."], ["card", "refund"])
    >>> model.predict(["Give me my money back."]).tolist()
    ['refund']
    """

    _rules = {"batch_size": AUTO | integer(1)}

    _: KW_ONLY
    batch_size: int | str = "auto"  # type: ignore[assignment]
    class_weight: Any = None

    def fit(self, X: Any, y: Any = None, sample_weight: Any = None) -> Self:
        """Learn from texts and their labels or tags.

        Parameters
        ----------
        X : iterable of str
        y : array-like of shape (n_texts,) or (n_texts, n_tags)
            Labels, or a dense or sparse matrix of 0 and 1.
        sample_weight : array-like of shape (n_texts,), default=None
            How much each row counts.
        """
        with self._fitting(X):
            texts = list(read_training_texts(X))
            classes, rows = read_classes(y, len(texts), sample_weight, self.class_weight)
            self._set_classes(classes)
            self._open(texts)
            with self._tuning([texts[row] for row in rows]) as tuning:
                is_few = len(rows) <= FEW_ROWS * len(classes.names) and not classes.has_tags
                tune = self._tune_on_few if is_few else self._tune_on_many
                tune(tuning, classes, generator(self.random_state))
        return self

    def _rate(self) -> float:
        return float(auto(self.learning_rate, 1e-4 * min(384 / self._n_features, 1)))

    def _tune_on_few(self, tuning: Tuning, classes: Classes, rng: np.random.Generator) -> None:
        from .._torch.objectives import Centroids

        encoder, sentences, texts, device = tuning
        weights = classes.weights / classes.weights.mean()
        objective = Centroids(encoder, sentences, texts[:, None], classes.groups(), weights)
        size = auto(self.batch_size, 16)
        steps = np.clip(_MOST_EPOCHS * math.ceil(len(texts) / size), FEWEST_STEPS, _FEW_LABEL_STEPS)
        self._train([objective], device, rng, self._rate(), int(steps), batch_size=size)
        # No rows can be spared for calibration. These factors suited seven public sets.
        self.coef_ = min(len(classes.names) / 3, 2) * objective.head.coefficients()
        self.intercept_: Array = np.zeros(len(self.coef_), np.float32)

    def _tune_on_many(self, tuning: Tuning, classes: Classes, rng: np.random.Generator) -> None:
        from .._torch.classification import LabelsOrTags
        from .._torch.runtime import encode_all

        encoder, sentences, texts, device = tuning
        held, rows = _hold_out(classes, texts, sentences.texts, rng)
        size, epochs = auto(self.batch_size, 32), self.epochs
        if epochs == "auto":
            most_tokens = _MOST_TOKENS * (1 if device.type == "cpu" else _GPU_FACTOR)
            epochs = _plan(len(rows), sentences.tokens_read[texts].mean(), size, most_tokens)
        objective = LabelsOrTags(encoder, sentences, texts[rows], classes.select(rows), rng)
        self._train([objective], device, rng, self._rate(), epochs=int(epochs), batch_size=size)
        coef, intercept = objective.head.coefficients()
        vectors = encode_all(encoder, sentences, texts[held]).numpy(force=True)
        scores = unit_rows(vectors.reshape(-1, self._n_features)) @ coef.T + intercept
        factor, offset = self._calibrate(scores, held_out := classes.select(held), usual=1.0)
        self.coef_, self.intercept_ = factor * coef, factor * intercept + offset
        truth, weights = held_out.matrix.toarray(), held_out.weights
        self._held_out_ = HeldOut([held], factor * scores + offset, truth, weights)

    @cached_property
    def _held_out_(self) -> HeldOut | None:
        """It is never stored."""
        return None

    def held_out(self) -> HeldOut | None:
        """Return its scores of held-out rows, for a cascade. Their type is private."""
        self._check_fitted()
        return self._held_out_

    def _log_odds(self, X: Any) -> Array:
        vectors = self._new_rows(texts := read_texts(X))
        self._embed(texts, vectors)
        return np.asarray(unit_rows(vectors).astype(float) @ self.coef_.T + self.intercept_)


def _hold_out(
    classes: Classes, texts: Array, sentences: list[str], rng: np.random.Generator
) -> tuple[Array, Array]:
    """A few rows to calibrate on, and the others. A rare class keeps all its rows."""
    groups, n_rows = classes.groups(), len(texts)
    count = min(n_rows // 10, max(_FEW_HELD_OUT, n_rows // 30), _MOST_HELD_OUT)
    if not count:
        return np.arange(0), np.arange(n_rows)
    of_rows = [sentences[one] for one in texts]
    held = draw_folds(groups, texts, rng, n_rows // count, texts=of_rows)[0]
    # The copies of a rare class's text stay too.
    held = held[~np.isin(texts[held], texts[np.bincount(groups)[groups] < 10])]
    return held, other_rows(held, n_rows)


def _plan(n_rows: int, mean_tokens: float, batch_size: int, most_tokens: int) -> int:
    """The number of epochs."""
    wanted = min(max(math.ceil(_USUAL_STEPS * batch_size / n_rows), _EPOCHS), _MOST_EPOCHS)
    return max(min(wanted, int(most_tokens / (n_rows * mean_tokens))), 1)
