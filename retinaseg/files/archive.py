"""A folder, or the same as a zip file, such as the viewer's corrections.zip."""

import shutil
import zlib
from collections.abc import Iterator
from contextlib import contextmanager
from os import PathLike
from pathlib import Path, PureWindowsPath
from tempfile import TemporaryDirectory
from zipfile import ZIP_DEFLATED, ZIP_STORED, BadZipFile, ZipFile, ZipInfo

from retinaseg.errors import InvalidParameter, MissingFile

MOST_BYTES = 4 << 30  # unpacked
MOST_FILES = 20_000
BY_HAND = "Unpack it yourself, and give the folder."


@contextmanager
def folder_or_archive(path: str | PathLike[str]) -> Iterator[Path]:
    """A folder as it is, or a zip file unpacked into a private folder that goes at the block's end."""
    given = Path(path)
    if given.is_dir():
        yield given
        return
    if not given.is_file():
        raise MissingFile(f"There is no folder or zip file {given}.")
    with TemporaryDirectory(prefix="retinaseg-") as scratch:
        folder = Path(scratch, given.name)  # so that a message about a file in it names the archive
        folder.mkdir()
        try:
            with ZipFile(given) as archive:
                _unpack(archive, folder)
        except (BadZipFile, EOFError, NotImplementedError, UnicodeDecodeError, zlib.error):
            raise InvalidParameter(f"{given} is neither a folder nor a whole zip file. Copy it again.") from None
        yield folder


def _unpack(archive: ZipFile, folder: Path) -> None:
    """`zipfile` gives no more of a member than its declared size, and a link is written as a plain file."""
    name, members = archive.filename, [m for m in archive.infolist() if not m.filename.endswith(("/", "\\"))]
    if len(members) > MOST_FILES or sum(member.file_size for member in members) > MOST_BYTES:
        raise InvalidParameter(f"{name} holds more than {MOST_FILES:,} files or {MOST_BYTES >> 30} GiB. {BY_HAND}")
    # The other methods are unpacked in memory without a bound.
    if any(member.flag_bits & 1 or member.compress_type not in (ZIP_STORED, ZIP_DEFLATED) for member in members):
        raise InvalidParameter(f"{name} has a password, or a compression other than Deflate. {BY_HAND}")
    for member, target in [(member, folder / _place(archive, member)) for member in members]:
        try:
            target.parent.mkdir(parents=True, exist_ok=True)
            with archive.open(member) as packed, target.open("xb") as file:
                shutil.copyfileobj(packed, file)
        except (FileExistsError, NotADirectoryError):
            raise InvalidParameter(f"{name} holds {member.filename!r} twice. Keep one.") from None


def _place(archive: ZipFile, member: ZipInfo) -> Path:
    path = PureWindowsPath(member.filename)  # PowerShell writes backslashes
    if path.anchor or ".." in path.parts:
        raise InvalidParameter(f"{archive.filename} holds {member.filename!r}, which points outside it. Zip it anew.")
    return Path(*path.parts)
