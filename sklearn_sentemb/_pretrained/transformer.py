"""A pretrained transformer as plain data, which embeds texts on ONNX Runtime or on PyTorch."""

import importlib.metadata
from dataclasses import dataclass, replace
from functools import cache, lru_cache, partial
from importlib.util import find_spec
from pathlib import Path
from typing import TYPE_CHECKING, Any, Self

import numpy as np
from tqdm.auto import tqdm

from .._text.characters import without_surrogates
from .._transformer import network
from .._transformer.checkpoint import MOST_LOADED, Checkpoint, lock, on_the_hub
from .._transformer.files import Unsupported
from .._transformer.runner import OnnxRunner, Runner, Settings
from .._transformer.vector_cache import cached
from .._transformer.windows import TextWindows
from .._utils.arrays import Array
from .._utils.cache import RecentCache, cache_key
from .._utils.errors import log_once
from .._utils.extras import require_runtime
from .._utils.files import tree_version
from .._utils.hub import ModelAddress

if TYPE_CHECKING:
    from .._torch.transformer import TorchRunner

_USUAL: Settings = {
    "pooling": None,
    "layers": None,
    "backend": "auto",
    "prompt": None,
    "max_length": None,
    "long_texts": "chunk",
    "even_windows": False,
}
_RUNNER_SETTINGS = "pooling", "layers", "backend", "prompt"
_LONGEST_SHORT_TEXT = 1000  # In characters.
_runners = RecentCache[Runner](4)


def _require_pytorch(reason: Unsupported | None = None) -> None:
    try:
        require_runtime("sentence_transformers", "sbert")
    except ImportError as error:
        cause = f"This model runs only on PyTorch, since {reason}. " if reason else ""
        raise ImportError(f"{cause}{error}") from error


@cache
def _may_have_gpu() -> bool:
    """It spares a CPU build of PyTorch the seconds of its import."""
    has_pytorch = find_spec("sentence_transformers") is not None
    return has_pytorch and not importlib.metadata.version("torch").endswith("+cpu")


def _uses_pytorch(backend: str, device: str) -> bool:
    """Whether it does even for a checkpoint that ONNX Runtime could run."""
    if backend != "auto":
        return backend == "torch"
    if device == "auto" and _may_have_gpu():
        _require_pytorch()
        from .._torch.runtime import choose_device

        device = choose_device(device).type
    has_only_pytorch = find_spec("sentence_transformers") and not find_spec("onnxruntime")
    return device not in ("auto", "cpu") or bool(has_only_pytorch)


@lru_cache(maxsize=MOST_LOADED)
def _from_folder(folder: Path, version: tuple[Any, ...]) -> Checkpoint:
    if not any((folder / name).is_file() for name in ("config.json", "modules.json")):
        raise ValueError(f"The folder {folder} holds no model: it has no config.json.")
    if not isinstance(checkpoint := network.snapshot(folder), Unsupported):
        return checkpoint
    _require_pytorch(checkpoint)
    from .._torch.checkpoints import snapshot_of_folder

    return snapshot_of_folder(folder)


@dataclass
class Transformer:
    """An estimator stores the first two fields. The weights load on first use."""

    checkpoint: Checkpoint
    settings: Settings
    device: str = "auto"
    n_jobs: int | None = None

    @classmethod
    def open(cls, address: ModelAddress, device: str, n_jobs: int | None, **settings: Any) -> Self:
        if address.commit:
            checkpoint = on_the_hub(address)
        else:
            checkpoint = _from_folder(folder := Path(address.name), tree_version(folder))
        transformer = cls(checkpoint, settings := _USUAL | settings, device, n_jobs)
        runner = transformer.runner()
        if (wanted := settings["max_length"] or runner.own_length) > runner.n_positions:
            raise ValueError(
                f"max_length={wanted} is more than the model's {runner.n_positions} positions."
            )
        settings |= {"max_length": int(wanted), "width": runner.width}
        return transformer

    def runner(self) -> Runner:
        settings = repr([self.settings[name] for name in _RUNNER_SETTINGS])
        with lock:
            return _runners.get((self.checkpoint["key"], self.device, settings), self._new_runner)

    def _new_runner(self) -> Runner:
        if _uses_pytorch(backend := self.settings["backend"], self.device):
            return self.torch_runner()
        require_runtime("onnxruntime", "onnx")
        if not isinstance(found := network.load(self.checkpoint), Unsupported):
            return OnnxRunner(found, self.settings)
        _require_pytorch(found)
        if backend != "auto":
            log_once(f"sklearn_sentemb runs this model on PyTorch, in float32, since {found}.")
        return self.torch_runner()

    def torch_runner(self) -> "TorchRunner":
        _require_pytorch()
        from .._torch.runtime import choose_device
        from .._torch.transformer import TorchRunner

        return TorchRunner(self.checkpoint, self.settings, choose_device(self.device))

    def onnx_runner(self, backend: str = "onnx") -> OnnxRunner:
        if isinstance(found := network.load(self.checkpoint), Unsupported):
            raise ValueError(f"This model runs only on PyTorch, since {found}.")
        return OnnxRunner(found, self.settings | {"backend": backend})

    def embed(self, texts: list[str], cache: Path | None, verbose: bool) -> Array:
        """For each distinct text, a record of its "vector" and its token "counts"."""
        record = np.dtype([("vector", "<f4", (self.settings["width"],)), ("counts", "<i8", (3,))])
        with tqdm(total=len(texts), desc="encoding", unit="text", disable=not verbose) as bar:
            embed = partial(self._embed, record=record, bar=bar)
            if cache is None:
                return embed(texts)
            key = cache_key(self.checkpoint["key"], sorted(self.settings.items()))
            records = cached(cache / key / "vectors.sqlite", texts, record, embed)
            bar.update(len(texts) - bar.n)
        return records

    def _embed(self, texts: list[str], record: np.dtype, bar: Any) -> Array:
        windows = TextWindows(self.runner(), texts, self.settings)
        records = np.zeros(len(texts), record)
        records["counts"] = windows.counts
        windows.embed(records["vector"], self.n_jobs, bar.update)
        return records

    def windows_on_onnx(self, texts: list[str]) -> TextWindows | None:
        """Whatever the back end and the device. None if only PyTorch runs the checkpoint."""
        if not isinstance(runner := self.runner(), OnnxRunner):
            if isinstance(network.load(self.checkpoint), Unsupported):
                return None
            runner = replace(self, settings=self.settings | {"backend": "onnx"}).runner()
        return TextWindows(runner, texts, self.settings)

    def embed_short(self, text: str) -> Array | None:
        """The quick way for one text. None if it may need several windows, or a warning."""
        if len(text) > _LONGEST_SHORT_TEXT:
            return None
        ids = (runner := self.runner()).tokenize([without_surrogates(text)]).ids
        if not 0 < len(ids) <= self.settings["max_length"] or runner.unknown_id in ids.tolist():
            return None
        return next(runner.map([ids[None].astype(np.int64)], self.n_jobs))

    def embed_tokens(self, ids: Array, verbose: bool) -> Array:
        """The vector of each id alone between the special tokens."""
        before, after = (runner := self.runner()).find_template(has_prompt=False)
        rows = np.tile(np.concatenate([before, [0], after], dtype=np.int64), (len(ids), 1))
        rows[:, len(before)] = ids
        batches = np.array_split(rows, min(-(-rows.size // runner.batch_tokens), len(rows)))
        style = {"desc": "encoding the vocabulary", "unit": "batch", "disable": not verbose}
        return np.vstack(list(tqdm(runner.map(batches, self.n_jobs), total=len(batches), **style)))
