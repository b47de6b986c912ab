import contextlib
import io
import json
import zipfile
from dataclasses import replace
from datetime import date
from pathlib import Path

import networkx as nx
import numpy as np
import pytest

import comeplus_ppl as cp
from comeplus_ppl.reporting import saving


@pytest.fixture
def path(fit, tmp_path):
    fit.save(tmp_path / "fit.npz")
    return tmp_path / "fit.npz"


def rewrite(path, name, content):
    with zipfile.ZipFile(path) as archive:
        members = {each: archive.read(each) for each in archive.namelist()} | {name: content}
    with zipfile.ZipFile(path, "w") as archive:
        for each, data in members.items():
            if data is not None:
                archive.writestr(each, data)


def assert_same(a, b):
    assert a.nodes == b.nodes
    np.testing.assert_array_equal(a.memberships, b.memberships)
    np.testing.assert_array_equal(a.embeddings, b.embeddings)


def test_a_loaded_fit_gives_the_same_answers(fit, path):
    loaded = cp.load(path)
    assert_same(loaded, fit)
    assert (loaded.settings, loaded.seed) == (fit.settings, 3)
    assert loaded.graph.reading == fit.graph.reading
    assert (loaded.graph.adjacency != fit.graph.adjacency).nnz == 0
    assert list(loaded.posterior.nodes) == list(fit.posterior.nodes)
    assert repr(loaded) == repr(fit)
    np.testing.assert_array_equal(loaded.ladder.rungs, fit.ladder.rungs)
    np.testing.assert_array_equal(loaded.posterior.covariances, fit.posterior.covariances)


def test_a_loaded_fit_takes_other_rungs_and_new_nodes(fit, path):
    loaded, edges = cp.load(path), [("new", 1), ("new", 2), ("new", 30)]
    assert_same(loaded.predict(edges), fit.predict(edges))
    for count in (fit.n_communities - 1, fit.n_communities + 1):
        assert_same(loaded.at(count), fit.at(count))


def test_a_loaded_gibbs_fit_keeps_its_partitions_and_its_weights_block(fit, tmp_path):
    sampled = fit.at(fit.n_communities, cp.Gibbs(chains=2, draws=50))
    sampled.save(tmp_path / "fit.npz")
    loaded = cp.load(tmp_path / "fit.npz")
    assert_same(loaded, sampled)
    assert repr(loaded) == repr(sampled)
    assert repr(loaded.posterior.model) == repr(sampled.posterior.model)
    np.testing.assert_array_equal(loaded.partitions(), sampled.partitions())
    assert loaded.k_distribution().equals(sampled.k_distribution())
    for site in ("inside_rates", "between_rate", "inside_weight_shares"):
        np.testing.assert_array_equal(loaded.posterior.q[site], sampled.posterior.q[site])


def test_a_graphs_posterior_saved_alone_keeps_its_edges(fit, tmp_path):
    fit.posterior.save(tmp_path / "posterior.npz")
    loaded = cp.load(tmp_path / "posterior.npz")
    np.testing.assert_array_equal(loaded.partitions(20), fit.posterior.partitions(20))
    assert loaded.inference.log_evidence == fit.posterior.inference.log_evidence


def test_a_loaded_posterior_is_the_same_in_arviz(posterior, tmp_path):
    saving.save(posterior, tmp_path / "mixture")
    loaded = cp.load(tmp_path / "mixture")
    assert loaded.nodes == posterior.nodes
    np.testing.assert_array_equal(loaded.memberships, posterior.memberships)
    np.testing.assert_array_equal(loaded.elbo, posterior.elbo)
    before, after = posterior.to_arviz(), loaded.to_arviz()
    np.testing.assert_array_equal(after.posterior["means"], before.posterior["means"])


def test_a_block_of_ones_own_must_be_passed_again(posterior, tmp_path):
    class Mine(cp.StickBreaking):
        pass

    model = posterior.model.replace(weights=Mine(1.0))
    saving.save(replace(posterior, model=model), tmp_path / "fit.npz")
    with pytest.raises(ValueError, match=r"fit\.npz: .*Mine.*model="):
        cp.load(tmp_path / "fit.npz")
    assert type(cp.load(tmp_path / "fit.npz", model).model.weights) is Mine


def test_ids_keep_their_types(rename, tmp_path):
    ids = [1, "1", (1, "1"), ((), ("a", 2.5)), 2**70, "", "\udcff", np.int64(5), np.str_("s")]
    rename(ids).save(tmp_path / "fit.npz")
    loaded = cp.load(tmp_path / "fit.npz").nodes[: len(ids)]
    assert loaded == ids
    assert list(map(type, loaded[:3])) == [int, str, tuple]


