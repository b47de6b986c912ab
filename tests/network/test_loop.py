"""The closed loop with other schedules, models, methods and machines."""

import os
import socket
import subprocess
import sys

import jax.numpy as jnp
import networkx as nx
import numpy as np
import numpyro
import numpyro.distributions as dist
import pandas as pd
import pytest
from sklearn.metrics import adjusted_mutual_info_score as ami

import comeplus_ppl as cp
from comeplus_ppl.embedding import checkpoint, training

SMALL = cp.Settings(dimensions=4)


@pytest.fixture(scope="module")
def clear(planted):
    return planted(3, 50, 12, 1)


def test_the_papers_preset_lets_the_mixture_decide(clear):
    graph, truth = clear
    fit = cp.fit(graph, settings=cp.Settings.paper(dimensions=4, rounds=2))
    assert fit.posterior.model.weights.concentration == 0.1
    assert 3 <= fit.n_communities <= 20
    assert all(len(set(truth[list(community)])) == 1 for community in fit.communities)


def test_a_plain_numpyro_function_drives_o3(clear, tmp_path):
    def laplace(points, truncation):
        log_weights = cp.StickBreaking().sample(truncation)
        with numpyro.plate("components", truncation):
            centres = numpyro.sample("means", dist.Normal(jnp.zeros(4), 5).to_event(1))
        components = dist.SoftLaplace(centres, 0.3).to_event(1)
        numpyro.sample("x", cp.Mixture(log_weights, components), obs=points)

    graph, truth = clear
    fit = cp.fit(graph, model=laplace, settings=SMALL)
    gaussian, plain = (cp.fit(graph, settings=cp.Settings(dimensions=4, beta=b)) for b in (0.5, 0))
    assert ami(truth, fit.labels) == 1
    assert fit.embeddings[truth == 0].var(0).sum() < 0.8 * plain.embeddings[truth == 0].var(0).sum()
    assert not np.allclose(fit.embeddings, gaussian.embeddings, atol=0.01)
    fit.save(tmp_path / "fit.npz")
    np.testing.assert_array_equal(cp.load(tmp_path / "fit.npz", laplace).labels, fit.labels)


def test_known_labels_name_the_communities():
    ring = nx.disjoint_union(nx.ring_of_cliques(8, 6), nx.path_graph(3))
    known = {0: "a", 6: "a", 12: "b", 18: "b", 24: "b", 48: "a"}
    fit = cp.fit(ring, labels=known)
    expected = np.repeat([0, 0, 1, 1, 1, 2, 3, 4, 0], 6)[:51]
    assert ami(expected, fit.labels) == 1
    np.testing.assert_allclose(fit.confidence[list(known)], 1)


def test_two_labels_in_a_small_component_do_not_merge_their_classes():
    graph = nx.disjoint_union(nx.ring_of_cliques(4, 60), nx.path_graph(2))
    fit = cp.fit(graph, labels={0: "a", 120: "b", 240: "a", 241: "b"}, n_communities=2)
    assert fit.n_communities == 2
    assert fit.labels[0] == fit.labels[240] != fit.labels[120] == fit.labels[241]


def test_a_sampler_stays_on_the_communities_of_a_small_graph(club):
    sampled = club.at(2, method=cp.Gibbs(chains=2, draws=100))
    sure, order = club.confidence > 0.9, sampled.labels[club.memberships.argmax(0)]
    np.testing.assert_array_equal(sampled.labels[sure], order[club.labels[sure]])
    np.testing.assert_allclose(sampled.posterior.means[order], club.posterior.means, atol=0.3)


def test_known_labels_help_the_other_nodes(hard):
    graph, truth, plain = hard
    given = np.arange(len(truth)) % 5 == 0
    fit = cp.fit(graph, labels={int(node): truth[node] for node in np.flatnonzero(given)})
    assert ami(truth[given], fit.labels[given]) == 1
    assert ami(truth[~given], fit.labels[~given]) > ami(truth[~given], plain.labels[~given]) + 0.02


