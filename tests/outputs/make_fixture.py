"""Write the saved fit that every later release must still load.

Run ``python tests/outputs/make_fixture.py`` once for each new version of the format, and keep the
files of the earlier versions.
"""

from pathlib import Path

import networkx as nx

import comeplus_ppl as cp
from comeplus_ppl.reporting.saving import VERSION

cliques = nx.barbell_graph(6, 0)
cliques = nx.relabel_nodes(cliques, {0: "1", 2: ("a", 2), 3: "Zoë"})
fit = cp.fit(cliques, seed=7, settings=cp.Settings(dimensions=4))
fit.save(Path(__file__).parent / f"version-{VERSION}.npz")
