"""Threads for NumPy and SciPy, whose array operations release Python's lock."""

import os
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from typing import TypeVar

from threadpoolctl import threadpool_limits

CORES = min(
    len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1, 16
)

Item = TypeVar("Item")
Value = TypeVar("Value")


def in_threads(function: Callable[[Item], Value], items: Sequence[Item]) -> list[Value]:
    """Apply ``function`` to every item, on all cores, and give the values in order."""
    if len(items) <= 1:
        return list(map(function, items))
    with ThreadPoolExecutor(CORES) as pool:
        return list(pool.map(function, items))


@contextmanager
def one_blas_thread() -> Iterator[None]:
    """Keep BLAS to one thread. Its idle ones spin, and starve ours and XLA's on a busy machine."""
    import scipy.linalg  # noqa: F401  (loads the BLAS that jaxlib calls)

    with threadpool_limits(1, "blas"):
        yield
