"""Read a checkpoint's files, and refuse settings that would change its vectors unnoticed."""

import json
from pathlib import Path
from typing import Any

import numpy as np

from .._utils.arrays import Array
from .._utils.errors import require

Config = dict[str, Any]


class Unsupported(Exception):
    """Only PyTorch runs this checkpoint as its authors meant. The message says why."""


def expect(config: Config, **allowed: tuple[Any, ...]) -> None:
    """Each of these settings must be absent, None, or one of its allowed values."""
    for name, values in allowed.items():
        if config.get(name) not in (None, *values):
            raise Unsupported(f"it sets {name} to {config[name]!r:.60}")


def expect_only(config: Config, *free: str, **allowed: tuple[Any, ...]) -> None:
    """The same, and there must be no other settings than those and the `free` ones."""
    expect(config, **dict.fromkeys(config.keys() - free, ()) | allowed)


class Files:
    """A folder of a checkpoint. `read` lists the files that were needed, also in its subfolders."""

    def __init__(self, folder: Path, read: set[Path] | None = None) -> None:
        self.folder, self.read = folder, set() if read is None else read

    def within(self, name: str) -> "Files":
        if ".." in Path(name).parts or Path(name).is_absolute():
            raise ValueError(f"The model's modules.json names {name!r}, outside its folder.")
        return Files(self.folder / name, self.read)

    def has(self, name: str) -> bool:
        return (self.folder / name).is_file()

    def path(self, name: str) -> Path:
        if not self.has(name):
            raise Unsupported(f"it has no {name}")
        self.read.add(self.folder / name)
        return self.folder / name

    def config(self, name: str) -> Any:
        """A JSON file's content. A missing file sets nothing."""
        try:
            return json.loads(self.path(name).read_bytes()) if self.has(name) else {}
        except ValueError as error:
            raise ValueError(f"The model's {name} is damaged: {error}") from None

    def weights(self) -> dict[str, Array]:
        library, path = require("safetensors", "onnx"), self.path("model.safetensors")
        try:
            with library.safe_open(path, "numpy") as file:
                names = file.keys()
                if any(file.get_slice(name).get_dtype() == "BF16" for name in names):
                    require("ml_dtypes", "onnx")  # It teaches NumPy that type, slowly.
                return {
                    name: file.get_tensor(name).astype(np.float32, copy=False) for name in names
                }
        except library.SafetensorError as error:
            raise ValueError(f"The model's model.safetensors is damaged: {error}") from None
