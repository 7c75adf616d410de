"""An encoder of BERT's kind as plain data, read from the files of sentence-transformers."""

import re
from dataclasses import dataclass
from pathlib import Path
from typing import NamedTuple

import numpy as np

from .._text.word_pieces import LibraryTokenizer
from .._utils.arrays import Array
from .._utils.cache import RecentCache
from .._utils.threads import cached_property
from .checkpoint import MOST_LOADED, Checkpoint, as_folder, lock, of_files
from .files import Config, Files, Unsupported, expect, expect_only
from .tokenizer import read_tokenizer

_MOST_BYTES = 2**31 - 2**24  # An ONNX graph holds 2 GiB.
# By the names of their switches in older checkpoints, in the order in which they are joined.
_POOLINGS = {
    "cls_token": "cls",
    "max_tokens": "max",
    "mean_tokens": "mean",
    "mean_sqrt_len_tokens": "mean_sqrt_len_tokens",
    "weightedmean_tokens": "weightedmean",
    "lasttoken": "lasttoken",
}
_TANH, _IDENTITY = "torch.nn.modules.activation.Tanh", "torch.nn.modules.linear.Identity"
_ON_THE_VECTOR = dict.fromkeys(["module_input_name", "module_output_name"], ("sentence_embedding",))


class Affine(NamedTuple):
    """The weights and biases of a linear map, or of a layer normalisation."""

    weights: Array
    biases: Array


class Layer(NamedTuple):
    query: Affine
    key: Affine
    value: Affine
    attended: Affine
    first_norm: Affine
    widen: Affine
    narrow: Affine
    second_norm: Affine


class Dense(NamedTuple):
    linear: Affine
    has_tanh: bool


class _Family(NamedTuple):
    tokenizer: str
    layer: str  # The start of a layer's names.
    parts: str  # The rest of them, in the order of `Layer`.
    counts_from_padding: bool = False  # Its positions start after the padding token's id.


_FEED_FORWARD = "intermediate.dense output.dense output.LayerNorm"
_BERT = _Family(
    "BertTokenizer",
    "encoder.layer",
    "attention.self.query attention.self.key attention.self.value attention.output.dense "
    f"attention.output.LayerNorm {_FEED_FORWARD}",
)
_FAMILIES = {
    "bert": _BERT,
    "roberta": _BERT._replace(tokenizer="RobertaTokenizer", counts_from_padding=True),
    "xlm-roberta": _BERT._replace(tokenizer="XLMRobertaTokenizer", counts_from_padding=True),
    "distilbert": _Family(
        "DistilBertTokenizer",
        "transformer.layer",
        "attention.q_lin attention.k_lin attention.v_lin attention.out_lin sa_layer_norm "
        "ffn.lin1 ffn.lin2 output_layer_norm",
    ),
    "mpnet": _Family(
        "MPNetTokenizer",
        "encoder.layer",
        "attention.attn.q attention.attn.k attention.attn.v attention.attn.o "
        f"attention.LayerNorm {_FEED_FORWARD}",
        counts_from_padding=True,
    ),
}
_DISTILBERT_NAMES = {
    "n_layers": "num_hidden_layers",
    "n_heads": "num_attention_heads",
    "activation": "hidden_act",
}


@dataclass(frozen=True)
class Encoder:
    """From a text's ids to a vector for each token."""

    tokens: Array
    positions: Array  # They include the vector of the first token type.
    padding_id: int | None  # If the positions start after it.
    norm: Affine
    layers: list[Layer]
    n_heads: int
    epsilon: float
    distance_biases: Array | None  # MPNet's, for each bucket of distances and each head.


@dataclass(frozen=True)
class Network:
    tokenizer: bytes
    unknown_token: str
    max_length: int
    prompt: str
    encoder: Encoder
    poolings: list[str]
    pools_prompt: bool
    head: list[Dense | None]  # What follows the pooling. None scales to length 1.
    most_width: int | None

    @cached_property
    def library_tokenizer(self) -> LibraryTokenizer:
        return LibraryTokenizer(self.tokenizer)

    def width(self, poolings: list[str]) -> int:
        """Of one layer's vector."""
        widths = [len(poolings) * self.encoder.tokens.shape[1]]
        widths += [len(dense.linear.biases) for dense in self.head if dense]
        return int(min(widths[-1], self.most_width or widths[-1]))


def _read_encoder(files: Files, config: Config, family: _Family) -> Encoder:
    config = {_DISTILBERT_NAMES.get(name, name): value for name, value in config.items()}
    expect(config, hidden_act=("gelu",), position_embedding_type=("absolute",), pruned_heads=({},))
    expect(config, is_decoder=(False,), is_causal=(False,), auto_map=(), quantization_config=())
    weights = {}
    for name, values in files.weights().items():
        # A model with a task's head has its family's name in front. The first BERTs spell two more.
        name = re.sub(r"^(bert|roberta|distilbert|mpnet)\.", "", name)
        weights[name.replace("Norm.gamma", "Norm.weight").replace("Norm.beta", "Norm.bias")] = (
            values
        )
    tokens = weights.pop("embeddings.word_embeddings.weight")
    if sum(values.nbytes for values in weights.values()) > _MOST_BYTES:
        raise Unsupported("its layers take 2 GiB or more")

    def affine(name: str) -> Affine:
        return Affine(weights.pop(f"{name}.weight"), weights.pop(f"{name}.bias"))

    kind, positions = config["model_type"], weights.pop("embeddings.position_embeddings.weight")
    if kind not in ("distilbert", "mpnet"):
        positions = positions + weights.pop("embeddings.token_type_embeddings.weight")[0]
    layers = [
        Layer(*(affine(f"{family.layer}.{number}.{part}") for part in family.parts.split()))
        for number in range(config["num_hidden_layers"])
    ]
    padding_id = 1 if kind == "mpnet" else config.get("pad_token_id", 1)
    encoder = Encoder(
        tokens,
        positions,
        padding_id if family.counts_from_padding else None,
        affine("embeddings.LayerNorm"),
        layers,
        config["num_attention_heads"],
        1e-12 if kind == "distilbert" else config.get("layer_norm_eps", 1e-12),
        weights.pop("encoder.relative_attention_bias.weight") if kind == "mpnet" else None,
    )
    for name in weights:
        if name.startswith(("embeddings.", "encoder.", "transformer.")) and "_ids" not in name:
            raise Unsupported(f"it has the weights {name}")
    return encoder


