"""The folders of model2vec, and of sentence-transformers' StaticEmbedding."""

import json
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from ..._text.lookups.pieces import PieceLookup
from ..._utils.arrays import Array, within
from ..._utils.errors import check_memory, require
from ..._utils.files import unchanged
from ..._utils.hub import MODEL_FILES
from ..._utils.params import BOOLEAN
from ..rows import Rows, ScaledRows


class StaticModel(NamedTuple):
    lookup: PieceLookup
    rows: Rows
    normalizes: bool


def _existing(path: Path) -> Path:
    if not path.is_file():
        raise ValueError(
            f"it lacks {path.name}. Copy the model's whole folder, or save it again as "
            "safetensors: pickled weights are never opened."
        )
    return path


def _json(path: Path, kind: type) -> Any:
    """An absent file is empty."""
    try:
        content = json.loads(path.read_bytes()) if path.is_file() else kind()
    except ValueError as error:
        raise ValueError(f"{path} is damaged: {error}") from error
    if not isinstance(content, kind):
        raise ValueError(f"{path} is damaged: it holds no {kind.__name__}.")
    return content


def _modules(folder: Path) -> list[tuple[str, str]]:
    """The class and the path of each sentence-transformers module."""
    listed = _json(folder / "modules.json", list)
    if not all(isinstance(module, dict) and "type" in module for module in listed):
        raise ValueError(f"{folder / 'modules.json'} is damaged: a module has no type.")
    return [(str(one["type"]).rpartition(".")[2], str(one.get("path", ""))) for one in listed]


def is_static(folder: Path) -> bool:
    """Whether the folder is meant to hold a table, and not a transformer."""
    if modules := _modules(folder):
        return modules[0][0] == "StaticEmbedding"
    return bool(_json(folder / "config.json", dict).get("model_type", "model2vec") == "model2vec")


def read_static_model(folder: Path) -> StaticModel:
    try:
        with unchanged({file: file for pattern in MODEL_FILES for file in folder.rglob(pattern)}):
            return _read(folder)
    except (AttributeError, LookupError, RecursionError, TypeError, ValueError) as error:
        raise ValueError(f"Cannot read the static model in {folder}: {error}") from error


def _read(folder: Path) -> StaticModel:
    if not is_static(folder):
        raise ValueError("it is a transformer. StaticEmbedder(model) distils one into a table.")
    (_, inner), *later = _modules(folder) or [("StaticEmbedding", "")]
    if others := [name for name, _ in later if name != "Normalize"]:
        raise ValueError(f"its {others[0]} module is no table. Use sentence-transformers for it.")
    definition = _existing(folder / inner / "tokenizer.json").read_bytes()
    tensors = _tensors(_existing(folder / inner / "model.safetensors"))
    # Each library has its own rules for unknown tokens and for normalising.
    is_model2vec = "embeddings" in tensors
    lookup = PieceLookup(definition, skips_unknown=is_model2vec)
    if not lookup.n_rows:
        raise ValueError("its tokenizer.json has no tokens.")
    if is_model2vec:
        normalizes = (
            _json(_existing(folder / inner / "config.json"), dict).get("normalize") or False
        )
        BOOLEAN.check(normalizes, "normalize in config.json")
    else:
        _check_sentence_transformers_config(folder)
        normalizes = bool(later)
    return StaticModel(lookup, _rows(tensors, lookup.n_rows), normalizes)


def _check_sentence_transformers_config(folder: Path) -> None:
    config = _json(folder / "config_sentence_transformers.json", dict)
    has_prompt = (config.get("prompts") or {}).get(config.get("default_prompt_name"))
    if has_prompt or config.get("truncate_dim"):
        raise ValueError(
            "it sets a default prompt or truncate_dim. Use sentence-transformers for it."
        )


def _tensors(path: Path) -> dict[str, Array]:
    safetensors = require("safetensors", "static")
    try:
        # `load_file` maps the file, and would crash if that were cut short meanwhile.
        return dict(require("safetensors.numpy", "static").load(path.read_bytes()))
    except (safetensors.SafetensorError, KeyError, TypeError) as error:
        raise ValueError(
            f"{path.name} is damaged, or its numbers are not float16, float32, float64 or int8 "
            f"({error}). Download or save it again."
        ) from error


def _rows(tensors: dict[str, Array], n_tokens: int) -> Rows:
    values = tensors.get("embeddings", tensors.get("embedding.weight"))
    if values is None or values.ndim != 2 or not values.size or "embeddings.indices" in tensors:
        raise ValueError(f"model.safetensors holds no dense table, but {sorted(tensors)[:5]}.")
    mapping, weights = tensors.get("mapping"), tensors.get("weights", np.ones(n_tokens))
    if mapping is not None:
        if (
            mapping.ndim != 1
            or mapping.dtype.kind not in "iu"
            or not within(mapping, 0, len(values))
        ):
            raise ValueError("its mapping names rows that the table lacks. Save the model again.")
        check_memory(len(mapping) * values[:1].nbytes / 4, "its table")
        values = values[mapping]
    if len(values) != n_tokens or weights.shape != (n_tokens,):
        raise ValueError(
            f"its table has {len(values):,} rows and {weights.size:,} weights, but tokenizer.json "
            f"has {n_tokens:,} tokens. Both files must come from one model."
        )
    if not (np.isfinite(values).all() and np.isfinite(weights).all()):
        raise ValueError("its table has values that are not finite. Save the model again.")
    if values.dtype in (np.float16, np.int8):
        return ScaledRows(values, weights)
    return Rows(values * weights[:, None].astype(np.float32) if "weights" in tensors else values)


def write_static_model(folder: Path, model: StaticModel) -> None:
    """As float32, which both libraries read and sum alike."""
    lookup, values = model.lookup, model.rows.take(slice(None)).copy()
    if lookup.skipped_id is not None:
        values[lookup.skipped_id] = 0  # sentence-transformers would add it.
    # `save_file` would ignore the umask, and hide the file from other users.
    content = require("safetensors.numpy", "static").save({"embeddings": values})
    (folder / "model.safetensors").write_bytes(content)
    paths = {"StaticEmbedding": ".", **({"Normalize": "1_Normalize"} if model.normalizes else {})}
    files = {
        "tokenizer.json": json.loads(lookup.pieces.definition)
        | {"padding": None, "truncation": lookup.truncation},
        "config.json": {
            "model_type": "model2vec",
            "hidden_dim": model.rows.width,
            "normalize": model.normalizes,
            "max_length": lookup.truncation and lookup.truncation["max_length"],
        },
        "modules.json": [
            {"idx": i, "name": str(i), "path": path, "type": f"sentence_transformers.models.{name}"}
            for i, (name, path) in enumerate(paths.items())
        ],
    }
    for name, content in files.items():
        (folder / name).write_text(json.dumps(content), "utf-8")
