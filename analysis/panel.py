"""Benchmark graphs, the scores of a result on them, and Markdown tables.

A folder of graphs holds one folder for each, with ``edges.tsv`` (two integer ids from 0 a line, and
perhaps a weight) and
``labels.tsv`` (node, label). The names of LFR graphs have the form ``lfr-nNODES-muPERCENT``.
"""

import argparse
from collections.abc import Iterable, Sequence
from pathlib import Path
from typing import NamedTuple

import numpy as np
from peers import igraph_labels
from scipy import sparse
from scipy.optimize import linear_sum_assignment
from scipy.sparse.csgraph import connected_components
from sklearn import metrics
from sklearn.linear_model import LogisticRegression
from sklearn.model_selection import train_test_split
from sklearn.multiclass import OneVsRestClassifier

SEEDS = (0, 1, 2)


class Case(NamedTuple):
    """A graph, its (node, label) rows, and which nodes are in its largest component."""

    name: str
    adjacency: sparse.csr_array
    labelled: np.ndarray
    largest: np.ndarray

    @classmethod
    def of(cls, name: str, edges: np.ndarray, labelled: np.ndarray) -> "Case":
        ends, weights = edges[:, :2].astype(np.int32), edges[:, 2:].prod(1).astype(float)
        n = max(ends.max(), labelled[:, 0].max()) + 1
        half = sparse.csr_array((weights, ends.T), shape=(n, n))
        components = connected_components(half, directed=False)[1]
        return cls(name, half + half.T, labelled, components == np.bincount(components).argmax())

    @classmethod
    def generated(cls, name: str, adjacency: sparse.csr_array, labels: np.ndarray) -> "Case":
        upper = sparse.triu(adjacency, format="coo")
        edges = np.column_stack([*upper.coords, upper.data])
        return cls.of(name, edges, np.column_stack([np.arange(len(labels)), labels]))

    @classmethod
    def read(cls, folder: Path) -> "Case":
        labelled = np.loadtxt(folder / "labels.tsv", dtype=int)
        return cls.of(folder.name, np.loadtxt(folder / "edges.tsv"), labelled)

    @property
    def is_lfr(self) -> bool:
        return self.name.startswith("lfr-")

    @property
    def is_partition(self) -> bool:
        return len(self.labelled) == len(self.largest)

    @property
    def truth(self) -> np.ndarray:
        return self.labelled[np.argsort(self.labelled[:, 0]), 1]

    @property
    def edges(self) -> np.ndarray:
        return np.column_stack(sparse.triu(self.adjacency).nonzero())

    def peer_ami(self, method: str) -> float:
        """That of igraph's Leiden or Infomap, over the seeds."""
        upper = sparse.triu(self.adjacency, format="coo")
        given = self.edges, len(self.largest)
        return np.mean([self.ami(igraph_labels(method, *given, s, upper.data)) for s in SEEDS])

    def ami(self, labels: np.ndarray, among: np.ndarray | bool = True) -> float:
        """Adjusted mutual information on the largest component."""
        scored = self.largest & among
        return metrics.adjusted_mutual_info_score(self.truth[scored], labels[scored])

    def accuracy(self, embeddings: np.ndarray) -> float:
        """Logistic regression trained on 70% of the nodes, over three splits.

        Where a node has several labels this is micro-F1, with as many predicted as it has.
        """
        nodes, labels = self.labelled.T
        several = sparse.csr_array((np.ones(len(nodes)), (nodes, labels))).toarray() > 0
        scores = []
        for seed in SEEDS:
            train, test = train_test_split(np.unique(nodes), train_size=0.7, random_state=seed)
            classifier = LogisticRegression(max_iter=300)
            if self.is_partition:
                classifier.fit(embeddings[train], self.truth[train])
                scores.append(classifier.score(embeddings[test], self.truth[test]))
            else:
                each = OneVsRestClassifier(classifier).fit(embeddings[train], several[train])
                ranks = np.argsort(np.argsort(-each.decision_function(embeddings[test])))
                predicted = ranks < several[test].sum(axis=1, keepdims=True)
                scores.append(metrics.f1_score(several[test], predicted, average="micro"))
        return float(np.mean(scores))

    def calibration(self, labels: np.ndarray, confidence: np.ndarray) -> tuple[float, float]:
        """The calibration error over ten bins, and the AUC for spotting misassigned nodes."""
        size = max(labels.max(), self.truth.max()) + 1
        overlap = sparse.coo_array((np.ones(len(labels)), (labels, self.truth)), (size, size))
        right = linear_sum_assignment(overlap.toarray(), maximize=True)[1][labels] == self.truth
        gaps = np.bincount(np.minimum(confidence * 10, 9).astype(int), right - confidence)
        auc = metrics.roc_auc_score(right, confidence) if 0 < right.mean() < 1 else np.nan
        return np.abs(gaps).sum() / len(labels), auc


def read_cases(folder: Path) -> list[Case]:
    """Every labelled graph in the folder: the real ones by size, then LFR."""
    cases = [Case.read(labels.parent) for labels in sorted(folder.glob("*/labels.tsv"))]
    return sorted(cases, key=lambda case: (case.is_lfr, len(case.largest)))


def folder_parser(description: str | None) -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(description=description)
    parser.add_argument("graphs", type=Path, help="the folder of graphs")
    return parser


def table(header: Sequence[str], rows: Iterable[Sequence[object]]) -> str:
    """Markdown, with three decimals for floats and an empty cell for NaN."""

    def cell(value: object) -> str:
        if isinstance(value, float):
            return "" if np.isnan(value) else f"{value:.3f}"
        return str(value)

    lines = [header, ["---"] * len(header), *rows]
    return "".join(f"| {' | '.join(map(cell, line))} |\n" for line in lines)
