"""The default model on real data."""

import numpy as np
from sklearn import datasets
from sklearn.metrics import adjusted_mutual_info_score
from sklearn.preprocessing import scale

import comeplus_ppl as cp


def test_mean_ami_on_scikit_learns_data_sets():
    scores = []
    for name in ("iris", "wine", "breast_cancer", "digits"):
        X, truth = getattr(datasets, f"load_{name}")(return_X_y=True)
        scores.append(adjusted_mutual_info_score(truth, cp.fit_mixture(scale(X)).labels))
    assert np.mean(scores) >= 0.62
