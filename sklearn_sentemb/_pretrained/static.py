"""Static embeddings of word pieces: loaded ready-made, or distilled from a transformer."""

import copy
from collections.abc import Iterable, Iterator
from dataclasses import KW_ONLY
from itertools import chain, compress, islice
from pathlib import Path
from typing import Any, cast

import numpy as np

from .._base.embedder import TextEmbedder
from .._base.estimator import parameters
from .._base.one_text import OneText
from .._base.pooling_loop import fill_rows
from .._kernels.means import scale_rows
from .._text.containers import Texts, read_texts
from .._text.lookups.base import Match
from .._text.lookups.pieces import PieceLookup
from .._text.tokenizer import Tokenizer
from .._utils.extras import require
from .._utils.files import PathLike, new_folder
from .._utils.hub import download, pin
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
from .._utils.threads import cached_property
from .._utils.typing import Array, Seed
from .._vectors.formats.static_model import (
    HUB_FILES,
    StaticModel,
    is_static,
    read_static_model,
    write_static_model,
)
from .._vectors.rows import Rows
from .._vectors.scaled_rows import DTYPE, convert
from .._vectors.token_vectors import TokenVectors
from .._vectors.word_vectors import WordVectors
from .default_model import choose_model
from .distil.language import warn_if_foreign
from .distil.sample import sample_windows
from .distil.table import distil, main_directions, weighted_rows
from .stored import STATIC_FORMAT

_CORPUS = Rule(
    "texts that can be read more than once, such as a list or TextFiles(path)",
    lambda texts: isinstance(texts, Iterable) and not isinstance(texts, str | bytes | Iterator),
)
_NO_RULES = Tokenizer()  # Word pieces are cut from the raw text.


