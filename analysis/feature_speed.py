"""Time each feature of the library on some graphs: the first call in a process, and the second.

Usage: python analysis/feature_speed.py EDGES ... [--methods CAVI SVI Gibbs]
"""

import argparse
import tempfile
from collections.abc import Callable, Iterator
from concurrent.futures import ProcessPoolExecutor
from dataclasses import replace
from functools import partial
from multiprocessing import get_context
from pathlib import Path
from timeit import repeat

from panel import table

import comeplus_ppl as cp


def features(edges: Path, out: Path, methods: list[str]) -> Iterator[tuple[str, Callable]]:
    """In an order in which each finds only the imports and compiled code of those before it."""
    from comeplus_ppl.reporting.report import write_report

    fits = []
    yield "`fit`", lambda: fits.append(cp.fit(edges))
    fit = fits[0]
    new_edges = [(f"new {row // 3}", node) for row, node in enumerate(fit.nodes[:3000])]
    yield "`at`, one community more", partial(fit.at, fit.n_communities + 1)
    yield "`predict`, up to 1,000 nodes", partial(fit.predict, new_edges)
    yield "`save`", partial(fit.save, out / "fit.npz")
    yield "`load`", partial(cp.load, out / "fit.npz")
    yield "`partitions`", fit.partitions
    yield "the report", lambda: write_report(replace(fit), out / "report.html")
    yield "`to_arviz`", fit.to_arviz
    for name in methods:
        yield f"`fit` by {name}", partial(cp.fit, edges, method=getattr(cp, name)())


def measure(edges: Path, methods: list[str]) -> dict[str, str]:
    found = {}
    with tempfile.TemporaryDirectory() as out:
        for name, call in features(edges, Path(out), methods):
            try:
                found[name] = "{:.2f}, {:.2f}".format(*repeat(call, number=1, repeat=2))
            except ValueError:
                found[name] = "refused"
    return found


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("files", type=Path, nargs="+")
    parser.add_argument("--methods", nargs="*", default=["CAVI", "Gibbs"])
    arguments = parser.parse_args()
    with ProcessPoolExecutor(1, get_context("spawn"), max_tasks_per_child=1) as fresh:
        columns = list(fresh.map(partial(measure, methods=arguments.methods), arguments.files))
    rows = [[name, *(column[name] for column in columns)] for name in columns[0]]
    print(table(["seconds: first, second", *(file.parent.name for file in arguments.files)], rows))


if __name__ == "__main__":
    main()
