"""Columns of text that know their file and lines, shared by every reader of delimited text."""

import re
from collections.abc import Collection, Sequence
from dataclasses import dataclass, replace

import numpy as np
import pyarrow as pa

from .cells import MISSING, distinct, to_numpy

_NUMBER = (
    r"[-+]?(?:nan|inf|infinity|(?=[{point}]?[0-9])([0-9]*|[1-9][0-9]?[0-9]?([{groups}][0-9]{{3}})+)"
    r"([{point}][0-9]*)?(e[-+]?[0-9]+)?)"
)
# By decimal mark: the marks that may separate thousands, and the pattern of a number.
_GROUP_MARKS = {".": ", \xa0\u202f'", ",": ". \xa0\u202f'"}
_NUMBERS = {
    point: re.compile(_NUMBER.format(point=point, groups=groups), re.I | re.A)
    for point, groups in _GROUP_MARKS.items()
}


@dataclass(frozen=True)
class Table:
    """Trimmed cells of text. Short rows are padded with empty cells.

    Attributes:
        origin: The name of the file, for errors.
        lines: The line on which each row starts.
        notes: What was skipped.
        widths: The number of cells in each row before padding, or None if no row was padded.
    """

    origin: str
    columns: list[pa.ChunkedArray]
    lines: Sequence[int]
    delimiter: str
    notes: list[str]
    widths: Sequence[int] | None = None

    def __len__(self) -> int:
        return len(self.lines)

    def row(self, index: int) -> list[str]:
        return [column[index].as_py() for column in self.columns]

    def error(self, row: int, message: str) -> ValueError:
        """Make an error that names a row's file and line."""
        return ValueError(f"{self.origin}, line {self.lines[row]}: {message}")

    def split_header(self) -> tuple[list[str], "Table"]:
        """Return the first row as names, and the other rows, of which none may be longer."""
        names = self.row(0)
        if len(self) == 1:
            raise self.error(0, "has a header but no rows below it; check that the file is whole")
        n_names = self.widths[0] if self.widths else len(names)
        for column in self.columns[n_names:]:
            for row, cell in enumerate(column.to_pylist()):
                if cell:
                    raise self.error(
                        row,
                        f"{cell[:50]!r} lies beyond the header's {n_names} columns; name its "
                        "column, or put quotes around cells that hold the separator",
                    )
        columns = [column[1:] for column in self.columns]
        widths = self.widths and self.widths[1:]
        return names, replace(self, columns=columns, lines=self.lines[1:], widths=widths)

    def check_even(self, fix: str) -> None:
        """Refuse rows of unequal length, naming the first whose length is not the usual one."""
        if self.widths and min(self.widths) < max(self.widths):
            widths = np.asarray(self.widths)
            usual = widths[np.argmax(np.bincount(widths)[widths])]
            row = int(np.argmax(widths != usual))
            raise self.error(row, f"has {widths[row]} cells where others have {usual}; {fix}")

    def numeric_share(self, column: int, start: int = 0) -> float:
        """The share of numbers among a column's first filled cells, from row ``start`` on."""
        sample = self.columns[column][start : start + 1000].to_pylist()
        filled = [cell for cell in sample if cell not in MISSING]
        return sum(map(is_number, filled)) / max(len(filled), 1)

    def numbers(self, column: int, missing: float, fix: str) -> np.ndarray:
        """Parse a column as float64, with the one decimal mark that suits all of its cells.

        Args:
            missing: The value of an empty or ``NA`` cell.
            fix: What to tell the user to do about a cell that is no number.
        """
        try:
            return to_numpy(self.columns[column].cast(pa.float64()))
        except pa.ArrowInvalid:
            texts, codes = distinct(self.columns[column])

        def refusal(text: str, problem: str) -> ValueError:
            return self.error(
                int(np.argmax(codes == texts.index(text))), f"{text[:50]!r} {problem}"
            )

        marks = list(_NUMBERS)
        filled = [text for text in texts if text not in MISSING]
        for text in filled:
            marks = [mark for mark in marks if _NUMBERS[mark].fullmatch(text)]
            if not marks and is_number(text):
                raise refusal(text, "has another decimal mark than the rows above; use one")
            if not marks:
                raise refusal(text, f"is not a number; {fix}")
        commas = [text for text in filled if "," in text]
        if len(marks) == 2 and commas and self.delimiter != ";":
            raise refusal(commas[0], "may have a decimal or a thousands comma; write it as 1234.5")
        mark = marks[-1] if commas else marks[0]
        plain = str.maketrans(mark, ".", _GROUP_MARKS[mark])
        values = [missing if text in MISSING else float(text.translate(plain)) for text in texts]
        return np.array(values)[codes]


def is_number(text: str) -> bool:
    """Whether text is a number, which may be NaN or infinite."""
    return any(pattern.fullmatch(text) for pattern in _NUMBERS.values())


def plain_name(name: object) -> str:
    """Reduce a column's name to its lower-case letters and digits."""
    return re.sub(r"[\W_]", "", str(name).lower())


def named_columns(names: Sequence[object], usual: Collection[str]) -> list[int]:
    """Find the columns that have one of the usual names."""
    return [index for index, name in enumerate(names) if plain_name(name) in usual]


def find_column(choice: str | int, names: Sequence[object], origin: str) -> int:
    """Find the column that the user chose by name or by number, counting from 1."""
    for spell in (lambda name: name, lambda name: str(name).lower()):
        spelled = [spell(name) for name in names]
        if spell(choice) in spelled:
            return spelled.index(spell(choice))
    if str(choice).isdecimal() and 1 <= int(choice) <= len(names):
        return int(choice) - 1
    raise ValueError(
        f"{origin}: has no column {choice!r}; choose a number from 1 to {len(names)}"
        + (f" or one of {list(names[:20])}" if any(names) else "")
    )
