"""A start in which each known label has a community."""

import numpy as np

from ...model.cells import renumber
from ..data import spans

MOST_EXAMPLES = 2048


def seeded(points: np.ndarray, labels: np.ndarray, known: np.ndarray) -> np.ndarray:
    """Share the communities that hold a known label among those labels; keep the others.

    The sharing is kernel ridge regression of the known labels on the nodes' directions.
    """
    from sklearn.kernel_ridge import KernelRidge

    given = np.flatnonzero(known >= 0)
    codes, picked = renumber(known[given]), slice(None, None, 1 + len(given) // MOST_EXAMPLES)
    targets = np.eye(codes.max() + 1)[codes[picked]]
    shares = targets.mean(axis=0)
    ridge = KernelRidge(alpha=2, kernel="rbf", gamma=1).fit(points[given[picked]], targets - shares)
    parts = (points[rows] for rows, _ in spans(len(points), MOST_EXAMPLES))
    scores = (ridge.predict(part).reshape(len(part), -1) + shares for part in parts)
    guesses = np.concatenate([score.argmax(axis=1) for score in scores])
    guesses[given] = codes
    return renumber(np.where(np.isin(labels, labels[given]), guesses, len(shares) + labels))
