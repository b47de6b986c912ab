"""Measure the time and peak memory of `comeplus fit` on planted graphs and on given files.

A planted graph has communities of 1,000 nodes and ten edges a node, 30% of which end at random.

Usage: python analysis/scale.py [EDGES ...] [--nodes 100000 1000000]
"""

import argparse
import os
import subprocess
import sys
import tempfile
from pathlib import Path
from time import perf_counter

import numpy as np
import pandas as pd
from panel import table
from sklearn.metrics import adjusted_mutual_info_score

SIZE = 1000


def write_planted(n_nodes: int, path: Path) -> np.ndarray:
    """Write the edges, with ids in random order, and give each id's community."""
    rng = np.random.default_rng(0)
    sources, anywhere = rng.integers(n_nodes, size=(2, 10 * n_nodes), dtype=np.int32)
    inside = sources - sources % SIZE + anywhere % SIZE
    targets, ids = (
        np.where(rng.random(len(sources)) < 0.3, anywhere, inside),
        rng.permutation(n_nodes),
    )
    pd.DataFrame({"source": ids[sources], "target": ids[targets]}).to_csv(path, index=False)
    return np.argsort(ids) // SIZE


def measure(name: str, edges: Path, out: Path, truth: np.ndarray | None = None) -> list[object]:
    began = perf_counter()
    command = [sys.executable, "-m", "comeplus_ppl", "fit", edges, "--out", out, "--quiet"]
    _, status, usage = os.wait4(subprocess.Popen(command).pid, 0)
    if status:
        sys.exit(f"comeplus fit failed on {name}")
    cost = f"{perf_counter() - began:.1f} s", f"{usage.ru_maxrss / 2**20:.2f} GiB"
    found = pd.read_csv(out / "communities.csv")
    ami = "" if truth is None else adjusted_mutual_info_score(truth[found.node], found.community)
    return [name, f"{len(found):,}", *cost, found.community.nunique(), ami]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("files", type=Path, nargs="*")
    parser.add_argument("--nodes", type=int, nargs="*", default=[100_000, 1_000_000])
    arguments = parser.parse_args()
    with tempfile.TemporaryDirectory() as name:
        out, edges = Path(name, "out"), Path(name, "edges.csv")
        rows = [measure(file.parent.name, file, out) for file in arguments.files]
        rows += [measure("planted", edges, out, write_planted(n, edges)) for n in arguments.nodes]
    print(table(["graph", "nodes", "time", "peak memory", "communities", "AMI"], rows))


if __name__ == "__main__":
    main()
