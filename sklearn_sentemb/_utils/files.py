"""Read files whatever their compression, and write them atomically."""

import bz2
import codecs
import gzip
import lzma
import os
import secrets
import shutil
import stat
import tempfile
import weakref
import zipfile
import zlib
from collections.abc import Callable, Iterator, Mapping
from contextlib import ExitStack, contextmanager, suppress
from io import BufferedReader
from pathlib import Path
from typing import Any

import numpy as np
from filelock import FileLock

from .errors import NeedsSetting

PathLike = str | os.PathLike[str]
Version = tuple[int, int, int] | None

COMPRESSORS: dict[str, Callable[..., Any]] = {".gz": gzip.open, ".bz2": bz2.open, ".xz": lzma.open}
_SIGNATURES = {
    ".gz": (b"\x1f\x8b",),
    ".bz2": tuple(b"BZh%d1AY&SY" % level for level in range(1, 10)),
    ".xz": (b"\xfd7zXZ\x00",),
}
_DAMAGE = (EOFError, NotImplementedError, OSError, lzma.LZMAError, zipfile.BadZipFile, zlib.error)


def unicode_codec(head: bytes) -> str | None:
    """UTF-32 or UTF-16, if a byte order mark says so."""
    if head.startswith((codecs.BOM_UTF32_LE, codecs.BOM_UTF32_BE)):
        return "utf-32"
    return "utf-16" if head.startswith((codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE)) else None


def _open_member(archive: zipfile.ZipFile, member: str | None, path: PathLike) -> Any:
    names = [name for name in archive.namelist() if not name.endswith("/")]
    names = [name for name in names if not name.startswith("__MACOSX/")]
    if member is None and len(names) == 1:
        member = names[0]
    if member not in names:
        raise NeedsSetting(
            f"{path} holds {names}. Unpack the one to read, or pass its member=.", "member"
        )
    if archive.getinfo(member).flag_bits & 1:
        raise ValueError(f"{path} is encrypted. Unpack it first.")
    return archive.open(member)


@contextmanager
def open_decompressed(path: PathLike, member: str | None = None) -> Iterator[BufferedReader]:
    """Open a plain, gzip, bz2, xz or zip file, judging by its content."""
    with ExitStack() as stack:
        file = stack.enter_context(open(path, "rb"))
        # By its descriptor, since a rename leaves an open file whole. Readers may close their own.
        stack.callback(os.close, descriptor := os.dup(file.fileno()))
        stack.enter_context(unchanged({path: descriptor}))
        head, stream = file.peek(16), None
        try:
            if head.startswith(b"PK\x03\x04"):
                stream = _open_member(stack.enter_context(zipfile.ZipFile(file)), member, path)
            elif member is not None:
                raise ValueError(f"member={member!r} was given, but {path} is not a zip file.")
            for suffix, signatures in _SIGNATURES.items():
                if head.startswith(signatures):
                    stream = COMPRESSORS[suffix](file)
            yield file if stream is None else stack.enter_context(stream)
        except _DAMAGE as error:
            raise ValueError(f"{path} is damaged or cut short: {error}") from error


def file_version(file: PathLike | int) -> Version:
    """What changes whenever the content of a path or a descriptor does. None if it is no file."""
    try:
        status = os.stat(file)
    except FileNotFoundError:
        return None
    is_file = stat.S_ISREG(status.st_mode)
    return (status.st_ino, status.st_size, status.st_mtime_ns) if is_file else None


def tree_version(path: Path) -> tuple[tuple[str, Version], ...]:
    """The same for a file, or for every file below a folder."""
    files = sorted(path.rglob("*")) if path.is_dir() else [path]
    return tuple((str(file), file_version(file)) for file in files if not file.is_dir())


def changed(what: object) -> ValueError:
    return ValueError(f"{what} changed while it was being read. Try again once it is complete.")


@contextmanager
def unchanged(
    files: Mapping[Any, Path | int], versions: list[Version] | None = None
) -> Iterator[None]:
    """For a block that reads some named files, which must not give a blend of two versions."""
    versions = versions or list(map(file_version, files.values()))

    def check() -> None:
        for (name, file), version in zip(files.items(), versions, strict=True):
            if file_version(file) != version:
                raise changed(name)

    try:
        yield
    except Exception:  # It may be only a symptom of the change.
        check()
        raise
    check()


class WatchedFile:
    """A memory-mapped file. To read it once it has been cut short would kill the process."""

    def __init__(self, path: Path, descriptor: int) -> None:
        self.path, self._descriptor = path, os.dup(descriptor)
        weakref.finalize(self, os.close, self._descriptor)
        self._version = file_version(descriptor)

    @classmethod
    def behind(cls, state: Any) -> "WatchedFile | None":
        """The file of the first array in some stored state that joblib has just mapped."""
        if isinstance(state, np.memmap) and state.filename:
            with suppress(OSError), open(state.filename, "rb") as file:
                return cls(Path(state.filename), file.fileno())
        if not isinstance(state, dict | list | tuple):
            return None
        members = state.values() if isinstance(state, dict) else state
        return next(filter(None, map(cls.behind, members)), None)

    @property
    def is_still_at_path(self) -> bool:
        return file_version(self.path) == self._version

    def check(self, is_intact: Callable[[], bool] = bool) -> None:
        """Deleting, renaming or replacing the file leaves it whole, but writing to it may not.

        If only its time has changed, `is_intact` may vouch for its content.
        """
        if (version := file_version(self._descriptor)) == self._version:
            return
        if version and self._version and version[:2] == self._version[:2] and is_intact():
            self._version = version
        else:
            raise ValueError(
                f"{self.path} was overwritten while it was memory-mapped. Load it again. To update "
                "such a file safely, write a new one and rename it, as WordVectors.save does."
            )


@contextmanager
def locked(path: Path) -> Iterator[None]:
    """Let processes take turns, to spare repeated work. Without a lock, each just does it."""
    with ExitStack() as turn:
        with suppress(OSError, NotImplementedError):  # Some file systems have no locks.
            turn.enter_context(FileLock(path))
        try:
            yield
        finally:
            with suppress(OSError):
                path.unlink()


@contextmanager
def replacing(path: PathLike) -> Iterator[Path]:
    """Yield a name to write to. It becomes `path` only once it is whole and on disk."""
    target = Path(path).expanduser().resolve()
    if not target.parent.is_dir():
        raise FileNotFoundError(f"Cannot write {path}: there is no folder {target.parent}.")
    draft = target.with_name(f".{secrets.token_hex(4)}.part{target.suffix}")
    try:
        yield draft
        with open(draft, "rb+") as file:
            os.fsync(file.fileno())
        if target.exists():
            shutil.copymode(target, draft)
        draft.replace(target)
    finally:
        draft.unlink(missing_ok=True)


@contextmanager
def new_folder(path: PathLike) -> Iterator[Path]:
    """Yield a folder to fill. Once it is whole, it moves to `path`, which must hold nothing."""
    target = Path(path).expanduser().resolve()
    if target.exists() and (not target.is_dir() or any(target.iterdir())):
        raise FileExistsError(f"{path} exists and is not an empty folder. Remove it first.")
    target.parent.mkdir(parents=True, exist_ok=True)
    # A folder that exists stays itself, since it may be private, mounted or the current one.
    exists = target.exists()
    with tempfile.TemporaryDirectory(
        dir=target if exists else target.parent, prefix="."
    ) as scratch:
        (draft := Path(scratch, "draft")).mkdir()
        yield draft
        for source in list(draft.iterdir()) if exists else [draft]:
            source.replace(target / source.relative_to(draft))
