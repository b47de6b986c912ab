"""From a path to bytes or text, within the size limit."""

import bz2
import csv
import gzip
import io
import lzma
import unicodedata
import zipfile
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

MAX_BYTES = 2 * 2**30
MAX_NESTING = 100
ZIP_MAGIC = b"PK\x03\x04"
NPY_MAGIC = b"\x93NUMPY"
OPENERS: dict[str, Callable[..., Any]] = {".gz": gzip.open, ".bz2": bz2.open, ".xz": lzma.open}


@contextmanager
def blame(path: Path, failure: str) -> Iterator[None]:
    """Turn what a library raises on a damaged file, which can be anything, into our error."""
    try:
        yield
    except Exception as error:
        cause = getattr(error, "strerror", None) or str(error) or type(error).__name__
        raise ValueError(f"{path}: {failure} ({' '.join(cause.split())[:200]})") from error


def read_bytes(path: Path) -> bytes:
    """Return a file's content, decompressed if its name ends in .gz, .bz2 or .xz."""
    with blame(path, "cannot read the file"):
        size = path.stat().st_size
        if size <= MAX_BYTES:
            with OPENERS.get(path.suffix.lower(), open)(path, "rb") as file:
                data = file.read(MAX_BYTES + 1)
            size = len(data)
        if size <= MAX_BYTES and data.startswith(ZIP_MAGIC):
            size = sum(member.file_size for member in zipfile.ZipFile(io.BytesIO(data)).filelist)
    if size > MAX_BYTES:
        raise ValueError(f"{path}: holds more than the limit of {MAX_BYTES:,} bytes; split it")
    return data


def as_text(data: bytes, path: Path) -> bytes:
    """Return UTF-8 text, or a workbook's first sheet as CSV, in form NFC with \\n line ends.

    The text stays encoded, since Arrow parses it so and a large file would be copied twice.
    """
    if data.startswith(ZIP_MAGIC):
        with blame(path, "not an Excel workbook; if it is an archive, unpack it"):
            data = _first_sheet(data).encode()
    if b"\r" in data:
        data = data.replace(b"\r\n", b"\n").replace(b"\r", b"\n")
    try:
        text = (
            data
            if data.isascii()
            else unicodedata.normalize("NFC", data.decode("utf-8-sig")).encode()
        )
    except UnicodeDecodeError as error:
        line = error.object.count(b"\n", 0, error.start) + 1
        raise ValueError(f"{path}, line {line}: not UTF-8 text; save the file as UTF-8") from None
    if b"\0" in text:
        line = text.count(b"\n", 0, text.index(b"\0")) + 1
        raise ValueError(f"{path}, line {line}: has a NUL character; save it as plain UTF-8 text")
    return text


def read_text(path: Path) -> bytes:
    """Return a file's content as clean UTF-8 text."""
    return as_text(read_bytes(path), path)


def _first_sheet(data: bytes) -> str:
    import openpyxl

    sheet = openpyxl.load_workbook(io.BytesIO(data), read_only=True, data_only=True).worksheets[0]
    sheet.reset_dimensions()  # the declared size may be wrong, and rows are padded to it
    text = io.StringIO()
    csv.writer(text).writerows(sheet.iter_rows(values_only=True))
    return text.getvalue()
