"""Each estimator's network, built from the plain values that it stores."""

import math
from typing import Any

from torch import nn

from ..._base.pair_features import PAIR_FEATURES
from .encoders.averaging import Averaging
from .encoders.convnet import ConvNet
from .encoders.inner_attention import InnerAttention
from .encoders.recurrent import Recurrent
from .encoders.self_attention import SelfAttention
from .encoders.side_by_side import SideBySide
from .encoders.transformer import Transformer
from .objectives.classification import Head
from .words import ExpandedWords, Words

Config = dict[str, Any]

_RECURRENT = {  # The cell, the number of directions, and the pooling.
    "bilstm-max": ("lstm", 2, "max"),
    "bilstm-mean": ("lstm", 2, "mean"),
    "bigru-last": ("gru", 2, "last"),
    "lstm": ("lstm", 1, "last"),
    "gru": ("gru", 1, "last"),
}
_DIRECTIONS = {"uni": [1], "bi": [2], "combine": [1, 2]}


def _words(config: Config) -> Words:
    return Words(config["n_learnt"], config["size"], config["scale"], config.get("dropout", 0))


def self_attentive(config: Config) -> nn.ModuleDict:
    encoder = SelfAttention(_words(config), *config["sizes"])
    head = Head(encoder.size, config["n_classes"], hidden=128, dropout=config["dropout"])
    return nn.ModuleDict({"encoder": encoder, "head": head})


def infersent(config: Config) -> nn.ModuleDict:
    words, name, size = _words(config), config["encoder"], config["hidden_size"]
    if name in _RECURRENT:
        cell, directions, pooling = _RECURRENT[name]
        encoder: Any = Recurrent(words, cell, size, directions, pooling)
    else:
        encoder = (InnerAttention if name == "attention" else ConvNet)(words, size)
    features = list(PAIR_FEATURES) if config["width"] == 2 else []
    head = Head(encoder.size, config["n_classes"], features, hidden=512)
    return nn.ModuleDict({"encoder": encoder, "head": head})


def skip_thought(config: Config) -> nn.ModuleDict:
    word_sizes = config["n_learnt"], config["vector_size"], config["size"]
    parts: list[nn.Module] = [
        Recurrent(ExpandedWords(*word_sizes), "gru", math.ceil(config["hidden_size"] / n), n)
        for n in _DIRECTIONS[config["encoder"]]
    ]
    return nn.ModuleDict({"encoder": SideBySide(parts, unit=len(parts) > 1)})


def quick_thoughts(config: Config) -> nn.ModuleDict:
    size = math.ceil(config["hidden_size"] / 2)
    f, g = (Recurrent(_words(config), "gru", size, directions=2) for _ in range(2))
    return nn.ModuleDict({"encoder": SideBySide([f, g])})


def universal(config: Config) -> nn.ModuleDict:
    shape = _words(config), config["hidden_size"], config["n_layers"]
    is_dan = config["encoder"] == "dan"
    encoder = Averaging(*shape, config["n_learnt"]) if is_dan else Transformer(*shape)
    return nn.ModuleDict({"encoder": encoder})
