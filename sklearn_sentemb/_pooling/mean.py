"""The plain mean of word vectors."""

from .._utils.typing import Array
from .._vectors.token_vectors import TokenVectors
from .base import PoolingEmbedder


class MeanEmbedder(PoolingEmbedder):
    """Embed a text as the mean of its words' vectors.

    Parameters
    ----------
    vectors : path, WordVectors, KeyedVectors, mapping, estimator or None, default=None
        The word vectors. An estimator that yields ``word_vectors_`` is cloned and fitted on the
        same texts, unless it is frozen. None stands for a default ``Word2VecVectorizer``.
    unknown : {"skip", "hash"}, default="skip"
        Leave unknown tokens out, or give each a stable random vector. A text with no vector
        at all becomes a row of zeros.
    tokenizer : "whitespace", "jieba", Tokenizer, callable or None, default=None
        None takes the settings that the vectors were trained with, else the default ones.
    normalize : bool, default=False
        Scale each output row to length 1.
    memory : path or joblib.Memory, default=None
        Keep trained word vectors here, for other fits on the same texts.
    n_jobs : int, default=None
        Threads; -1 uses every core.
    random_state : int, generator or None, default=None
        Seeds an estimator in ``vectors`` that has no seed of its own.
    verbose : bool, default=False
        Show that estimator's progress.

    Attributes
    ----------
    word_vectors_ : WordVectors
    tokenizer_ : callable

    Examples
    --------
    >>> MeanEmbedder({"good": [1, 0], "film": [0, 3]}).fit_transform(["Good film!"])
    array([[0.5, 1.5]], dtype=float32)
    """

    def _pool(self, tokens: TokenVectors, out: Array) -> None:
        tokens.pool(out)

    def _embed_one(self, text: str) -> Array | None:
        row = None if self._hashed_ else self._one_text_.mean(text)
        return super()._embed_one(text) if row is None else row
