"""Time read_graph against pandas.read_csv on large edge lists.

read_graph also numbers the nodes, merges duplicates and builds the symmetric sparse matrix.

Usage: python analysis/read_speed.py [--edges 10000000]
"""

import argparse
import tempfile
import timeit
from collections.abc import Iterator
from functools import partial
from pathlib import Path

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.csv

import comeplus_ppl as cp


def edge_tables(n_edges: int) -> Iterator[tuple[str, pa.Table]]:
    """Random edges in random order, ten for each node: the worst case for the cache."""
    rng = np.random.default_rng(0)
    sources, targets = rng.integers(n_edges // 10, size=(2, n_edges))
    ends = {"source": sources, "target": targets}
    yield "integer ids", pa.table(ends)
    yield "integer ids, weights", pa.table({**ends, "weight": rng.random(n_edges).round(4)})
    names = {
        end: pc.binary_join_element_wise("user", pc.cast(ids, pa.string()), "")
        for end, ids in ends.items()
    }
    yield "string ids", pa.table(names)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--edges", type=int, default=10_000_000)
    n_edges = parser.parse_args().edges
    print(f"| {n_edges:,} edges | pandas.read_csv (s) | read_graph (s) | ratio |")
    print("|---|---|---|---|")
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder) / "edges.csv"
        for name, table in edge_tables(n_edges):
            pyarrow.csv.write_csv(table, path, pyarrow.csv.WriteOptions(quoting_style="none"))
            peer, ours = (
                min(timeit.repeat(partial(read, path), number=1, repeat=2))
                for read in (pd.read_csv, cp.read_graph)
            )
            print(f"| {name} | {peer:.2f} | {ours:.2f} | {ours / peer:.2f} |", flush=True)


if __name__ == "__main__":
    main()
