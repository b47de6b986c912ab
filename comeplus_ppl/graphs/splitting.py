"""From delimited text to columns of cells: separators, quotes, comments and titles."""

import csv
import io
import re
from array import array
from collections.abc import Iterator
from itertools import islice
from typing import NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.csv

from .cells import to_numpy
from .names import ID_NAMES, named_columns, named_ends
from .table import Table

MAX_COLUMNS = 20_000
WHITESPACE = " "
_SAMPLE_ROWS = 100
_MAX_TITLE_ROWS = 20
_HASHTAG_TARGET = re.compile(r"#?\w[^\s,;]*[ \t,;]#\w")


class Row(NamedTuple):
    line: int
    cells: list[str]


def split_table(text: bytes, origin: str, delimiter: str | None = None) -> Table:
    """Split text into columns. A header, if there is one, is the table's first row.

    A space as the delimiter stands for any run of spaces and tabs. The default is the delimiter
    that the first lines use.
    """
    if delimiter and len(delimiter) > 1 and delimiter != "\\t":  # MovieLens has ::
        text, delimiter = text.replace(delimiter.encode(), b"\t"), "\t"
    comment = comment_pattern(text)
    delimiter = choose_delimiter(text, comment, delimiter)
    sample = list(islice(split_rows(text, origin, delimiter, comment), _SAMPLE_ROWS))
    if not sample:
        raise ValueError(f"{origin}: has no rows; check that it is the right file")
    for row in sample:
        _check_width(len(row.cells), MAX_COLUMNS, origin, row.line)
    n_titles = _count_titles(sample)
    notes = [f"the title above line {sample[n_titles].line} was skipped"] if n_titles else []
    sample = sample[n_titles:]
    first_line, width = sample[0].line, len(sample[0].cells)
    above = list(islice(io.BytesIO(text), first_line - 1))
    comments = [line for line in _lines(b"".join(above)) if comment.match(line)]
    text = text[sum(map(len, above)) :]
    if _has_row_names(sample, is_quoted=text.startswith(b'"')):
        text, width = f'""{delimiter}'.encode() + text, width + 1

    columns = _regular_columns(text, delimiter, width)
    if columns is None and delimiter == "\t" and b" " in text:  # a stray space in place of a tab
        columns = _regular_columns(text, WHITESPACE, width)
    if columns is not None:
        lines = range(first_line, first_line + len(columns[0]))
        return Table(
            origin, _without_empty_end(columns), lines, delimiter, None, notes, None, comments
        )
    n_comments = sum(1 for line in _lines(text) if comment.match(line))
    if n_comments:
        notes.append(f"comment lines among the rows were skipped: {n_comments:,}")
    rows = split_rows(text, origin, delimiter, comment, first_line)
    columns, numbers, widths = _padded_columns(rows, origin)
    return Table(
        origin, _without_empty_end(columns), numbers, delimiter, None, notes, widths, comments
    )


def _lines(text: bytes) -> Iterator[str]:
    return (line.decode().strip(" \n") for line in io.BytesIO(text))


def comment_pattern(text: bytes) -> re.Pattern[str]:
    """Match comment lines. If hashtags occur as ids in the second column, they are no comments."""
    has_hashtags = b"#" in text and any(map(_HASHTAG_TARGET.match, islice(_lines(text), 10_000)))
    return re.compile(r"\s*(%|sep=.?$|#" + (r"(?!\w))" if has_hashtags else ")"))


def choose_delimiter(text: bytes, comment: re.Pattern[str], choice: str | None) -> str:
    """Check the user's choice, or choose tab, semicolon, comma or whitespace by the first lines."""
    if choice is not None:
        choice = choice.replace("\\t", "\t")  # as a shell passes it
        if len(choice) != 1 or not choice.isascii() or choice in '"\r\n\0':
            raise ValueError(f"delimiter must be one ASCII character such as ',', not {choice!r}")
        return choice
    filled = (line for line in _lines(text) if line.strip() and not comment.match(line))
    lines = [re.sub(r'"[^"]*"', "x", line) for line in islice(filled, _SAMPLE_ROWS)]
    counts = {mark: sum(mark in line for line in lines) for mark in "\t;,"}
    mark = max(counts, key=counts.__getitem__)
    if all(re.fullmatch(r"[\d\s.,eE+-]+", line) and re.search(r"\d +\d", line) for line in lines):
        return WHITESPACE  # numbers only, with tabs or decimal commas among the spaces
    if counts[mark] == len(lines):
        return mark
    widths = {len(line.split()) for line in lines}
    if len(widths) == 1 and widths != {1} and not any(re.search("[,;] ", line) for line in lines):
        return WHITESPACE
    return mark if 2 * counts[mark] >= len(lines) else WHITESPACE


def split_rows(
    text: bytes, origin: str, delimiter: str, comment: re.Pattern[str], first_line: int = 1
) -> Iterator[Row]:
    """Yield the trimmed cells of each row that is neither empty nor a comment."""
    row_start = 0

    def lines() -> Iterator[str]:
        nonlocal row_start
        for number, line in enumerate(_lines(text), first_line):
            if row_start or not comment.match(line):  # within quotes, # starts no comment
                row_start = row_start or number
                yield (line.replace("\t", " ").strip() if delimiter == WHITESPACE else line) + "\n"

    try:
        for cells in csv.reader(lines(), delimiter=delimiter, skipinitialspace=True, strict=True):
            cells = [cell.strip() for cell in cells]
            if any(cells):
                yield Row(row_start, cells)
            row_start = 0
    except csv.Error as error:
        raise ValueError(
            f"{origin}, line {row_start}: cannot split the row ({error}); check its quotes"
        ) from None


