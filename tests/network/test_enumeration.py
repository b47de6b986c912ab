"""Gibbs on eight nodes, against a sum over all 4,140 partitions with SciPy's integrals."""

import runpy
from functools import cache
from itertools import islice
from pathlib import Path

import networkx as nx
import numpy as np
import pytest
from scipy import integrate, special, stats

import comeplus_ppl as cp
from comeplus_ppl.inference.network import chain
from comeplus_ppl.inference.network.evidence import Evidence

GRAPH = nx.empty_graph(8)
GRAPH.add_edges_from([(0, 1), (0, 2), (0, 3), (1, 2), (2, 3), (3, 4), (4, 5), (4, 6), (5, 6)])
GRAPH.add_edges_from([(5, 7), (6, 7)])
EDGES = nx.to_numpy_array(GRAPH)
EXPOSURES = np.outer(EDGES.sum(0), EDGES.sum(0)) / EDGES.sum()
PAIRS = np.triu(np.ones((8, 8), bool), 1)

DRAWS = 6000


@cache
def all_partitions():
    found = [[0]]
    for _ in range(7):
        found = [[*labels, k] for labels in found for k in range(max(labels) + 2)]
    return np.array(found)


@cache
def log_integral(concentration, rate, low, high):
    value, _ = integrate.quad(lambda x: x ** (concentration - 1) * np.exp(-rate * x), low, high)
    return np.log(value)


def log_marginal(pairs, concentration, rate, low, high):
    """Of the Poisson counts on some pairs, whose one rate has a truncated Gamma prior."""
    edges, exposure = EDGES[pairs].sum(), round(EXPOSURES[pairs].sum(), 9)
    after = log_integral(concentration + edges, rate + exposure, low, high)
    return after - log_integral(concentration, rate, low, high)


@cache
def log_likelihoods():
    def one(z):
        blocks = (PAIRS & np.outer(z == k, z == k) for k in range(z.max() + 1))
        inside = sum(log_marginal(pairs, 0, 1 / 8, 1, np.inf) for pairs in blocks)
        return inside + log_marginal(PAIRS & (z[:, None] != z), 1, 1, 0, 1)

    return np.array([one(z) for z in all_partitions()])


def log_priors(concentration=1.0, discount=0.0):
    """Pitman and Yor's formula, less a constant. Without a discount it is Ewens's."""

    def one(sizes):
        births = np.log(concentration + discount * np.arange(1, len(sizes))).sum()
        return births + np.log(special.poch(1 - discount, sizes - 1)).sum()

    return np.array([one(np.bincount(z)) for z in all_partitions()])


def summary(partitions, shares=None):
    """The probability of each K, and that each two nodes share a community."""
    shares = np.full(len(partitions), 1 / len(partitions)) if shares is None else shares
    counts = [len(set(z)) for z in partitions.tolist()]
    together = partitions[:, :, None] == partitions[:, None]
    return np.bincount(counts, shares, 9), np.tensordot(shares, together, 1)


def assert_matches(draws, log_joints):
    """Within Monte Carlo error, which comes from the means of successive batches of the draws."""
    exact = summary(all_partitions(), special.softmax(log_joints))
    assert exact[0].max() < 0.7, "the posterior must be in doubt"
    batches = zip(*map(summary, np.array_split(draws, 30)), strict=True)
    for found, wanted in zip(batches, exact, strict=True):
        errors = stats.sem(found)
        assert errors.max() < 0.02
        np.testing.assert_array_less(np.abs(np.mean(found, 0) - wanted), 4 * errors + 0.002)


def one_chain(model, draws=DRAWS):
    adjacency, vectors = cp.read_graph(GRAPH).adjacency, np.eye(8, 2)
    evidence = Evidence(model.scaled_to(vectors).scaled_to_graph(adjacency), adjacency, vectors)
    steps = chain.transitions(evidence, np.zeros(8, int), True, np.random.default_rng(0))
    return np.array([labels for labels, _ in islice(steps, 50, 50 + draws)])


def test_a_gibbs_fit_answers_as_enumeration_does():
    fit = cp.fit(GRAPH, method=cp.Gibbs(chains=2, draws=DRAWS // 2, warmup=50))
    assert_matches(np.vstack(fit.posterior.inference.partitions), log_likelihoods() + log_priors())
    counts, together = summary(fit.partitions(DRAWS))
    np.testing.assert_allclose(fit.k_distribution().reindex(range(9), fill_value=0), counts)
    for a, b in [(0, 1), (3, 4), (0, 7)]:
        assert fit.same_community(a, b) == pytest.approx(together[a, b])


def test_merges_and_splits_alone_keep_the_posterior(monkeypatch):
    monkeypatch.setattr(chain, "sweep_labels", lambda *_: None)
    model = cp.Model(weights=cp.StickBreaking(2.0))
    assert_matches(one_chain(model, 2 * DRAWS), log_likelihoods() + log_priors(2.0))


def test_pitman_yor_weights():
    script = runpy.run_path(str(Path(__file__).parents[2] / "models" / "pitman_yor.py"))
    assert_matches(one_chain(script["model"]), log_likelihoods() + log_priors(discount=0.5))


def test_an_observation_with_a_missing_value():
    colours = np.array([0, 0, 1, 1, 1, np.nan, 0, 0])
    block = cp.Categorical(colours, levels=2, strength=0.3, frequencies=np.full((1, 2), 0.5))

    def log_marginal(z):
        counts = np.array([np.bincount(z[colours == c], minlength=8) for c in (0, 1)])
        return special.betaln(*(0.3 + counts)).sum()

    observed = np.array([log_marginal(z) for z in all_partitions()])
    drawn = one_chain(cp.Model(observations=block))
    assert_matches(drawn, log_likelihoods() + log_priors() + observed)
