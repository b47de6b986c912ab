"""Write results in the first format, with what the release that wrote them reports.

Run it with release 0.1.0 on the path, from any other directory.
"""

import json
from pathlib import Path

import networkx as nx
import numpy as np
import pandas as pd

import comeplus_ppl as cp

FOLDER = Path(__file__).parent / "version-1"
SETTINGS = cp.Settings(dimensions=2)

ring = nx.ring_of_cliques(3, 7)
ring.add_edges_from([(21, 0), (21, 8)])
scattered = nx.disjoint_union_all([nx.path_graph(2), nx.ring_of_cliques(3, 30), nx.empty_graph(1)])
nx.set_edge_attributes(scattered, {(a, b): 1.0 + (a + b) % 3 for a, b in scattered.edges}, "weight")
table = pd.DataFrame({"age": np.arange(22.0) // 7 + np.arange(22) % 2, "team": list("ab") * 11})
points = np.random.default_rng(0).normal(size=(40, 2)) + 5 * (np.arange(40) % 2)[:, None]

results = {
    "small-components": cp.fit(scattered, settings=SETTINGS),
    "node-data": cp.fit(ring, settings=SETTINGS, labels={1: "x", 9: "y"}, attributes=table),
    "gibbs": cp.fit(ring, settings=SETTINGS, method=cp.Gibbs(chains=2, draws=20)),
    "mixture": cp.fit_mixture(points, truncation=4, nodes=[f"n{row}" for row in range(40)]),
}
FOLDER.mkdir(exist_ok=True)
reported = {}
for name, result in results.items():
    result.save(FOLDER / f"{name}.npz")
    posterior = getattr(result, "posterior", result)
    reported[name] = {
        "nodes": list(result.nodes),
        "labels": result.labels.tolist(),
        "confidence": result.memberships.max(1).round(6).tolist(),
        "covered": list(posterior.nodes),
        "method": posterior.method,
        "means": posterior.means.round(6).tolist(),
        "weights": posterior.weights.round(6).tolist(),
        "known_labels": list(result.table().get("known_label", [])),
    }
(FOLDER / "reported.json").write_text(json.dumps(reported) + "\n")
