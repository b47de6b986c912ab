"""From a path to bytes or text, within the size limit."""

import bz2
import csv
import gzip
import io
import lzma
import re
import unicodedata
import zipfile
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

MAX_BYTES = 2 * 2**30
MAX_NESTING = 100
ZIP_MAGIC = b"PK\x03\x04"
OPENERS: dict[str, Callable[..., Any]] = {".gz": gzip.open, ".bz2": bz2.open, ".xz": lzma.open}
_BESIDE_DATA = re.compile(r"/$|^__MACOSX/|(^|/)(\.|readme|licen[cs]e)", re.I)


@contextmanager
def blame(path: Path | str, failure: str) -> Iterator[None]:
    """Turn what a library raises on a damaged file, which can be anything, into our error."""
    try:
        yield
    except Exception as error:
        cause = getattr(error, "strerror", None) or str(error) or type(error).__name__
        raise ValueError(f"{path}: {failure} ({' '.join(cause.split())[:200]})") from error


def read_bytes(path: Path) -> tuple[bytes, str]:
    """Return a file's content and name, unpacked if it is compressed or a zip of one file."""
    with blame(path, "cannot read the file"):
        name, size, blocks = path.name, path.stat().st_size, list[bytes]()
        with OPENERS.get(path.suffix.lower(), open)(path, "rb") as file:
            # In blocks, since asking for the limit at once would allocate it.
            while size <= MAX_BYTES and (block := file.read(2**20 if blocks else size + 1)):
                size = len(block) + (size if blocks else 0)
                blocks.append(block)
        data = b"".join(blocks)
        if size <= MAX_BYTES and data.startswith(ZIP_MAGIC):
            archive = zipfile.ZipFile(io.BytesIO(data))
            size = sum(member.file_size for member in archive.filelist)
            members = [member for member in archive.namelist() if not _BESIDE_DATA.search(member)]
            if size <= MAX_BYTES and len(members) == 1:
                name, data = members[0], archive.read(members[0])
    if size > MAX_BYTES:
        raise ValueError(f"{path}: holds more than the limit of {MAX_BYTES:,} bytes; split it")
    return data, name


def as_text(data: bytes, path: Path | str) -> bytes:
    """Return UTF-8 text, or a workbook's first sheet as CSV, in form NFC with \\n line ends.

    The text stays encoded, since Arrow parses it so and a large file would be copied twice.
    """
    if data.startswith(ZIP_MAGIC):
        with blame(path, "a damaged Excel workbook"):
            data = _first_sheet(data).encode()
    if b"\r" in data:
        data = data.replace(b"\r\n", b"\n").replace(b"\r", b"\n")
    try:
        if not data.isascii():
            data = unicodedata.normalize("NFC", data.decode("utf-8-sig")).encode()
    except UnicodeDecodeError as error:
        line = error.object.count(b"\n", 0, error.start) + 1
        raise ValueError(f"{path}, line {line}: not UTF-8 text; save the file as UTF-8") from None
    if b"\0" in data:
        line = data.count(b"\n", 0, data.index(b"\0")) + 1
        raise ValueError(f"{path}, line {line}: has a NUL character; save it as plain UTF-8 text")
    return data


def _first_sheet(data: bytes) -> str:
    import openpyxl

    sheet = openpyxl.load_workbook(io.BytesIO(data), read_only=True, data_only=True).worksheets[0]
    sheet.reset_dimensions()  # the declared size may be wrong, and rows are padded to it
    text = io.StringIO()
    csv.writer(text).writerows(sheet.iter_rows(values_only=True))
    return text.getvalue()