@parameters
class StaticEmbedder(TextEmbedder):
    """Embed a text as the mean of its word pieces, by a table with a transformer's knowledge.

    A static model, from model2vec or sentence-transformers, is used as it is and needs only the
    ``static`` extra. A transformer is *distilled*: ``fit`` trains a table to give its vectors on
    your texts, without labels, and needs the ``sbert`` extra too. The fitted model needs neither
    the transformer nor PyTorch. It ignores word order.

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
        type, and is "float32" for a distilled one.
    normalize : bool, default=None
        Whether rows have length 1. None is True for a distilled table, and follows a static
        model's own configuration.
    memory : path or joblib.Memory, default=None
        Keep the transformer's vector of each text here, so that it reads each once in a search.
    device : str, default="auto"
        Where the transformer runs. "auto" takes a GPU if there is one. On a CPU it runs through
        ONNX Runtime, if the ``onnx`` extra is installed.
    n_jobs : int, default=None
        Threads; -1 uses every core. None is one in ``transform``, and PyTorch's own number for
        the transformer.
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
    _format = STATIC_FORMAT
    _stored = {"normalizes": "_normalizes_"}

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
        name, folder = self._locate(texts)
        model = (
            self._load(folder, texts) if is_static(folder) else self._distil(name, folder, texts)
        )
        rows = model.rows if self.dtype is None else convert(model.rows, np.dtype(self.dtype).name)
        self.word_vectors_ = WordVectors._adopt(model.lookup, rows)
        self._normalizes_ = model.normalizes

    def _corpus(self) -> Texts:
        return [] if self.corpus is None else read_texts(self.corpus)

    def _locate(self, texts: Texts) -> tuple[str, Path]:
        """The model's full name, and a folder with its files."""
        self.model_ = choose_model(self.model, self.revision, texts, self._corpus())
        name = self.model_.removeprefix("hf://")
        self.revision_: str | None = None
        if not (folder := Path(self.model_).expanduser()).is_dir():
            name, self.revision_ = pin(name, self.revision)
            return name, download(name, self.revision_, *HUB_FILES)
        if self.revision is not None:
            raise ValueError(f"revision={self.revision!r} applies to hub models, not to a folder.")
        return name, folder

    def _model_folder(self, texts: Texts) -> Path:
        """What a cache of the table depends on, beside the parameters."""
        return copy.copy(self)._locate(texts)[1].resolve()

    def _size(self, width: int) -> int:
        if (size := self.vector_size or width) > width:
            raise ValueError(f"vector_size={size} is more than the model's {width} dimensions.")
        return int(size)

    def _load(self, folder: Path, texts: Texts) -> StaticModel:
        lookup, rows, normalizes = read_static_model(folder)
        warn_if_foreign(
            lookup, sample_windows(text[:1000] for text in islice(texts, 500)), self.model_
        )
        self.n_windows_ = 0
        if (size := self._size(rows.width)) < rows.width:
            rows = convert(_narrowed(rows.take(slice(None)), size), rows.values.dtype.name)
        return StaticModel(lookup, rows, normalizes)

    def _distil(self, name: str, folder: Path, texts: Texts) -> StaticModel:
        if not any(folder.rglob("*.safetensors")):
            raise ValueError(
                f"{self.model_} has no model.safetensors, and pickled weights are never opened. "
                "Save the model as safetensors, and pass that folder."
            )
        require("sentence_transformers", "sbert")
        from .distil.teacher import Teacher

        shared = {key: getattr(self, key) for key in ("memory", "device", "n_jobs", "verbose")}
        teacher = Teacher(model=name, revision=self.revision_, **shared)
        size, lookup = self._size(teacher.width), teacher.lookup
        windows = sample_windows(chain(texts, self._corpus()))
        warn_if_foreign(lookup, windows, self.model_)
        corpus = lookup.match(windows, _NO_RULES, self.n_jobs).corpus.known()
        if not len(corpus.ids):
            raise ValueError(
                f"There is nothing to learn from: no text has a token of {self.model_}."
            )
        rows = weighted_rows(teacher.token_rows(), corpus)
        if not (epochs := auto(self.epochs, 3)):
            self.n_windows_ = 0
            return StaticModel(lookup, _narrowed(rows, size), normalizes=True)
        windows = list(compress(windows, corpus.lengths > 0))
        corpus = corpus._replace(offsets=np.unique(corpus.offsets))  # Without the empty ones.
        self.n_windows_, rng = len(windows), generator(self.random_state)
        rows = distil(rows, corpus, teacher.embed(windows), size, epochs, rng, bool(self.verbose))
        return StaticModel(lookup, Rows(rows), normalizes=True)

    @property
    def _n_features(self) -> int:
        return self.word_vectors_._rows.width

    @property
    def _row_length(self) -> float:
        return float(self._normalizes_ if self.normalize is None else self.normalize)

    def _transform(self, texts: Texts) -> Array:
        def embed(match: Match, rows: Array) -> None:
            TokenVectors(match, table._rows).pool(rows)
            if self._row_length:
                scale_rows(rows, 1.0)

        table = self.word_vectors_
        out = self._new_rows(texts)
        fill_rows(embed, table._lookup, texts, _NO_RULES, out, self.n_jobs)
        return out

    @cached_property
    def _one_text_(self) -> OneText:
        return OneText(self.word_vectors_._lookup, self.word_vectors_._rows, _NO_RULES)

    def _embed_one(self, text: str) -> Array | None:
        return self._one_text_.mean(text)

    def save_pretrained(self, folder: PathLike) -> None:
        """Write a new float32 folder for model2vec, sentence-transformers or ``model=``."""
        self._check_fitted()
        lookup, rows = cast(PieceLookup, self.word_vectors_._lookup), self.word_vectors_._rows
        with new_folder(folder) as draft:
            write_static_model(draft, StaticModel(lookup, rows, bool(self._row_length)))


def _narrowed(values: Array, size: int) -> Rows:
    return Rows(values @ main_directions(size, values) if size < values.shape[1] else values)
