"""From cells of text to ids and numbers.

Arrow imports pandas, which takes longer than reading most files, as soon as it meets a Python or
NumPy value. So columns are compared in NumPy here, and reach it through DLPack.
"""

import re
import unicodedata
from collections.abc import Hashable, Sequence

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from ..threads import in_threads

MISSING = frozenset({"", "NA", "N/A", "n/a", "#N/A", "<NA>", "NULL", "null"})
_LOOKALIKE_SAMPLE = 100_000
_INTEGER = re.compile(r"0|-?[1-9][0-9]{0,99}")
_WRITTEN_AS_FLOAT = re.compile(r"-?((0|[1-9][0-9]*)\.0+|[0-9](\.[0-9]+)?[eE]\+[0-9]{2})")


def to_numpy(column: pa.ChunkedArray) -> np.ndarray:
    """Copy a numeric column."""
    return np.concatenate([np.from_dlpack(chunk) for chunk in column.chunks])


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


def lookalikes(ids: Sequence[Hashable]) -> str | None:
    """Name the first two texts that differ only in case, in width, or by a final full stop."""
    seen: dict[str, Hashable] = {}
    for text in (text for text in ids[:_LOOKALIKE_SAMPLE] if isinstance(text, str)):
        other = seen.setdefault(unicodedata.normalize("NFKC", text).casefold().rstrip("."), text)
        if other is not text:
            return f"{other!r} and {text!r}"
    return None


def is_whole(numbers: np.ndarray | float) -> bool:
    """Whether floats stand for integers exactly."""
    return bool(np.all((np.abs(numbers) <= 2**53) & (np.floor(numbers) == numbers)))


def number_cells(
    sources: pa.ChunkedArray, targets: pa.ChunkedArray
) -> tuple[list[Hashable], np.ndarray, np.ndarray]:
    """Return the ids in two columns of text, by first appearance, and the columns as positions."""
    left, right = in_threads(_natural_numbers, (sources, targets))
    if left is not None and right is not None:
        return _number_integers(left, right)
    texts, codes = distinct(sources, targets)
    ids = as_ids(texts)
    if ids and isinstance(ids[0], int):  # 7 and 7.0 are one node
        code_of = {node: code for code, node in enumerate(ids)}
        codes = np.array([code_of[node] for node in ids], np.int32)[codes]
    order, left, right = _by_first_appearance(codes[: len(sources)], codes[len(sources) :])
    return [ids[code] for code in order.tolist()], left, right


def number_objects(
    sources: np.ndarray, targets: np.ndarray
) -> tuple[list[Hashable], np.ndarray, np.ndarray]:
    """The same for two arrays, whose ids are kept as they are. Whole floats are integers."""
    if len(sources) and all(_fits_int64(ends) for ends in (sources, targets)):
        return _number_integers(*(ends.astype(np.int64, copy=False) for ends in (sources, targets)))
    index: dict[Hashable, int] = {}
    rows = zip(sources.tolist(), targets.tolist(), strict=True)
    ends = np.array([index.setdefault(end, len(index)) for row in rows for end in row], np.int32)
    return list(index), ends[0::2], ends[1::2]


def _fits_int64(ends: np.ndarray) -> bool:
    kind = ends.dtype.kind
    return kind == "i" or (kind == "u" and ends.max() < 2**63) or (kind == "f" and is_whole(ends))


def _number_integers(
    sources: np.ndarray, targets: np.ndarray
) -> tuple[list[Hashable], np.ndarray, np.ndarray]:
    if all(0 <= ends.min() <= ends.max() < 4 * len(ends) for ends in (sources, targets)):
        ids, sources, targets = _by_first_appearance(sources, targets)
        return ids.tolist(), sources, targets
    ends = np.concatenate([sources, targets], dtype=np.int64)
    values, codes = distinct(pa.chunked_array([as_arrow(ends)]))
    order, sources, targets = _by_first_appearance(*np.split(codes, 2))
    return [values[code] for code in order.tolist()], sources, targets


def _natural_numbers(column: pa.ChunkedArray) -> np.ndarray | None:
    """Parse a column quickly if it holds only digits, without leading zeros."""
    numbers = []
    for chunk in column.chunks:
        if not pc.all(pc.ascii_is_decimal(chunk), min_count=0).as_py():
            return None
        lengths = np.from_dlpack(pc.binary_length(chunk.filter(pc.starts_with(chunk, "0"))))
        if (lengths > 1).any():
            return None
        try:
            numbers.append(np.from_dlpack(chunk.cast(pa.int64())))
        except pa.ArrowInvalid:  # beyond 64 bits
            return None
    return np.concatenate(numbers) if len(column) else None


def _by_first_appearance(
    sources: np.ndarray, targets: np.ndarray
) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Return the small codes that occur, in reading order, and both arrays as positions in them."""
    never = 2 * len(sources)
    first = np.full(int(max(sources.max(initial=0), targets.max(initial=0))) + 1, never, np.int32)
    np.minimum.at(first, sources, np.arange(0, never, 2, dtype=np.int32))
    np.minimum.at(first, targets, np.arange(1, never, 2, dtype=np.int32))
    order = np.flatnonzero(first < never)
    order = order[np.argsort(first[order])]
    positions = np.empty_like(first)
    positions[order] = np.arange(len(order))
    return order, positions[sources], positions[targets]
