"""Load each model once in a process. A local or tuned model is stored as its files."""

import hashlib
import json
import re
import shutil
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from copy import deepcopy
from functools import lru_cache
from logging import LogRecord
from pathlib import Path
from typing import Any

import numpy as np
import torch
from sentence_transformers import SentenceTransformer
from transformers.utils import logging

from .._utils.cache import RecentCache
from .._utils.files import tree_version
from .._utils.hub import ModelAddress, hub_answers
from .runtime import lock, seeded

# Plain data: {"name", "revision"} for a hub model, else {"files"}. Both have a "key".
Checkpoint = dict[str, Any]

_MOST_MODELS = 8
_models = RecentCache[SentenceTransformer](_MOST_MODELS)


def _is_worth_showing(record: LogRecord) -> bool:
    """Hide a loading report that lists only unused weights, or BERT's missing pooler."""
    message = record.getMessage()
    faults = re.findall(r"^(.*)\|.*(?:MISSING|MISMATCH|CONVERSION)", message, re.MULTILINE)
    return "LOAD REPORT" not in message or any("pooler" not in name for name in faults)


@contextmanager
def _quietly() -> Iterator[None]:
    was_enabled = logging.is_progress_bar_enabled()
    logging.disable_progress_bar()
    (logger := logging.get_logger("transformers.modeling_utils")).addFilter(_is_worth_showing)
    try:
        yield
    finally:
        logger.removeFilter(_is_worth_showing)
        if was_enabled:
            logging.enable_progress_bar()


def _make_ready(model: SentenceTransformer, name: str) -> None:
    """Try the model on two texts, since those that cannot embed text fail in many ways."""
    try:
        tokenizer = model.tokenizer
        if tokenizer.pad_token is None:  # As in GPT-2. Padding is masked, so any token serves.
            tokenizer.pad_token = tokenizer.eos_token or tokenizer.unk_token
        with torch.no_grad():
            model(model.preprocess(["a", "a b"]))["sentence_embedding"]
    except (AttributeError, IndexError, KeyError, TypeError, ValueError) as error:
        kind = type(model[0].auto_model).__name__
        raise ValueError(
            f"{name} is a {kind}, which cannot embed a text alone ({error}). "
            "Take an encoder, such as one of sentence-transformers' models."
        ) from error


def _open(name: str, revision: str | None = None) -> SentenceTransformer:
    listing = Path(name, "modules.json")
    for module in json.loads(listing.read_text("utf-8")) if listing.is_file() else []:
        if not module["type"].startswith("sentence_transformers."):
            raise ValueError(
                f"The model needs its own code ({module['type']}), which is never run."
            )
    source = {
        "revision": revision,
        "local_files_only": not (revision and hub_answers(name, revision)),
    }
    # Layers that the checkpoint lacks, such as BERT's unused pooler, draw random numbers.
    with _quietly(), seeded(np.random.default_rng(0), torch.device("cpu")):
        try:
            model = SentenceTransformer(name, device="cpu", trust_remote_code=False, **source)
        except ValueError as error:
            if "trust_remote_code" in str(error):
                raise ValueError(f"{name} needs its own code, which is never run.") from None
            raise
    if not hasattr(model[0], "auto_model"):
        raise ValueError(f"{name} is no transformer, but starts with {type(model[0]).__name__}.")
    _make_ready(model.float().eval(), name)
    return model


def save(model: SentenceTransformer, folder: str) -> None:
    with lock, _quietly():
        model.save(folder, create_model_card=False)
    for weights in Path(folder).rglob("*.safetensors"):  # That library ignores the umask.
        shutil.copymode(Path(folder, "modules.json"), weights)
    if model[0].do_lower_case:  # sentence-transformers reads this setting, but does not write it.
        path = Path(folder, model[0].config_file_name)
        config = json.loads(path.read_text("utf-8")) | {"do_lower_case": True}
        path.write_text(json.dumps(config, indent=4), "utf-8")


def snapshot(model: SentenceTransformer) -> Checkpoint:
    """A model as the files that sentence-transformers would save."""
    with tempfile.TemporaryDirectory() as folder:
        save(model, folder)
        paths = sorted(path for path in Path(folder).rglob("*") if path.is_file())
        files = {path.relative_to(folder).as_posix(): np.fromfile(path, np.uint8) for path in paths}
    digest = hashlib.sha256()
    for name, content in files.items():
        digest.update(name.encode() + hashlib.sha256(content.data).digest())
    with lock:
        _models.get(digest.hexdigest(), lambda: model)
    return {"key": digest.hexdigest(), "files": files}


@lru_cache(maxsize=_MOST_MODELS)
def _from_folder(folder: Path, version: tuple[Any, ...]) -> Checkpoint:
    if not any((folder / name).is_file() for name in ("config.json", "modules.json")):
        raise ValueError(f"The folder {folder} holds no model: it has no config.json.")
    # The opened weights are mapped from the folder's file, and would change with it.
    return snapshot(deepcopy(_open(str(folder))))


def locate(address: ModelAddress) -> Checkpoint:
    name, commit = address
    if commit:
        return {"key": f"{name}@{commit}", "name": name, "revision": commit}
    with lock:
        return _from_folder(Path(name), tree_version(Path(name)))


def _restore(files: dict[str, Any]) -> SentenceTransformer:
    with tempfile.TemporaryDirectory(ignore_cleanup_errors=True) as folder:
        for name, content in files.items():
            path = Path(folder, name).resolve()
            if not path.is_relative_to(Path(folder).resolve()):
                raise ValueError(f"The stored model is damaged: it names the file {name!r}.")
            path.parent.mkdir(parents=True, exist_ok=True)
            content.tofile(path)
        return _open(folder)


def load(checkpoint: Checkpoint) -> SentenceTransformer:
    """The process's one copy, on the CPU. Nobody may change it."""

    def read() -> SentenceTransformer:
        files = checkpoint.get("files")
        return _restore(files) if files else _open(checkpoint["name"], checkpoint["revision"])

    with lock:
        return _models.get(checkpoint["key"], read)
