"""A fast classifier from a few labels or none, by way of a teacher that labels the other texts."""

import pickle
import re
import tempfile
from collections.abc import Iterator, Mapping
from copy import copy
from dataclasses import KW_ONLY, replace
from typing import Any, Self

import numpy as np
from sklearn.base import ClassifierMixin
from sklearn.frozen import FrozenEstimator
from sklearn.model_selection import BaseCrossValidator, StratifiedKFold
from sklearn.utils.metaestimators import available_if
from sklearn.utils.validation import has_fit_parameter

from .._base.estimator import parameters
from .._base.summary import Summarised, Summary, largest_share, own_summary
from .._base.targets import (
    accuracy,
    class_numbers,
    label_list,
    read_partial_labels,
    read_weights,
    sorted_classes,
)
from .._dan.classifier import DANClassifier
from .._features.hashes import string_hashes
from .._hybrid.head import count_layers
from .._pretrained.classifier import SentenceBERTClassifier
from .._pretrained.sentence_bert import SentenceBERTEmbedder
from .._pretrained.static import StaticEmbedder
from .._text.containers import as_rows, number_distinct, read_training_texts, take
from .._text.language import needs_multilingual
from .._text.piece_words import knows_characters
from .._utils.arrays import Array, Seed
from .._utils.errors import TooLarge, warn
from .._utils.params import NONE, Rule, generator, instance, seeded_copy, sequence
from ..exceptions import UnusedRowsWarning
from .labelling import doubts_of, order_to_label, without_copies
from .parts import CLASSIFIER, DAN_PARAMETERS, part_has
from .teaching import READING_TEACHERS, UNLABELLED, Pool, Reading, ask, frozen_part

_MOST_TEXTS, _MOST_CHARACTERS = 20_000, 5_000_000  # Unlabelled ones, for the teacher to read.
_TABLE_WIDTH = 128
_SAYS_NOTHING = re.compile(r"(?i)[\W\d_]*(class|label|category|group|cluster)?[\W\d_]*[a-z]?\d*")
_PHRASES = Rule(
    "a dict of a phrase for each class",
    lambda value: (
        isinstance(value, Mapping) and all(isinstance(one, str) for one in value.values())
    ),
)


