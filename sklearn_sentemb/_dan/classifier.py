"""The deep averaging network for labels and for tags."""

from contextlib import suppress
from dataclasses import KW_ONLY
from functools import partial
from typing import Any, Self

import numpy as np
from scipy import sparse
from scipy.special import expit, softmax
from sklearn.base import ClassifierMixin

from .._base.estimator import parameters
from .._base.heat_map import Explanation
from .._base.held_out import USUAL_THRESHOLD, f1_threshold
from .._base.targets import (
    as_decisions,
    class_numbers,
    class_weighted,
    classes_of,
    is_tag_matrix,
    label_list,
    read_labels,
    read_named_tags,
    sorted_classes,
)
from .._stored.state import Field
from .._text.containers import count_texts, take
from .._utils.arrays import Array, Undo
from .._utils.errors import NothingToLearn
from .base import DAN, HeldOut
from .branch import CLASSES, TAGS, Targets
from .familiarity import Familiarity, find_prototypes, highest_scores, nearest_cosines
from .model import Batches


@parameters
class DANClassifier(ClassifierMixin, DAN):
    """Give texts a label, or any number of tags, with a deep averaging network and a linear path.

    The features are n-grams of words and of characters. The deep path (Iyyer et al., 2015) pools
    their vectors and passes them through ReLU layers. The linear path is an SVM with naive-Bayes
    weights (Wang and Manning, 2012). They are trained apart, and their scores are added with
    factors that make the probabilities right on held-out rows.

    The paper's network is ``linear_path=False``, with GloVe as ``vectors``, and
    ``hidden_layer_sizes=(300, 300, 300), ngram_range=(1, 1), word_dropout=0.3``. It takes a plain
    mean where this divides by the root of the count.

    Parameters
    ----------
    vectors : path, WordVectors, KeyedVectors, mapping, estimator or None, default=None
        Pretrained vectors, which the deep path starts from and a second linear path reads. An
        estimator that yields ``word_vectors_``, such as ``StaticEmbedder``, is cloned and fitted
        on the same texts, unless it is frozen. None learns everything from the rows.
    vector_size : int, default=32
        The size of the deep path's vectors. Used only without ``vectors``.
    hidden_layer_sizes : sequence of int, default=(100,)
        The units of each ReLU layer. ``transform`` gives the last one.
    word_dropout : float, default=0.5
        The probability of dropping each feature in a training step of the deep path. A text never
        loses all its features.
    ngram_range : (int, int), default=(1, 2)
        The shortest and longest run of words that is a feature.
    char_ngram_range : (int, int) or None, default=(2, 5)
        The shortest and longest run of a word's characters that is a feature, counting a space at
        either end. They see through typos and inflection. A deep path with ``vectors`` has none.
    linear_path : bool, default=True
        Add the linear paths. False uses only the deep network.
    freeze_vectors : bool, default=False
        Leave the vectors of ``vectors`` as they are.
    min_count : int or "auto", default="auto"
        Rarer words and n-grams are not learnt. "auto" is 1, plus 1 for each million tokens up to
        5, or more if the model would pass about 85 MB.
    epochs : int or "auto", default="auto"
        The deep path's passes over the rows. "auto" is 3, and up to 50 on few rows; without
        ``linear_path`` about 40,000 steps, in 5 to 50 epochs; 1 in ``partial_fit``.
    learning_rate : float, default=0.1
        The deep path's AdaGrad rate.
    early_stopping : bool, default=False
        Keep the deep path's epoch with the best validation loss, and stop after three worse ones.
    validation_fraction : float, default=0.1
        The share of the rows that ``early_stopping`` sets aside.
    class_weight : "balanced", dict or None, default=None
        How much each label's rows count. "balanced" gives every class the same total. Not for tags.
    tokenizer : "whitespace", "jieba", Tokenizer, callable or None, default=None
        What cuts a text. None takes the settings that ``vectors`` were trained with, else a default
        ``Tokenizer``.
    normalize : bool, default=False
        Scale each row of ``transform`` to length 1.
    memory : path or joblib.Memory, default=None
        Keep the table that an estimator in ``vectors`` trains here, for other fits on the same
        texts.
    n_jobs : int, default=None
        Threads for tokenising and predicting. The model does not depend on it.
    random_state : int, generator or None, default=None
        Seeds the first weights, the order of the texts, the dropout and the held-out rows.
    verbose : bool, default=False
        Show a progress bar.

    Attributes
    ----------
    classes_ : ndarray
        The labels. For tags, a frame's column names, or else the columns' numbers.
    threshold_ : float
        For tags only: the probability from which ``predict`` sets one, chosen for micro-averaged
        F1. You may replace it, also by an array with one for each tag.
    column_kinds_ : dict
        For a frame of several columns, each one's kind: "text", "category", "number", "date" or
        "id". Ids are left out.
    feature_names_in_ : ndarray
        The columns' names, if they have any.
    loss_curve_, validation_loss_curve_ : list of float
        The deep path's mean loss in each epoch.
    epochs_, min_count_ : int
    tokenizer_ : callable

    Examples
    --------
    >>> model = DANClassifier(random_state=0).fit(["a good film", "a bad film"], ["pos", "neg"])
    >>> model.predict(["good"]).tolist()
    ['pos']
    """

    _stored = {"familiarity": Field("_familiarity_", Familiarity.to_state, Familiarity.from_state)}
    _familiarity_ = Familiarity()

    _: KW_ONLY
    class_weight: Any = None

    def fit(self, X: Any, y: Any = None, sample_weight: Any = None) -> Self:
        """Learn from texts and their labels or tags.

        Parameters
        ----------
        X : iterable of str or of lists of tokens, or a pandas or polars frame
        y : array-like of shape (n_texts,) or (n_texts, n_tags)
            Labels, or a dense or sparse matrix of 0 and 1.
        sample_weight : array-like of shape (n_texts,), default=None
            A weight of 2 equals two copies of a row.
        """
        with self._fitting(X) as undo:
            self._fit_rows(X, y, sample_weight, None, is_partial=False, undo=undo)
        return self

    def partial_fit(self, X: Any, y: Any, classes: Any = None, sample_weight: Any = None) -> Self:
        """Train further. The batch counts by its share of all the rows so far.

        New words and new labels are admitted; ``classes`` may name labels before any row has them.
        A batch without any word or weight changes nothing. No rows are held out, so the
        calibration and ``threshold_`` stay as they are.
        """
        with suppress(NothingToLearn), self._fitting(X, resume=True) as undo:
            if self.class_weight == "balanced":
                raise ValueError('class_weight="balanced" needs all rows at once: use fit.')
            self._fit_rows(X, y, sample_weight, classes, is_partial=True, undo=undo)
        return self

    def _fit_rows(
        self, X: Any, y: Any, sample_weight: Any, classes: Any, is_partial: bool, undo: Undo
    ) -> None:
        texts, weights = self._read_training_rows(X, sample_weight)
        rows, has_tags = np.flatnonzero(weights), is_tag_matrix(y)
        if hasattr(self, "classes_") and has_tags != self._has_tags:
            kind = "a matrix of tags" if self._has_tags else "one label for each row"
            raise ValueError(f"y must stay {kind} between calls of partial_fit.")
        if has_tags:
            y = self._read_tags(y, len(texts), classes, is_partial)[rows]
            targets = Targets(TAGS, y, weights[rows])
        else:
            labels = read_labels(y, len(texts))
            y = [labels[row] for row in rows]
            if is_partial:
                self._admit_classes(y if classes is None else [*y, *read_labels(classes)])
            else:
                self.classes_ = classes_of(y)
            targets = self._label_targets(y, weights[rows], is_partial)
        self._learn(take(texts, rows), y, targets, weights[rows], is_partial, undo)

    def _admit_classes(self, labels: list[Any]) -> None:
        known = label_list(self.classes_) if hasattr(self, "classes_") else []
        if not (new := set(labels) - set(known)):
            return
        classes = sorted_classes([*known, *new])
        is_new = np.array([label in new for label in label_list(classes)])
        if known:
            if classes[~is_new].tolist() != self.classes_.tolist() or (
                classes.dtype.kind == "O" != self.classes_.dtype.kind
            ):
                raise ValueError(
                    f"y has the label {new.pop()!r}, which is not of the type of {self.classes_}."
                )
            self._model_ = self._model_.with_new_classes((~is_new).cumsum()[is_new])
        self.classes_ = classes

    def _label_targets(self, labels: list[Any], weights: Array, is_partial: bool) -> Targets:
        numbers = class_numbers(labels, self.classes_)
        matrix = sparse.eye_array(len(self.classes_), dtype=np.float32, format="csr")[numbers]
        weights = class_weighted(self.class_weight, self.classes_, numbers, weights, is_partial)
        return Targets(CLASSES, matrix, weights)

    def _read_tags(self, y: Any, n_rows: int, classes: Any, is_partial: bool) -> sparse.csr_array:
        tags, usual_names = read_named_tags(y, n_rows, self.class_weight, is_partial)
        names = getattr(y, "columns", classes)
        if not hasattr(self, "classes_"):
            self.classes_ = usual_names if names is None else np.array(list(names))
            self.threshold_ = USUAL_THRESHOLD
        is_renamed = names is not None and list(names) != self.classes_.tolist()
        if is_renamed or tags.shape[1] != len(self.classes_):
            raise ValueError(f"y must have one column for each of the tags {self.classes_}.")
        return tags

    @property
    def _has_tags(self) -> bool:
        return self._model_.task is TAGS

    def _learn_from_held_out(
        self, held_out: HeldOut, blended: Array, batches: Batches, rng: np.random.Generator
    ) -> None:
        if self._has_tags:
            tags, weights = held_out.targets.matrix.toarray(), held_out.targets.weights
            self.threshold_ = f1_threshold(expit(blended), tags, weights)
        table, texts = batches.get("table"), np.arange(next(iter(batches.values())).n_texts)
        cosines = [
            nearest_cosines(table, fold, find_prototypes(table, np.setdiff1d(texts, fold), rng))
            for fold in held_out.folds
        ]
        signals = (
            highest_scores(blended, self._has_tags),
            held_out.known_shares,
            np.concatenate(cosines),
        )
        prototypes = find_prototypes(table, texts, rng)
        self._familiarity_ = Familiarity.of(np.column_stack(signals), prototypes)

    def score_samples(self, X: Any) -> Array:
        """Return how much each text is like the training texts, from 0 to 1.

        It is about the share of held-out training texts that were less familiar. So to reject the
        texts under 0.05 catches many that belong to no class, and costs about 5% of the others.
        """
        self._check_fitted()
        model, texts = self._model_, self._read_rows(X)

        def familiarity(batches: Batches) -> Array:
            first = next(iter(batches.values()))
            rows = np.arange(first.n_texts)
            highest = self._decide(batches, partial(highest_scores, has_tags=self._has_tags))
            highest /= model.confidence
            cosines = nearest_cosines(batches.get("table"), rows, self._familiarity_.prototypes)
            known_shares = np.minimum(first.known_shares() / model.kept_share, 1)
            return self._familiarity_.scores(np.column_stack([highest, known_shares, cosines]))

        self._fill(out := np.empty(count_texts(texts)), texts, model.inputs, familiarity)
        return out

    def predict_proba(self, X: Any) -> Array:
        """Return each text's probability for each of ``classes_``. Tags' need not sum to 1."""
        self._check_fitted()
        return self._predict(X, expit if self._has_tags else lambda s: softmax(s, axis=1))

    def decision_function(self, X: Any) -> Array:
        """Return the scores from which the probabilities come: log-odds for each class or tag.

        As in scikit-learn, two classes have one score, which is positive for the second.
        """
        self._check_fitted()
        return as_decisions(self._predict(X, lambda scores: scores), self._has_tags)

    def predict(self, X: Any) -> Array:
        """Return each text's most probable label, or a matrix of 0 and 1 for tags."""
        self._check_fitted()
        if self._has_tags:
            return self._predict(X, lambda scores: (expit(scores) >= self.threshold_).astype(int))
        return self._predict(X, lambda scores: self.classes_.take(scores.argmax(1)))

    def _explanation(self, words: list[str], weights: Array, scores: Array) -> Explanation:
        if not self._has_tags:  # What a word adds to all classes alike changes nothing.
            weights = weights - weights.mean(axis=1, keepdims=True)
        return Explanation(words, weights.T, label_list(self.classes_), int(scores.argmax()))

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.classifier_tags.multi_label = True
        return tags
