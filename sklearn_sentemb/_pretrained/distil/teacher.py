"""The transformer that a table learns from."""

import json
from contextlib import suppress
from pathlib import Path
from typing import Any
from zipfile import BadZipFile

import huggingface_hub
import numpy as np
from tqdm.auto import tqdm

from ..._text.lookups.pieces import PieceLookup, Reading
from ..._utils.cache import cache_key, warn_unusable, writing_to
from ..._utils.files import locked, replacing
from ..._utils.typing import Array
from ..bert import checkpoints
from ..bert.inference import Inference
from ..sentence_bert import SentenceBERTEmbedder


class Teacher:
    """`settings` are those of a `SentenceBERTEmbedder`."""

    def __init__(self, **settings: Any) -> None:
        self._embedder = SentenceBERTEmbedder(**settings).fit([""])
        tokenizer = checkpoints.load(self._embedder._source_).tokenizer
        if not hasattr(tokenizer, "backend_tokenizer"):
            raise ValueError(f"{settings['model']} has no tokenizer.json, which a table needs.")
        with checkpoints.lock:
            definition = json.loads(tokenizer.backend_tokenizer.to_str())
        definition |= {"padding": None, "truncation": None}
        self.lookup = PieceLookup(json.dumps(definition).encode(), Reading())
        self.width = self._embedder._n_features

    def embed(self, distinct: list[str]) -> Array:
        return self._embedder._embed_distinct(distinct)[0]

    def token_rows(self) -> Array:
        """Each token's vector alone. They are kept beside the hub's downloads, if there is room."""
        try:
            folder = Path(huggingface_hub.cached_assets_path("sklearn-sentemb", "token-rows"))
        except OSError as error:
            warn_unusable(huggingface_hub.constants.HF_ASSETS_CACHE, error)
            return self._embed_tokens()
        path = folder / f"{cache_key(self._embedder._source_['key'])}.npz"
        with locked(path.with_suffix(".lock")):
            with (
                suppress(OSError, EOFError, KeyError, ValueError, BadZipFile),
                np.load(path) as kept,
            ):
                if (rows := kept["rows"]).shape == (self.lookup.n_rows, self.width):
                    return np.asarray(rows)
            rows = self._embed_tokens()
            with writing_to(folder), replacing(path) as draft:
                np.savez(draft, rows=rows)  # Its checksum tells of damage.
        return rows

    def _embed_tokens(self) -> Array:
        embedder, n_tokens = self._embedder, self.lookup.n_rows
        rows, done = np.empty((n_tokens, self.width), np.float32), 0
        bar = tqdm(total=n_tokens, unit="token", disable=not embedder.verbose)
        with bar, embedder._running() as device:
            inference = Inference(embedder._source_, embedder._settings_, device)
            for batch in inference.embed_tokens(n_tokens):
                rows[done : done + len(batch)] = batch
                done += len(batch)
                bar.update(len(batch))
        return rows
