"""Score default fits and the peers on a folder of graphs; write the docs' tables and plot.

Usage: python analysis/quality.py GRAPHS [--docs docs]
"""

import re
from pathlib import Path

import matplotlib.pyplot as plt
import numpy as np
import pandas as pd
import peers
from panel import SEEDS, Case, folder_parser, read_cases, table

import comeplus_ppl as cp

METHODS = ["ComE+", "Leiden", "Infomap", "DeepWalk + mixture"]
ACCURACIES = ["ComE+ accuracy", "DeepWalk accuracy"]


def measure(case: Case) -> dict[str, object]:
    n, edges = len(case.largest), case.edges
    fits, deepwalk = [cp.fit(case.adjacency, seed=seed) for seed in SEEDS], peers.gensim(edges, n)
    row: dict[str, object] = {"graph": case.name, "nodes": f"{n:,}", "lfr": case.is_lfr}
    if not case.is_lfr:
        ours = np.mean([case.accuracy(fit.embeddings) for fit in fits])
        row |= dict(zip(ACCURACIES, (ours, case.accuracy(deepwalk)), strict=True))
    if not case.is_partition:
        return row
    found = [
        [fit.labels for fit in fits],
        *([peers.igraph_labels(name, edges, n, seed) for seed in SEEDS] for name in METHODS[1:3]),
        [peers.mixture_labels(deepwalk)],
    ]
    row |= {m: np.mean([case.ami(z) for z in runs]) for m, runs in zip(METHODS, found, strict=True)}
    row["true K"] = str(len(set(case.truth)))
    row["K found"] = ", ".join(str(len(set(labels[case.largest]))) for labels in found[0])
    if case.is_lfr and row["ComE+"] < 0.995:
        scores = np.mean([case.calibration(fit.labels, fit.confidence) for fit in fits], axis=0)
        row["calibration error"], row["AUC"] = scores
    return row


def tables(results: pd.DataFrame) -> dict[str, str]:
    def with_mean(rows: pd.DataFrame, columns: list[str]) -> str:
        mean = rows.mean(numeric_only=True).reindex(columns).tolist()
        return table(["graph", *columns], [*rows[["graph", *columns]].values, ["**mean**", *mean]])

    scored, columns = results.dropna(subset="ComE+"), ["nodes", "true K", "K found", *METHODS]
    several = results[results["ComE+"].isna()][["graph", *ACCURACIES]]
    hard = results.dropna(subset="AUC")[["graph", "calibration error", "AUC"]]
    return {
        "real": with_mean(scored[~scored.lfr], columns),
        "lfr": with_mean(scored[scored.lfr], columns),
        "calibration": table(list(hard), hard.values),
        "accuracy": with_mean(scored[~scored.lfr], ACCURACIES),
        "micro-f1": table(["graph", "ComE+ micro-F1", "DeepWalk micro-F1"], several.values),
    }


def plot(results: pd.DataFrame, path: Path) -> None:
    lfr = results[results.lfr]
    sizes = lfr.assign(mixing=lfr.graph.str[-2:].astype(int) / 100).groupby("nodes", sort=False)
    figure, panels = plt.subplots(1, len(sizes), figsize=(10, 3.2), sharey=True, squeeze=False)
    for panel, (nodes, rows) in zip(panels[0], sizes, strict=True):
        for method in METHODS:
            width = 2.5 if method == "ComE+" else 1.2
            panel.plot(rows.mixing, rows[method], "o-", label=method, linewidth=width)
        panel.set(title=f"{nodes} nodes, {rows['true K'].iloc[0]} communities", xlabel="mixing")
    panels[0, 0].set_ylabel("AMI")
    panels[0, 0].legend(frameon=False)
    figure.savefig(path, dpi=110, bbox_inches="tight")


def main() -> None:
    parser = folder_parser(__doc__)
    parser.add_argument("--docs", type=Path, help="rewrite the tables and plot in this folder")
    arguments = parser.parse_args()
    results = pd.DataFrame([measure(case) for case in read_cases(arguments.graphs)])
    print(*tables(results).values(), sep="\n")
    if arguments.docs:
        page = (arguments.docs / "quality.md").read_text("utf-8")
        for name, text in tables(results).items():
            page = re.sub(rf"(<!-- {name} -->\n)(\|.*\n)*", rf"\g<1>{text}", page)
        (arguments.docs / "quality.md").write_text(page, "utf-8")
        plot(results, arguments.docs / "images" / "lfr.png")


if __name__ == "__main__":
    main()
