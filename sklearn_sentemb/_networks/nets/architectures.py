"""Each estimator's network, built from the plain values that it stores."""

import math
from typing import Any

from torch import nn

from ..._base.pair_features import PAIR_FEATURES
from .encoders.averaging import Averaging, WordSum
from .encoders.bag import Bag, BesideBag
from .encoders.convnet import ConvNet
from .encoders.inner_attention import InnerAttention
from .encoders.recurrent import Recurrent
from .encoders.self_attention import SelfAttention
from .encoders.side_by_side import SideBySide
from .encoders.transformer import Transformer
from .objectives.classification import Head
from .words import ExpandedWords, TableWords, Words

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


def _widths(config: Config, auto_units: int, multiple: int) -> tuple[int, int]:
    """Split a vector between the bag and an encoder whose width is a multiple of some number."""
    if config["hidden_size"] is None:
        return config["size"], auto_units
    total = multiple * math.ceil(config["hidden_size"] / multiple)
    bag = min(config["size"], total // 2) if config["has_bag"] else 0
    units = multiple * math.ceil((total - bag) / multiple)
    return total - units, units


def _beside_bag(config: Config, bag_size: int, encoders: list[Any]) -> list[Any]:
    """The encoders share one bag. Those stored in format 1 have none."""
    if not bag_size:
        return encoders
    bag = Bag(TableWords(config["size"]), config["n_learnt"], bag_size)
    return [BesideBag(bag, encoder, encoder.size) for encoder in encoders]


def skip_thought(config: Config) -> nn.ModuleDict:
    parts = []
    for directions in _DIRECTIONS[config["encoder"]]:
        bag_size, units = _widths(config, 128, directions)
        words = (
            TableWords(config["size"])
            if config["has_bag"]
            else ExpandedWords(config["n_learnt"], config["vector_size"], config["size"])
        )
        encoder = Recurrent(words, "gru", units // directions, directions)
        parts += _beside_bag(config, bag_size, [encoder])
        if bag_size:
            parts[-1].bag.logits.requires_grad_(False)  # Decoders teach no useful weights.
    return nn.ModuleDict({"encoder": SideBySide(parts, unit=len(parts) > 1)})


def quick_thoughts(config: Config) -> nn.ModuleDict:
    name = config["encoder"]
    bag_size, units = _widths(config, 64, {"bow": 1, "gru": 2, "two-channel": 4}[name])

    def encoder() -> nn.Module:
        if name == "bow":
            return WordSum(Words(config["n_learnt"], units, None))
        channels = [TableWords(config["size"]) if config["has_bag"] else _words(config)]
        if name == "two-channel":
            channels.append(Words(config["n_learnt"], config["vector_size"], None))
        grus = [Recurrent(words, "gru", units // len(channels) // 2, 2) for words in channels]
        return grus[0] if name == "gru" else SideBySide(grus)

    f_and_g = _beside_bag(config, bag_size, [encoder(), encoder()])
    return nn.ModuleDict({"encoder": SideBySide(f_and_g)})


def universal(config: Config) -> nn.ModuleDict:
    bag_size, units = _widths(config, 64, 1)
    shape = _words(config), units, config["n_layers"]
    is_dan = config["encoder"] == "dan"
    encoder = Averaging(*shape, config["n_learnt"]) if is_dan else Transformer(*shape)
    return nn.ModuleDict({"encoder": _beside_bag(config, bag_size, [encoder])[0]})
