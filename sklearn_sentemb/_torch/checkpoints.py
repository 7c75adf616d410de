"""Open each checkpoint with sentence-transformers, once in a process, and save tuned ones."""

import json
import re
import shutil
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from copy import deepcopy
from logging import LogRecord
from pathlib import Path

import numpy as np
import torch
from sentence_transformers import SentenceTransformer
from transformers.utils import logging

from .._transformer.checkpoint import MOST_LOADED, Checkpoint, as_folder, lock, of_files
from .._transformer.files import Files
from .._transformer.network import read_modules
from .._utils.cache import RecentCache
from .._utils.hub import hub_answers
from .runtime import seeded

_models = RecentCache[SentenceTransformer](MOST_LOADED)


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
    read_modules(Files(Path(name)))  # It refuses those with code of their own.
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
        paths = filter(Path.is_file, Path(folder).rglob("*"))
        checkpoint = of_files(Path(folder), paths)
    with lock:
        _models.get(checkpoint["key"], lambda: model)
    return checkpoint


def snapshot_of_folder(folder: Path) -> Checkpoint:
    with lock:  # The opened weights are mapped from the folder's file, and would change with it.
        return snapshot(deepcopy(_open(str(folder))))


def load(checkpoint: Checkpoint) -> SentenceTransformer:
    """The process's one copy, on the CPU. Nobody may change it."""

    def read() -> SentenceTransformer:
        if "files" not in checkpoint:
            return _open(checkpoint["name"], checkpoint["revision"])
        with as_folder(checkpoint) as folder:
            return _open(str(folder))

    with lock:
        return _models.get(checkpoint["key"], read)
