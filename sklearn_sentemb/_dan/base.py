"""What the classifier and the regressor share: everything but the meaning of `y`."""

import pickle
from collections.abc import Mapping, Sequence
from copy import copy
from dataclasses import KW_ONLY, replace
from typing import Any, ClassVar, Self

import numpy as np

from .._base.embedder import TextEmbedder
from .._base.estimator import parameters
from .._base.heat_map import Explanation, Explanations
from .._base.targets import read_weights
from .._features.frames import Frame, Layout, is_frame
from .._features.terms import NGRAM_RULES, Featurizer, as_range
from .._kernels import dan, ngrams, scoring
from .._kernels.warming import compile_ahead
from .._stored.state import Field
from .._text.containers import Texts, read_training_texts
from .._text.tokenizer import AnyTokenizer, resolve_tokenizer
from .._utils.arrays import Array, Seed, Undo
from .._utils.errors import check_memory
from .._utils.params import BOOLEAN, FRACTION, POSITIVE, SIZE, generator, sequence
from .._vectors.sources import resolve_vectors
from .._vectors.word_vectors import WordVectors
from .._word2vec.word2vec import Word2VecVectorizer
from .branch import Branch, Targets
from .deep import DeepBranch
from .ensemble import CELLS, Ensemble
from .explain import Explained
from .linear import NgramBranch
from .model import Model
from .reading import Rows
from .shrink import compacted, fit_into, with_features
from .table import TableBranch
from .training import Settings, Trainer

# The slowest to compile. A first fit compiles the others meanwhile.
_LATER_KERNELS = dan.train, scoring.score_tokens, dan.predict, ngrams.weigh