def _read_pooling(config: Config) -> tuple[list[str], bool]:
    switches = {f"pooling_mode_{switch}": mode for switch, mode in _POOLINGS.items()}
    widths = "embedding_dimension", "word_embedding_dimension"
    expect_only(config, *widths, *switches, "pooling_mode", "include_prompt")
    modes = config.get("pooling_mode") or [switches[one] for one in switches if config.get(one)]
    modes = [modes] if isinstance(modes, str) else modes or ["mean"]
    if not set(modes) <= set(_POOLINGS.values()):
        raise Unsupported(f"it pools by {modes}")
    return modes, config.get("include_prompt", True)


def _read_head_module(kind: str, files: Files) -> Dense | None:
    config = files.config("config.json")
    if kind == "Normalize":
        expect_only(config, **_ON_THE_VECTOR)
        return None
    sizes, activations = ("in_features", "out_features", "bias"), (_TANH, _IDENTITY)
    expect_only(
        config, *sizes, activation_function=activations, use_residual=(False,), **_ON_THE_VECTOR
    )
    weights = files.weights()
    matrix = weights["linear.weight"]
    linear = Affine(matrix, weights.get("linear.bias", np.zeros(len(matrix), np.float32)))
    return Dense(linear, config.get("activation_function") != _IDENTITY)


def read_modules(files: Files) -> list[tuple[str, Files]]:
    """The kind and the folder of each step."""
    modules = []
    for module in files.config("modules.json"):
        if not module["type"].startswith("sentence_transformers."):
            raise ValueError(
                f"The model needs its own code ({module['type']}), which is never run."
            )
        modules.append((module["type"].rpartition(".")[2], files.within(module["path"])))
    return modules


def _read_reader_settings(files: Files) -> Config:
    """Those of the first module. Old checkpoints name this file after their family."""
    names = sorted(path.name for path in files.folder.glob("sentence_*_config.json"))
    config: Config = files.config(names[0]) if names else {}
    text_only = {"text": {"method": "forward", "method_output_name": "last_hidden_state"}}
    expect_only(
        config,
        *("max_seq_length", "do_lower_case", "unpad_inputs", "query_length", "document_length"),
        transformer_task=("feature-extraction",),
        modality_config=(text_only,),
        module_output_name=("token_embeddings",),
    )
    return config


def _read(files: Files) -> Network:
    modules = read_modules(files)
    kinds = " ".join(kind for kind, _ in modules)
    if modules and not re.fullmatch("Transformer Pooling( Dense| Normalize)*", kinds):
        raise Unsupported(f"its modules are {kinds}")
    first = modules[0][1] if modules else files
    config = first.config("config.json")
    if (family := _FAMILIES.get(config.get("model_type"))) is None:
        raise Unsupported(f"its architecture is {config.get('model_type')!r}")
    if first.has("adapter_config.json") or "CausalLM" in str(config.get("architectures")):
        raise Unsupported("it is an adapter or a decoder")
    # Without modules, sentence-transformers reads neither of these files.
    reader = _read_reader_settings(first) if modules else {}
    whole = files.config("config_sentence_transformers.json") if modules else {}
    known = "__version__", "similarity_fn_name", "prompts", "default_prompt_name", "truncate_dim"
    expect_only(whole, *known, model_type=("SentenceTransformer",))
    tokenizer, settings = read_tokenizer(
        first, config.get("tokenizer_class") or family.tokenizer, reader.get("do_lower_case", False)
    )
    encoder = _read_encoder(first, config, family)
    return Network(
        tokenizer,
        settings.get("unk_token") or "",
        reader.get("max_seq_length") or settings.get("model_max_length") or len(encoder.positions),
        whole.get("prompts", {}).get(whole.get("default_prompt_name")) or "",
        encoder,
        *_read_pooling(modules[1][1].config("config.json") if modules else {}),
        [_read_head_module(*module) for module in modules[2:]],
        whole.get("truncate_dim"),
    )


def _read_or_refuse(files: Files) -> Network | Unsupported:
    """A refusal is a value, so that it is cached like a network."""
    try:
        return _read(files)
    except KeyError as error:
        return Unsupported(f"it lacks {error}")
    except Unsupported as refusal:
        return refusal.with_traceback(None)


_networks = RecentCache[Network | Unsupported](MOST_LOADED)


def load(checkpoint: Checkpoint) -> Network | Unsupported:
    """The process's one copy."""

    def read() -> Network | Unsupported:
        with as_folder(checkpoint) as folder:
            return _read_or_refuse(Files(folder))

    with lock:
        return _networks.get(checkpoint["key"], read)


def snapshot(folder: Path) -> Checkpoint | Unsupported:
    """The files that a local model needs. Others in its folder may be private, and stay out."""
    if isinstance(network := _read_or_refuse(files := Files(folder)), Unsupported):
        return network
    checkpoint = of_files(folder, files.read)
    with lock:
        _networks.get(checkpoint["key"], lambda: network)
    return checkpoint
