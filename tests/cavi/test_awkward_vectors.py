"""Vectors as users hold them: in tables, with outliers, and rounded."""

import anndata
import numpy as np
import pandas as pd
import polars as pl
import pytest
from numpy.testing import assert_array_equal
from sklearn.metrics import adjusted_rand_score

import comeplus_ppl as cp

RNG = np.random.default_rng(0)
TRUTH = RNG.integers(3, size=400)
X = RNG.normal(size=(400, 2)) + 9 * np.eye(3, 2)[TRUTH]
FRAME = pd.DataFrame(X, [f"p{row}" for row in range(400)], ["x", "y"])


@pytest.mark.parametrize("outlier", [(300, 300), (1e6, -1e6), (0, 999_999_999)])
def test_an_outlier_stands_apart(outlier):
    found = cp.fit_mixture(np.vstack([X, outlier]))
    assert adjusted_rand_score([*TRUTH, 3], found.labels) == 1
    assert found.means[3] == pytest.approx(outlier, rel=0.01, abs=1)


@pytest.mark.parametrize("groups", [1, 2])
@pytest.mark.parametrize("units", [1, 0.001])
def test_rounding_is_not_taken_for_clusters(groups, units):
    rng = np.random.default_rng(1)
    centres = np.resize([3] if groups == 1 else [1.8, 4.2], 1000)[:, None]
    scores = np.clip(np.round(centres + 0.8 * rng.normal(size=(1000, 4))), 1, 5)
    assert cp.fit_mixture(scores * units).n_communities == groups


def test_a_table_gives_its_ids_and_column_names(tmp_path):
    cp.fit_mixture(FRAME).save(tmp_path / "fit.npz")
    found = cp.load(tmp_path / "fit.npz")
    assert found.nodes == list(FRAME.index)
    for table in (FRAME[["y", "x"]], pl.from_pandas(FRAME[["y", "x"]]), X):
        assert_array_equal(found.predict(table), found.labels)
    with pytest.raises(ValueError, match=r"lacks the fit's columns \['y'\]"):
        found.predict(FRAME.rename(columns={"y": "z"}))


def test_a_column_of_ids_is_no_coordinate():
    table = pl.DataFrame({"x": X[:, 0], "customer_id": np.arange(400) + 7, "y": X[:, 1]})
    found = cp.fit_mixture(table)
    assert found.nodes == list(range(7, 407))
    assert_array_equal(found.vectors, X)
    assert_array_equal(found.predict(table), found.labels)


def test_known_labels_follow_the_index():
    known = pd.Series(TRUTH, FRAME.index).iloc[::-1]
    found = cp.fit_mixture(FRAME, model=cp.Model(observations=(cp.KnownLabels(known),)))
    assert adjusted_rand_score(TRUTH, found.labels) == 1


def test_anndata_is_clustered_by_its_principal_components():
    data = anndata.AnnData(np.zeros((400, 5)), obs=FRAME[[]], obsm={"X_pca": X})
    cp.fit_mixture(data).annotate(data, key="cluster")
    assert adjusted_rand_score(TRUTH, data.obs.cluster) == 1
