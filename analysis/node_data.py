"""Measure what known labels and attributes add, and how well new nodes are placed.

Usage: python analysis/node_data.py GRAPHS
"""

from time import perf_counter

import numpy as np
import pandas as pd
from panel import Case, folder_parser, table

import comeplus_ppl as cp

TRIALS = range(3)


def with_labels(case: Case, seed: int) -> list[float]:
    known = np.random.default_rng(seed).random(len(case.truth)) < 0.05
    labels = pd.Series(case.truth)[known]
    fits = (cp.fit(case.adjacency, seed=seed, labels=given) for given in (None, labels))
    return [case.ami(fit.labels, ~known) for fit in fits]


def with_attributes(case: Case, seed: int) -> list[float]:
    """Five categorical columns, right for a tenth of the nodes, and five faint continuous ones."""
    rng, truth = np.random.default_rng(seed), case.truth
    shape, count = (len(truth), 5), truth.max() + 1
    kinds = np.where(rng.random(shape) < 0.1, truth[:, None], rng.integers(count, size=shape))
    values = 0.3 * rng.normal(size=(count, 5))[truth] + rng.exponential(size=shape)
    informative = pd.DataFrame(dict(enumerate([*kinds.T.astype(str), *values.T])))
    noise = informative.sample(frac=1, random_state=seed, ignore_index=True)
    fits = (cp.fit(case.adjacency, seed=seed, attributes=t) for t in (None, informative, noise))
    return [case.ami(fit.labels) for fit in fits]


def with_new_nodes(case: Case, seed: int) -> list[float]:
    held_out, edges = np.random.default_rng(seed).random(len(case.truth)) < 0.1, case.edges
    is_new = held_out[edges].any(axis=1)
    fit = cp.fit(pd.DataFrame(edges[~is_new], columns=["source", "target"]), seed=seed)
    began = perf_counter()
    placed = fit.predict(pd.DataFrame(edges[is_new], columns=["source", "target"]))
    predicted = perf_counter()
    refit = cp.fit(case.adjacency, seed=seed)
    share = (predicted - began) / (perf_counter() - predicted)
    labels = np.zeros(len(held_out), int)
    labels[placed.nodes] = placed.labels
    return [case.ami(labels, held_out), case.ami(refit.labels, held_out), share]


def main() -> None:
    folder = folder_parser(__doc__).parse_args().graphs
    for trial, names, header in (
        (with_labels, ["cora", "dblp"], ["no labels", "5% known"]),
        (with_attributes, ["lfr-n5000-mu55"], ["no attributes", "informative", "shuffled"]),
        (with_new_nodes, ["cora", "dblp"], ["predict", "refit", "share of the refit's time"]),
    ):
        cases = [Case.read(folder / name) for name in names]
        rows = [[c.name, *np.mean([trial(c, seed) for seed in TRIALS], axis=0)] for c in cases]
        print(table(["graph", *header], rows), flush=True)


if __name__ == "__main__":
    main()
