"""Every method infers a graph's labels for itself, and the declared model decides them."""

import networkx as nx
import numpy as np
import pandas as pd
import pytest
from scipy.optimize import linear_sum_assignment
from sklearn.metrics import adjusted_mutual_info_score as ami
from sklearn.metrics import confusion_matrix

import comeplus_ppl as cp

NAMES = ["BeliefPropagation", "CAVI", "SVI", "Gibbs"]


@pytest.fixture(scope="module")
def middling(planted):
    """A graph in which some nodes cannot be placed, its labels, and its fit."""
    graph, truth = planted(3, 80, 7, 3)
    return graph, truth, cp.fit(graph)


@pytest.fixture(scope="module")
def compared(middling):
    return cp.compare(middling[2], truncation=8)


@pytest.mark.parametrize("name", NAMES)
def test_each_method_finds_the_planted_groups(middling, compared, name):
    fit, truth = compared.fits[name], middling[1]
    assert fit.posterior.method == name
    assert fit.posterior.converged
    assert fit.n_communities == 3
    assert 0.7 < ami(truth, fit.labels) < 1


@pytest.mark.parametrize("name", NAMES[1:])
def test_another_method_finds_the_same_gaussians(compared, name):
    usual, fit = compared.fits[NAMES[0]], compared.fits[name]
    order = fit.labels[usual.memberships.argmax(0)]
    np.testing.assert_allclose(fit.posterior.means[order], usual.posterior.means, atol=0.1)


def test_no_method_copies_anothers_answer(compared):
    confidences = {fit.confidence.round(4).tobytes() for fit in compared.fits.values()}
    assert len(confidences) == len(NAMES)


def test_propagation_is_as_confident_as_gibbs(compared):
    passed, sampled = (compared.fits[name].confidence for name in ("BeliefPropagation", "Gibbs"))
    assert np.mean(sampled < 0.9) > 0.05
    assert np.abs(passed - sampled).mean() < 0.03


def test_svi_reaches_cavis_elbo(compared):
    assert compared.table.elbo["SVI"] == pytest.approx(compared.table.elbo["CAVI"], abs=3)


def test_each_diagnostic_appears_only_where_it_means_something(compared):
    table = compared.table
    assert list(table.index) == NAMES
    assert list(table.elbo.dropna().index) == ["CAVI", "SVI"]
    assert list(table.log_evidence.dropna().index) == NAMES[:3]
    assert list(table.r_hat.dropna().index) == list(table.ess.dropna().index) == ["Gibbs"]
    assert np.ptp(table.loo) < table.loo_se.min()


@pytest.mark.parametrize("kind", [cp.BeliefPropagation, cp.CAVI])
def test_the_limit_on_sweeps_and_the_tolerance_are_obeyed(middling, kind):
    cut, loose, tight = (
        middling[2].at(3, kind(**settings)).posterior
        for settings in ({"max_iter": 1}, {"tol": 0.1}, {"tol": 1e-8})
    )
    assert (len(cut.elbo), cut.converged) == (1, False)
    assert loose.converged
    assert len(loose.elbo) < len(tight.elbo)


@pytest.mark.parametrize("kind", [cp.BeliefPropagation, cp.CAVI])
def test_without_moves_the_start_is_kept(kind):
    ring, start = cp.fit(nx.ring_of_cliques(6, 8)), np.arange(48) // 16
    found = cp.compare(ring, [kind(moves=False), kind()], init=start)
    assert list(found.table.K) == [3, 6]


def test_svi_stops_at_its_limit_and_takes_its_step_size(middling):
    slow, fast = (
        middling[2].at(3, cp.SVI(max_steps=100, step_size=size)).posterior for size in (1e-4, 0.1)
    )
    assert (len(fast.elbo), fast.converged) == (1, False)
    assert fast.elbo[0] > slow.elbo[0] + 10


def test_gibbs_runs_the_chains_that_are_asked_for(middling):
    short = middling[2].at(3, cp.Gibbs(chains=3, draws=10, warmup=0)).posterior
    assert short.inference.partitions.shape == (3, 10, 240)
    assert not short.converged


@pytest.mark.parametrize("name", ["BeliefPropagation", "Gibbs"])
def test_partitions_are_numbered_as_the_labels_and_vary_as_the_memberships_say(compared, name):
    fit = compared.fits[name]
    drawn = fit.partitions(400)
    assert drawn.shape == (400, 240)
    assert np.abs((drawn == fit.labels).mean(0) - fit.confidence).mean() < 0.03
    doubtful = int(fit.confidence.argmin())
    sure = int(fit.memberships[:, fit.labels[doubtful]].argmax())
    assert fit.same_community(doubtful, sure) == pytest.approx(fit.confidence.min(), abs=0.15)
    assert fit.k_distribution().sum() == pytest.approx(1)


def test_size_intervals_cover_as_often_as_they_say():
    """Each node draws its group, as in the model, so that the sizes are not known beforehand."""
    rng, covered, widths = np.random.default_rng(0), [], []
    for _ in range(12):
        truth = rng.integers(16, size=1600)
        chances = np.where(truth[:, None] == truth, 0.07, 0.004)
        upper = np.triu(rng.random(chances.shape) < chances, 1)
        fit = cp.fit(1.0 * (upper | upper.T), settings=cp.Settings(beta=0))
        overlap = confusion_matrix(fit.labels, truth)[: fit.n_communities, :16]
        found, true = linear_sum_assignment(overlap, maximize=True)
        table, sizes = fit.size_intervals(0.9).iloc[found], np.bincount(truth)[true]
        covered += [*((table.low <= sizes) & (sizes <= table.high)), *[False] * (16 - len(true))]
        widths += list(table.high - table.low)
    assert np.mean(widths) > 4
    assert 0.85 <= np.mean(covered) <= 0.95


def test_k_rises_with_the_concentration():
    models = {rho: cp.Model(weights=cp.StickBreaking(rho)) for rho in (1e-6, 1.0, 1e3)}
    found = cp.compare(nx.les_miserables_graph(), models=models)
    assert found.table.index.name == "model"
    few, usual, many = found.table.K
    assert few < usual < many


def test_a_covariate_alone_separates_groups_of_which_the_edges_say_nothing():
    truth, graph = np.arange(240) % 3, nx.gnm_random_graph(240, 1200, seed=0)
    table = pd.DataFrame({"age": 10 * truth + np.random.default_rng(0).normal(size=240)})
    assert ami(truth, cp.fit(graph, attributes=table).labels) >= 0.95


def test_compare_ranks_models_on_one_graph(middling):
    models = {"one": cp.Model(weights=cp.Dirichlet(1)), "free": cp.Model()}
    table = cp.compare(middling[2], [cp.CAVI()], models=models).table
    assert table.K.to_dict() == {"one, CAVI": 1, "free, CAVI": 3}
    assert table.loo.diff().iloc[1] > 100
    with pytest.raises(ValueError, match="either model=, or models="):
        cp.compare(middling[2], model=cp.Model(), models=models)


def test_every_row_of_a_comparison_has_size_intervals_of_some_width(compared):
    for posterior in compared.posteriors.values():
        table = posterior.size_intervals()
        assert (table.high - table.low).min() >= 3
