"""The deep averaging network for labels and for tags."""

from collections.abc import Callable
from contextlib import suppress
from dataclasses import KW_ONLY
from typing import Any, Self

from scipy.special import expit

from .._base.classifier import ScoringClassifier, read_classes
from .._base.estimator import parameters
from .._base.heat_map import Explanation
from .._base.held_out import f1_threshold
from .._base.targets import label_list
from .._text.containers import take
from .._utils.arrays import Array, Undo
from .._utils.errors import NothingToLearn
from .base import DAN
from .branch import CLASSES, TAGS, Targets
from .explain import Explained
from .fitting import BranchEstimator


@parameters
class BranchClassifier(ScoringClassifier, BranchEstimator):
    """How the DAN and the hybrid learn labels or tags."""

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
            A weight of 2 trains as two copies of a row do. Only the choice of frequent texts, and
            of the kinds and bins of a frame's columns, can differ.
        """
        with self._fitting(X) as undo:
            self._fit_rows(X, y, sample_weight, None, is_partial=False, undo=undo)
        return self

    def partial_fit(self, X: Any, y: Any, classes: Any = None, sample_weight: Any = None) -> Self:
        """Train further. The batch counts by its share of all the rows so far.

        New words, labels and tags are admitted; ``classes`` may name labels before any row has
        them. A new tag needs a name: pass ``y`` as a frame, or name its columns in ``classes``.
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
        if is_partial:
            found, rows, places = self._admit_classes(y, len(texts), weights, classes)
            if len(places):
                self._add_classes(places)
        else:
            found, rows = read_classes(y, len(texts), weights, self.class_weight)
            self._set_classes(found)
        targets = Targets(TAGS if found.has_tags else CLASSES, found.matrix, found.weights)
        y = found.matrix if found.has_tags else label_list(found.y())
        texts = take(texts, rows)
        trainer = self._learn(texts, y, targets, weights[rows], is_partial, undo)
        if found.has_tags and (held := trainer.held_out):
            self.threshold_ = f1_threshold(expit(held.scores), held.truth, held.weights)
        self._summarise(texts, targets.matrix, trainer, self._chosen)

    def _decide(self, X: Any, decide: Callable[[Array], Array]) -> Array:
        return self._predict(X, decide)


@parameters
class DANClassifier(BranchClassifier, DAN):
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
        How much each label's rows count. "balanced" gives every class the same total. None gives
        more weight only to a class or tag with under 50 rows. The others are not for tags.
    tokenizer : "whitespace", "jieba", "wordpiece", Tokenizer, callable or None, default=None
        What cuts a text. None takes the settings that ``vectors`` were trained with, else a default
        ``Tokenizer``. With "wordpiece", ``to_onnx`` can export the model.
    normalize : bool, default=False
        Scale each row of ``transform`` to length 1.
    memory : path or joblib.Memory, default=None
        Keep the table that an estimator in ``vectors`` trains here, for other fits on the same
        texts.
    n_jobs : int, default=None
        Threads, also for training beside the calibration. The model does not depend on it.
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

    def _explanation(self, explained: Explained) -> Explanation:
        tokens, weights, scores, columns = explained
        if not self._has_tags_:  # What a word adds to all classes alike changes nothing.
            weights = weights - weights.mean(axis=1, keepdims=True)
        names = label_list(self.classes_)
        return Explanation(tokens, weights.T, names, int(scores.argmax()), columns)
