"""A checkpoint's tokenizer, as `transformers` builds it.

For the classes below, that library takes only the vocabulary from tokenizer.json. The other steps
come from the class and from tokenizer_config.json, even where tokenizer.json says otherwise.
"""

import json
from typing import Any

from .._text.word_pieces import steps_of
from .files import Config, Files, Unsupported, expect

_ROLES = "cls_token", "sep_token", "unk_token", "pad_token", "mask_token"
_BERT_TOKENS = dict(zip(_ROLES, ["[CLS]", "[SEP]", "[UNK]", "[PAD]", "[MASK]"], strict=True))
_ROBERTA_TOKENS = dict(zip(_ROLES, ["<s>", "</s>", "<unk>", "<pad>", "<mask>"], strict=True))
_MATCHING = dict.fromkeys(["single_word", "lstrip", "rstrip", "normalized"], False)


def _word_pieces(found: Config, config: Config) -> Config:
    return {
        "normalizer": {
            "type": "BertNormalizer",
            "clean_text": True,
            "handle_chinese_chars": config.get("tokenize_chinese_chars", True),
            "strip_accents": config.get("strip_accents"),
            "lowercase": config.get("do_lower_case", True),
        },
        "pre_tokenizer": {"type": "BertPreTokenizer"},
        "model": {
            "type": "WordPiece",
            "vocab": found["model"]["vocab"],
            "unk_token": config["unk_token"],
            "continuing_subword_prefix": "##",
            "max_input_chars_per_word": 100,
        },
    }


def _byte_pairs(found: Config, config: Config) -> Config:
    has_space = config.get("add_prefix_space", False)
    return {
        "normalizer": None,
        "pre_tokenizer": {"type": "ByteLevel", "add_prefix_space": has_space, "trim_offsets": True},
        "model": {"type": "BPE"} | {name: found["model"][name] for name in ("vocab", "merges")},
    }


def _unigrams(found: Config, config: Config) -> Config:
    expect(config, add_prefix_space=(True,), bos_token=("<s>",), eos_token=("</s>",))
    tables = (step for step in steps_of(found["normalizer"]) if step["type"] == "Precompiled")
    spaces = {"type": "Metaspace", "replacement": "▁", "prepend_scheme": "always"}
    return {
        "normalizer": next(tables, None),
        "pre_tokenizer": {
            "type": "Sequence",
            "pretokenizers": [{"type": "WhitespaceSplit"}, spaces],
        },
        "model": {"type": "Unigram", "vocab": found["model"]["vocab"], "unk_id": 3},
    }


_CLASSES = {
    "BertTokenizer": (_word_pieces, _BERT_TOKENS),
    "DistilBertTokenizer": (_word_pieces, _BERT_TOKENS),
    "MPNetTokenizer": (_word_pieces, _ROBERTA_TOKENS | {"unk_token": "[UNK]"}),
    "RobertaTokenizer": (_byte_pairs, _ROBERTA_TOKENS),
    "XLMRobertaTokenizer": (_unigrams, _ROBERTA_TOKENS),
}
_AS_IN_THE_FILE = "PreTrainedTokenizer", "TokenizersBackend"


def _content(token: Any) -> Any:
    return token.get("content", token) if isinstance(token, dict) else token


def _from_list(files: Files) -> Config:
    """The first BERT models have only a list of their word pieces."""
    if files.has("added_tokens.json"):
        raise Unsupported("it has added tokens, but no tokenizer.json")
    pieces = files.path("vocab.txt").read_text("utf-8").removesuffix("\n").split("\n")
    vocabulary = {piece.rstrip(): number for number, piece in enumerate(pieces)}
    return {"version": "1.0", "added_tokens": [], "model": {"vocab": vocabulary}}


def _rebuilt(found: Config, config: Config, kind: str) -> Config:
    definition = found | _CLASSES[kind][0](found, config)
    ids = definition["model"]["vocab"]
    if isinstance(ids, list):
        ids = {piece: number for number, (piece, _) in enumerate(ids)}
    added = {token["content"]: token for token in found["added_tokens"]}
    for number, token in config.get("added_tokens_decoder", {}).items():
        added[token["content"]] = _MATCHING | token | {"id": int(number)}
    for token in sorted({config[name] for name in _ROLES} - added.keys()):
        added[token] = _MATCHING | {"id": ids[token], "content": token, "special": True}
    ends = {"sep": config["sep_token"], "cls": config["cls_token"]}
    ends = {role: [token, added[token]["id"]] for role, token in ends.items()}
    return definition | {
        "added_tokens": sorted(added.values(), key=lambda token: token["id"]),
        "post_processor": {"type": "BertProcessing", **ends},
    }


def read_tokenizer(files: Files, usual_class: str, lowers: bool) -> tuple[bytes, Config]:
    """Its definition for the `tokenizers` library, and its settings."""
    config = files.config("tokenizer_config.json")
    if "added_tokens_decoder" not in config:
        config |= files.config("special_tokens_map.json")
    config = {name: _content(value) for name, value in config.items()}
    expect(config, auto_map=(), chat_template=(), split_special_tokens=(False,))
    found = files.config("tokenizer.json") or _from_list(files)
    side = config.get("truncation_side") or (found.get("truncation") or {}).get("direction", "")
    if side.lower() == "left" or files.has("chat_template.jinja"):
        raise Unsupported("it keeps the end of a long text, or has a chat template")
    if (kind := (config.get("tokenizer_class") or usual_class).removesuffix("Fast")) in _CLASSES:
        found = _rebuilt(found, config := _CLASSES[kind][1] | config, kind)
    elif kind not in _AS_IN_THE_FILE or not found.get("post_processor"):
        raise Unsupported(f"its tokenizer is a {kind}")
    if lowers and {"type": "Lowercase"} not in (steps := steps_of(found["normalizer"])):
        found["normalizer"] = {"type": "Sequence", "normalizers": [{"type": "Lowercase"}, *steps]}
    return json.dumps(found | {"padding": None, "truncation": None}).encode(), config
