"""Batches of a Parquet file, or of a folder of them as Spark, Dask and pandas write."""

import re
from collections import defaultdict
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any
from urllib.parse import unquote

from ..._utils.errors import check_inflation, require
from ..._utils.files import open_decompressed
from .cells import as_arrow, common_type

BATCH_ROWS = 2048  # Their size is unknown until they are read.
_MISSING = "__HIVE_DEFAULT_PARTITION__"
# These tables keep the parts that hold deleted rows, and only their log says which parts count.
_LOGS = {"_delta_log": "Delta", ".hoodie": "Hudi", "metadata/*.metadata.json": "Iceberg"}


def _in_natural_order(path: Path) -> list[Any]:
    """So that part.10 follows part.9."""
    return [int(part) if part.isdecimal() else part for part in re.split(r"(\d+)", str(path))]


def _check_has_no_log(folder: Path) -> None:
    for log, kind in _LOGS.items():
        if any(folder.rglob(log)) or any(any(one.glob(log)) for one in folder.resolve().parents):
            raise ValueError(
                f"it belongs to a {kind} table, whose files also hold deleted rows. Export the "
                "table as plain Parquet."
            )


def _parts_in(folder: Path) -> Iterator[tuple[str, dict[str, str | None]]]:
    """Each data file, and the columns that its folders' names give it.

    `pyarrow.dataset` would read `zip=007` as 7, and fail on a key that is missing in every part.
    """
    _check_has_no_log(folder)
    for path in sorted(filter(Path.is_file, folder.rglob("*")), key=_in_natural_order):
        names = path.relative_to(folder).parts
        if not any(name.startswith((".", "_")) for name in names):
            pairs = (map(unquote, name.split("=", 1)) for name in names[:-1] if "=" in name)
            yield str(path), {key: None if value == _MISSING else value for key, value in pairs}


@contextmanager
def _opened(path: str) -> Iterator[Any]:
    with open_decompressed(path) as stream:
        if stream.peek(4)[:4] != b"PAR1":
            raise ValueError(f"{Path(path).name} is no Parquet file. Name one data file instead.")
        # With a buffer, a large group of rows is not read whole.
        reading = {"buffer_size": 2**20, "pre_buffer": False}
        # In nanoseconds, Spark's times would wrap around after the year 2262.
        file = require("pyarrow.parquet", "cli").ParquetFile(
            stream, coerce_int96_timestamp_unit="us", **reading
        )
        groups = map(file.metadata.row_group, range(file.num_row_groups))
        check_inflation(path, sum(group.total_byte_size for group in groups))
        yield file


class ParquetSource:
    """A folder such as `year=2024` adds a column to the files in it."""

    def __init__(self, path: str) -> None:
        require("pandas.core.arrays.arrow.extension_types", "cli")  # For periods and intervals.
        self._arrow, is_folder = require("pyarrow", "cli"), Path(path).is_dir()
        self._parts = dict(_parts_in(Path(path))) if is_folder else {path: {}}
        if not self._parts:
            raise ValueError("it is a folder without Parquet files.")
        kinds = defaultdict(list)
        for part, keys in self._parts.items():
            with _opened(part) as file:
                own = {field.name: field.type for field in file.schema_arrow}
                if len(own) < len(file.schema_arrow):
                    raise ValueError("several of its columns have one name. Rename all but one.")
            added = {name: self._arrow.string() for name in keys if name not in own}
            for name, kind in (own | added).items():
                kinds[name].append(kind)
        self.types = {name: common_type(some) for name, some in kinds.items()}

    def batches(self, names: list[str]) -> Iterator[list[Any]]:
        """These columns of a few rows at a time. One that a part lacks is empty there."""
        for path, keys in self._parts.items():
            with _opened(path) as file:
                own = [name for name in names if name in file.schema_arrow.names]
                for batch in file.iter_batches(BATCH_ROWS, columns=own, use_threads=False):
                    stored = dict(zip(batch.schema.names, batch.columns, strict=True))
                    for name in set(names) - stored.keys():
                        stored[name] = self._arrow.array([keys.get(name)] * len(batch))
                    yield [as_arrow(stored[name], self.types[name]) for name in names]
