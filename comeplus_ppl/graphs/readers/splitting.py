"""From delimited text to cells, by Arrow's parser: separators, quotes, comments and titles."""

import io
import re
from contextlib import suppress
from typing import NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.csv

from .cells import as_arrow, holds, lengths, to_numpy
from .names import ID_NAMES, named_columns, named_ends
from .table import Table

MAX_COLUMNS = 20_000
WHITESPACE = " "
_SAMPLE_ROWS = 100
_MAX_TITLE_ROWS = 20
_HASHTAG_TARGET = re.compile(r"^#?\w[^\s,;]*[ \t,;]#\w", re.M)


class Dialect(NamedTuple):
    """The delimiter, where a space stands for any spaces and tabs, and the pattern of a comment."""

    delimiter: str
    comment: bytes


class Rows(NamedTuple):
    """Rows of any length: their trimmed cells end to end, with an empty one after each row."""

    cells: pa.ChunkedArray
    starts: np.ndarray
    widths: np.ndarray
    lines: np.ndarray
    comments: list[str]


def split_table(text: bytes, origin: str, delimiter: str | None = None) -> Table:
    """Split text into columns. A header, if there is one, is the table's first row."""
    if delimiter and len(delimiter) > 1 and delimiter != "\\t":  # MovieLens has ::
        text, delimiter = text.replace(delimiter.encode(), b"\t"), "\t"
    dialect, head = dialect_of(text, delimiter)
    delimiter, rows = dialect.delimiter, split_rows(head, origin, dialect, len(head) < len(text))
    _check_width(rows, origin)
    cells = rows.cells.to_pylist()
    sample = [cells[start:stop] for start, stop in np.c_[rows.starts, rows.starts + rows.widths]]
    n_titles = _count_titles(sample, rows.lines)
    first_line, width = rows.lines[n_titles], len(sample[n_titles])
    notes = [f"the title above line {first_line} was skipped"] if n_titles else []
    above = head.split(b"\n")[: first_line - 1]
    comments = [line.decode().strip(" ") for line in above if re.match(dialect.comment, line)]
    text = text[len(above) + sum(map(len, above)) :]
    if _has_row_names(sample[n_titles:], is_quoted=text.startswith(b'"')):
        text, width = f'""{delimiter}'.encode() + text, width + 1

    columns = _even_columns(text, delimiter, width)
    if not columns and delimiter == "\t" and b" " in text:  # a stray space in place of a tab
        columns = _even_columns(text, WHITESPACE, width)
    if columns:
        lines = range(first_line, first_line + len(columns[0]))
        return Table(origin, columns, lines, delimiter, notes=notes, comments=comments)
    rows = split_rows(b"\n" * len(above) + text, origin, dialect)
    if rows.comments:
        notes.append(f"comment lines among the rows were skipped: {len(rows.comments):,}")
    _check_width(rows, origin)
    places = (rows.starts + np.minimum(at, rows.widths) for at in range(rows.widths.max()))
    columns = _without_empty_end([rows.cells.take(as_arrow(cells)) for cells in places])
    widths = rows.widths.tolist()
    return Table(origin, columns, rows.lines, delimiter, None, notes, widths, comments)


def dialect_of(text: bytes, delimiter: str | None) -> tuple[Dialect, bytes]:
    """Tell the dialect from the first lines, and return those too.

    If hashtags occur as ids in the second column, they start no comments.
    """
    has_tags = b"#" in text and _HASHTAG_TARGET.search(text[:200_000].decode(errors="ignore"))
    comment = rb"[ \t]*(?:%|sep=.?$|#" + (rb"(?![\w\x80-\xff])" if has_tags else b"") + rb").*"
    file, lines = io.BytesIO(text), list[str]()
    while len(lines) < _SAMPLE_ROWS and (line := file.readline()):
        if line.strip() and not re.match(comment, line):
            lines.append(re.sub(r'"[^"]*"', "x", line.decode().strip(" \n")))
    chosen = _usual_delimiter(lines) if delimiter is None else delimiter.replace("\\t", "\t")
    if len(chosen) != 1 or not chosen.isascii() or chosen in '"\r\n\0':
        raise ValueError(f"delimiter must be one ASCII character such as ',', not {chosen!r}")
    return Dialect(chosen, comment), text[: file.tell()]


def _usual_delimiter(lines: list[str]) -> str:
    """Choose tab, semicolon, comma or whitespace."""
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


def split_rows(text: bytes, origin: str, dialect: Dialect, is_cut: bool = False) -> Rows:
    """Split the rows that are neither empty nor comments. ``is_cut`` allows an open last quote.

    Arrow wants rows of one length, so it gets a row for each cell, and a NUL for each line's end.
    """
    delimiter, is_spaced = dialect.delimiter, dialect.delimiter == WHITESPACE
    text = text.replace(b"\t", b" ") if is_spaced else text
    text, comments = _tidied(text, origin, dialect, is_cut)
    text = (text + b"\n").replace(b"\n", b"\n\0\n").replace(delimiter.encode(), b"\n")
    (cells,) = _parse(text, delimiter, 1, ignore_empty_lines=is_spaced, newlines_in_values=True)
    cells = pa.chunked_array([cells.combine_chunks()])  # or each take would copy them all
    ends = np.flatnonzero(holds(pc.starts_with(cells, "\0")))
    starts, lines = np.r_[0, ends + 1][:-1], np.arange(1, len(ends) + 1)
    if b'"' in text:  # undo the replacements within quotes
        lines = np.r_[1, 1 + np.cumsum(to_numpy(pc.count_substring(cells, "\0")))][starts]
        for old, new in (("\n\0\n", "\0"), ("\n", delimiter), ("\0", "\n")):
            cells = pc.replace_substring(cells, old, new)
    cells = pc.utf8_trim_whitespace(pc.ascii_trim(cells, "\0"))
    sizes = np.r_[0, np.cumsum(lengths(cells))]
    kept = sizes[ends] > sizes[starts]
    if not kept.any():
        raise ValueError(f"{origin}: has no rows; check that it is the right file")
    return Rows(cells, starts[kept], (ends - starts)[kept], lines[kept], comments)


