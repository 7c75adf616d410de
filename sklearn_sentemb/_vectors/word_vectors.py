"""The public table of word vectors."""

import copy
import os
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace
from io import BufferedReader
from pathlib import Path
from typing import Any
from weakref import WeakValueDictionary

import numpy as np
from numpy.typing import ArrayLike, DTypeLike

from .._text.lookups.subwords import SubwordLookup
from .._text.lookups.words import WordLookup
from .._text.tokenizer import Tokenizer
from .._text.tokens import Tokens
from .._text.vocabulary import Vocabulary
from .._utils.arrays import Array, State, read_only, unit_rows
from .._utils.errors import warn
from .._utils.files import COMPRESSORS, PathLike, file_version, open_decompressed, replacing
from .._utils.hub import local_path
from .._utils.params import NONE, integer
from .._utils.threads import cached_property
from ..exceptions import VectorFileWarning
from .formats.fasttext import is_fasttext, read_fasttext
from .formats.gensim import read_keyed_vectors, read_ngrams, write_keyed_vectors
from .formats.native import SIGNATURE, read_native, write_native
from .formats.source import ByteSource
from .formats.static_model import read_static_model
from .formats.word2vec import read_word2vec, write_word2vec
from .rows import DTYPE, Rows, convert
from .table import Table, TokenVectors

_loaded: WeakValueDictionary[tuple[Any, ...], "WordVectors"] = WeakValueDictionary()


def _listed(terms: Any) -> list[Any]:
    """One word or vector, or several, as a list."""
    if isinstance(terms, str) or not isinstance(terms, Iterable):
        return [terms]
    terms = list(terms)
    is_vector = terms and all(np.ndim(one) == 0 and not isinstance(one, str) for one in terms)
    return [terms] if is_vector else terms


