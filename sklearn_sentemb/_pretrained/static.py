"""Static embeddings of word pieces: loaded ready-made, or distilled from a transformer."""

import re
import unicodedata
from collections.abc import Iterable, Iterator
from dataclasses import KW_ONLY
from itertools import chain, compress, islice
from pathlib import Path
from typing import Any, cast

import numpy as np

from .._base.averaging import AveragingEmbedder
from .._base.estimator import parameters
from .._text.containers import Texts, read_texts
from .._text.language import MULTILINGUAL, choose_model
from .._text.lookups.pieces import PieceLookup
from .._text.tokenizer import Tokenizer
from .._utils.arrays import Array, Seed
from .._utils.cache import cache_folder
from .._utils.errors import warn
from .._utils.files import PathLike, new_folder
from .._utils.hub import ModelAddress, locate_model
from .._utils.params import (
    AUTO,
    BOOLEAN,
    NONE,
    PATH,
    SIZE,
    Rule,
    auto,
    generator,
    instance,
    integer,
)
from .._vectors.formats.static_model import (
    StaticModel,
    is_static,
    read_static_model,
    write_static_model,
)
from .._vectors.rows import DTYPE, Rows, convert
from .._vectors.table import Table
from .._vectors.word_vectors import wrap
from ..exceptions import UnknownTokensWarning
from .distil import MANY_TOKENS, distil, main_directions, sample_windows, token_rows, weighted_rows
from .transformer import Transformer

_CORPUS = Rule(
    "texts that can be read more than once, such as a list or TextFiles(path)",
    lambda texts: isinstance(texts, Iterable) and not isinstance(texts, str | bytes | Iterator),
)
_FEWEST_LETTERS = 20
_MOST_PIECES_PER_LETTER = 0.75  # Near 1, the model spells words out. English has about 0.25.


