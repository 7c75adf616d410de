"""Concatenated power means."""

import math
from collections.abc import Sequence
from dataclasses import KW_ONLY
from functools import partial
from itertools import accumulate, islice, pairwise, starmap
from typing import Any

import numpy as np

from .._base.averaging import FEWEST_TEXTS, OneText
from .._base.embedder import AUTO_LENGTH
from .._base.estimator import parameters
from .._kernels.means import scale_rows
from .._text.containers import Texts, count_texts
from .._text.lookups.base import Match
from .._text.tokenizer import Segmenter
from .._utils.arrays import Array
from .._utils.params import AUTO, BOOLEAN, Rule, is_number, sequence
from .._utils.threads import cached_property
from .._vectors.sources import SOURCE
from .._vectors.table import Table, TokenVectors
from .._vectors.word_vectors import table_of
from .base import PoolingEmbedder

_USUAL_POWERS = -math.inf, 1, math.inf
_POWER = Rule("a real number, inf or -inf", lambda p: is_number(p) and not math.isnan(p))


@parameters
class PowerMeanEmbedder(PoolingEmbedder):
    """Embed a text by several power means of its words' vectors (Rücklé et al., 2018).

    Columns run source by source, then power by power. On positive values each power ``p``
    equals ``scipy.stats.pmean``, and -inf, 1 and inf are the minimum, mean and maximum. Word
    vectors have negative values too, where most powers have no real mean, so:

    - a positive even integer uses the usual formula, and loses the signs;
    - any other positive ``p`` keeps them: the signed root of the mean of ``sign(x) * |x|**p``;
    - ``p <= 0`` takes the power mean of ``|x|`` (geometric at 0), with the plain mean's sign.

    Parameters
    ----------
    vectors : path, WordVectors, KeyedVectors, mapping, estimator, list or None, default=None
        The word vectors. An estimator that yields ``word_vectors_`` is cloned and fitted on the
        same texts, unless it is frozen. None stands for a default ``Word2VecVectorizer``. Each
        source in a list adds its own columns.
    powers : sequence of float, default=(-inf, 1, inf)
        Each adds one mean's columns.
    standardize : bool or "auto", default="auto"
        Give each column mean 0 and variance 1 on the fitted texts, as the authors advise. "auto"
        does so given 100 texts or more, but with the variance that gives rows a length of about 4,
        which suits scikit-learn's linear models. A source that knows none of a text's tokens
        still gives zeros.
    spelling : float or "auto", default="auto"
        The share of a cosine that goes to 1,024 further columns, of character n-grams. They know
        unseen words too. With them, rows have length 2.5, or 1 under ``normalize=True``. "auto" is
        0.75, but 0 given ``vectors``, other ``powers`` or a choice of ``standardize``.
    unknown : {"skip", "hash"}, default="skip"
        Leave unknown tokens out, or give each a stable random vector. A text with no vector at all
        becomes a row of zeros.
    tokenizer : "whitespace", "jieba", Tokenizer, callable or None, default=None
        What cuts a text. None takes the settings that ``vectors`` were trained with, else a default
        ``Tokenizer``.
    normalize : bool or "auto", default=False
        True scales each row of ``transform`` to length 1, and "auto" to length 4.
    memory : path or joblib.Memory, default=None
        Keep the table that an estimator in ``vectors`` trains here, for other fits on the same
        texts.
    n_jobs : int, default=None
        Threads; -1 uses every core.
    random_state : int, generator or None, default=None
        Seeds an estimator in ``vectors`` that has no seed of its own.
    verbose : bool, default=False
        Show the progress of an estimator in ``vectors``.

    Attributes
    ----------
    word_vectors_ : WordVectors, or a list of them if ``vectors`` is a list
    mean_, scale_ : ndarray of shape (n_features,), or None if the columns are not standardised

    Examples
    --------
    >>> PowerMeanEmbedder({"good": [1], "bad": [-3]}).fit_transform(["good bad"])
    array([[-3., -1.,  1.]], dtype=float32)
    """

    _rules = {
        "vectors": SOURCE | sequence(Rule("one of those", SOURCE.accepts)),
        "powers": sequence(_POWER),
        "standardize": AUTO | BOOLEAN,
    }
    _stored = {"tokenizers": "_tokenizers_", "powers": "_powers_"}

    _: KW_ONLY
    powers: Sequence[float] = _USUAL_POWERS
    standardize: bool | str = "auto"
    normalize: bool | str = False

    def _fit(self, texts: Texts, y: Any) -> None:
        several = isinstance(self.vectors, list | tuple)
        resolved = [
            self._resolve(one, texts, y) for one in (self.vectors if several else [self.vectors])
        ]
        tables, self._tokenizers_ = map(list, zip(*resolved, strict=True))
        self.word_vectors_: Any = tables if several else tables[0]
        self._hashed_, self._powers_ = self.unknown == "hash", list(map(float, self.powers))
        self.mean_ = self.scale_ = None
        is_auto = self.standardize == "auto"
        has_few = count_texts(islice(texts, FEWEST_TEXTS)) < FEWEST_TEXTS
        if self.standardize and not (is_auto and has_few):
            moments = [
                self._moments(table, tokenizer, texts) for table, tokenizer, _ in self._sources_
            ]
            self.mean_, self.scale_ = np.concatenate(moments, axis=1, dtype=np.float32)
            if is_auto:
                self.scale_ *= math.sqrt(self._n_features) / AUTO_LENGTH
        self._learn_spelling(texts, self._tokenizers_[0])

    @property
    def _is_explicit(self) -> bool:
        return self.standardize != "auto" or tuple(self.powers) != _USUAL_POWERS

    @cached_property
    def _sources_(self) -> list[tuple[Table, Segmenter, slice]]:
        """Each table, with its tokenizer and its columns of a row."""
        given = self.word_vectors_
        tables = list(map(table_of, given if isinstance(given, list) else [given]))
        ends = accumulate((len(self._powers_) * one.rows.width for one in tables), initial=0)
        return list(zip(tables, self._tokenizers_, starmap(slice, pairwise(ends)), strict=True))

    @property
    def _n_features(self) -> int:
        return int(self._sources_[-1][2].stop)

    def _moments(self, table: Table, tokenizer: Any, texts: Texts) -> tuple[Array, Array]:
        def sums(match: Match) -> Array:
            tokens = TokenVectors(match, table.rows, self._hashed_)
            rows = tokens.pool(powers=self._powers_)[tokens.corpus.lengths > 0].astype(np.float64)
            return np.array([(rows**order).sum(axis=0) for order in (0, 1, 2)])

        totals = np.asarray(sum(table.lookup.map(sums, texts, tokenizer, self.n_jobs)))
        mean, square = totals[1:] / np.maximum(totals[0], 1)
        variance = square - mean**2
        return mean, np.sqrt(np.where(variance > 1e-12 * square, variance, 1))

    def _embed_source(self, table: Table, columns: slice, match: Match, out: Array) -> None:
        tokens = TokenVectors(match, table.rows, self._hashed_)
        rows = tokens.pool(out, powers=self._powers_, first=columns.start)[:, columns]
        if self.mean_ is not None and self.scale_ is not None:
            rows -= self.mean_[columns]
            rows /= self.scale_[columns]
            rows[tokens.corpus.lengths == 0] = 0

    def _transform(self, texts: Texts) -> Array:
        out = self._new_rows(texts)
        for table, tokenizer, columns in self._sources_:
            embed = partial(self._embed_source, table, columns)
            table.lookup.fill(out, embed, texts, tokenizer, self.n_jobs)
        if length := self._row_length:
            scale_rows(out, length)
        return out

    @cached_property
    def _one_text_(self) -> OneText:
        return OneText(*self._sources_[0][:2])

    def _embed_one(self, text: str) -> Array | None:
        (table, _, columns), *others = self._sources_
        if others or (match := self._one_text_.match(text)) is None:
            return None
        self._embed_source(table, columns, match, row := np.empty((1, columns.stop), np.float32))
        return row
