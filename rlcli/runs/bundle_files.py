"""A bundle as a file: a zip whose index holds the hash of everything else in it."""

import hashlib
import shutil
import struct
import zipfile
import zlib
from collections.abc import Mapping
from pathlib import Path

from pydantic import BaseModel

from rlcli import files
from rlcli.errors import InputError

INDEX = "bundle.json"
FORMAT_VERSION = 1
MOST_BYTES, MOST_FILES, _MOST_INDEX_BYTES = 16 * 2**30, 200_000, 64 * 2**20
_DAMAGE = (zipfile.BadZipFile, zlib.error, EOFError, NotImplementedError, RuntimeError, ValueError)
# The fixed part of the header that comes before each file in a zip: its mark, and three lengths.
_HEADER, _MARK = struct.Struct("<4s14xI4xHH"), b"PK\x03\x04"

Contents = Mapping[str, Path | bytes]


class Index(BaseModel):
    format_version: int = FORMAT_VERSION
    # Each file's sha256. Of those that share one, the zip holds only the first.
    files: dict[str, str]

    def stored(self) -> dict[str, str]:
        """The name under which each hash's content is in the zip."""
        return {digest: name for name, digest in reversed(self.files.items())}


def digest_of(content: Path | bytes) -> str:
    return files.sha256(content) if isinstance(content, Path) else hashlib.sha256(content).hexdigest()


def write_bundle(out: Path, contents: Contents) -> None:
    _refuse_large(
        out, len(contents), sum(x.stat().st_size if isinstance(x, Path) else len(x) for x in contents.values())
    )
    index = Index(files={name: digest_of(content) for name, content in sorted(contents.items())})
    members = {INDEX: index.model_dump_json(indent=1).encode()} | {
        n: contents[n] for n in sorted(index.stored().values())
    }
    with files.replacing(out) as temporary, zipfile.ZipFile(temporary, "w") as archive:
        for name, content in members.items():
            # With no time of its own, so that the same runs give the same bundle.
            member = zipfile.ZipInfo(name)
            member.compress_type, member.external_attr = zipfile.ZIP_DEFLATED, 0o644 << 16
            if isinstance(content, bytes):
                archive.writestr(member, content)
                continue
            member.file_size = content.stat().st_size
            with content.open("rb") as source, archive.open(member, "w") as target:
                shutil.copyfileobj(source, target)


def is_bundle(path: Path) -> bool:
    """Raises InputError for a file that is no whole zip."""
    with _opened(path) as archive:
        return INDEX in archive.namelist()


def _opened(path: Path) -> zipfile.ZipFile:
    try:
        return zipfile.ZipFile(path)
    except _DAMAGE:
        where = _where_cut(path)
        cause = f"is cut off {where}. Get a whole copy" if where else "is not a zip file"
        raise InputError(f"{path} {cause}.") from None


def _where_cut(path: Path) -> str | None:
    """A zip's own list of files is at its end, so this follows the files themselves."""
    where, size = None, path.stat().st_size
    with path.open("rb") as file:
        while len(header := file.read(_HEADER.size)) == _HEADER.size and header.startswith(_MARK):
            _, length, name_length, extra_length = _HEADER.unpack(header)
            name = file.read(name_length).decode(errors="replace")
            where = f"{'in' if file.seek(extra_length + length, 1) > size else 'after'} {name}"
    return where


def _refuse_large(path: Path, count: int, size: int) -> None:
    if count > MOST_FILES or size > MOST_BYTES:
        limit = f"{MOST_FILES:,} files and {MOST_BYTES // 2**30} GiB"
        raise InputError(
            f"{path}: {count:,} files of {size / 2**30:,.1f} GiB in all is over a bundle's limit, {limit}."
        )


def _read_index(path: Path, archive: zipfile.ZipFile) -> Index:
    try:
        with archive.open(INDEX) as file:
            index = Index.model_validate_json(file.read(_MOST_INDEX_BYTES))
    except _DAMAGE:
        raise InputError(f"{path} is damaged: its {INDEX} cannot be read.") from None
    if index.format_version > FORMAT_VERSION:
        raise InputError(f"{path} has format {index.format_version}, from a newer rlcli. Upgrade to open it.")
    stored, present = set(index.stored().values()), {name for name in archive.namelist() if not name.endswith("/")}
    folders = {str(parent) for name in index.files for parent in Path(name).parents}
    for names, fault in (
        ({name for name in index.files if not files.stays_inside(name)}, "would lie outside it"),
        (folders & index.files.keys(), "is both a file and a folder"),
        (stored - present, "is missing"),
        (present - stored - {INDEX}, "has been added"),
    ):
        if names:
            raise InputError(f"{path} has been altered: {min(names)} {fault}.")
    return index


def unpack(path: Path, target: Path) -> None:
    with _opened(path) as archive:
        index = _read_index(path, archive)
        stored = index.stored()
        # zipfile gives no more of a file than the size that is stated for it.
        size = sum(archive.getinfo(stored[digest]).file_size for digest in index.files.values())
        _refuse_large(path, len(index.files), size)
        if size > (free := shutil.disk_usage(target).free):
            raise InputError(f"{path} needs {size / 1e9:,.1f} GB to unpack, and {free / 1e9:,.1f} GB is free.")
        for name, digest in index.files.items():
            (target / name).parent.mkdir(parents=True, exist_ok=True)
            try:
                with archive.open(stored[digest]) as source, (target / name).open("wb") as file:
                    shutil.copyfileobj(source, file)
                sound = files.sha256(target / name) == digest
            except _DAMAGE:
                sound = False
            if not sound:
                raise InputError(f"{path} is damaged or has been altered: {name} fails its hash.")
