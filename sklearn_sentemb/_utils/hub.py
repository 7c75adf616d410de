"""Download from the Hugging Face Hub, and say plainly why when that fails."""

from contextlib import suppress
from functools import cache
from pathlib import Path
from typing import Any

from tqdm.auto import tqdm

from .extras import require

_SILENT_SECONDS = 10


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


@cache
def download(name: str, revision: str | None, *patterns: str) -> Path:
    """A folder of the matching files, named after its commit. Offline, the cache answers."""
    hub = require("huggingface_hub", "static")
    try:
        return Path(
            hub.snapshot_download(
                name, revision=revision, allow_patterns=list(patterns), tqdm_class=_LateBar
            )
        )
    except (OSError, hub.errors.HFValidationError) as error:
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


def pin(name: str, revision: str | None) -> tuple[str, str]:
    """A model's full name, and its commit."""
    if "/" not in name:  # sentence-transformers lets its own models go by a short name.
        with suppress(ValueError, ConnectionError):
            return pin(f"sentence-transformers/{name}", revision)
    return name, download(name, revision, "config.json").name
