import jax
import numpy as np
import pytest


@pytest.fixture(scope="session")
def clusters():
    """Three clear clusters in two dimensions, and their labels, largest first."""
    labels = np.repeat([0, 1, 2], [60, 50, 40])
    centres = np.array([[-3.0, -3.0], [5.0, -3.0], [0.0, 5.0]])
    return centres[labels] + np.random.default_rng(1).normal(size=(150, 2)), labels


@pytest.fixture
def float64():
    with jax.enable_x64(True):
        yield
