"""Each estimator's network, built from the plain values that it stores."""

import math
from typing import Any

from torch import nn

from .._base.embedder import PAIR_FEATURES
from .encoders import (
    Averaging,
    Bag,
    BesideBag,
    ConvNet,
    InnerAttention,
    Recurrent,
    SelfAttention,
    SideBySide,
    TransformerEncoder,
    WordSum,
)
from .objectives import Head
from .words import TableWords, Words

Config = dict[str, Any]

_RECURRENT = {  # The cell, the number of directions, and the pooling.
    "bilstm-max": ("lstm", 2, "max"),
    "bilstm-mean": ("lstm", 2, "mean"),
    "bigru-last": ("gru", 2, "last"),
    "lstm": ("lstm", 1, "last"),
    "gru": ("gru", 1, "last"),
}
DIRECTIONS = {"uni": [1], "bi": [2], "combine": [1, 2]}


def learnt_words(config: Config) -> Words:
    return Words(config["n_learnt"], config["size"], config["scale"], config["dropout"])


def self_attentive(config: Config) -> dict[str, nn.Module]:
    encoder = SelfAttention(learnt_words(config), *config["sizes"])
    head = Head(encoder.size, config["n_classes"], hidden=128, dropout=config["dropout"])
    return {"encoder": encoder, "head": head}


def infersent(config: Config) -> dict[str, nn.Module]:
    words, name, size = learnt_words(config), config["encoder"], config["hidden_size"]
    if name in _RECURRENT:
        cell, directions, pooling = _RECURRENT[name]
        encoder: Any = Recurrent(words, cell, size, directions, pooling)
    else:
        encoder = (InnerAttention if name == "attention" else ConvNet)(words, size)
    features = list(PAIR_FEATURES) if config["width"] == 2 else []
    head = Head(encoder.size, config["n_classes"], features, hidden=512)
    return {"encoder": encoder, "head": head}


def _widths(config: Config, auto_units: int, multiple: int) -> tuple[int, int]:
    """Split a vector between the bag and an encoder whose width is a multiple of some number."""
    if config["hidden_size"] is None:
        return config["size"], auto_units
    total = multiple * math.ceil(config["hidden_size"] / multiple)
    bag = min(config["size"], total // 2)
    units = multiple * math.ceil((total - bag) / multiple)
    return total - units, units


def _beside_bag(config: Config, bag_size: int, encoders: list[Any]) -> list[Any]:
    """The encoders share one bag. A tiny `hidden_size` leaves it no room."""
    if not bag_size:
        return encoders
    bag = Bag(TableWords(config["size"]), config["n_learnt"], bag_size)
    return [BesideBag(bag, encoder, encoder.size) for encoder in encoders]


def skip_thought(config: Config) -> dict[str, nn.Module]:
    parts = []
    for directions in DIRECTIONS[config["encoder"]]:
        bag_size, units = _widths(config, 128, directions)
        encoder = Recurrent(TableWords(config["size"]), "gru", units // directions, directions)
        parts += _beside_bag(config, bag_size, [encoder])
        if bag_size:
            parts[-1].bag.logits.requires_grad_(False)  # Decoders teach no useful weights.
    return {"encoder": SideBySide(parts, unit=len(parts) > 1)}


def quick_thoughts(config: Config) -> dict[str, nn.Module]:
    name = config["encoder"]
    bag_size, units = _widths(config, 64, {"bow": 1, "gru": 2, "two-channel": 4}[name])

    def encoder() -> nn.Module:
        if name == "bow":
            return WordSum(Words(config["n_learnt"], units, None))
        channels: list[Any] = [TableWords(config["size"])]
        if name == "two-channel":
            channels.append(Words(config["n_learnt"], config["vector_size"], None))
        grus = [Recurrent(words, "gru", units // len(channels) // 2, 2) for words in channels]
        return grus[0] if name == "gru" else SideBySide(grus)

    f_and_g = _beside_bag(config, bag_size, [encoder(), encoder()])
    return {"encoder": SideBySide(f_and_g)}


def universal_encoder(config: Config, units: int) -> nn.Module:
    shape = learnt_words(config), units, config["n_layers"]
    return (
        Averaging(*shape, config["n_learnt"])
        if config["encoder"] == "dan"
        else TransformerEncoder(*shape)
    )


def universal(config: Config) -> dict[str, nn.Module]:
    bag_size, units = _widths(config, 64, 1)
    return {"encoder": _beside_bag(config, bag_size, [universal_encoder(config, units)])[0]}


ARCHITECTURES = {
    "self-attentive": self_attentive,
    "infersent": infersent,
    "skip-thought": skip_thought,
    "quick-thoughts": quick_thoughts,
    "universal": universal,
}