class WordVectors:
    """An immutable table of words and their vectors.

    ``in``, ``len`` and ``words`` go by the words exactly as written. So does ``table[word]``,
    but a table with subwords has a vector for any word. ``clone`` shares a table instead of
    copying it, so it is cheap in a grid search.

    Parameters
    ----------
    words : iterable of str
        Distinct words, the most frequent first if known.
    vectors : array-like of shape (n_words, vector_size)
        Copied as float32.
    counts : array-like of shape (n_words,), default=None
        How often each word occurs; ``SIFSentenceEmbedder`` weighs words by it.

    Examples
    --------
    >>> table = WordVectors(["cat", "dog", "tax"], [[1, 0], [3, 4], [-1, 0]])
    >>> table["dog"]
    array([3., 4.], dtype=float32)
    >>> [word for word, cosine in table.most_similar("cat")]
    ['dog', 'tax']
    """

    __module__ = "sklearn_sentemb"  # As pickles name it.

    def __init__(
        self, words: Iterable[str], vectors: ArrayLike, counts: ArrayLike | None = None
    ) -> None:
        listed = list(words)
        if isinstance(words, str) or not all(isinstance(word, str) for word in listed):
            raise ValueError("words must be a list of strings.")
        vocabulary = Vocabulary.of(listed)
        if len(vocabulary) < len(listed):
            word, times = Counter(listed).most_common(1)[0]
            raise ValueError(f"words must be distinct, but {word!r} occurs {times} times.")
        try:
            with np.errstate(over="ignore"):
                matrix = np.array(vectors, np.float32, order="C")
        except (TypeError, ValueError) as error:
            raise ValueError(f"vectors must be rows of numbers of one length: {error}") from error
        if counts is not None:
            counts = np.array(counts, np.float64)
            if not (np.isfinite(counts) & (counts >= 0) & (counts == counts.round())).all():
                raise ValueError("counts must be whole numbers, none negative.")
        self._table = Table(WordLookup(vocabulary), Rows(matrix), counts)
        if not (finite := np.isfinite(matrix).all(axis=1)).all():
            raise ValueError(f"The vector of {listed[finite.argmin()]!r} is not finite.")

    @property
    def words(self) -> tuple[str, ...]:
        """The words, in the order of the rows."""
        return self._words

    @cached_property
    def _words(self) -> tuple[str, ...]:
        return tuple(self._table.lookup.vocabulary.words())

    @property
    def vectors(self) -> Array:
        """A read-only float32 array of shape (n_words, vector_size)."""
        if (rows := self._table.rows).values.dtype != np.float32:
            return self._converted
        rows.check(slice(len(self)))
        return rows.values[: len(self)]

    @cached_property
    def _converted(self) -> Array:
        return read_only(self._table.rows.take(slice(len(self))), np.float32)

    @property
    def counts(self) -> Array | None:
        """Each word's count, if known."""
        return self._table.counts

    def __len__(self) -> int:
        return len(self._table.lookup.vocabulary)

    def __iter__(self) -> Iterator[str]:
        return iter(self.words)

    def __contains__(self, word: object) -> bool:
        return isinstance(word, str) and self._row(word) >= 0

    def __getitem__(self, word: str) -> Array:
        if word in self:
            return self._table.rows.take(self._row(word))
        if isinstance(word, str) and self._table.lookup.has_parts:
            match = self._table.lookup.match([[word]], list)
            return TokenVectors(match, self._table.rows).pool().ravel()
        raise KeyError(f"{word!r} is not in the vocabulary.")

    def __repr__(self) -> str:
        return f"<WordVectors: {len(self):,} words, {self._table.rows.width} dimensions>"

    def _row(self, word: str) -> int:
        """Negative for an unknown word."""
        return int(self._table.lookup.vocabulary.find(Tokens.listed([[word]]))[0])

    def astype(self, dtype: DTypeLike) -> "WordVectors":
        """Return the table with rows of "float32", "float16" or "int8".

        The last two take a half and a quarter of the memory, in files too. Each row keeps a scale
        of its own, and what you read from the table is still float32.
        """
        DTYPE.check(dtype, "dtype")
        return wrap(replace(self._table, rows=convert(self._table.rows, np.dtype(dtype).name)))

    def _as_in_a_text(self, word: str) -> tuple[Array, int]:
        """The vector that a text of this word would find, and its row, or -1 if it has none."""
        if not isinstance(word, str):
            raise ValueError(f"Expected a word, got {type(word).__name__}.")
        if word not in self:
            tokenizer = copy.copy(self._table.tokenizer or Tokenizer())
            tokenizer.set_params(stop_words=None)
            match = self._table.lookup.match([word], tokenizer)
            tokens = TokenVectors(match, self._table.rows)
            if tokens.has_vector.tolist() == [True]:
                return tokens.pool()[0], int(match.corpus.ids[0])
            if tokens.has_vector.any() and not isinstance(self._table.lookup, WordLookup):
                return tokens.pool()[0], -1  # The mean of its word pieces.
        return self[word], self._row(word)

    def similarity(self, a: str, b: str) -> float:
        """Return the cosine of two words, which are found as in a text: "paris" finds "Paris"."""
        first, second = (unit_rows(self._as_in_a_text(word)[0]) for word in (a, b))
        return float(np.clip(first @ second, -1, 1))

    def most_similar(
        self, word: str | Sequence[Any] | ArrayLike, n: int = 10, *, negative: Any = ()
    ) -> list[tuple[str, float]]:
        """Return the nearest other words, with their cosines.

        Parameters
        ----------
        word : str, vector, or list of those
            What to be near to. Words are found as in a text, so "paris" finds "Paris". Each
            counts with length 1, and a vector as it is.
        n : int, default=10
            How many words to return.
        negative : str, vector, or list of those, default=()
            What to subtract.
        """
        integer(1).check(n, "n")
        terms = [(1, term) for term in _listed(word)] + [(-1, term) for term in _listed(negative)]
        if not terms:
            raise ValueError("Expected at least one word or vector.")
        query, skipped = np.zeros(self._table.rows.width), set()
        for sign, term in terms:
            if isinstance(term, str):
                vector, row = self._as_in_a_text(term)
                query += sign * unit_rows(vector)
                skipped.add(row)
            else:
                query += sign * self._checked_vector(term)
        cosines = self.vectors @ unit_rows(query) / self._norms
        best = np.argsort(-cosines, kind="stable")[: n + len(skipped)]
        rows = [row for row in best.tolist() if row not in skipped][:n]
        return [(self._table.lookup.vocabulary.word(row), float(cosines[row])) for row in rows]

    def _checked_vector(self, values: Any) -> Array:
        vector, width = np.asarray(values), self._table.rows.width
        if vector.shape != (width,) or vector.dtype.kind not in "fiu":
            raise ValueError(f"Expected a word or a vector of {width} numbers.")
        return vector.astype(np.float64)

    def analogy(self, a: str, b: str, c: str, n: int = 10) -> list[tuple[str, float]]:
        """Return the best `n` answers to "`a` is to `b` as `c` is to what?", with cosines."""
        return self.most_similar([b, c], n, negative=[a])

    @cached_property
    def _norms(self) -> Array:
        norms = np.sqrt(np.einsum("ij,ij->i", self.vectors, self.vectors))
        return np.where(norms > 0, norms, 1)

    @classmethod
    def load(
        cls,
        path: PathLike,
        limit: int | None = None,
        *,
        encoding: str | None = None,
        member: str | None = None,
    ) -> "WordVectors":
        """Read word2vec text or binary, GloVe, fastText ``.vec`` or ``.bin``, or the native format.

        The format and any compression are recognised from the content. An unchanged file is
        not read again while its table is in use.

        Parameters
        ----------
        path : str or path
            A file, or the folder of a model2vec or sentence-transformers static model.
            ``"hf://owner/name"`` downloads such a folder from the Hugging Face Hub, and
            ``"hf://owner/name/file"`` a file. Folders and addresses need the ``static`` extra.
        limit : int, default=None
            Read only the first words. A table with subwords keeps all its n-grams.
        encoding : str, default=None
            Needed unless the words are in UTF-8, or the file has a byte order mark.
        member : str, default=None
            The file to read from a zip that holds several.
        """
        (NONE | integer(1)).check(limit, "limit")
        file = local_path(path)
        if file.is_dir():
            lookup, rows, _ = read_static_model(file)
            return wrap(Table(lookup, rows).head(limit))
        if not file.exists():
            raise FileNotFoundError(f"There is no vector file at {str(path)!r}.")
        key = file, file_version(file), limit, encoding, member
        if (loaded := _loaded.get(key)) is None:
            loaded = _loaded[key] = wrap(_read_file(file, limit, encoding, member))
        return loaded

    def save(self, path: PathLike) -> None:
        """Write the table, atomically, in the format that the name's suffix stands for.

        ``.txt`` and ``.vec`` are word2vec text and ``.bin`` is word2vec binary; ``.gz``, ``.bz2``
        or ``.xz`` may follow. Any other name, by custom ``.sentemb``, gets the native format,
        which keeps subwords, counts and tokenizer settings, and opens memory-mapped.
        """
        name = Path(Path(path).name.lower())
        compress = COMPRESSORS.get(name.suffix)
        suffix = Path(name.stem).suffix if compress else name.suffix
        is_native = suffix not in (".txt", ".vec", ".bin")
        if is_native and (compress or suffix == ".zip"):
            raise ValueError(
                f"Cannot write {path}: only .txt, .vec and .bin files can be compressed, as .gz, "
                ".bz2 or .xz."
            )
        if not is_native and isinstance(self._table.lookup, SubwordLookup):
            warn(
                f"{path} gets only the known words' vectors. To keep the subwords, which give any "
                "other word one, save to a .sentemb file.",
                VectorFileWarning,
            )
        with replacing(path) as draft, (compress or open)(draft, "wb") as file:
            if is_native:
                write_native(file, self._table.to_state())
            else:
                write_word2vec(file, self.words, self.vectors, binary=suffix == ".bin")

    @classmethod
    def from_gensim(cls, keyed_vectors: Any) -> "WordVectors":
        """Copy gensim's ``KeyedVectors``, or a gensim model's, with subwords and real counts."""
        source = getattr(keyed_vectors, "wv", keyed_vectors)
        table = cls(*read_keyed_vectors(source))
        if subwords := read_ngrams(source):
            lookup = SubwordLookup(table._table.lookup.vocabulary, subwords[0])
            return wrap(Table(lookup, Rows(np.vstack([table.vectors, subwords[1]])), table.counts))
        return table

    def to_gensim(self) -> Any:
        """Return a copy as gensim's ``KeyedVectors``, or with subwords ``FastTextKeyedVectors``.

        It needs gensim installed.
        """
        return write_keyed_vectors(self._table)

    def __sklearn_clone__(self) -> "WordVectors":
        return self

    def __deepcopy__(self, memo: dict[int, Any]) -> "WordVectors":
        return self

    def __getstate__(self) -> State:
        return self._table.to_state()

    def __setstate__(self, stored: State) -> None:
        self._table = Table.from_state(stored)


def wrap(table: Table) -> WordVectors:
    vectors = WordVectors.__new__(WordVectors)
    vectors._table = table  # noqa: SLF001
    return vectors


def table_of(vectors: WordVectors) -> Table:
    """With `wrap`, the only way between the public class and its `Table`."""
    return vectors._table  # noqa: SLF001


def _read_file(path: Path, limit: int | None, encoding: str | None, member: str | None) -> Table:
    with open_decompressed(path, member) as stream:
        # By now the path may name a newer file.
        size = os.stat(stream.fileno() if isinstance(stream, BufferedReader) else path).st_size
        source, head = ByteSource(stream, size), stream.peek(64)
        try:
            if head.startswith(SIGNATURE):
                return read_native(source, mapped_path=path).head(limit)
            read = read_fasttext if is_fasttext(head) else read_word2vec
            return read(source, limit, encoding)
        except (AttributeError, LookupError, OverflowError, TypeError, ValueError) as error:
            raise ValueError(f"Cannot read {path}: {error}") from error