def _tidied(text: bytes, origin: str, dialect: Dialect, is_cut: bool) -> tuple[bytes, list[str]]:
    """Take out what Arrow does not know: comments, and spaces before quotes. Check the quotes."""
    mark, comments = re.escape(dialect.delimiter.encode()), []
    quoted = rb'(?:^|(?<=%b)) *("(?:[^"]++|"")*+)("(?= *(?:%b|$)))?' % (mark, mark)

    def tidy(found: re.Match[bytes]) -> bytes:
        if not found[1]:
            comments.append(found[0].decode())
        elif not found[2] and not (is_cut and found.end() == len(text)):
            line = text.count(b"\n", 0, found.start()) + 1
            raise ValueError(f"{origin}, line {line}: cannot split the row; check its quotes")
        return b"".join(found.groups(b""))

    if any(mark in text for mark in (b'"', b"#", b"%", b"sep=")):
        return re.sub(b"(?m)^" + dialect.comment + b"|" + quoted, tidy, text), comments
    return text, comments


def _even_columns(text: bytes, delimiter: str, width: int) -> list[pa.ChunkedArray]:
    """The columns of text that has one full row on each line, and none for any other."""
    is_spaced, first_end = delimiter == WHITESPACE, text.find(b"\n")
    has_quotes = text.find(b'"', first_end + 1) >= 0
    if has_quotes and (text.count(b'"') % 2 or (not is_spaced and b' "' in text)):
        return []
    if any(mark in text and b"\n" + mark in text for mark in (b"#", b"%")):
        return []
    text = text.replace(b"\t", b" ") if is_spaced else text
    text = text.rstrip(b"\n") if text.endswith(b"\n\n") else text
    with suppress(pa.ArrowInvalid):
        ends_in_space = is_spaced and text.endswith(b" ", 0, first_end)
        columns = _parse(text, delimiter, width + ends_in_space, ignore_empty_lines=False)
        if not text.isascii() or any(gap.encode() in text for gap in " \t" if gap != delimiter):
            columns = [pc.utf8_trim_whitespace(column) for column in columns]
        columns = _without_empty_end(columns)
        # An empty cell here is an empty row, or a run of spaces that is one separator.
        is_full = all(lengths(column)[1:].all() for column in columns[: None if is_spaced else 1])
        spans_lines = has_quotes and len(columns[0]) != text.count(b"\n", 0, -1) + 1
        if is_full and len(columns) <= width and not spans_lines:
            return columns
    return []


def _parse(text: bytes, delimiter: str, width: int, **options: bool) -> list[pa.ChunkedArray]:
    # Arrow's threads free the buffer late. If Python owns it and is exiting, the process aborts.
    buffer = pa.allocate_buffer(len(text))
    pa.FixedSizeBufferWriter(buffer).write(text)
    types = {str(index): pa.string() for index in range(width)}
    return pyarrow.csv.read_csv(
        buffer,
        pyarrow.csv.ReadOptions(column_names=list(types), block_size=2**22),
        pyarrow.csv.ParseOptions(delimiter=delimiter, **options),
        pyarrow.csv.ConvertOptions(column_types=types, check_utf8=False),
    ).columns


def _count_titles(rows: list[list[str]], lines: np.ndarray) -> int:
    """Count the rows above the table, where its header or an empty line sets them apart."""
    widest = 0
    for index, cells in enumerate(rows[:_MAX_TITLE_ROWS]):
        width = sum(map(bool, cells))
        after_gap = index > 0 and lines[index] > lines[index - 1] + 1
        if named_ends(cells[:50]) or named_columns(cells[:50], ID_NAMES):
            return index if after_gap or widest < width else 0
        if widest == 1 < width and (after_gap or (width > 2 and not cells[0])):
            return index
        widest = max(widest, width)
    return 0


def _has_row_names(rows: list[list[str]], is_quoted: bool) -> bool:
    """Whether the header lacks a cell for a first column of row names, as R writes tables."""
    header, *body = rows
    names = [cells[0] for cells in body]
    if {len(cells) for cells in body} != {len(header) + 1} or len(set(names)) < len(names):
        return False
    is_named = is_quoted or (len(body) > 1 and bool(named_ends(header)))
    return (len(header) > 2 and len(body) > 2) or (is_named and set(names).isdisjoint(header))


def _check_width(rows: Rows, origin: str) -> None:
    """Padding many short rows to the width of one long row must not exhaust the memory."""
    limit = min(MAX_COLUMNS, (10 * rows.widths.sum() + 10**6) // len(rows.widths))
    for row in np.flatnonzero(rows.widths > limit)[:1]:
        raise ValueError(
            f"{origin}, line {rows.lines[row]}: has {rows.widths[row]:,} cells, more than the "
            f"limit of {limit:,} for this table; for an adjacency list, pass format='adjlist' "
            "(--format)"
        )


def _without_empty_end(columns: list[pa.ChunkedArray]) -> list[pa.ChunkedArray]:
    while len(columns) > 1 and not columns[-1][0].as_py() and not lengths(columns[-1]).any():
        columns.pop()
    return columns
