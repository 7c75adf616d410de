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
import zipfile
import zlib
from collections.abc import Callable, Iterable, Iterator
from contextlib import ExitStack, contextmanager, suppress
from io import BufferedReader
from pathlib import Path
from typing import Any

from filelock import FileLock

PathLike = str | os.PathLike[str]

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
        raise ValueError(f"{path} holds {names}. Name the one to read with member=.")
    if archive.getinfo(member).flag_bits & 1:
        raise ValueError(f"{path} is encrypted. Unpack it first.")
    return archive.open(member)


@contextmanager
def _unwritten(file: BufferedReader, path: PathLike) -> Iterator[None]:
    """Like `unchanged` for one open file, which a rename or a deletion leaves whole."""
    descriptor = os.dup(file.fileno())  # The reader may close its own.

    def check(then: os.stat_result) -> None:
        now = os.fstat(descriptor)
        is_same = (now.st_size, now.st_mtime_ns) == (then.st_size, then.st_mtime_ns)
        if stat.S_ISREG(now.st_mode) and not is_same:
            raise changed(path)

    before = os.fstat(descriptor)
    try:
        yield
    except ValueError:
        check(before)
        raise
    else:
        check(before)
    finally:
        os.close(descriptor)


@contextmanager
def open_decompressed(path: PathLike, member: str | None = None) -> Iterator[BufferedReader]:
    """Open a plain, gzip, bz2, xz or zip file, judging by its content."""
    with ExitStack() as stack:
        file = stack.enter_context(open(path, "rb"))
        stack.enter_context(_unwritten(file, path))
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


def file_version(path: Path) -> tuple[int, ...] | None:
    """What changes whenever a file does; None once it is gone."""
    try:
        status = path.stat()
    except FileNotFoundError:
        return None
    return status.st_ino, status.st_size, status.st_mtime_ns, status.st_ctime_ns


def tree_version(path: Path) -> list[tuple[str, tuple[int, ...] | None]]:
    """The same for a file, or for every file below a folder."""
    files = sorted(path.rglob("*")) if path.is_dir() else [path]
    return [(str(file), file_version(file)) for file in files if not file.is_dir()]


def changed(what: object) -> ValueError:
    return ValueError(f"{what} changed while it was being read. Try again once it is complete.")


def content_versions(paths: Iterable[Path]) -> dict[Path, object]:
    """Like `file_version`, but a change of owner or of permissions is none."""
    return {path: (file_version(path) or ())[:3] for path in paths}


def check_unchanged(versions: dict[Path, object]) -> None:
    for path, version in content_versions(versions).items():
        if version != versions[path]:
            raise changed(path)


@contextmanager
def unchanged(paths: Iterable[Path]) -> Iterator[None]:
    """For a block that reads files, which must not give a blend of two versions."""
    versions = content_versions(paths)
    try:
        yield
    finally:
        check_unchanged(versions)


@contextmanager
def locked(path: Path) -> Iterator[None]:
    """Let processes take turns, to spare repeated work. Without a lock, each just does it."""
    with ExitStack() as turn:
        with suppress(OSError):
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
    """Yield a folder to fill. It becomes `path`, which must hold nothing, only once it is whole."""
    target = Path(path).expanduser().resolve()
    if target.exists() and (not target.is_dir() or any(target.iterdir())):
        raise FileExistsError(f"{path} exists and is not an empty folder. Remove it first.")
    target.parent.mkdir(parents=True, exist_ok=True)
    with tempfile.TemporaryDirectory(dir=target.parent, prefix=".") as scratch:
        draft = Path(scratch, "draft")
        draft.mkdir()
        yield draft
        if target.exists():
            target.rmdir()
        draft.replace(target)
