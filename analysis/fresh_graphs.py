"""Check the defaults on newly generated graphs, against their truth and against Leiden.

Usage: python analysis/fresh_graphs.py [--seed 100]
"""

import argparse
from collections.abc import Iterator

import networkit
import networkx as nx
import numpy as np
import peers
from panel import Case, table

import comeplus_ppl as cp


def lfr(n: int, degree: int, sizes: tuple[int, int], mixing: float, seed: int) -> tuple:
    networkit.setSeed(seed, False)
    generator = networkit.generators.LFRGenerator(n)
    generator.generatePowerlawDegreeSequence(degree, 3 * degree, -2)
    generator.generatePowerlawCommunitySizeSequence(*sizes, -1)
    generator.setMu(mixing)
    return generator.generate().iterEdges(), generator.getPartition().getVector()


def families(seed: int) -> Iterator[tuple[str, object, object]]:
    for n, degree in ((100, 6), (2000, 10)):
        edges = nx.gnm_random_graph(n, n * degree // 2, seed).edges
        yield f"Erdős–Rényi, {n} nodes", edges, np.zeros(n)
        edges = nx.barabasi_albert_graph(n, degree // 2, seed).edges
        yield f"Barabási–Albert, {n} nodes", edges, np.zeros(n)
    for count, size in ((30, 3), (30, 5), (100, 5), (60, 12)):
        edges = nx.ring_of_cliques(count, size).edges
        yield f"ring of {count} cliques of {size}", edges, np.arange(count * size) // size
    edges = nx.planted_partition_graph(25, 60, 0.2, 0.004, seed).edges
    yield "25 planted groups", edges, np.arange(1500) // 60
    for n, degree, sizes, mixing in (
        (1000, 20, (20, 100), 0.65),
        (3000, 10, (30, 300), 0.5),
        (4000, 40, (50, 400), 0.7),
        (8000, 14, (30, 150), 0.6),
        (5000, 15, (100, 1000), 0.6),
        (1000, 20, (20, 100), 0.7),
        (3000, 5, (10, 100), 0.5),
    ):
        yield (
            f"LFR, {n} nodes, degree {degree}, mixing {mixing}",
            *lfr(n, degree, sizes, mixing, seed),
        )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--seed", type=int, default=100)
    first = parser.parse_args().seed
    results: dict[str, list] = {}
    for seed in range(first, first + 3):
        for name, edges, truth in families(seed):
            labelled = np.column_stack([np.arange(len(truth)), truth]).astype(int)
            case = Case.of(name, np.array(list(edges)), labelled)
            fit = cp.fit(case.adjacency, seed=seed)
            ours, (error, _) = fit.labels, case.calibration(fit.labels, fit.confidence)
            leiden = peers.igraph_labels("Leiden", case.edges, len(truth), seed)
            true, *counts = (len(set(z[case.largest])) for z in (case.truth, ours, leiden))
            exact = [count == true for count in counts]
            results.setdefault(name, []).append([*exact, case.ami(ours), case.ami(leiden), error])
    rows = []
    for name, runs in results.items():
        totals = np.sum(runs, axis=0)
        rows.append([name, *(f"{hits:.0f} of 3" for hits in totals[:2]), *totals[2:] / 3])
    header = ["exact K", "Leiden's exact K", "AMI", "Leiden's AMI", "calibration error"]
    print(table(["graphs", *header], rows))


if __name__ == "__main__":
    main()
