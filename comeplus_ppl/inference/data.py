"""The data of a fit, checked and cut into slabs of one size, so that N never recompiles."""

import math
from collections.abc import Iterable, Iterator
from functools import cached_property, partial
from typing import Any, NamedTuple, Self

import jax
import numpy as np
from scipy import sparse

from ..model.model import Rows
from ..model.scales import sample_rows
from .devices import distribute

SLAB = 16_384
"""Rows that one compiled call takes. It skips the padding."""

SMALL = 4_096
"""Up to this many rows, all the arithmetic is in double precision."""

SHARED = 2**16
"""Numbers in the data from which a second thread saves more than it costs."""


class Slab(NamedTuple):
    """`SLAB` rows for each device, and how many of each device's rows are real."""

    rows: Rows
    length: Any


class Data:
    """The rows that a model observes: ``Data(model.rows(vectors))``."""

    def __init__(self, rows: Rows):
        self.rows = rows

    def use_float64(self) -> Self:
        """Do the large products in double precision from now on."""
        self.dtype = np.float64
        vars(self).pop("_kept", None)
        return self

    def __len__(self) -> int:
        return len(self.rows[0])

    @cached_property
    def dtype(self) -> type:
        """The type of the large products: float32, unless the data are few or need more digits."""
        if len(self) <= SMALL:
            return np.float64
        sample = np.asarray(sample_rows(self.rows[0], SMALL), dtype=float)
        scale = sample.std(0)
        safe = (scale > 1e-9) & (scale < 1e9) & (np.abs(sample.mean(0)) < 1e3 * scale)
        return np.float32 if (safe | (np.ptp(sample, axis=0) == 0)).all() else np.float64

    def take(self, index: Any, size: int) -> Rows:
        """The rows at a slice or at indices, padded to ``size`` with copies of the first."""
        return tuple(pad(np.asarray(array[index], self.dtype), size) for array in self.rows)

    def subset(self, index: np.ndarray) -> "Data":
        """Some of the rows, in memory and in double precision, so that their sums can be scaled."""
        return Data(tuple(np.asarray(array[index]) for array in self.rows)).use_float64()

    def slabs(self) -> Iterable[Slab]:
        """Every row once, dealt out to the devices. They keep all but a memory map's rows."""
        return self._read() if isinstance(self.rows[0], np.memmap) else self._kept

    @cached_property
    def _kept(self) -> list[Slab]:
        return list(self._read())

    def _read(self) -> Iterator[Slab]:
        """Equally filled slabs; for large data an even number, so that two cores share them."""
        devices = jax.device_count()
        is_small = len(self) <= np.clip(SHARED // self.rows[0][0].size, SMALL, SLAB)
        count = 1 if is_small else 2 * math.ceil(len(self) / (2 * SLAB * devices))
        edges = len(self) * np.arange(count * devices + 1) // (count * devices)
        for slab in range(count):
            yield distribute(partial(self._slab, edges[slab * devices :]))

    def _slab(self, edges: np.ndarray, device: int) -> Slab:
        start, stop = edges[device : device + 2]
        return Slab(self.take(slice(start, max(stop, start + 1)), SLAB), np.array([stop - start]))


def spans(length: int, size: int) -> Iterator[tuple[slice, int]]:
    """Consecutive slices of at most ``size`` that cover ``length``, each with its own length."""
    for start in range(0, length, size):
        yield slice(start, start + size), min(size, length - start)


def pad(array: np.ndarray, size: int) -> np.ndarray:
    """Lengthen the first axis to ``size`` with copies of the first row."""
    filler = np.broadcast_to(array[:1], (size - len(array), *array.shape[1:]))
    return np.concatenate([array, filler]) if len(filler) else array


def as_vectors(vectors: Any) -> np.ndarray:
    """A finite floating-point matrix with a row for each point. A memory map stays one."""
    if sparse.issparse(vectors):
        raise ValueError("X is sparse; reduce it to dense vectors first, such as by TruncatedSVD")
    if getattr(vectors, "dtype", None) not in (np.float32, np.float64):
        try:
            if np.iscomplexobj(vectors):
                raise TypeError("they are complex")
            vectors = np.asarray(vectors, dtype=float)
        except (TypeError, ValueError) as error:
            raise ValueError(f"X must hold only real numbers ({error})") from None
    vectors = vectors if isinstance(vectors, np.memmap) else np.asarray(vectors)
    if vectors.ndim != 2 or 0 in vectors.shape:
        raise ValueError(f"X has shape {vectors.shape}; give a matrix with a row for each point")
    for part, _ in spans(len(vectors), SLAB):
        if not np.isfinite(vectors[part]).all():
            row = part.start + np.isfinite(vectors[part]).all(1).argmin()
            raise ValueError(f"row {row} of X holds NaN or infinity; drop or impute it")
    return vectors


def as_responsibilities(given: Any, truncation: int = 0) -> sparse.csr_array:
    """ξ as a sparse (N, K) array, from labels 0, 1, … or from dense or sparse probabilities.

    It has at least ``truncation`` columns. A negative label leaves its row empty.
    """
    if not sparse.issparse(given) and np.ndim(given) == 1:
        labels = np.asarray(given)
        rows = np.flatnonzero(labels >= 0)
        shape = (len(labels), labels.max(initial=0) + 1)
        given = sparse.coo_array((np.ones(len(rows)), (rows, labels[rows])), shape)
    matrix = sparse.csr_array(given, dtype=float)
    shape = (matrix.shape[0], max(matrix.shape[1], truncation))
    return sparse.csr_array((matrix.data, matrix.indices, matrix.indptr), shape)
