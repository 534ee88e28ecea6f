"""A folder, or the same as a zip file, such as the viewer's corrections.zip."""

import shutil
import subprocess
import sys
import zlib
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
from os import PathLike
from pathlib import Path, PureWindowsPath
from tempfile import TemporaryDirectory
from zipfile import ZIP_DEFLATED, ZIP_STORED, BadZipFile, ZipFile, ZipInfo

from model_store.imaging.decoding import SUFFIXES
from retinaseg.errors import MAX_FILE_BYTES, FileTooLarge, InvalidParameter, MissingFile
from retinaseg.files.photographs import SIGNATURE_BYTES

MOST_BYTES = 4 << 30  # unpacked
MOST_FILES = 20_000
BY_HAND = "Unpack it yourself, and give the folder."
# A program that waits for its input to end, which happens when its parent dies in any way, and then removes a folder.
REMOVE_AFTER_PARENT = "import shutil, sys; sys.stdin.read(); shutil.rmtree(sys.argv[1], ignore_errors=True)"


@dataclass(frozen=True)
class Contents:
    """A folder to search for pictures. For a zip file it holds only stand-ins, so get each picture with `picture`."""

    folder: Path
    archive: ZipFile | None = None
    members: dict[Path, ZipInfo] = field(default_factory=dict)

    def picture(self, file: Path) -> Path | bytes:
        if self.archive is None:
            return file
        member = self.members[file]
        if member.file_size > MAX_FILE_BYTES:
            raise FileTooLarge
        with _damage_explained(self.archive.filename):
            return self.archive.read(member)


@contextmanager
def folder_or_archive(path: str | PathLike[str]) -> Iterator[Path]:
    """A folder as it is, or a zip file unpacked into a private folder that is removed at the block's end."""
    with _opened(Path(path), unpack=True) as contents:
        yield contents.folder


@contextmanager
def contents_of(path: str | PathLike[str]) -> Iterator[Contents]:
    """As `folder_or_archive`, but no picture of a zip file is ever written to disk."""
    with _opened(Path(path), unpack=False) as contents:
        yield contents


@contextmanager
def _opened(path: Path, unpack: bool) -> Iterator[Contents]:
    if path.is_dir():
        yield Contents(path)
        return
    if not path.is_file():
        raise MissingFile(f"There is no folder or zip file {path}.")
    with _damage_explained(path):
        archive = ZipFile(path)
    with archive, private_folder() as scratch:
        folder = scratch / path.name  # so that a message about a file in it names the archive
        folder.mkdir()
        members = [(folder / _place(archive, member), member) for member in _checked_members(archive)]
        with _damage_explained(path):
            for target, member in members:
                _write(archive, member, target, unpack)
        yield Contents(folder, archive, dict(members))


@contextmanager
def private_folder() -> Iterator[Path]:
    """A temporary folder that a second process removes if this one is killed."""
    with TemporaryDirectory(prefix="retinaseg-") as scratch:
        command = [sys.executable, "-I", "-S", "-c", REMOVE_AFTER_PARENT, scratch]
        with subprocess.Popen(command, stdin=subprocess.PIPE, start_new_session=True) as remover:
            try:
                yield Path(scratch)
            finally:
                remover.kill()


@contextmanager
def _damage_explained(name: object) -> Iterator[None]:
    try:
        yield
    except (BadZipFile, EOFError, NotImplementedError, UnicodeDecodeError, zlib.error):
        raise InvalidParameter(f"{name} is neither a folder nor a whole zip file. Copy it again.") from None


def _checked_members(archive: ZipFile) -> list[ZipInfo]:
    """The archive's files. Their declared sizes can be trusted, because `zipfile` reads no more than those."""
    name = archive.filename
    members = [member for member in archive.infolist() if not member.filename.endswith(("/", "\\"))]
    if len(members) > MOST_FILES or sum(member.file_size for member in members) > MOST_BYTES:
        raise InvalidParameter(f"{name} holds more than {MOST_FILES:,} files or {MOST_BYTES >> 30} GiB. {BY_HAND}")
    for member in members:
        has_password = member.flag_bits & 1
        # The other methods are unpacked in memory without a bound.
        if has_password or member.compress_type not in (ZIP_STORED, ZIP_DEFLATED):
            raise InvalidParameter(f"{name} has a password, or a compression other than Deflate. {BY_HAND}")
    return members


def _place(archive: ZipFile, member: ZipInfo) -> Path:
    path = PureWindowsPath(member.filename)  # PowerShell writes backslashes
    if path.anchor or ".." in path.parts:
        raise InvalidParameter(f"{archive.filename} holds {member.filename!r}, which points outside it. Zip it anew.")
    return Path(*path.parts)


def _write(archive: ZipFile, member: ZipInfo, target: Path, unpack: bool) -> None:
    """Writes a member, or a stand-in with just enough to tell whether it is a picture. A link becomes a plain file."""
    try:
        target.parent.mkdir(parents=True, exist_ok=True)
        with archive.open(member) as packed, target.open("xb") as file:
            if unpack:
                shutil.copyfileobj(packed, file)
            elif target.suffix.lower() not in SUFFIXES:
                file.write(packed.read(SIGNATURE_BYTES))
    except (FileExistsError, NotADirectoryError):
        raise InvalidParameter(f"{archive.filename} holds {member.filename!r} twice. Keep one.") from None
