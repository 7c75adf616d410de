"""Pin a hub model to a commit, and say plainly why when that fails."""

from functools import cache
from pathlib import Path

from huggingface_hub import errors, get_hf_file_metadata, hf_hub_url, try_to_load_from_cache


def _status(error: BaseException | None) -> int | None:
    """The HTTP status behind an error, if a server answered at all."""
    while error is not None:
        if (response := getattr(error, "response", None)) is not None:
            return int(response.status_code)
        error = error.__cause__
    return None


@cache
def resolve(name: str, revision: str | None) -> tuple[str, str]:
    """The full name and the commit. Without a network, the local cache answers."""
    failure: Exception | None = None
    for full_name in [name] if "/" in name else [f"sentence-transformers/{name}", name]:
        try:
            # A download would retry for half a minute before it told of a missing network.
            url = hf_hub_url(full_name, "config.json", revision=revision)
            return full_name, get_hf_file_metadata(url).commit_hash
        except errors.HFValidationError as error:
            failure = error
        except Exception as error:  # The hub's HTTP client has errors of its own.
            failure = error
            config = try_to_load_from_cache(full_name, "config.json", revision=revision)
            if isinstance(config, str):
                return full_name, Path(config).parent.name
    if isinstance(failure, errors.HFValidationError) or _status(failure) in (400, 401, 403, 404):
        at = f" at revision {revision!r}" if revision else ""
        raise ValueError(
            f"model={name!r} is no folder, and no model that you can access on the Hugging Face "
            f"Hub{at}. Check the name; a private or gated model needs `hf auth login`."
        ) from None
    raise ConnectionError(
        f"The Hugging Face Hub cannot be reached, and model={name!r} is not in the local cache. "
        "Check the network, or pass a folder that holds the model."
    ) from failure