def _count_titles(rows: list[Row]) -> int:
    """Count the rows above the table, where its header or an empty line sets them apart."""
    widest = 0
    for index, row in enumerate(rows[:_MAX_TITLE_ROWS]):
        width = sum(map(bool, row.cells))
        after_gap = index > 0 and row.line > rows[index - 1].line + 1
        if named_ends(row.cells[:50]) or named_columns(row.cells[:50], ID_NAMES):
            return index if after_gap or widest < width else 0
        if widest == 1 < width and (after_gap or (width > 2 and not row.cells[0])):
            return index
        widest = max(widest, width)
    return 0


def _has_row_names(rows: list[Row], is_quoted: bool) -> bool:
    """Whether the header lacks a cell for a first column of row names, as R writes tables."""
    header, *body = (row.cells for row in rows)
    names = [cells[0] for cells in body]
    if {len(cells) for cells in body} != {len(header) + 1} or len(set(names)) < len(names):
        return False
    is_named = is_quoted or (len(body) > 1 and bool(named_ends(header)))
    return (len(header) > 2 and len(body) > 2) or (is_named and set(names).isdisjoint(header))


def _regular_columns(text: bytes, delimiter: str, width: int) -> list[pa.ChunkedArray] | None:
    """The fast path, for text with one full row on each line. It gives None for any other."""
    is_spaced, first_end = delimiter == WHITESPACE, text.find(b"\n")
    has_quotes = text.find(b'"', first_end + 1) >= 0
    if has_quotes and (text.count(b'"') % 2 or (not is_spaced and b' "' in text)):
        return None
    if any(mark in text and b"\n" + mark in text for mark in (b"#", b"%")):
        return None
    if is_spaced:
        text = text.replace(b"\t", b" ")
    ends_in_space = is_spaced and text.endswith(b" ", 0, first_end)
    if text.endswith(b"\n\n"):
        text = text.rstrip(b"\n")
    try:
        columns = _parse(text, delimiter, width + ends_in_space)
    except pa.ArrowInvalid:
        return None
    if has_quotes and len(columns[0]) != text.count(b"\n", 0, -1) + 1:
        return None
    if not text.isascii() or any(blank.encode() in text for blank in " \t" if blank != delimiter):
        columns = [pc.utf8_trim_whitespace(column) for column in columns]
    # An empty cell here is an empty row, or a run of spaces that is one separator.
    if not all(_lengths(column)[1:].all() for column in columns[: width if is_spaced else 1]):
        return None
    return None if ends_in_space and _lengths(columns[-1]).any() else columns


def _padded_columns(rows: Iterator[Row], origin: str) -> tuple[list[pa.ChunkedArray], array, array]:
    """Return the columns of rows of any length, with each row's line and number of cells."""
    lines, widths, cells, ends = array("q"), array("i"), bytearray(), array("q", [0])
    for line, row in rows:
        lines.append(line)
        widths.append(len(row))
        cells += "\0".join(row).encode()
        ends.append(len(cells))
    width = max(widths)
    # Padding many short rows to the width of one long row must not exhaust the memory.
    limit = min(MAX_COLUMNS, (10 * sum(widths) + 10**6) // len(widths))
    _check_width(width, limit, origin, lines[widths.index(width)])
    buffers = [None, pa.py_buffer(ends), pa.py_buffer(cells)]
    joined = pa.Array.from_buffers(pa.large_string(), len(lines), buffers)
    padded = pc.utf8_replace_slice(joined, 2**31, 2**31, "\0" * (width - min(widths)))
    split = pa.chunked_array([pc.split_pattern(padded, "\0", max_splits=width)])
    columns = [pc.list_flatten(pc.list_slice(split, index, index + 1)) for index in range(width)]
    return columns, lines, widths


def _check_width(width: int, limit: int, origin: str, line: int) -> None:
    if width > limit:
        raise ValueError(
            f"{origin}, line {line}: has {width:,} cells, more than the limit of {limit:,} for "
            "this table; for an adjacency list, pass format='adjlist' (--format)"
        )


def _parse(text: bytes, delimiter: str, width: int) -> list[pa.ChunkedArray]:
    # Arrow's threads free the buffer late. If Python owns it and is exiting, the process aborts.
    buffer = pa.allocate_buffer(len(text))
    pa.FixedSizeBufferWriter(buffer).write(text)
    names = [str(index) for index in range(width)]
    return pyarrow.csv.read_csv(
        buffer,
        pyarrow.csv.ReadOptions(column_names=names, block_size=2**22),
        pyarrow.csv.ParseOptions(delimiter=delimiter, ignore_empty_lines=False),
        pyarrow.csv.ConvertOptions(
            column_types=dict.fromkeys(names, pa.string()), check_utf8=False
        ),
    ).columns


def _lengths(column: pa.ChunkedArray) -> np.ndarray:
    return to_numpy(pc.binary_length(column))


def _without_empty_end(columns: list[pa.ChunkedArray]) -> list[pa.ChunkedArray]:
    while len(columns) > 1 and not columns[-1][0].as_py() and not _lengths(columns[-1]).any():
        columns.pop()
    return columns
