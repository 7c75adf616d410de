"""Turn a path or an `hf://` address into a local file or folder."""

import glob
import re
from pathlib import Path

from .._utils.files import PathLike
from .._utils.hub import download
from .formats.static_model import HUB_FILES

_SCHEME = "hf://"
_ADDRESS = re.compile(rf"{_SCHEME}([^/@]+/[^/@]+)(?:@([^/]+))?(?:/(.*))?")


def local_path(path: PathLike) -> Path:
    if not (isinstance(path, str) and path.startswith(_SCHEME)):
        return Path(path).expanduser().resolve()
    if not (parts := _ADDRESS.fullmatch(path)):
        raise ValueError(f'Write {path!r} as "hf://owner/name" or "hf://owner/name/file".')
    name, revision, file = parts.groups()
    if not file:
        if not any(download(name, revision, "*.json").rglob("tokenizer.json")):
            raise ValueError(f'{path} is no static model. Name its file of vectors: "{path}/FILE".')
        return download(name, revision, *HUB_FILES)
    found = download(name, revision, glob.escape(file)) / file
    if not found.is_file():
        raise FileNotFoundError(f"{name} on the Hugging Face Hub has no file {file!r}.")
    return found.resolve()
