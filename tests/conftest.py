"""Let all the processes of a run share what JAX compiles, which is most of the suite's time."""

import os
import tempfile

import pytest

if "JAX_COMPILATION_CACHE_DIR" not in os.environ:
    cache = tempfile.TemporaryDirectory()
    os.environ["JAX_COMPILATION_CACHE_DIR"] = cache.name
    os.environ["JAX_PERSISTENT_CACHE_MIN_COMPILE_TIME_SECS"] = "0.1"


def pytest_runtest_setup(item):
    import jax

    if item.get_closest_marker("bitwise") and jax.default_backend() != "cpu":
        pytest.skip("a GPU adds in any order")