def test_attributes_help_if_they_can_and_else_cost_little(hard):
    graph, truth, plain = hard
    rng = np.random.default_rng(0)
    kinds = np.where(rng.random(len(truth)) < 0.5, truth, rng.integers(6, size=len(truth)))
    table = pd.DataFrame(
        {"kind": kinds.astype(str), "size": truth + rng.exponential(2, len(truth))}
    )
    table = table.mask(rng.random(table.shape) < 0.2)
    shuffled = table.sample(frac=1, random_state=0).reset_index(drop=True)
    informed, misled = (ami(truth, cp.fit(graph, attributes=t).labels) for t in (table, shuffled))
    assert informed > ami(truth, plain.labels) + 0.1
    assert misled > ami(truth, plain.labels) - 0.02


@pytest.mark.bitwise
@pytest.mark.parametrize("killed_after", [3, 12])
def test_a_killed_fit_resumes_to_the_same_result(clear, tmp_path, monkeypatch, killed_after):
    options = {"settings": cp.Settings(rounds=3), "checkpoint": tmp_path / "state"}
    steps, descend = [], training.descend
    monkeypatch.setattr(checkpoint, "INTERVAL", 0)

    def counted(*arguments):
        steps.append(None)
        if len(steps) == killed_after + 1:
            raise KeyboardInterrupt
        return descend(*arguments)

    whole = cp.fit(clear[0], settings=options["settings"])
    monkeypatch.setattr(training, "descend", counted)
    with pytest.raises(KeyboardInterrupt):
        cp.fit(clear[0], **options)
    resumed = cp.fit(clear[0], **options)

    planned = (
        training.Trainer(whole.graph.adjacency, whole.settings, 0).rounds[-1][-1].segments.stop
    )
    assert len(steps) == planned + 1
    np.testing.assert_array_equal(resumed.embeddings, whole.embeddings)
    np.testing.assert_array_equal(resumed.memberships, whole.memberships)
    with pytest.raises(ValueError, match="another graph, seed or settings"):
        cp.fit(clear[0], seed=1, **options)


def test_a_checkpoint_never_overwrites_another_file(clear, tmp_path):
    (path := tmp_path / "edges.csv").write_text("a,b\n")
    with pytest.raises(ValueError, match="is not a checkpoint"):
        cp.fit(clear[0], checkpoint=path)
    assert path.read_text() == "a,b\n"


def test_two_processes_match_one(hard, tmp_path):
    graph, truth, alone = hard
    np.save(tmp_path / "graph.npy", nx.to_numpy_array(graph, dtype=np.int8))
    program = """
import sys, jax, numpy as np, comeplus_ppl as cp
jax.distributed.initialize(sys.argv[1], 2, int(sys.argv[2]), coordinator_bind_address=sys.argv[1])
assert jax.device_count() == 2
fit = cp.fit(np.load("graph.npy"))
np.savez(sys.argv[2], fit.embeddings, fit.labels)
"""
    with socket.create_server(("127.0.0.1", 0)) as probe:
        address = f"127.0.0.1:{probe.getsockname()[1]}"
    options = {"cwd": tmp_path, "env": os.environ | {"JAX_PLATFORMS": "cpu"}}
    runs = [subprocess.Popen([sys.executable, "-c", program, address, i], **options) for i in "01"]
    try:
        assert [run.wait(timeout=240) for run in runs] == [0, 0]
    finally:
        for run in runs:
            run.kill()

    (embeddings, labels), second = (list(np.load(tmp_path / f"{i}.npz").values()) for i in "01")
    np.testing.assert_array_equal(embeddings, second[0])
    assert ami(truth, labels) == pytest.approx(ami(truth, alone.labels), abs=0.02)
    assert np.corrcoef(embeddings.ravel(), alone.embeddings.ravel())[0, 1] > 0.99
