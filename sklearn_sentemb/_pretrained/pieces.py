"""The word pieces that a fitted embedder reads, for a model that is exported together with it."""

from typing import Any

from .._transformer import network
from .._transformer.files import Unsupported
from .._vectors.formats.static_model import StaticModel
from .transformer import Transformer


def tokenizer_definition(embedder: Any) -> bytes | None:
    """None if the embedder cannot be exported."""
    model = embedder.plain_model() if hasattr(embedder, "plain_model") else None
    if isinstance(model, StaticModel):
        return model.lookup.pieces.definition
    found = network.load(model.checkpoint) if isinstance(model, Transformer) else None
    return None if found is None or isinstance(found, Unsupported) else found.tokenizer
