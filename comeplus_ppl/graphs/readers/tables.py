"""The one way in for tables: delimited text, workbooks, Parquet, and frames in memory."""

import io
import os
import sys
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np
import pyarrow as pa

from .files import as_text, blame, read_bytes
from .formats import format_of
from .headers import with_header
from .names import describes_edges, named_ends
from .options import Options
from .splitting import split_table
from .table import Table


def is_instance(value: object, module: str, name: str) -> bool:
    """``isinstance`` without the import: if the module is not loaded, nothing has its type."""
    return module in sys.modules and isinstance(value, getattr(sys.modules[module], name))


def is_frame(value: object) -> bool:
    """Whether this is a table of pandas, Polars or Arrow, or any other that Arrow can take."""
    is_pandas = is_instance(value, "pandas", "DataFrame") or is_instance(value, "pandas", "Series")
    is_lazy = is_instance(value, "polars", "LazyFrame")
    return (
        is_pandas or is_lazy or (hasattr(value, "__arrow_c_stream__") and hasattr(value, "schema"))
    )


def read_table(
    source: Any, origin: str, options: Options, content: tuple[bytes, str] | None = None
) -> Table:
    """Read a path or a frame whose rows are nodes or points. An index is its first column.

    ``content`` is what ``read_bytes`` gave, if the file has been read already.
    """
    if isinstance(source, str | os.PathLike):
        origin, (data, name) = str(source), content or read_bytes(Path(source))
        format = format_of(data, name, origin)
        if format is None:
            return with_header(split_table(as_text(data, origin), origin), options, of_edges=False)
        if format not in ("parquet", "arrow"):
            raise ValueError(f"{origin}: its format, {format}, is not a table; save it as CSV")
        source = load_arrow(data, origin, format)
    if not len(table := from_frame(source, origin)):
        raise ValueError(f"{origin}: the table is empty")
    return table.with_index()


def load_arrow(data: bytes, origin: str, format: str) -> pa.Table:
    """Load a Parquet file, or an Arrow (Feather) one."""
    from pyarrow.parquet import ParquetFile

    with blame(origin, f"not a valid {format.capitalize()} file"):
        file = io.BytesIO(data)
        return pa.ipc.open_file(file).read_all() if format == "arrow" else ParquetFile(file).read()


def from_frame(frame: Any, origin: str) -> Table:
    """Keep a frame's values as they are. NaN stays a value in a column of plain floats."""
    import pandas as pd

    if not isinstance(frame, pd.DataFrame | pd.Series):
        stored = pa.table(frame.collect() if is_instance(frame, "polars", "LazyFrame") else frame)
        frame = stored.to_pandas(
            types_mapper={pa.int64(): pd.Int64Dtype(), pa.float64(): pd.Float64Dtype()}.get
        )
    frame = pd.DataFrame(frame)

    def values(column: Any) -> np.ndarray:
        is_plain = isinstance(column.dtype, np.dtype) or not column.hasnans
        if column.dtype.kind in "biuf" and is_plain:
            return column.to_numpy()
        cells = column.to_numpy(object, copy=True)
        cells[pd.isna(cells)] = None
        return cells

    index = frame.index
    counts_rows = index.name is None and index.equals(pd.RangeIndex(len(frame)))
    return Table(
        origin,
        [values(column) for _, column in frame.items()],
        index,
        header=frame.columns.tolist(),
        index=None if counts_rows else values(index.to_flat_index()),
        axes=(index.name or "", frame.columns.name or ""),
    )


def edge_frame(frame: Any, origin: str) -> Table:
    """A frame of edges, whose ends may be in its index, as ``groupby`` leaves them."""
    if getattr(getattr(frame, "index", None), "nlevels", 1) > 1:
        frame = frame.reset_index()
    table = from_frame(frame, origin)
    lacks_an_end = table.axes[0] and sum(not describes_edges(name) for name in table.names) == 1
    if lacks_an_end or 0 in (named_ends([table.axes[0], *table.names]) or ()):
        return replace(table.with_index(), axes=("", ""))
    return table