@parameters
class FewShotClassifier(ClassifierMixin, Summarised):
    """Learn a fast classifier from many texts of which few have a label, or none.

    A teacher learns from the labelled texts and the classes' descriptions, and labels the other
    texts once. A student then learns from all of them, and from the teacher's doubts. Only the
    student is kept, so the fitted model needs no PyTorch. The default teacher needs the ``sbert``
    extra.

    Parameters
    ----------
    descriptions : list of str, dict or None, default=None
        The classes' names, or a phrase for each class, such as ``{"card": "a lost bank card"}``.
        With them, ``y`` may be None, and a class needs no labelled text.
    teacher : classifier with ``predict_proba``, default=None
        None is ``SentenceBERTClassifier()``, the best for a handful of labels a class. For more,
        ``HybridClassifier()`` is far faster, and needs only the ``onnx`` extra. Any other teacher
        takes the descriptions as plain examples. A ``FrozenEstimator`` is not fitted. It reads at
        most 20,000 unlabelled texts, and 5 million of their characters.
    student : classifier with ``predict_proba`` or dict, default=None
        None is a ``DANClassifier``. For English, a teacher with a transformer also gives it a small
        table that is distilled from that. It reads word pieces, so that ``to_onnx`` can export it,
        unless the table lacks many of the characters. A dict sets parameters of that DAN.
    memory : path or joblib.Memory, default=None
        Keep the transformer's vector of each text here, for later fits.
    random_state : int, generator or None, default=None
        Seeds the teacher's sample, and both classifiers unless they have seeds of their own.
    verbose : bool, default=False
        Show progress bars.

    Attributes
    ----------
    student_ : classifier
    classes_ : ndarray
    transduction_ : ndarray of shape (n_texts,)
        Each training text's label: the given one, else the teacher's, else the student's.
    confidences_ : ndarray of shape (n_texts,)
        The probability of each of those, which is 1 for a given label.
    label_next_ : ndarray
        The positions of the unlabelled training texts, in the order in which to label them. The
        first are unsure, typical of many others, and unlike each other. It lacks empty texts, and
        copies of a labelled text or of an earlier one.

    Examples
    --------
    >>> texts = ["I lost my card", "Refund me", "My card was stolen", "I want my money back"]
    >>> model = FewShotClassifier(random_state=0).fit(texts, ["card", "refund", None, None])
    >>> model.transduction_.tolist()
    ['card', 'refund', 'card', 'refund']
    """

    _rules = {
        "descriptions": NONE | sequence(instance("a string", str)) | _PHRASES,
        "teacher": CLASSIFIER,
        "student": CLASSIFIER | DAN_PARAMETERS,
    }
    _default_parts = {"teacher": SentenceBERTClassifier, "student": dict}
    _stored = {"repeated_share": "_repeated_share_"}
    _repeated_share_ = 0.0  # Of the commonest text. The student sees each text only once.

    descriptions: Any = None
    _: KW_ONLY
    teacher: Any = None
    student: Any = None
    memory: Any = None
    random_state: Seed = None
    verbose: bool = False

    def fit(self, X: Any, y: Any = None) -> Self:
        """Learn from texts. In ``y``, None, NaN or an empty string marks one without a label."""
        with self._fitting(), tempfile.TemporaryDirectory() as scratch:
            texts, rng = list(read_training_texts(X)), generator(self.random_state)
            labels = [None] * len(texts) if y is None else read_partial_labels(y, len(texts))
            rows, pool = self._pool(texts, labels, rng)
            teacher = seeded_copy(self._part("teacher"), "teacher", rng)
            if isinstance(teacher, READING_TEACHERS):
                memory = teacher.memory or self.memory or scratch  # It reads the texts twice.
                teacher.set_params(memory=memory, verbose=teacher.verbose or self.verbose)
            reading = Reading.of(frozen_part(teacher), pool.texts)
            probabilities = ask(teacher, pool, reading)
            self._fit_student(reading.embedder, pool, probabilities, rng)
            self._label_all(texts, rows, pool, probabilities)
            self._order_to_label(texts, rows, pool, probabilities, reading)
        return self

    @available_if(part_has("student", "partial_fit"))
    def partial_fit(self, X: Any, y: Any) -> Self:
        """Teach the student more labelled texts, which may be of new classes.

        It needs no teacher, and so cannot learn from texts without a label. The attributes that
        have a value for each text stay those of ``fit``. On an unfitted model, it is ``fit``.
        """
        if not hasattr(self, "student_"):
            return self.fit(X, y)
        with self._fitting(resume=True):
            texts = list(read_training_texts(X))
            labels = read_partial_labels(y, len(texts))
            rows = np.flatnonzero([label is not None for label in labels])
            if n_unused := len(texts) - len(rows):
                message = f"{n_unused:,} texts have no label, and only fit learns from those."
                warn(message, UnusedRowsWarning)
            if len(rows):
                self.student_.partial_fit(take(texts, rows), take(labels, rows))
                self.classes_ = self.student_.classes_
        return self

    def _phrases(self) -> dict[Any, str]:
        names = [] if self.descriptions is None else self.descriptions
        phrases = names if isinstance(names, Mapping) else {name: name for name in names}
        for label, phrase in phrases.items():
            if _SAYS_NOTHING.fullmatch(phrase):
                raise ValueError(
                    f"The name {phrase!r} tells the teacher nothing. Describe each class, as in "
                    f'descriptions={{{label!r}: "a late delivery", ...}}, or label a few texts.'
                )
        return {label: phrase.replace("_", " ") for label, phrase in phrases.items()}

    def _pool(
        self, texts: list[Any], labels: list[Any], rng: np.random.Generator
    ) -> tuple[Array, Pool]:
        """The rows that the teacher reads: all labelled ones, and a sample of distinct others."""
        phrases, is_given = self._phrases(), np.array([label is not None for label in labels])
        is_frozen = isinstance(self.teacher, FrozenEstimator)
        known = label_list(self.teacher.classes_) if is_frozen else []
        names = list(dict.fromkeys([*known, *phrases, *(one for one in labels if one is not None)]))
        if len(names) < 2:
            raise ValueError(
                f"There must be at least 2 classes, but there are {names}. Label a few texts of "
                'each class in y, or name the classes, as in descriptions=["refund", "lost card"].'
            )
        classes, given = sorted_classes(names), np.full(len(texts), UNLABELLED)
        given[is_given] = class_numbers([one for one in labels if one is not None], classes)
        distinct, places = number_distinct(texts)
        firsts = np.unique(places, return_index=True)[1]
        sizes = np.array([len(text.strip()) for text in distinct])
        unlabelled = np.setdiff1d(np.flatnonzero(sizes), places[is_given])
        # By their hashes, so that a later round on a re-sorted sheet finds the texts in its cache.
        odd = np.uint64(2 * int(rng.integers(2**63)) + 1)
        others = unlabelled[
            np.argsort(string_hashes(take(distinct, unlabelled)) * odd)[:_MOST_TEXTS]
        ]
        others = others[sizes[others].cumsum() - sizes[others] < _MOST_CHARACTERS]
        if not len(rows := np.union1d(np.flatnonzero(is_given), firsts[others])):
            raise ValueError("There is nothing to learn from: every text is empty.")
        described = dict(zip(class_numbers(list(phrases), classes), phrases.values(), strict=True))
        read = [distinct[place] for place in places[rows]]
        return rows, Pool(read, given[rows], classes, described)

    def _default_student(self, embedder: Any, texts: list[str], rng: np.random.Generator) -> Any:
        student = DANClassifier(tokenizer="wordpiece", verbose=self.verbose)
        # A multilingual table would take over 100 MB to keep.
        if isinstance(embedder, SentenceBERTEmbedder) and not needs_multilingual(texts):
            shared = ("model", "revision", "memory", "device", "n_jobs", "verbose")
            table = StaticEmbedder(**{name: getattr(embedder, name) for name in shared})
            width = len(embedder.get_feature_names_out()) // count_layers(embedder)
            table.set_params(vector_size=min(_TABLE_WIDTH, width), random_state=rng)
            student.set_params(vectors=table.fit(texts).word_vectors_, freeze_vectors=True)
            if not knows_characters(table.plain_model().lookup.pieces.definition, texts):
                student.set_params(tokenizer=None)  # Or all emoji would be one word.
        return student

    def _fit_student(
        self, embedder: Any, pool: Pool, probabilities: Array, rng: np.random.Generator
    ) -> None:
        """The descriptions are rows too, so that the student has a class that no text fits."""
        if isinstance(student := self._part("student"), dict):
            student = self._default_student(embedder, pool.texts, rng).set_params(**student)
        student = seeded_copy(student, "student", rng)
        if has_fit_parameter(student, "sample_weight"):
            texts, labels, weights = pool.soft_examples(probabilities, rng)
            self.student_ = student.fit(texts, labels, sample_weight=weights)
        else:
            self.student_ = student.fit(*pool.examples(probabilities.argmax(axis=1)))
        self.classes_ = self.student_.classes_

    def _label_all(self, texts: list[Any], rows: Array, pool: Pool, probabilities: Array) -> None:
        """Copies of a text in the pool share its label. The student labels the other texts."""
        places = number_distinct(texts)[1]
        self._repeated_share_ = largest_share(np.bincount(places))
        by_text = np.full(places.max() + 1, -1)
        by_text[places[rows]] = np.arange(len(rows))
        in_pool = by_text[places]
        in_pool[rows] = np.arange(len(rows))  # Copies may have been given different labels.
        self.transduction_ = pool.classes[probabilities.argmax(axis=1)[in_pool]]
        self.confidences_ = probabilities.max(axis=1)[in_pool].astype(float)
        unread = np.flatnonzero(in_pool < 0)
        for some in filter(len, np.array_split(unread, len(unread) // _MOST_TEXTS + 1)):
            found = self.student_.predict_proba([texts[row] for row in some])
            self.transduction_[some] = self.classes_[found.argmax(axis=1)]
            self.confidences_[some] = found.max(axis=1)

    def _order_to_label(
        self, texts: list[Any], rows: Array, pool: Pool, probabilities: Array, reading: Reading
    ) -> None:
        """The texts that the teacher has not read come last."""
        order, rest = rows[is_open := ~pool.is_given], np.delete(np.arange(len(texts)), rows)
        if len(order):
            doubts = doubts_of(probabilities[is_open])
            order = order[order_to_label(reading.standardised(is_open), doubts)]
        order = np.append(order, rest[np.argsort(self.confidences_[rest], kind="stable")])
        self.label_next_ = without_copies(order, texts, rows[pool.is_given])

    def training_summary(self) -> Summary | None:
        self._check_fitted()
        summary = own_summary(self.student_)
        return summary and replace(summary, repeated_share=self._repeated_share_)

    @available_if(part_has("student", "plain_model"))
    def plain_model(self) -> Any:
        """Return the student apart from its estimator, for ``to_onnx``. Its type is private."""
        self._check_fitted()
        return self.student_.plain_model()

    def predict(self, X: Any) -> Array:
        """Return each text's most probable label."""
        self._check_fitted()
        return np.asarray(self.student_.predict(X))

    def predict_proba(self, X: Any) -> Array:
        """Return each text's probability for each of ``classes_``, as ``confidences_`` has them."""
        self._check_fitted()
        return np.asarray(self.student_.predict_proba(X))

    @available_if(part_has("student", "decision_function"))
    def decision_function(self, X: Any) -> Array:
        """Return the student's scores, from which the probabilities come."""
        self._check_fitted()
        return np.asarray(self.student_.decision_function(X))

    @available_if(part_has("student", "score_samples"))
    def score_samples(self, X: Any) -> Array:
        """Return how much each text is like the training texts, as the DAN does."""
        self._check_fitted()
        return np.asarray(self.student_.score_samples(X))

    @available_if(part_has("student", "explain"))
    def explain(self, X: Any) -> Any:
        """Say how much each word of each text speaks for each class, as the DAN does."""
        self._check_fitted()
        return self.student_.explain(X)

    @available_if(part_has("student", "shrink"))
    def shrink(self, megabytes: float) -> Self:
        """Return a copy that is stored in so many megabytes at most, as the DAN does.

        It lacks the attributes that have a value for each training text.
        """
        self._check_fitted()
        small = copy(self)
        del small.student_, small.transduction_, small.confidences_, small.label_next_
        if (rest := megabytes - len(pickle.dumps(small)) / 10**6) <= 0:
            raise TooLarge("This model cannot shrink so far, beside its teacher=.")
        small.student_ = self.student_.shrink(rest)
        return small

    def score(self, X: Any, y: Any, sample_weight: Any = None) -> float:
        """Return the accuracy on the texts that have a label."""
        texts = as_rows(X)
        labels = read_partial_labels(y, len(texts))
        weights = read_weights(sample_weight, len(texts))
        if not len(rows := np.flatnonzero([label is not None for label in labels])):
            raise ValueError("No text has a label to score. For folds, pass cv=FewShotKFold().")
        predicted = self.predict(take(texts, rows))
        return accuracy(take(labels, rows), predicted, self.classes_, weights[rows])


class FewShotKFold(BaseCrossValidator):
    """Folds for partly labelled texts: each tests on labelled ones, and trains on all the others.

    Pass it as ``cv`` to ``cross_val_score`` or ``GridSearchCV``, whose own folds fail on missing
    labels. The labelled texts are shuffled, and each class is spread evenly over the folds.

    Parameters
    ----------
    n_splits : int, default=5
        The number of folds.
    random_state : int, RandomState or None, default=0
        Seeds the shuffling.

    Examples
    --------
    >>> y = ["a", "b", None, "a", "b"]
    >>> [(2 in train, len(test)) for train, test in FewShotKFold(2).split(y, y)]
    [(True, 2), (True, 2)]
    """

    __module__ = "sklearn_sentemb"  # As pickles name it.

    def __init__(self, n_splits: int = 5, *, random_state: Any = 0) -> None:
        self.n_splits, self.random_state = n_splits, random_state

    def get_n_splits(self, X: Any = None, y: Any = None, groups: Any = None) -> int:
        return self.n_splits

    def _iter_test_indices(self, X: Any, y: Any, groups: Any) -> Iterator[Array]:
        labels = read_partial_labels(y)
        rows = np.flatnonzero([label is not None for label in labels])
        numbers = number_distinct(repr(labels[row]) for row in rows)[1]
        folds = StratifiedKFold(self.n_splits, shuffle=True, random_state=self.random_state)
        return (rows[test] for _, test in folds.split(rows, numbers))