@pytest.mark.parametrize("node", [object(), frozenset("a"), (1, date(2020, 1, 1)), float("nan")])
def test_other_ids_are_refused_and_the_earlier_file_stays(rename, path, node):
    before = path.read_bytes()
    with pytest.raises(ValueError, match=r"cannot hold; relabel"):
        rename([node]).save(path)
    assert path.read_bytes() == before


@pytest.mark.parametrize("failure", [KeyboardInterrupt(), OSError(28, "No space left on device")])
def test_a_failed_write_leaves_the_earlier_file(fit, path, monkeypatch, failure):
    def fail(*args, **options):
        raise failure

    before = path.read_bytes()
    monkeypatch.setattr(np.lib.format, "write_array", fail)
    with pytest.raises(type(failure)):
        fit.save(path)
    assert list(path.parent.iterdir()) == [path]
    assert path.read_bytes() == before


def test_damage_is_refused_or_harmless(path):
    whole, rng, refused = path.read_bytes(), np.random.default_rng(0), 0
    places = [*rng.integers(0, len(whole), 30), *range(len(whole) - 2000, len(whole), 23)]
    for at in places:
        for damaged in (whole[:at], whole[:at] + bytes([whole[at] ^ 0x55]) + whole[at + 1 :]):
            path.write_bytes(damaged)
            try:
                loaded = cp.load(path)
            except ValueError as error:
                refused += str(error).startswith(f"{path}: ")
            else:
                loaded.save(path)
                assert path.read_bytes() == whole
    assert refused > len(places)


@pytest.mark.parametrize(
    ("name", "content"),
    [("embeddings.npy", None), ("description.json", None), ("description.json", b"[]")],
)
def test_an_incomplete_archive_is_refused(path, name, content):
    rewrite(path, name, content)
    with pytest.raises(ValueError, match="not a saved fit, or a damaged one"):
        cp.load(path)


def test_an_array_of_another_length_is_refused(path):
    whole, opened = path.read_bytes(), []
    with np.load(path) as archive:
        arrays = {name: archive[name] for name in archive if not name.endswith(".json")}
    for name, array in arrays.items():
        if array.ndim == 0 or name == "ladder/rungs":  # any number of rungs may be listed
            continue
        path.write_bytes(whole)
        np.save(shorter := io.BytesIO(), array[:-1])
        rewrite(path, f"{name}.npy", shorter.getvalue())
        with contextlib.suppress(ValueError):
            cp.load(path)
            opened.append(name)
    assert len(arrays) > 20
    assert opened == []


def test_a_missing_file_is_named(tmp_path):
    with pytest.raises(ValueError, match=r"absent\.npz: cannot read"):
        cp.load(tmp_path / "absent.npz")


def test_a_newer_file_asks_for_an_upgrade(path):
    rewrite(path, "description.json", json.dumps({"format": "comeplus", "version": 99}))
    with pytest.raises(ValueError, match=r"version 99.*upgrade"):
        cp.load(path)


def test_pickled_and_overdeclared_arrays_are_refused(path):
    pickled, overdeclared = io.BytesIO(), io.BytesIO()
    np.save(pickled, np.array([{}], dtype=object))
    header = {"descr": "<f4", "fortran_order": False, "shape": (10**9, 10**4)}
    np.lib.format.write_array_header_1_0(overdeclared, header)
    for content in (pickled, overdeclared):
        rewrite(path, "embeddings.npy", content.getvalue())
        with pytest.raises(ValueError, match="damaged"):
            cp.load(path)


def test_a_file_larger_than_memory_is_refused(path, monkeypatch):
    monkeypatch.setattr(saving, "memory_limit", lambda: 1000)
    with pytest.raises(ValueError, match="larger one"):
        cp.load(path)


@pytest.mark.parametrize("version", range(1, saving.VERSION + 1))
def test_a_file_of_each_format_loads(version):
    loaded = cp.load(Path(__file__).parent / f"version-{version}.npz")
    cliques = [{"1", 1, ("a", 2), "Zoë", 4, 5}, set(range(6, 12))]
    assert loaded.communities == cliques
    assert (loaded.seed, loaded.settings.dimensions, loaded.embeddings.shape) == (7, 4, (12, 4))
    expected = nx.community.modularity(nx.barbell_graph(6, 0), [set(range(6)), cliques[1]])
    assert loaded.modularity == pytest.approx(expected)
    assert loaded.predict([("new", 10), ("new", 11)]).labels.tolist() == [1]
