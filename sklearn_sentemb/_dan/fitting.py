"""What fits a DAN's branches, for the DAN and for the hybrid: all but the meaning of `y`."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import KW_ONLY, replace
from typing import Any, ClassVar

import numpy as np

from .._base.estimator import parameters
from .._base.summary import Summarised, Summary
from .._base.targets import read_weights
from .._features.frames import Frame, Layout, is_frame
from .._features.terms import NGRAM_RULES, Featurizer, as_range
from .._kernels import dan, ngrams, scoring
from .._kernels.warming import compile_ahead
from .._stored.state import Field
from .._text.containers import Texts, read_training_texts, take
from .._text.tokenizer import AnyTokenizer, resolve_tokenizer
from .._utils.arrays import Array, Seed, Undo
from .._utils.errors import check_memory
from .._utils.params import BOOLEAN, FRACTION, POSITIVE, SIZE, generator, sequence
from .branch import Branch, Targets
from .deep import DeepBranch
from .ensemble import CELLS, Ensemble
from .linear import NgramBranch
from .model import Model
from .reading import Rows
from .table import TableBranch
from .training import Settings, Trainer

# The slowest to compile. A first fit compiles the others meanwhile.
_LATER_KERNELS = dan.train, scoring.add_texts, dan.predict, ngrams.weigh


@parameters
class BranchEstimator(Summarised):
    """Subclasses turn `y` into a matrix of targets for `_learn`, and scores into predictions."""

    _rules = {
        "hidden_layer_sizes": sequence(SIZE, shortest=0),
        "learning_rate": POSITIVE,
        "word_dropout": FRACTION,
        **NGRAM_RULES,
        "linear_path": BOOLEAN,
    }
    _stored: ClassVar[Any] = {"model": Field("_model_", Model.to_state, Model.from_state)}

    _: KW_ONLY
    vector_size: int = 32
    hidden_layer_sizes: Sequence[int] = (100,)
    word_dropout: float = 0.5
    ngram_range: tuple[int, int] = (1, 2)
    char_ngram_range: tuple[int, int] | None = (2, 5)
    linear_path: bool = True
    min_count: int | str = "auto"
    epochs: int | str = "auto"
    learning_rate: float = 0.1
    early_stopping: bool = False
    validation_fraction: float = 0.1
    tokenizer: AnyTokenizer = None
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
        self.column_kinds_, self.n_features_in_ = dict(X.layout.kinds), len(X.layout.columns)
        return X, weights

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
            ensemble = self._new_ensemble(texts, y, targets, rng)
            self._model_ = Model(ensemble, self.tokenizer_, layout)
            self.loss_curve_: list[float] = []
        params = {"class_weight": None} | vars(self)
        settings = Settings._make(params[name] for name in Settings._fields)
        trainer = Trainer(self._model_, settings, rng)
        trainer.train(texts, targets, sample_weight, is_partial, undo)
        self.epochs_, self.min_count_ = trainer.epochs, trainer.min_count
        self.loss_curve_ = [*self.loss_curve_, *trainer.losses]
        self.validation_loss_curve_ = trainer.validation_losses
        return trainer

    def _summarise(
        self, rows: Rows, targets: Any, trainer: Trainer, decide: Callable[[Array], Array]
    ) -> None:
        """Count a batch into the summary. A stored model that has none never gets one."""
        summary = Summary.of(targets, trainer.text_shares, trainer.repeated_share)
        if held := trainer.held_out:
            summary = summary.with_held_out(held, decide(held.scores), trainer.familiarity)
        if len(self.loss_curve_) > len(trainer.losses):
            if not hasattr(self, "_summary_"):
                return
            summary = self._summary_.plus(summary)
        self._summary_ = summary.with_inputs(take(rows, trainer.first_rows))

    def training_summary(self) -> Summary | None:
        summary = super().training_summary()
        return summary and replace(summary, layout=self._model_.layout)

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
        """The model's own n-grams. It also sets `tokenizer_`."""
        self.tokenizer_ = resolve_tokenizer(self.tokenizer)
        char_range = None if self.char_ngram_range is None else as_range(self.char_ngram_range)
        return {"words": Featurizer(as_range(self.ngram_range), char_range)}

    def _add_classes(self, places: Array) -> None:
        self._model_.ensemble = self._model_.ensemble.with_new_classes(places)
        if hasattr(self, "_summary_"):
            self._summary_ = self._summary_.with_new_classes(places)

    def plain_model(self) -> Any:
        """Return the model apart from its estimator, for ``to_onnx``. Its type is private."""
        self._check_fitted()
        return self._model_

    def _predict(self, X: Any, decide: Callable[[Array], Array]) -> Array:
        return self._model_.predict(X, decide, self.n_jobs)

    def score_samples(self, X: Any) -> Array:
        """Return how much each text is like the training texts, from 0 to 1.

        It is about the share of held-out training texts that were less familiar. So to reject the
        texts under 0.05 catches many on new topics, and costs about 5% of the others.
        """
        self._check_fitted()
        return self._familiarity(X)

    def _familiarity(self, X: Any) -> Array:
        return self._model_.score_samples(X, self.n_jobs)
