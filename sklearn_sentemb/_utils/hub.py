"""Download from the Hugging Face Hub, and say plainly why when that fails."""

import glob
import re
from contextlib import suppress
from functools import cache
from pathlib import Path
from typing import Any, NamedTuple

from tqdm.auto import tqdm

from .errors import require
from .files import PathLike

MODEL_FILES = "*.json", "*.safetensors"
_SCHEME = "hf://"
_ADDRESS = re.compile(rf"{_SCHEME}([^/@]+/[^/@]+)(?:@([^/]+))?(?:/(.*))?")
_SILENT_SECONDS = 10
_WAITING_SECONDS = 10


class _LateBar(tqdm):
    """A progress bar that stays silent when the files are cached, or small."""

    def __init__(self, *args: Any, **settings: Any) -> None:
        settings.pop("name", None)  # The hub's own bars take one.
        super().__init__(*args, **{**settings, "delay": _SILENT_SECONDS})

    def refresh(self, *args: Any, **settings: Any) -> None:
        if self.format_dict["elapsed"] >= _SILENT_SECONDS:
            super().refresh(*args, **settings)


def _was_refused(error: BaseException | None) -> bool:
    """Whether a server answered that there is no such model, or none for this user."""
    if error is None:
        return False
    status = getattr(getattr(error, "response", None), "status_code", None)
    return status in (400, 401, 403, 404) or _was_refused(error.__cause__)


def hub_answers(name: str, revision: str | None) -> bool:
    """Whether it does within a few seconds. Its library would wait for a stalled proxy for ever."""
    hub = require("huggingface_hub", "static")
    try:
        hub.repo_info(name, revision=revision, timeout=_WAITING_SECONDS)
    except Exception as error:  # Its HTTP client's errors have no narrower base class.
        return _was_refused(error)
    return True


@cache
def download(name: str, revision: str | None, *patterns: str) -> Path:
    """A folder of the matching files, named after its commit. Offline, the cache answers."""
    hub = require("huggingface_hub", "static")
    settings = {"revision": revision, "allow_patterns": list(patterns), "tqdm_class": _LateBar}
    try:
        is_offline = not hub_answers(name, revision)
        return Path(hub.snapshot_download(name, local_files_only=is_offline, **settings))
    except (OSError, hub.errors.HFValidationError) as error:
        # Other libraries cache only the files of a model that they need, and so may have all ours.
        cached = getattr(error, "snapshot_path", None)
        if cached and all(any(Path(cached).rglob(pattern)) for pattern in patterns):
            return Path(cached)
        if isinstance(error, hub.errors.HFValidationError) or _was_refused(error):
            at = f" at revision {revision!r}" if revision else ""
            raise ValueError(
                f"{name!r} is no folder, and no model that you can access on the Hugging Face "
                f"Hub{at}. Check the name; a private or gated model needs `hf auth login`."
            ) from None
        if isinstance(error, hub.errors.LocalEntryNotFoundError):
            raise ConnectionError(
                f"The Hugging Face Hub cannot be reached, and {name!r} is not in the local cache. "
                "Check the network, or pass a folder that holds the model."
            ) from error
        raise


class ModelAddress(NamedTuple):
    name: str  # On the hub, or a local folder.
    commit: str | None  # None for a folder.

    def folder(self) -> Path:
        return download(self.name, self.commit, *MODEL_FILES) if self.commit else Path(self.name)


def locate_model(model: str, revision: str | None, extra: str = "static") -> ModelAddress:
    """A missing library is blamed on the `extra` that the caller needs as a whole."""
    require("huggingface_hub", extra)
    if (folder := Path(model).expanduser()).is_dir():
        if revision is not None:
            raise ValueError(f"revision={revision!r} applies to hub models, not to a folder.")
        return ModelAddress(str(folder.resolve()), None)
    if "/" not in (name := model.removeprefix(_SCHEME)):
        with suppress(ValueError, ConnectionError):  # Its own models go by a short name.
            return locate_model(f"sentence-transformers/{name}", revision)
    return ModelAddress(name, download(name, revision, "config.json").name)


def local_path(path: PathLike) -> Path:
    """A path, or what an `hf://` address names, as a local file or folder."""
    if not (isinstance(path, str) and path.startswith(_SCHEME)):
        return Path(path).expanduser().resolve()
    if not (parts := _ADDRESS.fullmatch(path)):
        raise ValueError(f'Write {path!r} as "hf://owner/name" or "hf://owner/name/file".')
    name, revision, file = parts.groups()
    if not file:
        if not any(download(name, revision, "*.json").rglob("tokenizer.json")):
            raise ValueError(f'{path} is no static model. Name its file of vectors: "{path}/FILE".')
        return download(name, revision, *MODEL_FILES)
    found = download(name, revision, glob.escape(file)) / file
    if not found.is_file():
        raise FileNotFoundError(f"{name} on the Hugging Face Hub has no file {file!r}.")
    return found.resolve()


def assets_folder() -> Path:
    """For what is derived from a model, beside the hub's downloads."""
    return Path(require("huggingface_hub.constants", "static").HF_ASSETS_CACHE, "sklearn-sentemb")