@parameters
class StaticEmbedder(AveragingEmbedder):
    """Embed a text as the mean of its word pieces, by a table with a transformer's knowledge.

    A static model, from model2vec or sentence-transformers, is used as it is and needs only the
    ``static`` extra. A transformer is *distilled*: ``fit`` trains a table to give its vectors on
    your texts, without labels, and needs the ``onnx`` extra. The fitted model no longer needs the
    transformer. It ignores word order.

    Parameters
    ----------
    model : str or path, default="auto"
        A name on the Hugging Face Hub, or a folder, with safetensors weights. "auto" follows the
        language of the texts in ``fit``: "sentence-transformers/all-MiniLM-L6-v2" for English,
        and otherwise "sentence-transformers/paraphrase-multilingual-MiniLM-L12-v2".
    revision : str, default=None
        A branch, tag or commit of a hub model.
    corpus : collection of texts, default=None
        More texts to distil on, beside ``X``. It helps most when ``X`` is small. Of both together,
        the transformer reads a sample of at most 10 million characters, in windows of 400. A
        fitted model is stored without these texts.
    vector_size : int, default=None
        Keep only so many of the table's main directions. None keeps the model's width.
    epochs : int or "auto", default="auto"
        Passes over the texts that match the transformer's similarities, after the least-squares
        fit. "auto" is 3. With 0, the table has just the transformer's vector of each token.
    dtype : {"float32", "float16", "int8"}, default=None
        How the table is kept; the output is always float32. None keeps a static model's own
        type, and is "float32" for a distilled one, or "int8" if that has over 60,000 tokens.
    normalize : bool, default=None
        Whether rows have length 1. None is True for a distilled table, and follows a static
        model's own configuration.
    memory : path or joblib.Memory, default=None
        Keep the transformer's vector of each text here, so that it reads each once in a search.
    device : str, default="auto"
        Where the transformer runs. "auto" takes a GPU if there is one, and the ``sbert`` extra.
    n_jobs : int, default=None
        Threads; -1 uses every core. None is one in ``transform``, and every core for the
        transformer.
    random_state : int, generator or None, default=None
        Seeds the order of the texts in distilling.
    verbose : bool, default=False
        Show progress bars while distilling.

    Attributes
    ----------
    word_vectors_ : WordVectors
        The table, which any ``vectors=`` takes.
    model_ : str
        The name or the folder of the model in use.
    revision_ : str or None
        The commit that a hub model resolved to.
    n_windows_ : int
        How many distinct windows of text the table was distilled on.

    Examples
    --------
    >>> model = StaticEmbedder(vector_size=64).fit(["A man plays the guitar.", "It rains."])
    >>> model.transform(["Someone is making music."]).shape
    (1, 64)
    """

    _rules = {
        "model": PATH,
        "revision": NONE | instance("a string", str),
        "corpus": NONE | _CORPUS,
        "vector_size": NONE | SIZE,
        "epochs": AUTO | integer(0),
        "dtype": NONE | DTYPE,
        "normalize": NONE | BOOLEAN,
    }
    _stored = {"normalizes": "_normalizes_"}
    tokenizer_ = Tokenizer()  # It adds nothing: word pieces are cut from the raw text.

    model: PathLike = "auto"
    _: KW_ONLY
    revision: str | None = None
    corpus: Any = None
    vector_size: int | None = None
    epochs: int | str = "auto"
    dtype: Any = None
    normalize: bool | None = None
    memory: Any = None
    device: str = "auto"
    n_jobs: int | None = None
    random_state: Seed = None
    verbose: bool = False

    def _fit(self, texts: Texts, y: Any) -> None:
        corpus = [] if self.corpus is None else read_texts(self.corpus)
        self.model_ = choose_model(self.model, self.revision, texts, corpus)
        address = locate_model(self.model_, self.revision)
        self.revision_, self.n_windows_ = address.commit, 0
        dtype = self.dtype
        if is_static(address.folder()):
            model = self._load(address.folder(), texts)
        else:
            model = self._distil(address, sample_windows(chain(texts, corpus)))
            if dtype is None and model.lookup.n_rows > MANY_TOKENS:
                dtype = "int8"
        rows = model.rows if dtype is None else convert(model.rows, np.dtype(dtype).name)
        rows.align()
        self.word_vectors_, self._normalizes_ = wrap(Table(model.lookup, rows)), model.normalizes

    def _size(self, width: int) -> int:
        if (size := self.vector_size or width) > width:
            raise ValueError(f"vector_size={size} is more than the model's {width} dimensions.")
        return int(size)

    def _load(self, folder: Path, texts: Texts) -> StaticModel:
        lookup, rows, normalizes = read_static_model(folder)
        starts = sample_windows(text[:1000] for text in islice(texts, 500))
        _warn_if_foreign(lookup, starts, self.model_)
        if (size := self._size(rows.width)) < rows.width:
            rows = convert(_narrowed(rows.take(slice(None)), size), rows.values.dtype.name)
        return StaticModel(lookup, rows, normalizes)

    def _distil(self, address: ModelAddress, windows: list[str]) -> StaticModel:
        if not any(address.folder().rglob("*.safetensors")):
            raise ValueError(
                f"{self.model_} has no model.safetensors, and pickled weights are never opened. "
                "Save the model as safetensors, and pass that folder."
            )
        teacher, verbose = Transformer.open(address, self.device, self.n_jobs), bool(self.verbose)
        size = self._size(teacher.settings["width"])
        lookup = PieceLookup(teacher.runner().tokenizer_definition())
        _warn_if_foreign(lookup, windows, self.model_)
        corpus = lookup.match(windows, self.tokenizer_, self.n_jobs).corpus.known()
        if not len(corpus.ids):
            raise ValueError(
                f"There is nothing to learn from: no text has a token of {self.model_}."
            )
        rows = weighted_rows(token_rows(teacher, lookup, corpus, verbose), corpus)
        if not (epochs := auto(self.epochs, 3)):
            return StaticModel(lookup, _narrowed(rows, size), normalizes=True)
        windows = list(compress(windows, corpus.lengths > 0))
        targets = teacher.embed(windows, cache_folder(self.memory), verbose)["vector"]
        corpus = corpus._replace(offsets=np.unique(corpus.offsets))  # Without the empty ones.
        self.n_windows_, rng = len(windows), generator(self.random_state)
        rows = distil(rows, corpus, targets, size, epochs, rng, verbose)
        return StaticModel(lookup, Rows(rows), normalizes=True)

    @property
    def _row_length(self) -> float:
        return float(self._normalizes_ if self.normalize is None else self.normalize)

    def plain_model(self) -> StaticModel:
        """Return the table apart from its estimator, for ``to_onnx``. Its type is private."""
        self._check_fitted()
        lookup = cast(PieceLookup, self._table.lookup)
        return StaticModel(lookup, self._table.rows, bool(self._row_length))

    def save_pretrained(self, folder: PathLike) -> None:
        """Write a new float32 folder for model2vec, sentence-transformers or ``model=``."""
        model = self.plain_model()
        with new_folder(folder) as draft:
            write_static_model(draft, model)


def _narrowed(values: Array, size: int) -> Rows:
    return Rows(values @ main_directions(size, values) if size < values.shape[1] else values)


def _warn_if_foreign(lookup: PieceLookup, texts: list[str], model: object) -> None:
    words = " ".join(re.findall(r"[^\W\d_]+", " ".join(texts[:500])))
    # An ideograph or a syllable says as much as two letters.
    letters = sum(1 + (unicodedata.east_asian_width(one) == "W") for one in words if one != " ")
    ids = lookup.pieces.prepare([words])().ids
    unknown = int((ids == lookup.pieces.unknown_id).sum())
    is_spelled = letters >= _FEWEST_LETTERS and len(ids) > _MOST_PIECES_PER_LETTER * letters
    if 3 * unknown > len(ids) or is_spelled:
        warn(
            f"{model} does not seem to know the texts' language: it cuts {letters} letters into "
            f"{len(ids)} pieces, of which {unknown} are unknown, so the vectors will mean little. "
            f'Try model="{MULTILINGUAL}".',
            UnknownTokensWarning,
        )
