"""Effective samples a second: our merge-split chain against graph-tool's, on `PPBlockState`.

Each runs four chains in turn, on one core, from its own best partition and with K free. Only the
transitions are timed. graph-tool comes from conda-forge (``graph-tool-base``), in its own Python.

Usage: python analysis/gibbs_speed.py GRAPHS PYTHON [--seconds 5] [--names polbooks ...]
"""

import subprocess
import sys
import tempfile
from collections.abc import Iterator
from pathlib import Path
from time import thread_time

import numpy as np

CHAINS = 4


def summaries(chain: Iterator[np.ndarray], edges: np.ndarray, seconds: float) -> np.ndarray:
    """K, modularity and the entropy of the sizes after each transition, past a fifth as warm-up."""
    next(chain)
    found, spent, degrees = [], 0.0, np.bincount(edges.ravel())
    while spent < 1.25 * seconds:
        began = thread_time()
        labels = next(chain)
        spent += thread_time() - began
        volumes, sizes = np.bincount(labels, degrees) / edges.size, np.unique_counts(labels).counts
        modularity = np.mean(labels[edges[:, 0]] == labels[edges[:, 1]]) - volumes @ volumes
        found.append([len(sizes), modularity, -sizes @ np.log(sizes / len(labels))])
    return np.array(found[len(found) // 5 :])


def graph_tool_chains(edges: np.ndarray) -> Iterator[Iterator[np.ndarray]]:
    import graph_tool as gt
    from graph_tool import inference

    gt.openmp_set_num_threads(1)
    graph = gt.Graph(edges, directed=False)
    best = inference.minimize_blockmodel_dl(graph, state=inference.PPBlockState)

    def chain(state: object) -> Iterator[np.ndarray]:
        while True:
            state.multiflip_mcmc_sweep(niter=1)
            yield state.b.a

    return (chain(best.copy()) for _ in range(CHAINS))


def our_chains(edges: np.ndarray) -> Iterator[Iterator[np.ndarray]]:
    import comeplus_ppl as cp
    from comeplus_ppl.inference.network.chain import transitions

    fit = cp.fit(edges)
    evidence = fit.posterior.evidence
    for seed in range(CHAINS):
        start = evidence.arranged(fit.ladder.finest)
        chain = transitions(evidence, start, True, np.random.default_rng(seed))
        next(chain)
        yield (labels for labels, _ in chain)


def save_draws(chains: Iterator, edges: np.ndarray, seconds: float, path: Path) -> None:
    draws = [summaries(chain, edges, seconds) for chain in chains]
    np.savez(path, *draws)


def rates(path: Path, seconds: float) -> np.ndarray:
    """Each summary's bulk ESS, summed over the chains, a second."""
    import arviz as az

    with np.load(path) as chains:
        sizes = [[az.ess(x[None]) if np.ptp(x) else 1 for x in own.T] for own in chains.values()]
    return np.mean(sizes, 0) / seconds


def main() -> None:
    from panel import Case, folder_parser, table

    parser = folder_parser(__doc__)
    parser.add_argument("python", help="an interpreter that has graph-tool")
    parser.add_argument("--seconds", type=float, default=5)
    parser.add_argument("--names", nargs="+", default=["polbooks", "cora", "dblp"])
    arguments, rows = parser.parse_args(), []
    for name in arguments.names:
        case = Case.read(arguments.graphs / name)
        edges = Case(name, case.adjacency[case.largest][:, case.largest], *case[2:]).edges
        with tempfile.TemporaryDirectory() as folder:
            given, ours, theirs = (Path(folder, file) for file in ("edges.npy", "a.npz", "b.npz"))
            np.save(given, edges)
            command = [arguments.python, __file__, "--peer", given, str(arguments.seconds), theirs]
            subprocess.run(command, check=True)
            save_draws(our_chains(edges), edges, arguments.seconds, ours)
            found = np.array([rates(path, arguments.seconds) for path in (ours, theirs)])
        cells = (f"{a:,.1f} against {b:,.1f}" for a, b in found.T)
        rows.append([name, *cells, f"{found[0].min() / found[1].min():.1f}x"])
    print(table(["graph", "K", "modularity", "entropy of sizes", "ratio of the least"], rows))


if __name__ == "__main__":
    if sys.argv[1] == "--peer":
        peer_edges = np.load(sys.argv[2])
        save_draws(graph_tool_chains(peer_edges), peer_edges, float(sys.argv[3]), Path(sys.argv[4]))
    else:
        main()