@parameters
class DAN(TextEmbedder):
    """Subclasses turn `y` into a matrix of targets for `_learn`, and scores into predictions."""

    _rules = {
        "hidden_layer_sizes": sequence(SIZE, shortest=0),
        "learning_rate": POSITIVE,
        "word_dropout": FRACTION,
        **NGRAM_RULES,
        "linear_path": BOOLEAN,
    }
    _default_parts = {"vectors": Word2VecVectorizer}
    _stored: ClassVar[Any] = {"model": Field("_model_", Model.to_state, Model.from_state)}

    vectors: Any = None
    _: KW_ONLY
    vector_size: int = 32
    hidden_layer_sizes: Sequence[int] = (100,)
    word_dropout: float = 0.5
    ngram_range: tuple[int, int] = (1, 2)
    char_ngram_range: tuple[int, int] | None = (2, 5)
    linear_path: bool = True
    freeze_vectors: bool = False
    min_count: int | str = "auto"
    epochs: int | str = "auto"
    learning_rate: float = 0.1
    early_stopping: bool = False
    validation_fraction: float = 0.1
    tokenizer: AnyTokenizer = None
    normalize: bool = False
    memory: Any = None
    n_jobs: int | None = None
    random_state: Seed = None
    verbose: bool = False

    def _read_training_rows(self, X: Any, sample_weight: Any) -> tuple[Rows, Array]:
        """Return the rows and their weights. A column's first filled cells settle its kind."""
        is_fitted = hasattr(self, "_model_")
        if not (self._model_.layout if is_fitted else is_frame(X) or isinstance(X, Frame)):
            texts = list(read_training_texts(X))
            return texts, read_weights(sample_weight, len(texts))
        weights = read_weights(sample_weight, len(X))
        if not isinstance(X, Frame):
            known = self._model_.layout if is_fitted else None
            X = (known.settled if known else Layout.of)(X, weights).read(X, weights)
        self.column_kinds_, self.n_features_in_ = X.layout.kinds, len(X.layout.columns)
        return X, weights

    def _read_rows(self, X: Any) -> Texts:
        return self._model_.read_rows(X)

    def fit_transform(self, X: Any, y: Any = None, **fit_params: Any) -> Array:
        """Equal to ``fit(X, y).transform(X)``."""
        if is_frame(X):
            self.fit(X, y, **fit_params)
            return self._transform(self._read_rows(X))
        return super().fit_transform(X, y, **fit_params)

    def _learn(
        self,
        texts: Rows,
        y: Any,
        targets: Targets,
        sample_weight: Array,
        is_partial: bool,
        undo: Undo,
    ) -> Trainer:
        """The targets' weights include the classes'. An estimator in `vectors` gets `y`."""
        compile_ahead(*_LATER_KERNELS)
        if is_partial and self.early_stopping:
            raise ValueError("early_stopping needs all rows at once: use fit.")
        rng, layout = generator(self.random_state), getattr(texts, "layout", None)
        if hasattr(self, "_model_"):
            if self._model_.ensemble.is_shrunk:
                raise ValueError(
                    "A shrunk model only predicts. Train the original, and shrink that."
                )
            self._model_: Model = replace(
                self._model_, ensemble=self._model_.ensemble.copy(), layout=layout
            )
            # With the seed alone, every batch would get the same order and dropout.
            rng = np.random.default_rng([int(rng.integers(2**63)), len(self.loss_curve_)])
        else:
            self._model_ = Model(
                self._new_ensemble(texts, y, targets, rng), self.tokenizer_, layout
            )
            self.loss_curve_: list[float] = []
        settings = Settings(*(getattr(self, name) for name in Settings._fields))
        trainer = Trainer(self._model_, settings, rng)
        trainer.train(texts, targets, sample_weight, is_partial, undo)
        self.epochs_, self.min_count_ = trainer.epochs, trainer.min_count
        self.loss_curve_ = [*self.loss_curve_, *trainer.losses]
        self.validation_loss_curve_ = trainer.validation_losses
        return trainer

    def _forget_fitted_state(self, keep: Mapping[str, Any]) -> None:
        """A kept model is copied without its caches, since training changes its arrays in place."""
        copied = {"_model_": replace(keep["_model_"])} if "_model_" in keep else {}
        super()._forget_fitted_state({**keep, **copied})

    def _new_ensemble(
        self, texts: Texts, y: Any, targets: Targets, rng: np.random.Generator
    ) -> Ensemble:
        """One that has no features yet."""
        inputs = self._new_inputs(texts, y)
        table = inputs["table"].table if "table" in inputs else None
        size, n_outputs = table.rows.width if table else self.vector_size, targets.matrix.shape[1]
        sizes = [int(n) for n in (size, *self.hidden_layer_sizes, n_outputs)]
        settings = {"vector_size": size, "hidden_layer_sizes": tuple(sizes[1:-1])}
        check_memory(3 * sum(sizes[1:]) * max(sizes[:-1]), "training the layers", **settings)

        deep = DeepBranch.new(sizes, "table" if table else "words", rng)
        branches: dict[str, Branch] = {"deep": deep}
        if self.linear_path:
            branches["linear"] = NgramBranch.new(n_outputs)
        if self.linear_path and table:
            branches["table"] = TableBranch.new(size, n_outputs)
        is_mixed = isinstance(texts, Frame) and texts.texts and texts.cells
        if self.linear_path and is_mixed and targets.task.is_discrete:
            inputs[CELLS] = Featurizer((1, 1))
            branches[CELLS] = replace(NgramBranch.new(n_outputs), input=CELLS)
        return Ensemble.new(targets.task, inputs, branches)

    def _new_inputs(self, texts: Texts, y: Any) -> dict[str, Featurizer]:
        """The model's own n-grams, the tokens of a table, or both. It also sets `tokenizer_`."""
        ngram_range = as_range(self.ngram_range)
        char_range = None if self.char_ngram_range is None else as_range(self.char_ngram_range)
        words = Featurizer(ngram_range, char_range)
        if self.vectors is None:
            if self.freeze_vectors:
                raise ValueError("freeze_vectors=True needs vectors= to freeze.")
            self.tokenizer_ = resolve_tokenizer(self.tokenizer)
            return {"words": words}
        table, self.tokenizer_ = resolve_vectors(self.vectors, self, list(texts), y)
        is_frozen = bool(self.freeze_vectors)
        if not self.linear_path:
            return {"table": Featurizer(ngram_range, vectors=table, is_frozen=is_frozen)}
        # Word n-grams are left to the linear branch, where each needs one weight for each output
        # instead of a whole vector.
        return {"words": words, "table": Featurizer((1, 1), vectors=table, is_frozen=is_frozen)}

    def _embed(self, texts: Texts, out: Array) -> None:
        self._model_.embed(texts, out, self.n_jobs)

    @property
    def _n_features(self) -> int:
        return self._model_.ensemble.deep.sizes[-2]

    @property
    def word_vectors_(self) -> WordVectors:
        """The deep path's word vectors, as trained or tuned. Each access builds them anew.

        Without ``vectors``, it has the words that at least two training texts share.
        """
        return self._model_.ensemble.word_vectors(self._model_.tokenizer)

    def shrink(self, megabytes: float) -> Self:
        """Return a copy that is stored in so many megabytes at most, and that only predicts.

        Its weights are rounded to bytes, and it drops the features that matter least until its
        pickle fits. A ValueError says if even that is too large, as with a pretrained table.
        """
        self._check_fitted()
        POSITIVE.check(megabytes, "megabytes")
        ensemble, small = compacted(self._model_.ensemble), copy(self)
        if "table" in ensemble.inputs:  # Or it would hold the large table too.
            small.vectors = ensemble.inputs["table"].vectors

        def size_with(kept: dict[str, Array]) -> int:
            small._model_ = replace(self._model_, ensemble=with_features(ensemble, kept))
            return len(pickle.dumps(small))

        fit_into(ensemble, size_with, megabytes)
        return copy(small)  # With the weights as they are stored.

    def explain(self, X: Any) -> Explanations:
        """Say how much each word of each text speaks for or against each output.

        Returns a list of ``(tokens, weights)``, with weights of shape (n_outputs, n_tokens). A
        weight is what the word and its share of n-grams add to the score: to a class's logit,
        less the mean of all classes'; to a tag's log-odds; or to a predicted number.

        For a frame, the words of each text column are followed by the other cells, as
        "name=value", and ``columns`` names each token's column.

        A notebook shows the list as a heat map for each text's likeliest class or tag, or for the
        first target. ``save(path)`` writes that as HTML, and ``to_frame()`` gives a table.
        """
        self._check_fitted()
        return Explanations(map(self._explanation, self._model_.explain(X)))

    def _explanation(self, explained: Explained) -> Explanation:
        raise NotImplementedError
