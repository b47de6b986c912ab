"""From cells of text to ids and numbers.

Arrow imports pandas, which takes longer than reading most files, as soon as it meets a Python or
NumPy value. So columns are compared in NumPy here, and reach it through DLPack.
"""

import re
import unicodedata
from collections.abc import Hashable, Sequence
from contextlib import suppress

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from ...threads import in_threads

Numbered = tuple[list[Hashable], np.ndarray, np.ndarray]

MISSING = frozenset({"", "NA", "N/A", "n/a", "#N/A", "<NA>", "NULL", "null"})
HEAD = 1000
"""The rows that tell what kind of value a column holds."""

_LEAST = np.r_[0, 0, 10 ** np.arange(1, 19)]  # by the number of digits
_LOOKALIKE_SAMPLE = 100_000
_INTEGER = re.compile(r"0|-?[1-9][0-9]{0,99}")
_WRITTEN_AS_FLOAT = re.compile(r"-?((0|[1-9][0-9]*)\.0+|[0-9](\.[0-9]+)?[eE]\+[0-9]{2})")


def to_numpy(column: pa.ChunkedArray) -> np.ndarray:
    """Copy a numeric column."""
    return np.concatenate([np.from_dlpack(chunk) for chunk in column.chunks])


def holds(condition: pa.ChunkedArray) -> np.ndarray:
    """Copy a column of truth values."""
    return to_numpy(condition.cast(pa.int8())).view(bool)


def lengths(column: pa.ChunkedArray) -> np.ndarray:
    """The number of bytes in each cell."""
    return to_numpy(pc.binary_length(column))


def distinct(*columns: pa.ChunkedArray) -> tuple[list, np.ndarray]:
    """Return the distinct values of columns laid end to end, and each cell's position in them."""
    if not any(map(len, columns)):
        return [], np.empty(0, np.int32)
    each = in_threads(lambda column: column.dictionary_encode().combine_chunks(), columns)
    encoded = pa.chunked_array(each).unify_dictionaries()
    codes = np.concatenate([np.from_dlpack(chunk.indices) for chunk in encoded.chunks])
    return encoded.chunks[0].dictionary.to_pylist(), codes


def as_arrow(integers: np.ndarray) -> pa.Array:
    """View int64 values as an Arrow array."""
    return pa.Array.from_buffers(pa.int64(), len(integers), [None, pa.py_buffer(integers)])


def as_ids(texts: Sequence[str]) -> list[Hashable]:
    """Return ints if every text is an integer, and otherwise the texts as typed.

    ``007`` is no integer. ``7.0``, ``7.000e+00`` and ``1e+05`` are, since pandas, NumPy and R
    write whole numbers so.
    """
    ids: list[Hashable] = []
    for text in texts:
        if _INTEGER.fullmatch(text):
            ids.append(int(text))
        elif _WRITTEN_AS_FLOAT.fullmatch(text) and is_whole(float(text)):
            ids.append(int(float(text)))
        else:
            return list(texts)
    return ids


def lookalikes(ids: Sequence[Hashable]) -> list[str]:
    """Name the first two texts that differ only in case, in width, or by a final full stop."""
    seen: dict[str, Hashable] = {}
    for text in (text for text in ids[:_LOOKALIKE_SAMPLE] if isinstance(text, str)):
        other = seen.setdefault(unicodedata.normalize("NFKC", text).casefold().rstrip("."), text)
        if other is not text:
            return [f"{other!r} and {text!r}"]
    return []


def is_whole(numbers: np.ndarray | float) -> bool:
    """Whether floats stand for integers exactly."""
    return bool(np.all((np.abs(numbers) <= 2**53) & (np.floor(numbers) == numbers)))


def number_cells(sources: pa.ChunkedArray, targets: pa.ChunkedArray) -> Numbered:
    """Return the ids in two columns of text, by first appearance, and the columns as positions."""
    left, right = in_threads(_natural_numbers, (sources, targets))
    if left is not None and right is not None:
        return number_values(left, right)
    texts, codes = distinct(sources, targets)
    ids = as_ids(texts)
    if ids and isinstance(ids[0], int):  # 7 and 7.0 are one node
        code_of = {node: code for code, node in enumerate(ids)}
        codes = np.array([code_of[node] for node in ids], np.int32)[codes]
    return _renumbered(np.array(ids, object), codes[: len(sources)], codes[len(sources) :])


def number_values(sources: np.ndarray, targets: np.ndarray, in_order: bool = False) -> Numbered:
    """The same for two arrays, whose ids are kept as they are, except that whole floats are ints.

    ``in_order`` sorts integer ids.
    """
    if not (len(sources) and _fits_int64(sources) and _fits_int64(targets)):
        index: dict[Hashable, int] = {}
        rows = zip(sources.tolist(), targets.tolist(), strict=True)
        ends = np.array([index.setdefault(end, len(index)) for row in rows for end in row], int)
        return list(index), ends[0::2], ends[1::2]
    sources, targets = (np.ascontiguousarray(ends, np.int64) for ends in (sources, targets))
    largest = max(sources.view(np.uint64).max(), targets.view(np.uint64).max())
    if largest < 4 * len(sources):  # small and not negative, so they serve as codes
        return _renumbered(np.arange(int(largest) + 1), sources, targets, in_order)
    ids, codes = distinct(*(pa.chunked_array([as_arrow(ends)]) for ends in (sources, targets)))
    return _renumbered(np.array(ids), codes[: len(sources)], codes[len(sources) :], in_order)


def _fits_int64(ends: np.ndarray) -> bool:
    kind = ends.dtype.kind
    return kind == "i" or (kind == "u" and ends.max() < 2**63) or (kind == "f" and is_whole(ends))


def _natural_numbers(column: pa.ChunkedArray) -> np.ndarray | None:
    """Parse a column quickly if it holds only digits, without leading zeros."""
    if pc.all(pc.ascii_is_decimal(column[:HEAD])).as_py():
        with suppress(pa.ArrowInvalid, IndexError):  # a word, or too many digits
            numbers = to_numpy(column.cast(pa.int64()))
            # Arrow also takes -0, 007 and 0xFF, which are too long for their value or start with 0.
            is_decimal = pc.sum(pc.starts_with(column, "0")).as_py() == np.sum(numbers == 0)
            return numbers if is_decimal and (numbers >= _LEAST[lengths(column)]).all() else None
    return None


def _renumbered(
    ids: np.ndarray, sources: np.ndarray, targets: np.ndarray, in_order: bool = False
) -> Numbered:
    """From positions in ``ids`` to positions in those that occur, sorted or in reading order."""
    never = 2 * len(sources)
    ranks = np.full(len(ids), never, np.int32)
    if in_order:
        ranks[sources] = ranks[targets] = 0
    else:
        np.minimum.at(ranks, sources, np.arange(0, never, 2, dtype=np.int32))
        np.minimum.at(ranks, targets, np.arange(1, never, 2, dtype=np.int32))
    order = np.flatnonzero(ranks < never)
    order = order[np.argsort((ids if in_order else ranks)[order])]
    ranks[order] = np.arange(len(order))
    return ids[order].tolist(), ranks.take(sources), ranks.take(targets)
