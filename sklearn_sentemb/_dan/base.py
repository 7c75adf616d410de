"""What only the DAN offers: pretrained word vectors, `transform`, `shrink` and `explain`."""

import pickle
from copy import copy
from dataclasses import KW_ONLY, replace
from typing import Any, Self

from .._base.embedder import TextEmbedder
from .._base.estimator import parameters
from .._base.heat_map import Explanation, Explanations
from .._features.frames import is_frame
from .._features.terms import Featurizer
from .._text.containers import Texts
from .._text.lookups.pieces import PieceLookup
from .._text.tokenizer import on_pieces, pieces_of
from .._utils.arrays import Array
from .._utils.params import POSITIVE
from .._vectors.sources import resolve_vectors
from .._vectors.word_vectors import WordVectors, table_of
from .._word2vec.word2vec import Word2VecVectorizer
from .explain import Explained
from .fitting import BranchEstimator
from .shrink import compacted, fit_into, with_features

_WORDS_IN_A_MEGABYTE = 1250  # For drift reports. They take 1% of it.


@parameters
class DAN(BranchEstimator, TextEmbedder):
    _default_parts = {"vectors": Word2VecVectorizer}

    vectors: Any = None
    _: KW_ONLY
    freeze_vectors: bool = False
    normalize: bool = False

    def _read_rows(self, X: Any) -> Texts:
        return self._model_.read_rows(X)

    def fit_transform(self, X: Any, y: Any = None, **fit_params: Any) -> Array:
        """Equal to ``fit(X, y).transform(X)``."""
        if is_frame(X):
            self.fit(X, y, **fit_params)
            return self._transform(self._read_rows(X))
        return super().fit_transform(X, y, **fit_params)

    def _new_inputs(self, texts: Texts, y: Any) -> dict[str, Featurizer]:
        """The model's own n-grams, the tokens of a table, or both."""
        inputs = super()._new_inputs(texts, y)
        if self.vectors is None:
            if self.freeze_vectors:
                raise ValueError("freeze_vectors=True needs vectors= to freeze.")
            return inputs
        table, self.tokenizer_ = resolve_vectors(self.vectors, self, list(texts), y)
        if isinstance(lookup := table_of(table).lookup, PieceLookup) and pieces_of(self.tokenizer_):
            self.tokenizer_ = on_pieces(lookup.pieces.definition)  # One set of ids for both.
        is_frozen = bool(self.freeze_vectors)
        if not self.linear_path:
            ngram_range = inputs["words"].ngram_range
            return {"table": Featurizer(ngram_range, vectors=table, is_frozen=is_frozen)}
        # Word n-grams are left to the linear branch, where each needs one weight for each output
        # instead of a whole vector.
        return inputs | {"table": Featurizer((1, 1), vectors=table, is_frozen=is_frozen)}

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
        if hasattr(self, "_summary_"):
            small._summary_ = self._summary_.with_fewer_words(int(_WORDS_IN_A_MEGABYTE * megabytes))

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
